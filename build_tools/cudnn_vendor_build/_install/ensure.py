"""Decide whether anything needs installing. This path runs most often, so it imports little."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from .._compile import cuda, keys
from .._index import installers
from .._settings import Settings
from .._source.pins import Pin
from .._store.cache import Cache
from .._system import report
from .._system.errors import COMMAND, InstallError, ToolchainError
from .._system.interpreter import Interpreter
from . import dsl, inspection, requirements
from .inspection import Installed

if TYPE_CHECKING:
    from .._archive.wheelfile import Wheel
    from .unpack import Payload


class Options(NamedTuple):
    force: bool = False
    private: bool = False
    no_deps: bool = False
    in_build: bool = False  # an installer is running us


class Outcome(NamedTuple):
    installed: Installed
    changed: bool


def _whole(wheel: Wheel) -> Payload:
    from .unpack import Payload

    return Payload(wheel, list(wheel.hashes), {})


def run(settings: Settings, pin: Pin, python: Interpreter, options: Options) -> Outcome:
    """Install the pinned frontend, unless it is there."""
    cache = Cache(settings)
    outcome = replace_if(
        settings, pin, python, options, lambda found: stale(settings, found, pin, python)
    )
    private = None if options.private else inspection.in_private(settings, python)
    if private and (reason := _not_the_pin(private, pin)):
        report.warn(
            f"the shim prefers the private build in {private.folder.parent}, but {reason}. "
            f"Delete that folder, or run `{COMMAND} install --private`."
        )
    for each in dsl.overwritten(cache, python):
        command = installers.for_advice(settings, python).advice(each.requirement, again=True)
        report.warn(f"{each.text}. Run `{command}`.")
    return outcome


def replace_if(
    settings: Settings,
    pin: Pin,
    python: Interpreter,
    options: Options,
    objection: Callable[[Installed], str | None],
    select: Callable[[Wheel], Payload] = _whole,
) -> Outcome:
    """Given an objection to what is there, install what `select` takes from the wheel."""
    private = options.private

    site = inspection.private_site(settings.root, python) if private else Path(python.site)

    def look(*, verify: bool = True) -> Installed | None:
        return inspection.first_in(
            [site] if private else python.path, Cache(settings) if verify else None
        )

    installed = None if options.force else look()
    reason = installed and objection(installed)
    right = installed if not reason else None
    if right and (options.no_deps or requirements.are_met(settings, python, right.metadata)):
        return Outcome(right, changed=False)

    from .._wheel import metadata, obtain
    from . import deploy

    if right:
        with deploy.exclusive(settings, python, private):
            lines = requirements.with_extras(requirements.declared(right.metadata), settings.root)
            _add_requirements(settings, python, lines, options)
        return Outcome(right, changed=True)
    if installed and reason:
        report.note(f"Replacing {installed.version}: {reason}")
    deploy.check_writable(settings, python, private)
    wheel = obtain.obtain(settings, pin, python, local=select is not _whole)
    with deploy.exclusive(settings, python, private):
        installed = None if options.force else look()
        if installed and not objection(installed):
            return Outcome(installed, changed=False)  # another process did it while we waited
        lines = () if options.no_deps else metadata.parse(wheel.metadata()).requirements
        lines = requirements.with_extras(lines, settings.root)
        try:  # the requirements come after the trial, so that a broken build changes nothing
            with deploy.placing(Cache(settings), python, site, select(wheel), installed):
                _add_requirements(settings, python, lines, options)
        except deploy.MissingModuleError:
            if not requirements.unmet(lines, python):
                raise
            _add_requirements(settings, python, lines, options)
            with deploy.placing(Cache(settings), python, site, select(wheel), installed):
                pass
        installed = look(verify=False)
    if installed and not os.path.samefile(installed.site, site):
        raise InstallError(
            f"the wheel was installed in {site}, but {installed.folder} comes before it",
            "Remove that copy, or take its folder out of PYTHONPATH.",
        )
    if not installed:
        raise InstallError(
            f"{site} is not on the path of {python.executable}", "Check that Python's set-up."
        )
    return Outcome(installed, changed=True)


def _add_requirements(
    settings: Settings, python: Interpreter, lines: tuple[str, ...], options: Options
) -> None:
    from . import deploy

    unmet = requirements.unmet(lines, python) if options.private and lines else []
    if unmet and (reason := deploy.refusal(python)):
        names = ", ".join(each.requirement for each in unmet)
        report.warn(f"{reason}, so these requirements are left out: {names}")
    elif lines:
        requirements.install(settings, python, lines, in_build=options.in_build)


def _not_the_pin(installed: Installed, pin: Pin) -> str | None:
    if installed.damage or installed.editable:
        return installed.damage or "it is an editable install"
    found = inspection.compare(installed, replace(pin, accept=None))
    return None if found.result == "same" else f"it {found.reason}"


def stale(settings: Settings, installed: Installed, pin: Pin, python: Interpreter) -> str | None:
    """Why the installed copy is not the one that these settings would install, if it is not."""
    return _not_the_pin(installed, pin) or other_build(settings, installed, pin, python)


def other_build(
    settings: Settings, installed: Installed, pin: Pin, python: Interpreter
) -> str | None:
    """How a copy of the pinned source was built otherwise than it would be here."""
    built = installed.provenance
    if built and installed.metadata and installed.version != pin.local_version:
        return "it was built from another kind of pin"
    if built is None or built.module.origin == "published":
        published_will_do = settings.prebuilt or not pin.has_source
        return None if published_will_do else "its module is the published one, not a build of ours"
    if built.key != keys.of_wheel(pin, python, settings.profile):
        return "it was built with other settings"
    try:
        reason = keys.other_headers(built.module, pin.version, python, settings)
    except ToolchainError as error:
        return error.cause
    reason = reason or keys.incompatibility(built.module, python, Cache(settings))
    if not reason and (problem := cuda.locate(python, settings).problem):
        report.warn(f"{problem.cause}. {problem.remedy}")
    return reason
