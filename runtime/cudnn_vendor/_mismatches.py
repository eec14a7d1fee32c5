"""Raise, warn or say nothing when a copy is not the expected one."""

import os
from typing import NamedTuple

from ._checkouts import CHECKOUT_PACKAGE, newer_native_source, private_package
from ._comparison import Match, compare, patches_only_in
from ._copies import Copy, build_of_editable
from ._errors import Failure, VersionMismatchError, describe_failure, warn_once
from ._pins import Pin
from ._records import DISTRIBUTION, Build
from ._remedies import frontend_remedy
from ._versions import as_version, encode_version

POLICY_VARIABLE = "CUDNN_VENDOR_MISMATCH"


class Objection(NamedTuple):
    """What is wrong with a copy. One that is not fatal is only a warning."""

    cause: str
    remedy: str
    fatal: bool = False

    def __str__(self) -> str:
        return describe_failure(self.cause, self.remedy)


def enforce(objection: Objection | None) -> None:
    """Raise or log an objection, as the user's policy or else its gravity says."""
    policy = os.environ.get(POLICY_VARIABLE, "").strip().lower()
    if objection is None or policy == "ignore":
        return
    # An error is logged too, since a caller's `except ImportError` would hide it.
    warn_once(str(objection))
    if policy == "error" or (objection.fatal and policy != "warn"):
        raise VersionMismatchError(objection.cause, objection.remedy, Failure.MISMATCH)


def objection_of_pin(pin: Pin, copy: Copy) -> Objection | None:
    """Return what a pin has against a copy, if anything."""
    if pin.build is None:
        return None
    objection = _not_the_pin(pin, pin.build, copy)
    if pin.source_moved:
        return _with_moved_source(objection, pin, copy)
    return objection or _stale_editable(pin, copy)


def objection_of_cpp(copy: Copy, cpp_version: object) -> Objection | None:
    """Object if the framework's C++ was compiled against another version."""
    if encode_version(copy.build.version) == encode_version(cpp_version):
        return None
    compiled = as_version(cpp_version)
    install = frontend_remedy(Pin(requirement=f"{DISTRIBUTION}=={compiled}"), copy)
    return Objection(
        f"Python/C++ version mismatch: {copy} is not the {compiled} "
        "that C++ was compiled against",
        f"Rebuild that code. Or: {install}",
        fatal=True,
    )


def _not_the_pin(pin: Pin, pinned: Build, copy: Copy) -> Objection | None:
    build = _what_runs(pin, pinned, copy)
    match, reason = compare(build, pinned, pin.accept, in_project=pin.root is not None)
    if match is Match.SAME:
        return None
    if match is Match.ACCEPTED:
        # Users may have any release in the range. Developers should have the patches.
        missing = patches_only_in(pinned, build)
        if pin.root is None or not missing:
            return None
        reason = f"lacks patches of the pin: {missing}"

    cause = f"{copy} does not match {pin.place}: it {reason}"
    if copy.overwritten:
        cause += f". Its build has been overwritten, as {copy.overwritten} shows"
    if copy.origin == "imported" and pin.root and private_package(pin.root).is_dir():
        cause += ". It was imported before the project's own build could be"
    remedy = frontend_remedy(pin, copy)
    if match is Match.OTHER_BUILD and pin.root and build.edited:
        remedy += " Or, to make the edits the pin, run `cudnn-vendor pin`."
    return Objection(cause, remedy, fatal=match is Match.MISMATCH)


def _what_runs(pin: Pin, pinned: Build, copy: Copy) -> Build:
    """Return a copy's build, allowing for one that runs a checkout's files."""
    if copy.editable:
        source = copy.editable.folder
        is_pinned = pin.root is None or source == pin.checkout
        return build_of_editable(copy.build, source, is_pinned=is_pinned)
    if pin.checkout and copy.folder == pin.checkout / CHECKOUT_PACKAGE:
        # It was built in place. Patches are never applied to the checkout itself.
        return pinned._replace(version=copy.build.version, patches=())
    return copy.build


def _with_moved_source(objection: Objection | None, pin: Pin, copy: Copy) -> Objection:
    """Say that the frontend's source has left the lock, beside any other objection."""
    go_back = "restore the `revision` setting"
    if pin.checkout:
        go_back = "run `git submodule update --checkout`"
    moved = "The frontend's source is not the one in the lock"
    choice = f"To go back to the lock, {go_back}. To move it, run `cudnn-vendor pin`."
    if objection:
        return objection._replace(remedy=f"{objection.remedy} {moved}. {choice}")
    return Objection(f"{moved}, and {copy} is in use", choice)


def _stale_editable(pin: Pin, copy: Copy) -> Objection | None:
    source = copy.editable
    if source is None:
        return None
    newer = newer_native_source(source.folder, source.built_ns, source.more_inputs)
    if newer is None:
        return None
    cause = f"{copy} is stale: {newer} has changed"
    return Objection(cause, frontend_remedy(pin, copy))
