"""Set a framework up, overwriting nothing of the user's. The caller holds the project's mutex."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from cudnn_vendor import _core, _project

from .. import _settings
from .._host import advice, declarations, pinfiles, plans, shims, uvproject
from .._host.plans import Files, Plan
from .._host.pyproject import SETTINGS, Pyproject
from .._install import inspection
from .._settings import Settings
from .._source import resolve
from .._source.pins import Pin
from .._system import formats, interpreter, own, report, versions
from .._system.errors import COMMAND, SettingsError
from .._system.interpreter import Interpreter


class Outcome(NamedTuple):
    written: list[Path]
    advice: list[str]  # what is left for the user to do


class Wanted(NamedTuple):
    shim_in: str | None = None
    copy_in: str | None = None
    record_in: Sequence[str] = ()
    uv: bool = False


def run(settings: Settings, wanted: Wanted, exe: str | None = None) -> Outcome:
    root, host = settings.root, Pyproject(settings.root / "pyproject.toml")
    # uv builds for the project's environment, wherever this tool is installed.
    environment = exe or (interpreter.project_environment(root) if wanted.uv else None)
    python = interpreter.target(environment, root)
    settings = _with_pin(settings._replace(on_uv=wanted.uv), host, python)
    settings, files = _with_shim(settings, host, wanted)
    settings = _with_records(settings, host, wanted.record_in)
    ours = _own_requirement(host)
    if wanted.uv:
        files.update(_for_uv(settings, host, ours, python))

    # Unlike `pin`, this must not accept a checkout that has moved.
    pin = resolve.resolve(settings, describe=True)
    if (settings.shim or settings.record_in) and (accept := _own_range(settings, pin)):
        host.set(SETTINGS, {"accept": accept})
        settings, pin = settings._replace(accept=accept), replace(pin, accept=accept)
    if wanted.uv:
        uvproject.link(host, pin)
    written = plans.commit(
        root, Plan(_with_lock(settings, pin, files) | host.changes())
    )
    steps = advice.next_steps(settings, host, pin, ours or own.PLACEHOLDER)
    if ours and (wanted.uv or any(ours in step for step in steps)):
        own.warn_if_local(
            ours, f"{_project.UV_PROJECT}/" * wanted.uv + "pyproject.toml"
        )
    return Outcome(written, steps)


def _with_lock(settings: Settings, pin: Pin, files: Files) -> Files:
    if not pin.lock:
        return pinfiles.of(settings, pinfiles.locked(settings, pin), [], files)
    path, files = (
        settings.root / _core.LOCK,
        files | pinfiles.records(settings, pin, files),
    )
    if pin.lock.accept != pin.accept:
        return files | {path: formats.to_bytes(pin.lock._replace(accept=pin.accept))}
    report.note(f"Keeping {path}, which exists")
    return files


def _with_pin(settings: Settings, host: Pyproject, python: Interpreter) -> Settings:
    if not settings.is_pinned:
        settings = settings._replace(version=_installed_version(python))
    if (pinned := host.get(*SETTINGS, "version")) and _settings.version(
        pinned
    ) != settings.version:
        raise SettingsError(
            f"the project already pins {pinned}",
            f"To move the pin, run `{COMMAND} pin {settings.version}`.",
        )
    source = settings.source and os.path.relpath(settings.source, settings.root)
    pin = {"source": source, "version": settings.version, "revision": settings.revision}
    host.set(
        SETTINGS, {k: v for k, v in pin.items() if v and host.get(*SETTINGS, k) is None}
    )
    return settings


def _with_shim(
    settings: Settings, host: Pyproject, wanted: Wanted
) -> tuple[Settings, Files]:
    """The settings with the shim's place, and the files to write or to remove."""
    root, files = settings.root, Files()
    shim = (
        Path(wanted.shim_in).resolve() / _settings.SHIM
        if wanted.shim_in
        else settings.shim
    )
    copy = (
        Path(wanted.copy_in, shims.FOLDER).resolve()
        if wanted.copy_in
        else settings.runtime_copy
    )
    if shim and wanted.copy_in:
        raise SettingsError(
            "a project has the shim in one form only", "Leave out --copy-runtime."
        )
    if settings.shim and settings.shim != shim and settings.shim.exists():
        raise SettingsError(
            f"the project's shim is {settings.shim}", "Move that file yourself."
        )
    if place := shim or copy:
        # The one file also suits a package that has no __init__.py.
        exists = (
            place.parent.is_dir() if shim else place.with_name("__init__.py").is_file()
        )
        if not (
            exists and (root in place.parents[1:] or (copy and copy.parent == root))
        ):
            remedy = "Name the folder that holds your framework's __init__.py."
            raise SettingsError(
                f"{place.parent} is not a Python package inside {root}", remedy
            )
    if shim:
        files[shim] = shims.one_file(shim)
        host.set(SETTINGS, {"shim": os.path.relpath(shim.parent, root)})
        for folder in {shim.with_suffix(""), copy or shim.with_suffix("")}:
            files.update(dict.fromkeys(_files_of_copy(folder, shim)))
        host.unset(SETTINGS, "runtime-copy")
        return settings._replace(shim=shim, runtime_copy=None), files
    if copy and copy.exists():
        report.note(f"Keeping {copy}, which exists")
    elif copy:
        files.update({copy / name: data for name, data in shims.package().items()})
    if copy and not host.get(*SETTINGS, "runtime-copy"):
        host.set(SETTINGS, {"runtime-copy": os.path.relpath(copy, root)})
    return settings._replace(runtime_copy=copy), {**files, **shims.forwarder(root)}


