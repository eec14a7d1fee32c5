"""Decide whether anything needs installing. This path runs most often, so it imports little."""

import os
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from cudnn_vendor._comparison import Match

from .._compiling import choose_headers, keys
from .._context import Context
from .._formats.records import Editable
from .._formats.wheel_reader import Wheel
from .._pin.pins import ResolvedPin
from .._system import report, requirements
from .._system.errors import COMMAND, InstallError, ToolchainError
from . import dependencies, dsl, editable, inspection, replace_installed
from .inspection import Installed


class Options(NamedTuple):
    force: bool = False
    private: bool = False
    no_deps: bool = False
    in_build: bool = False  # an installer is running us
    editable: Editable | None = None  # the pin must hold what its folder does


class Outcome(NamedTuple):
    installed: Installed
    changed: bool


class _Install(NamedTuple):
    context: Context
    pin: ResolvedPin
    options: Options

    @property
    def site(self) -> Path:
        private = inspection.private_site(
            self.context.settings.root, self.context.python
        )
        return private if self.options.private else Path(self.context.python.site)

    def look(self, *, verify: bool = True) -> Installed | None:
        sites = [self.site] if self.options.private else self.context.python.path
        return inspection.first_in(sites, self.context.cache if verify else None)

    def current(self) -> tuple[Installed | None, str | None]:
        """What is installed, and why that will not do."""
        found, wanted = (
            None if self.options.force else self.look(),
            self.options.editable,
        )
        if not found:
            return None, None
        if not wanted:
            reason = _not_the_pin(found, self.pin)
        elif found.editable and found.editable.folder != wanted.folder:
            reason = f"it runs {found.editable.folder}"
        else:
            reason = found.damage or editable.staleness(found, self.context.cache)
        return found, reason or _other_build(
            self.context,
            found,
            self.pin,
        )

    def obtain(self) -> Wheel:
        from .._wheels import obtain

        replace_installed.check_writable(
            self.context.settings, self.context.python, self.options.private
        )  # before the build
        local = bool(self.options.editable)
        return obtain.obtain(self.context, self.pin, local=local)

    def deploy(self, wheel: Wheel | None) -> Outcome:
        """Put a wheel in place, with its requirements. With no wheel, add only those."""
        with replace_installed.exclusive(
            self.context.settings, self.context.python, self.options.private
        ):
            found, reason = (
                self.current()
            )  # another process may have installed it meanwhile
            if found and not (wheel and reason):
                self._add_requirements(requirements.declared(found.metadata))
                return Outcome(found, changed=not wheel)
            self._place(wheel or self.obtain(), found)
            installed = self.look(verify=False)
        if not installed:
            cause = (
                f"{self.site} is not on the path of {self.context.python.executable}"
            )
            raise InstallError(cause, "Check that Python's set-up.")
        if not os.path.samefile(installed.site, self.site):
            raise InstallError(
                f"the wheel was installed in {self.site}, but {installed.folder} comes before it",
                "Remove that copy, or take its folder out of PYTHONPATH.",
            )
        return Outcome(installed, changed=True)

    def _place(self, wheel: Wheel, old: Installed | None) -> None:
        record, lines = self.options.editable, requirements.listed_in(wheel.metadata())
        changes = editable.changes(wheel, self.pin.version, record) if record else {}
        arguments = (
            self.context.cache,
            self.context.python,
            self.site,
            wheel,
            changes,
            old,
        )
        try:  # the requirements come after the trial, so that a broken build changes nothing
            with replace_installed.placing(*arguments):
                self._add_requirements(lines)
        except replace_installed.MissingModuleError:
            if not self._add_requirements(lines):
                raise
            with replace_installed.placing(*arguments):
                pass

    def _add_requirements(self, declared: list[str]) -> bool:
        """Whether there were any to add."""
        lines = (
            []
            if self.options.no_deps
            else dependencies.of(declared, self.context.settings, self.context.python)
        )
        unmet = requirements.unmet(lines, self.context.python)
        if (
            unmet
            and self.options.private
            and (reason := replace_installed.refusal(self.context.python))
        ):
            names = ", ".join(each.requirement for each in unmet)
            report.warn(f"{reason}, so these requirements are left out: {names}")
        elif unmet:
            dependencies.install(self.context, lines, in_build=self.options.in_build)
        return bool(unmet)


def run(context: Context, pin: ResolvedPin, options: Options) -> Outcome:
    """Install the pinned frontend, unless it is there."""
    install = _Install(context, pin, options)
    found, reason = install.current()
    if found and reason:
        report.note(f"Replacing {found.version}: {reason}")
    if not found or reason:
        outcome = install.deploy(install.obtain())
    elif options.no_deps or dependencies.are_met(context, found.metadata):
        outcome = Outcome(found, changed=False)
    else:
        outcome = install.deploy(None)
    _warn(install)
    return outcome


def _warn(install: _Install) -> None:
    context, pin, options = install
    python = context.python
    private = (
        None
        if options.private
        else inspection.in_private(
            context,
        )
    )
    if private and (reason := _not_the_pin(private, pin)):
        report.warn(
            f"the shim prefers the private build in {private.folder.parent}, but {reason}. "
            f"Delete that folder, or run `{COMMAND} install --private`."
        )
    for line, text in dsl.overwritten(context.cache, python):
        command = context.installer_for_advice.advice(line, again=True)
        report.warn(f"{text}. Run `{command}`.")


def _not_the_pin(installed: Installed, pin: ResolvedPin) -> str | None:
    if installed.damage or installed.editable:
        return installed.damage or "it is an editable install"
    result, reason = inspection.compare(installed, replace(pin, accept=None))
    return None if result is Match.SAME else f"it {reason}"


def _other_build(
    context: Context, installed: Installed, pin: ResolvedPin
) -> str | None:
    """How a copy of the pinned source was built otherwise than it would be here."""
    built = installed.provenance
    if built and installed.metadata and installed.version != pin.local_version:
        return "it was built from another kind of pin"
    if built is None or built.module.origin == "published":
        published_will_do = pin.may_be_published(context.settings)
        return (
            None
            if published_will_do
            else "its module is the published one, not a build of ours"
        )
    if built.key != keys.of_wheel(pin, context.python, context.settings.profile):
        return "it was built with other settings"
    try:
        reason = keys.other_headers(
            built.module, pin.version, context.python, context.settings
        )
    except ToolchainError as error:
        return error.cause
    reason = reason or keys.incompatibility(built.module, context.python, context.cache)
    if not reason:
        choose_headers.warn_of_cuda_variable(context.python, context.settings)
    return reason
