"""Decide whether a copy of the frontend is the pinned one."""

from enum import Enum, auto
from typing import NamedTuple

from ._records import Build
from ._versions import as_version, satisfies


class Match(Enum):
    """How well a copy matches the pin."""

    SAME = auto()
    ACCEPTED = auto()  # not the pin, but in the range that the framework accepts
    OTHER_BUILD = auto()  # the pinned version and patches, but not only those
    MISMATCH = auto()  # another version, or without the pin's patches


class Comparison(NamedTuple):
    """The result of `compare`. The reason completes the sentence "The copy ..."."""

    match: Match
    reason: str = ""


def compare(
    copy: Build, pin: Build, accept: str | None = None, *, in_project: bool = True
) -> Comparison:
    """Compare a copy with the pin. Commits and digests count only if both have one.

    `in_project` is False for a user, who has installed the framework.
    """
    if reason := _version_or_patch_difference(copy, pin):
        match = Match.MISMATCH
    elif reason := _source_difference(copy, pin) or _patch_order_difference(copy, pin):
        match = Match.OTHER_BUILD
    else:
        return Comparison(Match.SAME)

    if in_project and match is Match.OTHER_BUILD and _is_custom(copy):
        # This is a developer's outdated build, which `accept` is not meant to hide.
        return Comparison(match, reason)
    if accept and satisfies(copy.version, accept):
        return Comparison(Match.ACCEPTED, f"{reason}, but `accept` allows {accept}")
    return Comparison(match, reason)


def patches_only_in(build: Build, other: Build | None) -> str:
    """Name the patches that `build` has and `other` lacks."""
    theirs = {patch.sha256 for patch in other.patches} if other else set()
    names = [patch.name for patch in build.patches if patch.sha256 not in theirs]
    return ", ".join(name if name.isprintable() else repr(name) for name in names)


def _is_custom(copy: Build) -> bool:
    """Return whether a copy is anything but a published wheel."""
    return bool(copy.source or copy.patches or copy.release is False)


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
    """With a digest missing, all that can be compared is whether each is a release."""
    is_published = copy.release is True and not copy.source
    if is_published and pin.release is False:
        return "is a release, and the pin is not"
    # A copy that has no digest and is no release was not built by cudnn-vendor.
    if copy.release is False and (pin.release is True or not copy.source):
        return "is not provably a build of the pinned source"
    return None


def _patch_order_difference(copy: Build, pin: Build) -> str | None:
    applied = [patch.sha256 for patch in copy.patches]
    pinned = [patch.sha256 for patch in pin.patches]
    if applied != pinned:
        return "has more patches than the pin, or has them in another order"
    return None
