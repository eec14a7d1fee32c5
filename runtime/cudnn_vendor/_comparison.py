"""Decide whether a copy of the frontend is the pinned one."""

from enum import Enum, auto
from typing import NamedTuple

from ._records import Build
from ._versions import as_version, satisfies


class Match(Enum):
    """How well a copy matches the pin."""

    SAME = auto()
    ACCEPTED = auto()  # not the pin, but in the range that the framework accepts
    DIFFERENT = auto()  # the pinned version and patches, but from other source
    MISMATCH = auto()  # another version, or without the pin's patches


class Comparison(NamedTuple):
    """The result of `compare`. The reason completes the sentence "The copy ..."."""

    match: Match
    reason: str = ""


def compare(
    copy: Build, pin: Build, accept: str | None = None, *, installed: bool = False
) -> Comparison:
    """Compare a copy with the pin. A fact that either side lacks never differs.

    `installed` says that the framework is not being run from its source checkout.
    """
    reason = _version_or_patch_difference(copy, pin)
    match = Match.MISMATCH
    if not reason:
        reason = _source_difference(copy, pin) or _patch_order_difference(copy, pin)
        match = Match.DIFFERENT
    if not reason:
        return Comparison(Match.SAME)

    # In a checkout, an outdated build of the pinned version is worth a warning.
    outdated = match is Match.DIFFERENT and not installed and not _is_published(copy)
    if accept and satisfies(copy.version, accept) and not outdated:
        return Comparison(Match.ACCEPTED, f"{reason}, but `accept` allows {accept}")
    return Comparison(match, reason)


def patches_only_in(build: Build, other: Build | None) -> str:
    """Name the patches that `build` has and `other` lacks."""
    theirs = {patch.sha256 for patch in other.patches} if other else set()
    names = [patch.name for patch in build.patches if patch.sha256 not in theirs]
    return ", ".join(name if name.isprintable() else repr(name) for name in names)


def _is_published(copy: Build) -> bool:
    return not copy.source and not copy.patches and copy.release is not False


def _version_or_patch_difference(copy: Build, pin: Build) -> str | None:
    if as_version(copy.version) != as_version(pin.version):
        return f"is not the pinned {pin.version}"
    if missing := patches_only_in(pin, copy):
        return f"lacks patches of the pin: {missing}"
    return None


def _source_difference(copy: Build, pin: Build) -> str | None:
    if copy.commit and pin.commit and copy.commit != pin.commit:
        return f"was built from commit {copy.commit:.12}, not {pin.commit:.12}"
    if copy.edited and copy.source != pin.source:
        return "was built from uncommitted edits"
    if not copy.source or not pin.source:
        return _release_difference(copy, pin)
    if copy.source != pin.source:
        return "was built from other source files than the pin"
    return None


def _release_difference(copy: Build, pin: Build) -> str | None:
    """With no digests to compare, all that is known is whether each is a release."""
    if copy.release and not copy.source and pin.release is False:
        return "is a release, and the pin is not"
    if copy.release is False and (pin.release or not copy.source):
        return "is not provably a build of the pinned source"
    return None


def _patch_order_difference(copy: Build, pin: Build) -> str | None:
    applied = [patch.sha256 for patch in copy.patches]
    pinned = [patch.sha256 for patch in pin.patches]
    if applied != pinned:
        return "has more patches than the pin, or has them in another order"
    return None
