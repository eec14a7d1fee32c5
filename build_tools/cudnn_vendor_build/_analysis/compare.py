"""Compare two frontends in all but their API: files, requirements and defects."""

from pathlib import Path
from typing import NamedTuple

from packaging.requirements import InvalidRequirement, Requirement

from cudnn_vendor._defects import defects_of

from .._pin import patch_files
from .._settings import Settings
from .sides import Side, comparable_files
from .table import ApiTable

_NEVER_COMPARED = (
    "the C++ API in the headers",
    "names that are made at run time, and any change of behaviour",
)


class Change(NamedTuple):
    """What a field of the metadata was, and what it is."""

    old: str
    new: str


def files(old: Side, new: Side) -> dict[str, str]:
    """Say of each differing file whether it is added, removed or changed."""
    before, after = comparable_files(old, new)
    ways = {}
    for name in before.differing(after):
        if name not in before:
            ways[name] = "added"
        elif name not in after:
            ways[name] = "removed"
        else:
            ways[name] = "changed"
    return ways


def patched_files(settings: Settings, differing: dict[str, str]) -> list[str]:
    """Return each differing file that a patch of the project touches, with its name."""
    return [
        f"{name} ({Path(patch.record.name).stem})"
        for patch in patch_files.load(settings, {})
        for name in patch.files()
        if name in differing
    ]


def requirements_only_in(side: Side, other: Side) -> list[str]:
    """Return the requirements that one frontend states, and another does not."""
    stated = set(map(_normalised, side.metadata.requirements))
    return sorted(stated - set(map(_normalised, other.metadata.requirements)))


def defects_only_in(side: Side, other: Side) -> list[str]:
    """Return the known defects that one frontend has, and another does not."""
    others = {defect.id for defect in defects_of(other.build)}
    return [defect.id for defect in defects_of(side.build) if defect.id not in others]


def unseen(old: ApiTable, new: ApiTable) -> list[str]:
    """Return what the look-ups in two tables could not see."""
    not_compiled = [
        f"the compiled module of {table.version}: {table.why_not_compiled}"
        for table in (old, new)
        if table.why_not_compiled
    ]
    unreadable = [
        f"{module}, which does not parse"
        for module in sorted(old.unreadable | new.unreadable)
    ]
    return [*dict.fromkeys(not_compiled), *_NEVER_COMPARED, *unreadable]


def _normalised(line: str) -> str:
    try:
        return str(Requirement(line))
    except InvalidRequirement:
        return line