def _files_of_copy(folder: Path, shim: Path) -> list[Path]:
    """The files of a copied package that gives way to the one file."""
    found = [path for path in folder.glob("*") if path.name != "__pycache__"]
    if found and folder.parent != shim.parent:
        raise SettingsError(
            f"the project's shim is {folder}", f"Give --shim {folder.parent}."
        )
    if found and not (
        shims.release_of(folder) and all(path.suffix == ".py" for path in found)
    ):
        raise SettingsError(
            f"{folder} has been edited", "Move it away, and run the command again."
        )
    if found:
        report.warn(
            f"{shim.name} replaces {folder}. It has no `testing` or `vendored_*` functions, and "
            f'follows no in-place or editable build. Take "{folder.name}" out of `packages`.'
        )
    return [*found, *folder.glob("__pycache__/*")]


def _with_records(
    settings: Settings, host: Pyproject, names: Sequence[str]
) -> Settings:
    for folder in (
        _settings.package_folder(settings.root, os.path.abspath(n)) for n in names
    ):
        if folder not in settings.record_in:
            host.append(SETTINGS, "record-in", os.path.relpath(folder, settings.root))
            settings = settings._replace(record_in=(*settings.record_in, folder))
    return settings


def _own_range(settings: Settings, pin: Pin) -> str | None:
    """The widest range that the project already requires, for a project that has no `accept`."""
    required = [
        each.value or ">=1" for each in declarations.find(settings) if each.run_time
    ]
    ranges = [each for each in required if versions.satisfies(pin.version, each)]
    others = {
        each: len({*versions.beyond(each, f"=={pin.version}")}) for each in ranges
    }
    widest = max(ranges, key=others.__getitem__, default="")
    return (
        widest
        if others.get(widest) and not (settings.accept or settings.patches)
        else None
    )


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
    direct = (line for line in lines if re.match(r"cudnn[-_]vendor\s*@", line))
    return next(direct, None) or own.requirement()


def _for_uv(
    settings: Settings, host: Pyproject, ours: str | None, python: Interpreter
) -> Files:
    if not host.get("project", "name"):
        raise SettingsError(
            f"{host.path} has no [project] table with a name",
            "uv needs one: run `uv init`.",
        )
    if not ours and not uvproject.path(settings.root).exists():
        raise SettingsError(
            "this cudnn-vendor was installed by name, so nothing says where a build can get it",
            "Install it by path or URL, and run the command again.",
        )
    # An isolated build cannot see the project's backend.
    backend = next(iter(python.backends() or interpreter.inspect().backends()), None)
    if backend and not settings.cudnn_headers:
        host.set(SETTINGS, {"cudnn-headers": ".".join(backend.version.split(".")[:2])})
    if backend and not settings.cuda_headers and backend.name.endswith("12"):
        host.set(SETTINGS, {"cuda-headers": "12"})
    return uvproject.create(settings, str(ours))
