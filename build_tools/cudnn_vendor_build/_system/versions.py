"""Read and compare versions and ranges, on top of the shim's own reading of them."""

import re
from collections.abc import Sequence

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from cudnn_vendor._versions import as_version, satisfies, version_in_source

__all__ = [
    "first_beyond",
    "in_source",
    "is_valid",
    "public",
    "same",
    "satisfies",
    "spanning",
    "standard_form",
    "widest",
]

_FIRST_RELEASE = "1.0.0"
_THREE_NUMBERS = r"(?<![\w+.])\d+\.\d+\.\d+"


def public(version: object) -> str:
    """Normalise a version and drop its local part. Raise ValueError if it is none."""
    return str(as_version(version))


def is_valid(version: str) -> bool:
    """Return whether some text is a version."""
    try:
        Version(version)
    except ValueError:
        return False
    return True


def same(one: str, other: str) -> bool:
    """Return whether two texts are versions, and equal but for their local parts."""
    if not is_valid(one) or not is_valid(other):
        return False
    return as_version(one) == as_version(other)


def standard_form(clause: str) -> str:
    """Return a version as Poetry, Pipenv or pixi write it, as a standard specifier."""
    if clause == "*":
        return ""
    if clause.startswith(("^", "~")) and not clause.startswith("~="):
        return _of_caret_or_tilde(clause)
    if clause[:1].isdigit():
        return f"=={clause}"
    return clause


def _of_caret_or_tilde(text: str) -> str:
    """Return the specifier that Poetry means by `^1.2` or by `~1.2`."""
    lowest = text.lstrip("^~")
    numbers = lowest.split(".")
    if text.startswith("~"):
        fixed = numbers[:2]
    else:
        # A caret fixes the numbers up to the first that is not zero.
        fixed = []
        for number in numbers:
            fixed.append(number)
            if number != "0":
                break
    return f">={lowest},=={'.'.join(fixed)}.*"


def in_source(text: str) -> str | None:
    """Find the `__version__` literal in a module's source, without running it."""
    version = version_in_source(text)
    return version if version and is_valid(version) else None


def first_beyond(specifier: str, limit: str) -> str | None:
    """Return a release, real or not, that `specifier` admits and `limit` does not.

    One that either of them spells out comes first, and then the oldest.
    """
    spelled_out = re.findall(_THREE_NUMBERS, f"{specifier},{limit}")
    for release in [*spelled_out, *_turning_points([specifier, limit])]:
        if satisfies(release, specifier) and not satisfies(release, limit):
            return release
    return None


def widest(specifiers: Sequence[str]) -> str:
    """Return the specifier that admits the most. One that holds all the others wins."""
    releases = _turning_points(specifiers)

    def number_admitted(specifier: str) -> int:
        return sum(satisfies(release, specifier) for release in releases)

    return max(specifiers, key=number_admitted)


def spanning(specifiers: Sequence[str]) -> str:
    """Return the narrowest range with no gap that holds each of some specifiers."""
    releases = _turning_points(specifiers, first="0.0.0")
    admitted = [
        release
        for release in releases
        if any(satisfies(release, specifier) for specifier in specifiers)
    ]
    if not admitted:
        return ""
    later = releases[releases.index(admitted[-1]) + 1 :]
    if not later:
        return f">={admitted[0]}"
    return f">={admitted[0]},<{later[0]}"


def _turning_points(
    specifiers: Sequence[str], first: str = _FIRST_RELEASE
) -> list[str]:
    """Return, in order, each release at which a specifier may change its answer.

    Any other release gets the same answers as the nearest of these below it, so
    trying these is as good as trying all. `packaging` compares ranges itself only
    from 26.3, and many images hold an older one.
    """
    releases = {first}
    for clause in SpecifierSet(",".join(specifiers)):
        boundary = clause.version.removesuffix(".*")
        # `===` takes any text.
        if is_valid(boundary):
            releases.update(_at_and_after(Version(boundary)))
    ordered = sorted(releases, key=Version)
    return ordered[ordered.index(first) :]


def _at_and_after(boundary: Version) -> list[str]:
    """Return the releases at which a clause with this version can start or end."""
    return [
        f"{boundary.major}.{boundary.minor}.{boundary.micro}",  # for >=1.2.3
        f"{boundary.major}.{boundary.minor}.{boundary.micro + 1}",  # for >1.2.3
        f"{boundary.major}.{boundary.minor + 1}.0",  # for ==1.2.* and ~=1.2.3
        f"{boundary.major + 1}.0.0",  # for ==1.* and ~=1.2
    ]
