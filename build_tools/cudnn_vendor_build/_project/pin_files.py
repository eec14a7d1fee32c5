"""Plan the lock, and all else in the project that must follow the pin."""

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
from .._pin.revisions import UnknownRevisionError
from .._settings import Settings
from .._system import interpreter, report
from .._system.errors import COMMAND, SettingsError, ToolchainError, failing_as
from . import rewrite_requirements, shims, uv_project
from .plans import Files
from .rewrite_requirements import PinRequirement


def add_to(
    settings: Settings, pin: ResolvedPin, before: list[PinRequirement], planned: Files
) -> Files:
    """Return some planned files, with all that must follow the pin added.

    `before` is what the project's requirements may say now.
    """
    files = dict(planned)
    files |= build_records(settings, pin, planned)
    files |= uv_project.updated(settings)
    new = PinRequirement(pin.wanted_version, pin.accept)
    files |= rewrite_requirements.rewritten(settings, before, new, files)
    files[settings.root / LOCK] = records.to_bytes(pin.to_lock())
    return files


def requirements_for(settings: Settings, lock: Lock | None) -> list[PinRequirement]:
    """Return what the project's requirements said when a lock was written."""
    if lock is None:
        if settings.version:
            return [PinRequirement(settings.version, accept=None)]
        return []
    if lock.release and not lock.patches:
        version = lock.version
    else:
        version = pins.local_version(lock.version, lock.source, lock.patches)
    return [PinRequirement(version, lock.accept)]


def with_new_lock(
    context: Context, pin: ResolvedPin, *, rehash: bool = True
) -> ResolvedPin:
    """Return the pin with its new lock, once its patches are seen to apply.

    Without `rehash`, a lock that has hashes of published wheels keeps just those.
    """
    lock = pin.to_lock()
    if lock.release and (rehash or not lock.wheels):
        lock = _with_hashes(context, pin, lock)
    return with_lock(context, pin, lock)


def with_lock(context: Context, pin: ResolvedPin, lock: Lock) -> ResolvedPin:
    """Return the pin with a lock, and raise an error unless its patches apply."""
    try:
        lock_with_source = pin.with_source_in(context, lock)
    except (ToolchainError, UnknownRevisionError) as error:
        cause = f"a build will need the release's source, and {error.cause}"
        report.warn(f"{cause}\n{error.remedy}")
        # The patches can still be tried on the files of the published wheel.
        locked = replace(pin, lock=lock)
        content.shipped(context, locked)
        return locked

    locked = replace(pin, lock=lock_with_source)
    if locked.patches:
        content.patched(context, locked)  # This raises if a patch does not apply.
    return locked


def finish(settings: Settings, written: list[Path]) -> None:
    """Tell uv and the user that a command has changed the pin."""
    root = settings.root
    if root / LOCK in written and interpreter.has_uv_lock(root):
        # Otherwise uv would keep the requirement that the hooks gave it before.
        os.utime(root / "pyproject.toml")
    if not written:
        return
    names = ", ".join(os.path.relpath(path, root) for path in written)
    command = "uv sync" if uv_project.path(root).exists() else f"{COMMAND} install"
    report.note(f"Changed {names}. Next, run `{command}`.")


def project_record(pin: ResolvedPin) -> BuildRecord:
    """Return the build record for the project's own files."""
    # In a zip of the project, only the lock knows the commit.
    return pin.build_record()._replace(commit=pin.to_lock().commit)


def record_of_shim(settings: Settings, pin: ResolvedPin) -> BuildRecord:
    """Return the shim's pin, with any unusual checkout: it reads no settings."""
    source = settings.source
    if source is None or source == settings.root / DEFAULT_CHECKOUT:
        return project_record(pin)
    return project_record(pin)._replace(checkout=os.path.relpath(source, settings.root))


def build_records(settings: Settings, pin: ResolvedPin, planned: Files) -> Files:
    """Return the build records that `record-in` asks for, and the shim with its pin."""
    files: Files = {}
    for folder in settings.record_in:
        if not folder.is_dir():
            raise SettingsError(
                f"the `record-in` folder {folder} does not exist", "Correct its name."
            )
        files[folder / BUILD_RECORD] = records.to_bytes(project_record(pin))
    if shim := settings.shim:
        remedy = f"Run `{COMMAND} init`, to write the shim again."
        with failing_as(SettingsError, remedy):
            code = planned.get(shim) or shim.read_bytes()
            files[shim] = shims.with_pin(code, record_of_shim(settings, pin), shim)
    return files


def _with_hashes(context: Context, pin: ResolvedPin, lock: Lock) -> Lock:
    """Return the lock with the hashes of the wheels that the index lists."""
    if context.settings.offline:
        _warn_if_no_hashes(lock, "--offline was given")
        return lock
    try:
        listed = published.hashes(context, lock.version)
    except NotListedError as error:
        if pin.needs_index and not lock.wheels:
            raise
        _warn_if_no_hashes(lock, error.cause)
        return lock
    except ToolchainError as error:
        remedy = f"{error.remedy} Or pass --offline."
        raise ToolchainError(error.cause, remedy) from None
    # A hash is never dropped, since a mirror may list only some of a release's wheels.
    wheels = {wheel.name: wheel for wheel in (*lock.wheels, *listed)}
    return lock._replace(wheels=tuple(wheels[name] for name in sorted(wheels)))


def _warn_if_no_hashes(lock: Lock, cause: str) -> None:
    if not lock.wheels:
        report.warn(f"the lock has no hashes of published wheels: {cause}")
