"""Set a framework up, overwriting nothing of the user's."""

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
    promised_range,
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

_OUR_DIRECT_REFERENCE = re.compile(r"cudnn[-_]vendor\s*@")


class InitOptions(NamedTuple):
    """What the user has asked for, besides the pin."""

    # This is the package to put the shim in.
    shim_in: str | None = None
    # These are the packages to put a build record in.
    record_in: Sequence[str] = ()
    uv: bool = False


class InitResult(NamedTuple):
    """What was done. Its fields are those of --json."""

    written: list[Path]
    # This is what is left for the user to do.
    advice: list[str]


def run(
    settings: Settings, options: InitOptions, chosen_python: str | None = None
) -> InitResult:
    """Set the project up. The caller holds the project's mutex.

    The steps edit `host` and add to `files`. Nothing is written until the commit.
    """
    root = settings.root
    host = Pyproject(root / "pyproject.toml")
    python = _python_for(root, chosen_python, uv=options.uv)
    settings = settings._replace(on_uv=options.uv)
    files: Files = {}

    settings = _add_pin(settings, host, python)
    if shim := _place_of_shim(settings, options.shim_in):
        files |= _shim_files(settings, shim)
        settings = _add_shim(settings, host, shim)
    files |= forwarder.updated(root)
    settings = _add_records(settings, host, options.record_in)
    our_requirement = _our_requirement(host)
    if options.uv:
        files |= _uv_project_files(settings, host, our_requirement)
        _add_headers_of_backend(settings, host, python)

    # Unlike `pin`, this must not accept a checkout that has moved.
    context = Context(settings)
    pin = resolve.resolve(context, describe=True)
    if accept := _range_to_accept(settings, pin):
        host.set(SETTINGS, {"accept": accept})
        context = context.with_settings(settings._replace(accept=accept))
        pin = replace(pin, accept=accept)
    if options.uv:
        uv_project.use_as_source(host, pin)
    files = _with_lock_and_records(context, pin, files)

    written = plans.commit(root, Plan(files | host.changes()))
    advice = _advise(context.settings, host, pin, our_requirement)
    return InitResult(written, advice)


def main(arguments: Namespace) -> Output:
    """Run `init` from the command line."""
    options = InitOptions(arguments.shim_in, arguments.record, arguments.uv)
    with plans.exclusive(Path(_settings.find_root(arguments.root))):
        settings = settings_of(arguments)
        # The settings have dropped any local part in silence.
        if arguments.version and "+" in arguments.version:
            raise _unpublished(arguments.version)
        result = run(settings, options, arguments.python)
    summary = _summary(result.written, settings.root)
    return Output(result, "\n\n".join([summary, *result.advice]))


def _python_for(root: Path, chosen: str | None, *, uv: bool) -> Interpreter:
    if uv and not chosen:
        # uv builds for the project's environment, wherever this tool is installed.
        return interpreter.target(interpreter.project_environment(root), root)
    return interpreter.target(chosen or None, root)


def _add_pin(settings: Settings, host: Pyproject, python: Interpreter) -> Settings:
    """Put the pin in pyproject.toml, and return settings that have one."""
    if not settings.is_pinned:
        settings = settings._replace(version=_installed_release(settings, python))
    already = host.get(*SETTINGS, "version")
    if already and _settings.version(already) != settings.version:
        raise SettingsError(
            f"the project already pins {already}",
            f"To move the pin, run `{COMMAND} pin {settings.version}`.",
        )

    source = None
    if settings.source:
        source = os.path.relpath(settings.source, settings.root)
    pin = {"source": source, "version": settings.version, "revision": settings.revision}
    for key, value in pin.items():
        if value and host.get(*SETTINGS, key) is None:
            host.set(SETTINGS, {key: value})
    return settings


