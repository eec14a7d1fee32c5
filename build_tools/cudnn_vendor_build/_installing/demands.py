"""What others require of an environment, beside the frontend.

Those others are the project, the installed packages, and the installer's settings. One
requirement of theirs is a *demand*, and one of the frontend's is a *need*.
"""

import re
from collections.abc import Iterable, Iterator
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

from packaging.requirements import Requirement

from cudnn_vendor import _files
from cudnn_vendor._records import DISTRIBUTION

from .._context import Context
from .._system import requirements, versions
from .._system.interpreter import Distribution, Interpreter, canonical
from . import installer_rules, project_requirements, requirement_files
from .installer_rules import InstallerRules, Rule
from .project_requirements import ProjectRequirements


class Origin(Enum):
    """Who makes a demand."""

    PROJECT = auto()
    PACKAGE = auto()
    CONSTRAINT = auto()


class Demand(NamedTuple):
    """Someone's requirement on a package."""

    origin: Origin
    # This is a file of the project, a package's name, or a setting of the installer.
    source: str
    requirement: Requirement

    @property
    def name(self) -> str:
        """The normalised name of the package that is required."""
        return canonical(self.requirement.name)

    @property
    def line(self) -> str:
        """The requirement without extras or a marker, as a constraint must be."""
        return f"{self.name}{self.requirement.specifier}"

    @property
    def name_with_extras(self) -> str:
        """The requirement without a version or a marker."""
        extras = ",".join(sorted(self.requirement.extras))
        return f"{self.name}[{extras}]"

    def admits(self, version: str | None) -> bool:
        """Return whether a version meets it. None stands for a missing package."""
        if not version or not versions.is_valid(version):
            return False
        return self.requirement.specifier.contains(version, prereleases=True)

    def __str__(self) -> str:
        if self.origin is Origin.PROJECT:
            return f"the project requires {self.line}, in {self.source}"
        if self.origin is Origin.PACKAGE:
            return f"the installed {self.source} requires {self.line}"
        return f"you chose the constraint {self.line}, in {self.source}"


class Clash(NamedTuple):
    """A demand that cannot be met beside some frontend."""

    frontend: str
    # This is None if the demand is on the frontend itself.
    need: str | None
    demand: Demand

    def __str__(self) -> str:
        if self.need is None:
            return f"the pin is {self.frontend}, but {self.demand}"
        return f"frontend {self.frontend} needs {self.need}, but {self.demand}"


