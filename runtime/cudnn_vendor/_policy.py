"""What the shim does about a copy that is not the pin: nothing, a warning, or an error."""

from __future__ import annotations

import os

from . import _identity, _project
from ._outcomes import VersionMismatchError
from ._state import state

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Literal

    from ._copies import Copy
    from ._pin import Pin

    Policy = Literal["error", "warn"]


def objection(pin: Pin, copy: Copy) -> tuple[str | None, Policy]:
    """What is wrong with the copy, if anything, and what that calls for by default."""
    if state.faked:
        return None, "warn"
    return _against_pin(pin, copy) or (_staleness(copy), "warn")


def _staleness(copy: Copy) -> str | None:
    if not copy.editable or not copy.provenance:
        return None
    read = tuple(file.name for file in copy.provenance.module.read)
    newer = _project.newer_native_source(copy.editable.folder, copy.editable.built_ns, read)
    remedy = f"Run `{_project.COMMAND} install --editable`."
    return newer and f"{copy} is stale: its module was built before {newer} changed. {remedy}"


def _against_pin(pin: Pin, copy: Copy) -> tuple[str, Policy] | None:
    if pin.identity is None:
        return None
    ours = _identity.of_copy(copy.version, copy.provenance)
    if copy.origin == "in-place":
        ours = pin.identity.replace(version=copy.version, patches=())
    elif copy.editable:
        ours = _identity.of_editable(copy.version, copy.provenance, copy.editable)
    found = _identity.compare(ours, pin.identity, pin.accept)
    if found.result == "same" or (found.result == "accepted" and not pin.root):
        return None
    origin = "editable" if copy.editable else copy.origin
    if found.result == "mismatch":
        early = " It was already imported, and is never swapped." * (copy.origin == "imported")
        text = f"{copy} does not match {pin.place}, which pins {pin.identity.version}"
        return f"{text}: it {found.reason}.{early} {pin.remedy(origin)}", "error"
    remedy = pin.remedy(origin, copy.version)
    if pin.identity.off_lock:
        back = "Run `git submodule update --checkout`" if pin.checkout else "Restore `revision`"
        remedy = f"{back} to go back to the lock, or `{_project.COMMAND} pin` to move it. {remedy}"
    elif ours.edited and pin.root:
        remedy += f" Or, to make the edits the pin, run `{_project.COMMAND} pin`."
    return f"{copy} {found.reason} (see {pin.place}). {remedy}", "warn"


def enforce(problem: str | None, default: Policy = "error") -> None:
    """Raise, log or pass over a problem, as `CUDNN_VENDOR_MISMATCH` says."""
    policy = os.environ.get("CUDNN_VENDOR_MISMATCH", "").strip().lower() or default
    if policy not in ("error", "warn", "ignore"):
        state.warn(f"CUDNN_VENDOR_MISMATCH={policy} is ignored: use error, warn or ignore")
        policy = default
    if problem and policy == "error":
        raise VersionMismatchError(problem)
    if problem and policy == "warn":
        state.warn(problem)
