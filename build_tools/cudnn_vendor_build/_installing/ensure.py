"""Install the pinned frontend and its requirements, unless they are there.

Most often there is nothing to do. That is an idle install, and it imports little.
"""

import os
from typing import NamedTuple

from .._context import Context
from .._formats.records import Editable
from .._formats.wheel_reader import Wheel
from .._pin.pins import ResolvedPin
from .._system import report, requirements
from .._system.errors import COMMAND, InstallError
from . import dependencies, dsl, editable, inspection, suitability
from .destination import (
    Destination,
    EnvironmentSite,
    PrivateSite,
    why_environment_is_closed,
)
from .inspection import Installed


class Options(NamedTuple):
    """How to install."""

    force: bool = False
    private: bool = False
    no_deps: bool = False
    # Whether pip or uv may be running us, to build the project.
    in_build: bool = False
    # The folder to run the package from. The pin must then have that folder's files.
    editable: Editable | None = None


class InstallResult(NamedTuple):
    """The frontend that is now installed, and whether anything was done for that."""

    installed: Installed
    changed: bool


def run(context: Context, pin: ResolvedPin, options: Options) -> InstallResult:
    """Install the pinned frontend, unless it is there."""
    result = _Install(context, pin, options).do_what_is_needed()
    if not options.private:
        _warn_of_stale_private_build(context, pin)
    _warn_of_overwritten_dsl(context)
    return result


class _Install:
    """The steps of one install."""

    def __init__(self, context: Context, pin: ResolvedPin, options: Options) -> None:
        self.context = context
        self.pin = pin
        self.options = options
        self.destination: Destination
        if options.private:
            self.destination = PrivateSite(context)
        else:
            self.destination = EnvironmentSite(context)

    def do_what_is_needed(self) -> InstallResult:
        """Install the frontend, or only its requirements, or nothing."""
        installed = self._find_installed()
        if not installed:
            return self._install_frontend()
        if reason := self._why_replace(installed):
            report.note(f"Replacing {installed.version}: {reason}")
            return self._install_frontend()
        if self._lacks_requirements(installed):
            return self._install_requirements_only(installed)
        return InstallResult(installed, changed=False)

    def _find_installed(self) -> Installed | None:
        """Return the copy that would be imported. With --force, none counts."""
        if self.options.force:
            return None
        return inspection.verified_first_in(
            self.destination.search_path, self.context.cache
        )

    def _why_replace(self, installed: Installed) -> str | None:
        wanted = self.options.editable
        return suitability.why_replace(self.context, installed, self.pin, wanted)

    def _lacks_requirements(self, installed: Installed) -> bool:
        if self.options.no_deps:
            return False
        return not dependencies.are_met(self.context, installed.metadata)

    def _install_frontend(self) -> InstallResult:
        # A refusal should come before the build, which may take minutes.
        self.destination.check_writable()
        wheel = self._obtain_wheel()
        self.destination.create()
        with self.destination.exclusive():
            # Another process may have installed it in the meantime.
            installed = self._find_installed()
            if installed and not self._why_replace(installed):
                needs = self._needs_to_meet(requirements.declared(installed.metadata))
                return InstallResult(installed, changed=self._meet(needs))

            self._put_in_place(wheel)
            return InstallResult(self._confirm_it_comes_first(), changed=True)

    def _install_requirements_only(self, installed: Installed) -> InstallResult:
        needs = self._needs_to_meet(requirements.declared(installed.metadata))
        if not needs:
            return InstallResult(installed, changed=False)
        self.destination.check_writable()
        with self.destination.exclusive():
            if self._find_installed():
                return InstallResult(installed, changed=self._meet(needs))
        # Another process has removed the frontend in the meantime.
        return self._install_frontend()

    def _obtain_wheel(self) -> Wheel:
        from .._wheels import obtain  # An idle install is spared this import.

        is_editable = self.options.editable is not None
        return obtain.obtain(self.context, self.pin, local=is_editable)

    def _put_in_place(self, wheel: Wheel) -> None:
        """Replace the installed copy with a wheel, and add the wheel's requirements."""
        # An idle install is spared these imports.
        from . import add_requirements, replace_installed

        if not self.options.private:
            _name, version = wheel.info.removesuffix(".dist-info").split("-")
            add_requirements.refuse_version_against_demands(self.context, version)
        needs = self._needs_to_meet(requirements.listed_in(wheel.metadata()))
        site = self.destination.site
        substitutions = self._substitutions(wheel)
        with replace_installed.staged(
            self.context, site, wheel, substitutions
        ) as stage:
            try:
                replace_installed.insist_on_import(self.context, stage)
            except replace_installed.MissingModuleError:
                # The module that is missing may be one of the requirements.
                if not self._meet(needs):
                    raise
                replace_installed.insist_on_import(self.context, stage)
            # These come after the trial, so that a broken build changes nothing.
            self._meet(needs)
            replace_installed.swap_in(self.context, stage)

    def _substitutions(self, wheel: Wheel) -> editable.Substitutions:
        if self.options.editable:
            return editable.substitutions(
                wheel, self.pin.version, self.options.editable
            )
        return editable.NO_SUBSTITUTIONS

    def _needs_to_meet(self, declared: list[str]) -> list[str]:
        """Return the frontend's requirements, or none if there is nothing to add."""
        context = self.context
        if self.options.no_deps:
            return []
        needs = dependencies.select(declared, context.settings, context.python)
        if not requirements.unmet(needs, context.python):
            return []
        # An idle install is spared these imports.
        from . import add_requirements
        from .demands import Demands

        demands = Demands(context)
        add_requirements.warn_of_overrides(context, demands, needs)
        needs = demands.after_overrides(needs)
        missing = requirements.unmet(needs, context.python)
        if not missing:
            return []
        # Even a private build has its requirements in the environment.
        if self.options.private and (reason := why_environment_is_closed(context)):
            names = ", ".join(unmet.requirement for unmet in missing)
            report.warn(f"{reason}, so these requirements are left out: {names}")
            return []
        return needs

    def _meet(self, needs: list[str]) -> bool:
        """Install those needs that are not met, and return whether there were any."""
        from . import add_requirements  # An idle install is spared this import.

        version = self.pin.version
        in_build = self.options.in_build
        return add_requirements.run(self.context, version, needs, in_build=in_build)

    def _confirm_it_comes_first(self) -> Installed:
        """Return the new copy, or raise an error if an import would not find it."""
        site = self.destination.site
        first = inspection.first_in(self.destination.search_path)
        if not first:
            raise InstallError(
                f"{site} is not on the path of {self.context.python.executable}",
                "Check that Python's set-up.",
            )
        if not os.path.samefile(first.site, site):
            raise InstallError(
                f"the wheel was installed in {site}, "
                f"but {first.folder} comes before it",
                "Remove that copy, or take its folder out of PYTHONPATH.",
            )
        return first


def _warn_of_stale_private_build(context: Context, pin: ResolvedPin) -> None:
    private = inspection.in_private(context)
    if not private:
        return
    if reason := suitability.why_not_the_pin(private, pin):
        # To delete the folder could lose edits, and what earlier installs have kept.
        report.warn(
            f"the shim prefers the private build in {private.site}, but {reason}. "
            f"Run `{COMMAND} install --private`, or move that folder elsewhere."
        )


def _warn_of_overwritten_dsl(context: Context) -> None:
    for wheel in dsl.overwritten(context.cache, context.python):
        command = context.installer_for_advice.advice(wheel.requirement, again=True)
        report.warn(f"{wheel.description}. Run `{command}`.")