def _installed_release(settings: Settings, python: Interpreter) -> str:
    """Return the published release to pin, when the user has named none."""
    installed = inspection.first_in(python.path)
    if not installed:
        raise SettingsError(
            "the project has no checkout of the frontend, and none is installed",
            f"Name a release, as in `{COMMAND} init 1.35.1`, or add the frontend as a "
            f"submodule at {DEFAULT_CHECKOUT}.",
        )
    release = _settings.version(installed.version)
    if "+" not in installed.version:
        report.note(f"Pinning {release}, which is installed")
        return release

    for declaration in find_requirements.in_project(settings):
        if declaration.kind == "specifier" and installed.version in declaration.value:
            raise _unpublished(installed.version)
    report.note(
        f"Pinning the published {release}. The installed {installed.version} is "
        f"someone's own build of it, which `{COMMAND} install` would replace."
    )
    return release


def _unpublished(version: str) -> SettingsError:
    release = _settings.version(version)
    return SettingsError(
        f"{version} is someone's own build, and only a published release or a source "
        "can be pinned",
        f"To pin the published {release}, run `{COMMAND} init {release}`. "
        f"To keep that build's changes, put its source at {DEFAULT_CHECKOUT}, "
        f"and run `{COMMAND} init`.",
    )


def _place_of_shim(settings: Settings, package: str | None) -> Path | None:
    """Return the shim's file, if the project has one or is to get one."""
    present = settings.shim
    shim = Path(package).resolve() / _settings.SHIM if package else present
    if shim is None:
        return None
    if present and present != shim and present.exists():
        raise SettingsError(
            f"the project's shim is {present}", "Move that file yourself."
        )
    if not shim.parent.is_dir() or settings.root not in shim.parent.parents:
        raise SettingsError(
            f"{shim.parent} is not a Python package inside {settings.root}",
            "Name the folder that holds your framework's __init__.py.",
        )
    return shim


def _shim_files(settings: Settings, shim: Path) -> Files:
    """Return this release's shim, and the removal of any package that it replaces."""
    if fault := oldest_python.fault(settings.root):
        report.warn(f"{fault}. {oldest_python.REMEDY}")
    files: Files = {shim: shims.updated(shim)}
    copied_package = settings.runtime_copy or shim.with_suffix("")
    if any(copied_package.glob("*.py")):
        files |= _in_place_of_package(copied_package, shim)
    return files


def _in_place_of_package(package: Path, shim: Path) -> Files:
    """Return the changes that replace a shim that was copied as a whole package."""
    if package.parent != shim.parent:
        raise SettingsError(
            f"the project's shim is {package}", f"Give --shim {package.parent}."
        )
    files: Files = {}
    for path in filter(Path.is_file, package.rglob("*")):
        if path.parent.name != "__pycache__":
            own_files.require_restorable(path)
        files[path] = None
    init_file = package / "__init__.py"
    if not shim.exists() and init_file.is_file():
        files[shim] = shims.notice_of(init_file) + shims.updated(shim)
    report.warn(
        f'{shim.name} replaces {package}. Take "{package.name}" out of `packages`. '
        "Import `testing` from cudnn_vendor, and not from the shim."
    )
    return files


def _add_shim(settings: Settings, host: Pyproject, shim: Path) -> Settings:
    """Name the shim's package in pyproject.toml, and return settings that do too."""
    host.set(SETTINGS, {"shim": os.path.relpath(shim.parent, settings.root)})
    host.unset(SETTINGS, "runtime-copy")
    return settings._replace(shim=shim, runtime_copy=None)


def _add_records(
    settings: Settings, host: Pyproject, packages: Sequence[str]
) -> Settings:
    """Add packages to `record-in` in pyproject.toml, and return settings with them."""
    folders = list(settings.record_in)
    for package in packages:
        folder = _settings.package_folder(settings.root, os.path.abspath(package))
        if folder not in folders:
            host.append(SETTINGS, "record-in", os.path.relpath(folder, settings.root))
            folders.append(folder)
    return settings._replace(record_in=tuple(folders))


