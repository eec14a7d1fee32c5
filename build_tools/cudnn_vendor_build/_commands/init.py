"""Set a framework up, overwriting nothing of the user's. The caller holds the project's mutex."""

import os
import re
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from cudnn_vendor._checkouts import DEFAULT_CHECKOUT, UV_PROJECT
from cudnn_vendor._records import LOCK

from .. import _settings
from .._context import Context
from .._formats import records
from .._installing import inspection
from .._pin import resolve
from .._pin.pins import ResolvedPin
from .._project import (
    find_requirements,
    forwarder,
    next_steps,
    oldest_python,
    own_files,
    pin_files,
    plans,
    shims,
    uv_project,
)
from .._project.plans import Files, Plan
from .._project.pyproject import SETTINGS, Pyproject
from .._settings import Settings
from .._system import interpreter, own, report, versions
from .._system.errors import COMMAND, SettingsError
from .._system.interpreter import Interpreter
from ._front import Output, settings_of


class Outcome(NamedTuple):
    written: list[Path]
    advice: list[str]  # what is left for the user to do


class Wanted(NamedTuple):
    shim_in: str | None = None
    record_in: Sequence[str] = ()
    uv: bool = False


def run(settings: Settings, wanted: Wanted, exe: str | None = None) -> Outcome:
    root, host = settings.root, Pyproject(settings.root / "pyproject.toml")
    # uv builds for the project's environment, wherever this tool is installed.
    environment = exe or (interpreter.project_environment(root) if wanted.uv else None)
    python = interpreter.target(environment, root)
    settings = _with_pin(settings._replace(on_uv=wanted.uv), host, python)
    settings, files = _with_shim(settings, host, wanted.shim_in)
    files |= forwarder.updated(root)
    settings = _with_records(settings, host, wanted.record_in)
    ours = _own_requirement(host)
    if wanted.uv:
        files.update(_for_uv(settings, host, ours, python))

    # Unlike `pin`, this must not accept a checkout that has moved.
    context = Context(settings)
    pin = resolve.resolve(context, describe=True)
    if (settings.shim or settings.record_in) and (accept := _own_range(settings, pin)):
        host.set(SETTINGS, {"accept": accept})
        settings, pin = settings._replace(accept=accept), replace(pin, accept=accept)
        context = context.with_settings(settings)
    if wanted.uv:
        uv_project.link(host, pin)
    written = plans.commit(root, Plan(_with_lock(context, pin, files) | host.changes()))
    steps = next_steps.next_steps(settings, host, pin, ours or own.PLACEHOLDER)
    if ours and (wanted.uv or any(ours in step for step in steps)):
        own.warn_if_local(ours, f"{UV_PROJECT}/" * wanted.uv + "pyproject.toml")
    return Outcome(written, steps)


def main(arguments: Namespace) -> Output:
    wanted = Wanted(arguments.shim_in, arguments.record, arguments.uv)
    with plans.exclusive(Path(_settings.find_root(arguments.root))):
        settings = settings_of(arguments)
        outcome = run(settings, wanted, arguments.python)
    return Output(outcome, _text(outcome.written, outcome.advice, settings.root))


def _text(written: list[Path], advice: list[str], root: Path) -> str:
    shown = (
        path.parent if path.parent.name == "_cudnn_vendor" else path for path in written
    )
    lines = [
        f"{'Wrote' if path.exists() else 'Removed'} {path.relative_to(root)}"
        for path in dict.fromkeys(shown)
    ]
    return "\n\n".join(["\n".join(lines or ["Already set up"]), *advice])


def _with_lock(context: Context, pin: ResolvedPin, files: Files) -> Files:
    if not pin.lock:
        return pin_files.of(context.settings, pin_files.locked(context, pin), [], files)
    path, files = (
        context.settings.root / LOCK,
        files | pin_files.build_records(context.settings, pin, files),
    )
    if pin.lock.accept != pin.accept:
        return files | {path: records.to_bytes(pin.lock._replace(accept=pin.accept))}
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
    settings: Settings, host: Pyproject, package: str | None
) -> tuple[Settings, Files]:
    """Return the settings with the shim's place, and the files to write or to remove."""
    root = settings.root
    shim = Path(package).resolve() / _settings.SHIM if package else settings.shim
    if shim is None:
        return settings, {}
    if settings.shim and settings.shim != shim and settings.shim.exists():
        raise SettingsError(
            f"the project's shim is {settings.shim}", "Move that file yourself."
        )
    if not shim.parent.is_dir() or root not in shim.parent.parents:
        raise SettingsError(
            f"{shim.parent} is not a Python package inside {root}",
            "Name the folder that holds your framework's __init__.py.",
        )
    if fault := oldest_python.fault(root):
        report.warn(f"{fault}. {oldest_python.REMEDY}")

    files: Files = {shim: shims.updated(shim)}
    copied = settings.runtime_copy or shim.with_suffix("")
    if any(copied.glob("*.py")):
        files |= _in_place_of_package(copied, shim)
    host.set(SETTINGS, {"shim": os.path.relpath(shim.parent, root)})
    host.unset(SETTINGS, "runtime-copy")
    return settings._replace(shim=shim, runtime_copy=None), files


def _in_place_of_package(copied: Path, shim: Path) -> Files:
    """Return the changes that replace a shim that was copied as a whole package."""
    if copied.parent != shim.parent:
        raise SettingsError(
            f"the project's shim is {copied}", f"Give --shim {copied.parent}."
        )
    files: Files = {path: None for path in copied.rglob("*") if path.is_file()}
    for path in files:
        if path.parent.name != "__pycache__":
            own_files.require_restorable(path)
    if not shim.exists() and (copied / "__init__.py").is_file():
        files[shim] = shims.notice_of(copied / "__init__.py") + shims.updated(shim)
    report.warn(
        f'{shim.name} replaces {copied}. Take "{copied.name}" out of `packages`. '
        "Import `testing` from cudnn_vendor, and not from the shim."
    )
    return files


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


def _own_range(settings: Settings, pin: ResolvedPin) -> str | None:
    """The widest range that the project already requires, for a project that has no `accept`."""
    required = [
        each.value or ">=1"
        for each in find_requirements.find(settings)
        if each.run_time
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
            f"submodule at {DEFAULT_CHECKOUT}.",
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
    if not ours and not uv_project.path(settings.root).exists():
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
    return uv_project.create(settings, str(ours))
