"""Which frontend something is, and whether it is the pin. The tool and the shim both ask here."""

from __future__ import annotations

import os

from . import _records, _versions
from ._value import Value

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Literal

    from ._records import BuildRecord, Editable, Lock, PatchRecord, Provenance


class Identity(Value):
    """What is known of a frontend. None means unknown, and an unknown fact never differs."""

    version: str
    commit: str | None = None
    source: str | None = None  # the digest of the unpatched source
    patches: tuple[PatchRecord, ...] = ()
    edited: bool | None = None  # whether the source had uncommitted edits
    release: bool | None = None  # whether the unpatched source is a published release's
    off_lock: bool = False  # of a pin: its checkout is not the one that the lock records


class Comparison(Value):
    result: Literal["same", "accepted", "mismatch", "different"]
    reason: str = ""  # it reads on from the copy's name


def of_pin(record: Lock | BuildRecord) -> Identity:
    return Identity(
        version=record.version,
        commit=record.commit,
        source=record.source,
        patches=record.patches,
        release=record.release,
    )


def of_copy(version: str, built: Provenance | None) -> Identity:
    """A copy with no provenance is taken for the published release."""
    if built is None:
        return Identity(version=version, release=True)
    return Identity(
        version=version,
        commit=built.commit,
        source=built.source,
        patches=built.patches,
        edited=built.edited,
        release=True if built.source is None else built.release,
    )


def of_editable(version: str, built: Provenance | None, editable: Editable) -> Identity:
    """It runs a folder's files as they are now, so edits there are no difference."""
    if os.path.isfile(path := f"{editable.folder}/{_records.EDIT_RECORD}"):
        return of_pin(_records.read(_records.BuildRecord, path)).replace(version=version)
    return Identity(version=version, patches=built.patches if built else ())


def compare(copy: Identity, pin: Identity, accept: str | None = None) -> Comparison:
    """The first that fits: the pin, a version that `accept` allows, a mismatch, a difference."""
    same_version = _versions.same(copy.version, pin.version)
    have = {patch.sha256 for patch in copy.patches}
    if not same_version:
        mismatch = f"is not the pinned {pin.version}"
    elif missing := [patch.name for patch in pin.patches if patch.sha256 not in have]:
        mismatch = f"lacks patches of the pin: {', '.join(missing)}"
    else:
        mismatch = ""
    reason = mismatch or _difference(copy, pin)
    if not reason:
        return Comparison(result="same")
    published = copy.release and not copy.patches and copy.source is None
    eligible = (published or not same_version) and _versions.is_valid(copy.version)
    if accept and eligible and _versions.satisfies(copy.version, accept):
        return Comparison(result="accepted", reason=f"{reason}, but `accept` allows {accept}")
    return Comparison(result="mismatch" if mismatch else "different", reason=reason)


def _difference(copy: Identity, pin: Identity) -> str:
    if copy.commit and pin.commit and copy.commit != pin.commit:
        return f"was built from commit {copy.commit[:12]}, not the pinned {pin.commit[:12]}"
    if copy.edited and copy.source != pin.source:
        return "was built from uncommitted edits"
    if copy.source and pin.source:
        if copy.source != pin.source:
            return "was built from other source files than the pinned ones"
    elif copy.source is None and copy.release and pin.release is False:
        return "is not a build of the pinned source, which is not provably a release"
    elif copy.release is False and (pin.release or copy.source is None):
        return "is not provably a build of the pinned source"
    if [patch.sha256 for patch in copy.patches] != [patch.sha256 for patch in pin.patches]:
        return "has more patches than the pin, or has them in another order"
    return "matches a checkout that is not the one in the lock" if pin.off_lock else ""
