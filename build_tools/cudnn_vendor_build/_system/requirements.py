"""Say which requirements apply to an environment, and which of them it does not meet.

Two imports are inside functions, because an idle install does without them.
"""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from packaging.version import Version

from cudnn_vendor import _files

from . import versions
from .interpreter import Interpreter, canonical

if TYPE_CHECKING:
    from packaging.markers import Marker
    from packaging.requirements import Requirement
    from packaging.specifiers import SpecifierSet

# Extras can require each other in a circle, so they are followed only this far.
_DEEPEST_EXTRA = 5


class Unmet(NamedTuple):
    """A requirement that an environment does not meet."""

    requirement: str
    installed: str | None  # the version, if that is what is wrong

    def __str__(self) -> str:
        state = f"{self.installed} is installed" if self.installed else "not installed"
        return f"{self.requirement} ({state})"


def declared(folder: Path | None) -> list[str]:
    """Return the requirements that a .dist-info folder declares."""
    if folder is None or not (folder / "METADATA").is_file():
        return []
    return listed_in(_files.read_bytes(folder / "METADATA"))


def listed_in(metadata: bytes) -> list[str]:
    """Return the Requires-Dist lines of a METADATA file."""
    from email.parser import BytesHeaderParser

    headers = BytesHeaderParser().parsebytes(metadata)
    return [str(line) for line in headers.get_all("Requires-Dist", [])]


def applicable(
    lines: Iterable[str], python: Interpreter, extras: Iterable[str] = ()
) -> list[str]:
    """Return the lines whose markers hold with those extras, without the markers."""
    chosen_extras = list(extras)
    found = []
    for line in lines:
        requirement = _parse(line)
        if applies(requirement, python, chosen_extras):
            requirement.marker = None
            found.append(str(requirement))
    return found


def applies(
    requirement: "Requirement", python: Interpreter, extras: Iterable[str] = ()
) -> bool:
    """Return whether a requirement's marker holds, with any of some extras or none."""
    marker = requirement.marker
    if not marker:
        return True
    # The empty name stands for an install with no extra.
    return any(_holds(marker, python, extra) for extra in ["", *extras])


def _holds(marker: "Marker", python: Interpreter, extra: str) -> bool:
    # What is not given here, such as the platform, is taken from our own interpreter.
    facts = {
        "python_full_version": python.version,
        "python_version": python.short_version,
        "extra": extra,
    }
    try:
        return marker.evaluate(facts)
    except ValueError:
        # An old package may compare what is no version with one.
        return False


def can_be_met(specifier: "SpecifierSet") -> bool:
    """Return whether any version, released or not, meets all of some clauses."""
    candidates = ["0"]
    for clause in specifier:
        boundary = clause.version.removesuffix(".*")
        candidates += _at_and_just_after(boundary)
    return any(specifier.contains(version, prereleases=True) for version in candidates)


def _at_and_just_after(boundary: str) -> list[str]:
    """Return the versions at which a clause with this boundary can begin to hold."""
    if not versions.is_valid(boundary):
        return []
    version = Version(boundary)
    release = version.base_version
    *first_numbers, last_number = version.release
    next_release = ".".join(map(str, [*first_numbers, last_number + 1]))
    return [
        boundary,  # for >=1.2
        release,  # for >1.2rc1
        f"{release}.0.0.0.1",  # for >1.2
        next_release,  # for !=1.2.*
    ]


def names_in(text: str) -> set[str]:
    """Return each word of some text, normalised as a distribution's name is."""
    return {canonical(word.rstrip(".")) for word in re.findall(r"\w[\w.-]*", text)}


def unmet(
    lines: Iterable[str], python: Interpreter, have: Mapping[str, str] | None = None
) -> list[Unmet]:
    """Return those of the applicable lines that an environment does not meet.

    `have` gives versions that count in place of the installed ones.
    """
    inventory = _Inventory(python, have or {})
    problems = [inventory.problem_with(line) for line in lines]
    return [problem for problem in problems if problem]


class _Inventory:
    """What an environment holds, read once."""

    def __init__(self, python: Interpreter, have: Mapping[str, str]) -> None:
        self._python = python
        self._installed = python.distributions_by_name()
        self._versions = {**python.versions(), **have}

    def problem_with(self, line: str, depth: int = 0) -> Unmet | None:
        """Say how a line is not met. An extra is met when all that it adds is."""
        requirement = _parse(line)
        version = self._versions.get(canonical(requirement.name), "")
        if not versions.is_valid(version):
            return Unmet(line, installed=None)
        if not requirement.specifier.contains(version, prereleases=True):
            return Unmet(line, installed=version)
        if depth < _DEEPEST_EXTRA:
            for added in self._added_by_extras(requirement):
                if self.problem_with(added, depth + 1):
                    return Unmet(line, installed=None)
        return None

    def _added_by_extras(self, requirement: "Requirement") -> set[str]:
        distribution = self._installed.get(canonical(requirement.name))
        if not requirement.extras or not distribution:
            return set()
        lines = declared(distribution.metadata)
        with_extras = applicable(lines, self._python, requirement.extras)
        without_extras = applicable(lines, self._python)
        return set(with_extras) - set(without_extras)


def _parse(line: str) -> "Requirement":
    from packaging.requirements import Requirement

    return Requirement(line)
