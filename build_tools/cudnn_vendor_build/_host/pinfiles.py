"""Write the lock, and all else in the project that must follow the pin."""

from __future__ import annotations

import os
from pathlib import Path

from cudnn_vendor import _core

from .._index import published
from .._index.interface import NotListedError
from .._settings import Settings
from .._source import content, lockfile, pins, revisions
from .._source.pins import Pin
from .._system import formats, report
from .._system.errors import COMMAND, SettingsError, ToolchainError, failing_as
from .._system.formats import BuildRecord, Lock
from . import declarations, shims, uvproject
from .declarations import Wanted
from .transaction import Transaction


def wanted_by(lock: Lock | None, settings: Settings) -> Wanted | None:
    """What the project's own declarations said when that lock was written."""
    if lock is None:
        return Wanted(settings.version, None) if settings.version else None
    local = pins.local_version(lock.version, lock.source, lock.patches)
    return Wanted(lock.version if lock.release and not lock.patches else local, lock.accept)


def write(
    settings: Settings,
    pin: Pin,
    before: Wanted | None,
    changes: Transaction,
    *,
    rehash: bool = True,
) -> Lock:
    """Without `rehash`, hashes of published wheels that the lock has are not asked for again."""
    lock = pin.to_lock()
    if lock.release and (rehash or not lock.wheels):
        lock = _with_hashes(settings, pin, lock)
    lock = _try_patches(settings, pin._replace(lock=lock), lock)

    if before:
        changes.write(
            declarations.rewritten(settings, before, Wanted(pin.wanted_version, pin.accept))
        )
    changes.write(records(settings, pin))
    changes.write(uvproject.updated(settings))
    changes.write({lockfile.path(settings.root): formats.to_bytes(lock)})
    if lockfile.path(settings.root) in changes.written and (settings.root / "uv.lock").exists():
        os.utime(settings.root / "pyproject.toml")  # or uv keeps the hooks' old requirement
    return lock


def say_what_is_next(settings: Settings, changes: Transaction) -> None:
    """After a command that changed the pin."""
    if names := [os.path.relpath(path, settings.root) for path in changes.written]:
        on_uv = uvproject.path(settings.root).exists()
        command = "uv sync" if on_uv else f"{COMMAND} install"
        report.note(f"Changed {', '.join(names)}. Next, run `{command}`.")


def record(pin: Pin) -> BuildRecord:
    """What the project's own files record. In a zip, only the lock knows the commit."""
    return pin.build_record()._replace(commit=pin.to_lock().commit)


def records(settings: Settings, pin: Pin) -> dict[Path, bytes]:
    """The build records that `record-in` asks for, and the shim with its pin."""
    for folder in settings.record_in:
        if not folder.is_dir():
            raise SettingsError(
                f"the `record-in` folder {folder} does not exist", "Correct its name."
            )
    files = {at / _core.BUILD_RECORD: formats.to_bytes(record(pin)) for at in settings.record_in}
    if shim := settings.shim:
        with failing_as(SettingsError, f"Run `{COMMAND} init`, to write the shim again."):
            files[shim] = shims.with_pin(shim.read_bytes(), record(pin), shim)
    return files


def _with_hashes(settings: Settings, pin: Pin, lock: Lock) -> Lock:
    """A hash is never dropped: a mirror may list only some of a release's wheels."""
    try:
        if settings.offline:
            raise NotListedError("--offline was given")
        listed = published.hashes(settings, lock.version)
    except NotListedError as error:
        if pin.kind == "version" and not (settings.offline or lock.wheels):
            raise
        if not lock.wheels:
            report.warn(f"the lock has no hashes of published wheels: {error.cause}")
        return lock
    except ToolchainError as error:
        raise ToolchainError(error.cause, f"{error.remedy} Or pass --offline.") from None
    wheels = {wheel.name: wheel for wheel in (*lock.wheels, *listed)}
    return lock._replace(wheels=tuple(wheels[name] for name in sorted(wheels)))


def _try_patches(settings: Settings, pin: Pin, lock: Lock) -> Lock:
    """A release that must be compiled also gets its source into the lock, if that can be had."""
    if pin.kind == "version" and pin.why_not_published_module():
        try:
            commit, fetched, _ = content.release(settings, pin)
        except (ToolchainError, revisions.UnknownRevisionError) as error:
            report.warn(
                f"a build will need the release's source, and {error.cause}\n{error.remedy}"
            )
            content.shipped(settings, pin)
            return lock
        lock = lock._replace(release_commit=commit, release_source=fetched.digest)
    if pin.patches:
        content.patched(settings, pin._replace(lock=lock))
    return lock
