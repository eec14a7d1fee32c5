"""Set a framework up. Nothing that exists is overwritten."""

from __future__ import annotations

import os
from pathlib import Path

from cudnn_vendor import _project, _versions

from . import (
    _disk,
    _installed,
    _interpreter,
    _lock,
    _pin,
    _pyproject,
    _report,
    _runtime_copy,
    _source,
)
from ._errors import SettingsError, failing_as
from ._settings import Settings

_FORWARDER = Path(__file__).parent / "_data" / "forwarder.txt"


@failing_as(SettingsError)
def run(settings: Settings, package: str | None) -> list[Path]:
    """Return the files that were written."""
    root = settings.root
    copy = Path(package, _runtime_copy.FOLDER).resolve() if package else settings.runtime_copy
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
        files[root / "pyproject.toml"] = _pyproject.with_settings(root / "pyproject.toml", values)
    files.update(_forwarder(root))
    if copy and not copy.exists():
        files.update({copy / name: data for name, data in _runtime_copy.read().items()})
    elif copy:
        _report.note(f"Keeping {copy}, which exists")

    written = []
    if _lock.path(root).exists():
        _report.note(f"Keeping {_lock.path(root)}, which exists")
    else:
        if settings.source:  # unlike `pin`, this must not accept a checkout that has moved
            _source.resolve(settings)
        _pin.run(settings)
        written.append(_lock.path(root))
    for path, data in files.items():
        _disk.write(path, data)
    return [*written, *files]


def _forwarder(root: Path) -> dict[Path, bytes]:
    """The host's own `build_tools` hides the one that we ship, so it needs the entry point too."""
    path, data = root / "build_tools" / "cudnn_frontend.py", _FORWARDER.read_bytes()
    if path.exists() and path.read_bytes() != data:
        _report.warn(f"{path} is not ours, and is kept. Use the `cudnn-vendor` command instead.")
    return {path: data} if path.parent.is_dir() and not path.exists() else {}


def _installed_version() -> str:
    found = _installed.frontends(_interpreter.inspect().distributions())
    if not found:
        raise SettingsError(
            "the project has no checkout of the frontend, and none is installed",
            f"Name a release, as in `{_project.COMMAND} init 1.23.0`, or add the frontend as a "
            f"submodule at {_project.DEFAULT_SOURCE}.",
        )
    _report.note(f"Pinning {found[0].version}, which is installed")
    return _versions.public(found[0].version)