class Demands:
    """The demands on one environment, as it is when each kind is first asked for.

    Without `installed`, its packages are not looked at.
    """

    def __init__(self, context: Context, *, installed: bool = True) -> None:
        self._context = context
        self._python = context.python
        self._distributions = self._python.distributions_by_name() if installed else {}
        self.versions = {
            name: found.version for name, found in self._distributions.items()
        }

    @cached_property
    def rules(self) -> InstallerRules:
        """The installer's own rules. To get them, pip must be started."""
        return installer_rules.of_installer(self._context.installer_for_advice)

    @cached_property
    def of_project(self) -> list[Demand]:
        """The project's demands. An optional one counts where it is met now."""
        found = []
        for stated in self._project.stated:
            demand = Demand(Origin.PROJECT, stated.file, stated.requirement)
            if stated.is_optional and not self._is_in_use(demand):
                continue
            if stated.is_in_branch and not self._is_in_projects_metadata(demand):
                continue
            if requirements.applies(stated.requirement, self._python):
                found.append(demand)
        return found

    @cached_property
    def of_packages(self) -> list[Demand]:
        """The demands of what is installed, with the extras that anyone asks for."""
        wanted = [Requirement(name) for name in self._others()]
        wanted += [demand.requirement for demand in self.of_project]
        found = []
        for holder, requirement in self._requirements_from(wanted):
            if not self._is_out_of_date(holder, requirement):
                found.append(Demand(Origin.PACKAGE, holder.name, requirement))
        return list(dict.fromkeys(found))

    def is_met(self, demand: Demand) -> bool:
        """Return whether the installed version meets a demand."""
        return demand.admits(self.versions.get(demand.name))

    def on_frontend(self) -> list[Demand]:
        """Return what other installed packages require of the frontend itself."""
        # Most environments have none, and this is far quicker than parsing.
        if not any(map(_mentions_frontend, self._others().values())):
            return []
        found = [demand for demand in self.of_packages if demand.name == DISTRIBUTION]
        if found and self.overrides_of(DISTRIBUTION):
            return []
        return found

    def overrides_of(self, need: str) -> list[Rule]:
        """Return the installer's rules that set a requirement aside."""
        name = _name_in(need)
        rules = [*self.rules.overrides, *self.rules.exclusions]
        return [rule for rule in rules if canonical(rule.requirement.name) == name]

    def after_overrides(self, needs: list[str]) -> list[str]:
        """Return the needs as the installer takes them: some replaced, some dropped."""
        taken = []
        for need in needs:
            rules = self.overrides_of(need)
            if not rules:
                taken.append(need)
            elif not any(rule in self.rules.exclusions for rule in rules):
                lines = [str(rule.requirement) for rule in rules]
                taken += requirements.applicable(lines, self._python)
        return taken

    def beside(self, needs: list[str]) -> list[Demand]:
        """Return the limits on versions that must hold when some needs are met."""
        return self._limits(self._replaceable_for(needs))

    def extras_beside(self, needs: list[str]) -> list[str]:
        """Return the extras that others ask of what the installer may replace.

        A constraint cannot name an extra, so these must be installed with the needs.
        """
        needed = {_name_in(need) for need in needs}
        replaceable = self._replaceable_for(needs)
        lines = set()
        for demand in self._lasting(replaceable):
            if not demand.requirement.extras or demand.name not in replaceable:
                continue
            if self.overrides_of(demand.name):
                continue
            if demand.name in needed or self._has_extras_of(demand):
                lines.add(demand.name_with_extras)
        return sorted(lines)

    def limit_any_version(self) -> bool:
        """Return whether anyone limits the version of anything but the frontend."""
        return bool(self._limits(replaceable=set()))

    def clashes_with_needs(self, frontend: str, needs: list[str]) -> list[Clash]:
        """Return each demand that no version can meet together with a need."""
        if not needs:
            return []
        demands = self.beside(needs)
        unmet = [found.requirement for found in requirements.unmet(needs, self._python)]
        clashes = []
        for need in needs:
            for demand in demands:
                # A need that is met changes nothing, so it cannot harm a package.
                if demand.origin is Origin.PACKAGE and need not in unmet:
                    continue
                if _exclude_each_other(need, demand):
                    clashes.append(Clash(frontend, need, demand))
        return clashes

    def clashes_with_version(self, frontend: str) -> list[Clash]:
        """Return the demands that installing this frontend would go against.

        A demand that the installed release already fails does not count if that same
        release is only to be repaired or patched, since that makes nothing worse.
        """
        is_same_release = versions.same(frontend, self.versions.get(DISTRIBUTION, ""))
        clashes = []
        for demand in self.on_frontend():
            failed_already = is_same_release and not self.is_met(demand)
            if not demand.admits(frontend) and not failed_already:
                clashes.append(Clash(frontend, None, demand))
        return clashes

    @cached_property
    def _project(self) -> ProjectRequirements:
        return project_requirements.read(self._context.settings.root)

    def _is_in_use(self, demand: Demand) -> bool:
        return self.is_met(demand) and self._has_extras_of(demand)

    def _has_extras_of(self, demand: Demand) -> bool:
        """Return whether all that a demand's extras add is installed."""
        if not demand.requirement.extras:
            return True
        return not requirements.unmet([demand.name_with_extras], self._python)

    def _is_in_projects_metadata(self, demand: Demand) -> bool:
        """Return whether the project, as it is installed, has this very requirement."""
        for holder in filter(self._project.is_installed_as, self._others().values()):
            for requirement in _required_by(holder, [], self._python):
                if Demand(Origin.PACKAGE, holder.name, requirement).line == demand.line:
                    return True
        return False

    def _others(self) -> dict[str, Distribution]:
        """Return what is installed, but for the frontend."""
        return {
            name: distribution
            for name, distribution in self._distributions.items()
            if name != DISTRIBUTION and requirement_files.parsed([name])
        }

    def _replaceable_for(self, needs: list[str]) -> set[str]:
        """Return each package that is needed and unmet, and all that those require."""
        unmet = [found.requirement for found in requirements.unmet(needs, self._python)]
        wanted = requirement_files.parsed(unmet)
        wanted += [found for _, found in self._requirements_from(wanted)]
        return {canonical(requirement.name) for requirement in wanted}

    def _lasting(self, replaceable: set[str]) -> list[Demand]:
        """Return the demands of the project, and of the packages that are sure to stay.

        The installer itself sees to the demands of the packages that it replaces.
        """
        found = list(self.of_project)
        for demand in self.of_packages:
            holder = demand.source
            if holder not in replaceable:
                found.append(demand)
        return found

    def _limits(self, replaceable: set[str]) -> list[Demand]:
        found = self._lasting(replaceable)
        found += [
            Demand(Origin.CONSTRAINT, rule.place, rule.requirement)
            for rule in self.rules.constraints
            if requirements.applies(rule.requirement, self._python)
        ]
        return [demand for demand in found if self._limits_a_version(demand)]

    def _limits_a_version(self, demand: Demand) -> bool:
        if demand.name == DISTRIBUTION or not demand.requirement.specifier:
            return False
        return not self.overrides_of(demand.name)

    def _requirements_from(
        self, wanted: Iterable[Requirement]
    ) -> Iterator[tuple[Distribution, Requirement]]:
        """Yield what some installed packages require, directly or through others."""
        others = self._others()
        waiting = list(wanted)
        seen = set()
        while waiting:
            requirement = waiting.pop()
            holder = others.get(canonical(requirement.name))
            key = (holder, frozenset(requirement.extras))
            if not holder or key in seen:
                continue
            seen.add(key)
            for found in _required_by(holder, requirement.extras, self._python):
                waiting.append(found)
                yield holder, found

    def _is_out_of_date(self, holder: Distribution, requirement: Requirement) -> bool:
        """Return whether the project's files overrule a line of its installed metadata.

        That metadata is as old as the project's last install.
        """
        project = self._project
        if not project.is_installed_as(holder):
            return False
        name = canonical(requirement.name)
        if name == DISTRIBUTION:
            # The pin says which frontend the project wants now.
            return True
        if project.is_complete:
            return True
        # A script may compute a requirement, and then only the metadata shows it.
        return name in {canonical(found.requirement.name) for found in project.stated}


def _name_in(line: str) -> str:
    return canonical(Requirement(line).name)


def _exclude_each_other(need: str, demand: Demand) -> bool:
    if demand.name != _name_in(need):
        return False
    both = Requirement(need).specifier & demand.requirement.specifier
    return not requirements.can_be_met(both)


def _mentions_frontend(distribution: Distribution) -> bool:
    try:
        metadata = (distribution.metadata / "METADATA").read_bytes()
    except OSError:
        return False
    return bool(re.search(rb"cudnn[-_.]+frontend", metadata.lower()))


def _required_by(
    holder: Distribution, extras: Iterable[str], python: Interpreter
) -> list[Requirement]:
    try:
        lines = requirements.declared(holder.metadata)
    except _files.UnreadableError:
        return []
    return [
        requirement
        for requirement in requirement_files.parsed(lines)
        if requirements.applies(requirement, python, extras)
    ]
