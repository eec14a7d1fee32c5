"""Set a framework up. Nothing of the user's is overwritten, and on failure nothing has changed."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import NamedTuple

from cudnn_vendor import _project

from .. import _settings
from .._compile import cudnn
from .._host import own, runtime_copy, transaction, uvproject
from .._host.pyproject import SETTINGS, Pyproject
from .._install import inspection
from .._settings import Settings
from .._source import lockfile, resolve
from .._store.cache import Cache
from .._system import interpreter, report
from .._system.errors import COMMAND, SettingsError, failing_as
from .._system.interpreter import Interpreter
from . import advice, locking


class Outcome(NamedTuple):
    written: list[Path]
    advice: list[str]  # what is left for the user to do


@failing_as(SettingsError)
def run(
    settings: Settings, package: str | None, record_in: list[str], uv: bool, exe: str | None = None
) -> Outcome:
    root, host = settings.root, Pyproject(settings.root / "pyproject.toml")
    # uv builds for the project's environment, wherever this tool is installed.
    python = interpreter.target(
        exe or (interpreter.project_environment(root) if uv else None), root
    )
    if not (settings.source or settings.version or settings.revision):
        settings = settings._replace(version=_installed_version(python))
    settings = _with_new_settings(settings, host, package, record_in)
    files = runtime_copy.forwarder(root)
    if (copy := settings.runtime_copy) and not copy.exists():
        files.update({copy / name: data for name, data in runtime_copy.read().items()})
    elif copy:
        report.note(f"Keeping {copy}, which exists")
    ours = _own_requirement(host)
    if uv:
        files.update(_for_uv(settings, host, ours, python))

    with transaction.transaction(Cache(settings)) as changes:
        # Unlike `pin`, this must not accept a checkout that has moved.
        source = resolve.resolve(settings, describe=True)
        if uv:
            uvproject.link(host, source)
        changes.write({**host.changes(), **files})
        if source.lock:
            report.note(f"Keeping {lockfile.path(root)}, which exists")
            changes.write(locking.records(settings, source))
        else:
            locking.write(settings, source, None, changes)
    steps = advice.next_steps(settings, host, source, ours or own.PLACEHOLDER)
    if ours and (uv or any(ours in step for step in steps)):
        own.warn_if_local(ours, f"{_project.UV_PROJECT}/" * uv + "pyproject.toml")
    return Outcome(changes.written, steps)


def _with_new_settings(
    settings: Settings, host: Pyproject, package: str | None, record_in: list[str]
) -> Settings:
    root = settings.root
    copy = Path(package, runtime_copy.FOLDER).resolve() if package else settings.runtime_copy
    if copy and not (copy.with_name("__init__.py").is_file() and copy.is_relative_to(root)):
        raise SettingsError(
            f"{copy.parent} is not a Python package inside {root}",
            "Give --copy-runtime the folder that holds your framework's __init__.py.",
        )
    if (pinned := host.get(*SETTINGS, "version")) and _settings.version(pinned) != settings.version:
        raise SettingsError(
            f"the project already pins {pinned}",
            f"To move the pin, run `{COMMAND} pin {settings.version}`.",
        )
    wanted = {
        "source": settings.source and os.path.relpath(settings.source, root),
        "version": settings.version,
        "revision": settings.revision,
        "runtime-copy": copy and os.path.relpath(copy, root),
    }
    host.set(SETTINGS, {k: v for k, v in wanted.items() if v and host.get(*SETTINGS, k) is None})
    for folder in (_settings.package_folder(root, os.path.abspath(name)) for name in record_in):
        if folder not in settings.record_in:
            host.append(SETTINGS, "record-in", os.path.relpath(folder, root))
            settings = settings._replace(record_in=(*settings.record_in, folder))
    return settings._replace(runtime_copy=copy)


def _installed_version(python: Interpreter) -> str:
    found = inspection.first_in(python.path)
    if not found:
        raise SettingsError(
            "the project has no checkout of the frontend, and none is installed",
            f"Name a release, as in `{COMMAND} init 1.35.1`, or add the frontend as a "
            f"submodule at {_project.DEFAULT_SOURCE}.",
        )
    report.note(f"Pinning {found.version}, which is installed")
    return _settings.version(found.version)


def _own_requirement(host: Pyproject) -> str | None:
    """The project's own direct reference to us wins over how this copy was installed."""
    lines = host.get("build-system", "requires") or ()
    return (
        next((line for line in lines if re.match(r"cudnn[-_]vendor\s*@", line)), None)
        or own.requirement()
    )


def _for_uv(
    settings: Settings, host: Pyproject, ours: str | None, python: Interpreter
) -> dict[Path, bytes]:
    if not host.get("project", "name"):
        raise SettingsError(
            f"{host.path} has no [project] table with a name", "uv needs one: run `uv init`."
        )
    if not ours and not uvproject.path(settings.root).exists():
        raise SettingsError(
            "this cudnn-vendor was installed by name, so nothing says where a build can get it",
            "Install it by path or URL, and run the command again.",
        )
    # An isolated build cannot see the project's backend.
    backend = next(iter(cudnn.backends(python) or cudnn.backends(interpreter.inspect())), None)
    if backend and not settings.cudnn_headers:
        host.set(SETTINGS, {"cudnn-headers": ".".join(backend.version.split(".")[:2])})
    if backend and not settings.cuda_headers and backend.name.endswith("12"):
        host.set(SETTINGS, {"cuda-headers": "12"})
    return uvproject.create(settings, str(ours))