def _our_requirement(host: Pyproject) -> str | None:
    """Return the requirement by which a build can get cudnn-vendor, if one is known."""
    # The project's own reference to us wins over how this copy was installed.
    lines: list[str] = host.get("build-system", "requires") or []
    for line in lines:
        if _OUR_DIRECT_REFERENCE.match(line):
            return line
    return own.requirement()


def _uv_project_files(
    settings: Settings, host: Pyproject, our_requirement: str | None
) -> Files:
    if not host.get("project", "name"):
        raise SettingsError(
            f"{host.path} has no [project] table with a name",
            "uv needs one: run `uv init`.",
        )
    if uv_project.path(settings.root).exists():
        return {}
    if not our_requirement:
        raise SettingsError(
            "this cudnn-vendor was installed by name, "
            "so nothing says where a build can get it",
            "Install it by path or URL, and run the command again.",
        )
    return uv_project.create(settings, our_requirement)


def _add_headers_of_backend(
    settings: Settings, host: Pyproject, python: Interpreter
) -> None:
    """Name the project's backend in pyproject.toml. An isolated build cannot see it."""
    backends = python.backends() or interpreter.inspect().backends()
    if not backends:
        return
    backend = backends[0]
    if not settings.cudnn_headers:
        major_and_minor = backend.version.split(".")[:2]
        host.set(SETTINGS, {"cudnn-headers": ".".join(major_and_minor)})
    if not settings.cuda_headers and backend.name.endswith("12"):
        host.set(SETTINGS, {"cuda-headers": "12"})


def _range_to_accept(settings: Settings, pin: ResolvedPin) -> str | None:
    """Return the widest range that the project requires, if it needs `accept`."""
    keeps_a_record = settings.shim or settings.record_in
    if not keeps_a_record or settings.accept:
        return None
    ranges = []
    for declaration in find_requirements.in_project(settings):
        specifier = declaration.value or promised_range.ANY_RELEASE
        if not declaration.run_time or not versions.satisfies(pin.version, specifier):
            continue
        if versions.first_beyond(specifier, f"=={pin.version}"):
            ranges.append(specifier)
    return versions.widest(ranges) if ranges else None


def _with_lock_and_records(context: Context, pin: ResolvedPin, planned: Files) -> Files:
    """Return the planned files, with those that hold the pin. A lock is kept."""
    settings = context.settings
    if not pin.lock:
        locked = pin_files.with_new_lock(context, pin)
        return pin_files.add_to(settings, locked, before=[], planned=planned)

    files = planned | pin_files.build_records(settings, pin, planned)
    path = settings.root / LOCK
    if pin.lock.accept == pin.accept:
        report.note(f"Keeping {path}, which exists")
    else:
        files[path] = records.to_bytes(pin.lock._replace(accept=pin.accept))
    return files


def _advise(
    settings: Settings, host: Pyproject, pin: ResolvedPin, our_requirement: str | None
) -> list[str]:
    """Return the next steps, and warn if the project will name us by a local path."""
    if not our_requirement:
        return next_steps.next_steps(settings, host, pin, own.PLACEHOLDER)
    steps = next_steps.next_steps(settings, host, pin, our_requirement)
    if settings.on_uv:
        own.warn_if_local(our_requirement, f"{UV_PROJECT}/pyproject.toml")
    elif any(our_requirement in step for step in steps):
        own.warn_if_local(our_requirement, "pyproject.toml")
    return steps


def _summary(written: list[Path], root: Path) -> str:
    if not written:
        return "Already set up"
    lines = []
    for path in written:
        # The files of a shim that was a whole package are shown as their folder.
        shown = path.parent if path.parent.name == shims.MODULE else path
        verb = "Wrote" if shown.exists() else "Removed"
        lines.append(f"{verb} {shown.relative_to(root)}")
    return "\n".join(dict.fromkeys(lines))
