"""Which of some requirements an environment meets."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from cudnn_vendor import _files

from . import versions
from .interpreter import Interpreter, canonical


class Unmet(NamedTuple):
    requirement: str
    installed: str | None  # the version, if that is what is wrong

    def __str__(self) -> str:
        state = f"{self.installed} is installed" if self.installed else "not installed"
        return f"{self.requirement} ({state})"


def listed_in(metadata: bytes) -> list[str]:
    """The Requires-Dist lines of a METADATA file."""
    from email.parser import BytesHeaderParser  # an idle install does without it

    return list(
        map(str, BytesHeaderParser().parsebytes(metadata).get_all("Requires-Dist", []))
    )


def declared(folder: Path | None) -> list[str]:
    """Those of a .dist-info folder."""
    has_file = folder and (folder / "METADATA").is_file()
    return listed_in(_files.read_bytes(f"{folder}/METADATA")) if has_file else []


def applicable(
    lines: Iterable[str], python: Interpreter, extras: Iterable[str] = ()
) -> list[str]:
    """The lines whose markers hold with those extras, without the markers."""
    from packaging.requirements import Requirement  # an idle install does without it

    facts = {
        "python_full_version": python.version,
        "python_version": python.short_version,
    }
    found = []
    for requirement in map(Requirement, lines):
        marker, requirement.marker = requirement.marker, None
        if not marker or any(
            marker.evaluate(facts | {"extra": it}) for it in ("", *extras)
        ):
            found.append(str(requirement))
    return found


def unmet(
    lines: Iterable[str], python: Interpreter, have: Mapping[str, str] = {}
) -> list[Unmet]:
    """Of applicable lines. An extra is met when all that it adds is. `have` overrides versions."""
    from packaging.requirements import Requirement

    folders = {found.name: found.metadata for found in reversed(python.distributions())}
    have = {**python.versions(), **have}

    def problem(line: str, depth: int = 0) -> Unmet | None:
        requirement = Requirement(line)
        if not versions.is_valid(
            version := have.get(name := canonical(requirement.name), "")
        ):
            return Unmet(line, None)
        if not requirement.specifier.contains(version, prereleases=True):
            return Unmet(line, version)
        own = declared(folders.get(name)) if requirement.extras and depth < 5 else []
        added = {*applicable(own, python, requirement.extras)} - {
            *applicable(own, python)
        }
        return (
            Unmet(line, None)
            if any(problem(each, depth + 1) for each in added)
            else None
        )

    return list(filter(None, map(problem, lines)))
