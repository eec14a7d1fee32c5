"""The lock, and all else in the project that must follow the pin."""

import os
from dataclasses import replace
from pathlib import Path

from cudnn_vendor._checkouts import DEFAULT_CHECKOUT
from cudnn_vendor._records import BUILD_RECORD, LOCK

from .._context import Context
from .._formats import records
from .._formats.records import BuildRecord, Lock
from .._installers.interface import NotListedError
from .._pin import content, pins, published
from .._pin.pins import ResolvedPin
from .._settings import Settings
from .._system import report
from .._system.errors import COMMAND, SettingsError, ToolchainError, failing_as
from . import find_requirements, shims, uv_project
from .find_requirements import Wanted
from .plans import Files


def stated(settings: Settings, lock: Lock | None) -> list[Wanted]:
    """What the project's own declarations said when that lock was written."""
    if lock is None:
        return [Wanted(settings.version, None)] if settings.version else []
    local = pins.local_version(lock.version, lock.source, lock.patches)
    return [
        Wanted(
            lock.version if lock.release and not lock.patches else local, lock.accept
        )
    ]


def locked(context: Context, pin: ResolvedPin, *, rehash: bool = True) -> ResolvedPin:
    """The pin with its new lock, once its patches are seen to apply.

    Without `rehash`, hashes of published wheels that the lock has are not asked for again.
    """
    lock = pin.to_lock()
    if lock.release and (rehash or not lock.wheels):
        lock = _with_hashes(context, pin, lock)
    whole = pin.with_source_in(context, lock)
    pin = replace(pin, lock=whole or lock)
    if pin.patches:
        (content.patched if whole else content.shipped)(context, pin)
    return pin


def of(
    settings: Settings, pin: ResolvedPin, before: list[Wanted], planned: Files
) -> Files:
    """Add the lock, the records and the declarations to some files that are already planned."""
    files = (
        planned | build_records(settings, pin, planned) | uv_project.updated(settings)
    )
    now = Wanted(pin.wanted_version, pin.accept)
    for old in before:
        files |= find_requirements.rewritten(settings, old, now, files)
    return files | {settings.root / LOCK: records.to_bytes(pin.to_lock())}


def finish(settings: Settings, written: list[Path]) -> None:
    """After a command that changed the pin."""
    if settings.root / LOCK in written and (settings.root / "uv.lock").exists():
        os.utime(
            settings.root / "pyproject.toml"
        )  # or uv keeps the hooks' old requirement
    if names := [os.path.relpath(path, settings.root) for path in written]:
        command = (
            "uv sync"
            if uv_project.path(settings.root).exists()
            else f"{COMMAND} install"
        )
        report.note(f"Changed {', '.join(names)}. Next, run `{command}`.")


def record(pin: ResolvedPin) -> BuildRecord:
    """What the project's own files record. In a zip, only the lock knows the commit."""
    return pin.build_record()._replace(commit=pin.to_lock().commit)


def record_of_shim(settings: Settings, pin: ResolvedPin) -> BuildRecord:
    """Return the shim's pin. It reads no settings, so it is told of an unusual checkout."""
    if settings.source in (None, settings.root / DEFAULT_CHECKOUT):
        return record(pin)
    return record(pin)._replace(
        checkout=os.path.relpath(str(settings.source), settings.root)
    )


def build_records(settings: Settings, pin: ResolvedPin, planned: Files) -> Files:
    """The build records that `record-in` asks for, and the shim with its pin."""
    for folder in settings.record_in:
        if not folder.is_dir():
            raise SettingsError(
                f"the `record-in` folder {folder} does not exist", "Correct its name."
            )
    paths = (folder / BUILD_RECORD for folder in settings.record_in)
    files: Files = {path: records.to_bytes(record(pin)) for path in paths}
    if shim := settings.shim:
        with failing_as(
            SettingsError, f"Run `{COMMAND} init`, to write the shim again."
        ):
            files[shim] = shims.with_pin(
                planned.get(shim) or shim.read_bytes(),
                record_of_shim(settings, pin),
                shim,
            )
    return files


def _with_hashes(context: Context, pin: ResolvedPin, lock: Lock) -> Lock:
    """A hash is never dropped: a mirror may list only some of a release's wheels."""
    try:
        if context.settings.offline:
            raise NotListedError("--offline was given")
        listed = published.hashes(context, lock.version)
    except NotListedError as error:
        if pin.needs_index and not (context.settings.offline or lock.wheels):
            raise
        if not lock.wheels:
            report.warn(f"the lock has no hashes of published wheels: {error.cause}")
        return lock
    except ToolchainError as error:
        raise ToolchainError(
            error.cause, f"{error.remedy} Or pass --offline."
        ) from None
    wheels = {wheel.name: wheel for wheel in (*lock.wheels, *listed)}
    return lock._replace(wheels=tuple(wheels[name] for name in sorted(wheels)))
