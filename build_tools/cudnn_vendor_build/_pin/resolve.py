"""Find out what a project pins, from its settings, its checkout and its lock."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from cudnn_vendor._checkouts import DEFAULT_CHECKOUT, is_checkout

from .._context import Context
from .._formats.records import Lock
from .._settings import Settings
from .._system import versions
from .._system.errors import COMMAND, SettingsError, SourceError, failing_as
from . import lock_agreement, lockfile, missing_checkout, patch_files, revisions
from .checkouts import Checkout
from .kinds import CheckoutPin, LockPin, ReleasePin, RevisionPin
from .pins import ResolvedPin


def resolve(
    context: Context, *, init: bool = False, describe: bool = False
) -> ResolvedPin:
    """Return the pin, and refuse it if the gitlink or the lock disagrees.

    `init` fills an empty submodule. `describe` says that the caller needs none of the
    pin's files, so that the lock can stand in for an empty checkout.
    """
    settings = context.settings
    with failing_as(SourceError):
        _refuse_unfinished_change(settings.root)
        if init:
            missing_checkout.fill_empty_submodule(settings)
        lock = lockfile.read(settings.root)
        pin = read(context, lock, describe=describe)
        lock_agreement.check(settings, pin, lock)
    return pin


def read(context: Context, lock: Lock | None, *, describe: bool = False) -> ResolvedPin:
    """Return the pin as it stands, whether or not the gitlink and the lock agree."""
    pin = _bare_pin(context, lock, describe=describe)
    return complete(context.settings, pin, lock, planned={})


def from_lock(context: Context, *, describe: bool = True) -> ResolvedPin:
    """Return the pin as the lock records it. A bot may have moved the rest."""
    lock = lockfile.read(context.settings.root)
    pin = _bare_pin(context, lock, describe=describe)
    if lock:
        pin = pin.as_locked(context, lock)
    return complete(context.settings, pin, lock, planned={})


def complete(
    settings: Settings,
    pin: ResolvedPin,
    lock: Lock | None,
    planned: Mapping[str, bytes],
) -> ResolvedPin:
    """Return a pin with the project's patches, lock and `accept` range.

    `planned` has the patches that are not yet on disk.
    """
    if settings.accept and not versions.satisfies(pin.version, settings.accept):
        raise SettingsError(
            f"`accept` is {settings.accept}, which excludes the pinned {pin.version}",
            "Change `accept` so that it contains the pin.",
        )
    if lock and lock.version != pin.version:
        lock = None
    patches = patch_files.load(settings, planned)
    return replace(pin, patches=patches, lock=lock, accept=settings.accept)


def _refuse_unfinished_change(root: Path) -> None:
    if (root / lockfile.JOURNAL).exists():
        raise SourceError(
            "a command that changes the pin is running, or was interrupted",
            "Run that command again, "
            f"or `{COMMAND} pin` to go back to where it started.",
        )


def _bare_pin(context: Context, lock: Lock | None, *, describe: bool) -> ResolvedPin:
    """Return the kind of pin that the settings ask for, before it is completed."""
    settings = context.settings
    if settings.version:
        return ReleasePin(settings.version)
    if settings.revision:
        return _revision_pin(context, settings.revision, lock)
    if settings.source:
        return _folder_pin(context, settings.source, lock, describe=describe)
    raise SettingsError(
        f"{settings.root} pins no cuDNN frontend: it has neither {DEFAULT_CHECKOUT} "
        "nor a `source`, `version` or `revision` setting",
        f"Give the project's folder as --root, or set it up with `{COMMAND} init`.",
    )


def _revision_pin(context: Context, revision: str, lock: Lock | None) -> RevisionPin:
    if lock and lock.revision == revision:
        return RevisionPin.of_lock(lock)
    return RevisionPin.of_fetched(revisions.fetch(context, revision), revision)


def _folder_pin(
    context: Context, folder: Path, lock: Lock | None, *, describe: bool
) -> ResolvedPin:
    if is_checkout(str(folder)):
        return CheckoutPin.of(Checkout(folder, context.cache), folder)
    if lock and missing_checkout.is_empty(folder):
        wheel_can_serve = context.settings.prebuilt and lock.release
        if describe or wheel_can_serve:
            return LockPin(lock.version, lock.commit, lock.source, lock.native)
    raise missing_checkout.error_for(context.settings, folder, lock)
