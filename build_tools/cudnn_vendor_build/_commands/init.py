"""Set a framework up. Nothing that exists is overwritten."""

from __future__ import annotations

import os
from pathlib import Path

from cudnn_vendor import _project, _versions

from .._host import pyproject, runtime_copy
from .._install import inspection
from .._settings import Settings
from .._source import lockfile, pinned
from .._system import disk, interpreter, report
from .._system.errors import SettingsError, failing_as
from . import pin

_FORWARDER = Path(runtime_copy.__file__).parent / "data" / "forwarder.txt"


@failing_as(SettingsError)
def run(settings: Settings, package: str | None) -> list[Path]:
    """Return the files that were written."""
    root = settings.root
    copy = Path(package, runtime_copy.FOLDER).resolve() if package else settings.runtime_copy
    if copy and not (copy.with_name("__init__.py").is_file() and copy.is_relative_to(root)):
        raise SettingsError(
            f"{copy.parent} is not a Python package inside {root}",
            "Give --copy-runtime the folder that holds your framework's __init__.py.",
        )
    if not settings.source and not settings.version:
        settings = settings._replace(version=_installed_version())
    wanted = {
        "source": settings.source and os.path.relpath(settings.source, root),
        "version": settings.version,
        "runtime-copy": copy and os.path.relpath(copy, root),
    }
    table = _project.settings_table(str(root))
    if settings.version != table.get("version", settings.version):
        raise SettingsError(
            f"the project already pins {table['version']}",
            f"To move the pin, run `{_project.COMMAND} pin {settings.version}`.",
        )
    files = {}
    if values := {key: value for key, value in wanted.items() if value and key not in table}:
        files[root / "pyproject.toml"] = pyproject.with_settings(root / "pyproject.toml", values)
    files.update(_forwarder(root))
    if copy and not copy.exists():
        files.update({copy / name: data for name, data in runtime_copy.read().items()})
    elif copy:
        report.note(f"Keeping {copy}, which exists")

    written = []
    if lockfile.path(root).exists():
        report.note(f"Keeping {lockfile.path(root)}, which exists")
    else:
        if settings.source:  # unlike `pin`, this must not accept a checkout that has moved
            pinned.resolve(settings)
        pin.run(settings)
        written.append(lockfile.path(root))
    for path, data in files.items():
        disk.write(path, data)
    return [*written, *files]


def _forwarder(root: Path) -> dict[Path, bytes]:
    """The host's own `build_tools` hides the one that we ship, so it needs the entry point too."""
    path, data = root / "build_tools" / "cudnn_frontend.py", _FORWARDER.read_bytes()
    if path.exists() and path.read_bytes() != data:
        report.warn(f"{path} is not ours, and is kept. Use the `cudnn-vendor` command instead.")
    return {path: data} if path.parent.is_dir() and not path.exists() else {}


def _installed_version() -> str:
    found = inspection.frontends(interpreter.inspect().distributions())
    if not found:
        raise SettingsError(
            "the project has no checkout of the frontend, and none is installed",
            f"Name a release, as in `{_project.COMMAND} init 1.23.0`, or add the frontend as a "
            f"submodule at {_project.DEFAULT_SOURCE}.",
        )
    report.note(f"Pinning {found[0].version}, which is installed")
    return _versions.public(found[0].version)
