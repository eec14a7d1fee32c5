"""Take a patch out of the queue.

This is the way out of a conflict, and of a patch that no longer fits. So it must work
where other commands refuse: with a broken patch, and half way through an upgrade.
"""

import os
from dataclasses import replace

from cudnn_vendor._settings import absolute_path

from .._context import Context
from .._formats.records import Lock
from .._pin import content, patch_applier, patch_files, resolve
from .._pin.pins import ResolvedPin
from .._project import pin_files
from .._project.plans import Files
from .._project.pyproject import Pyproject
from .._settings import Settings
from .._system import process, report, versions
from .._system.errors import COMMAND, SourceError
from . import conflict_folders, place_in_queue
from .edit_folders import EditFolder
from .patch_names import name_of
from .queue_update import QueueUpdate
from .rebase import Rebase


def unpatched_pin(context: Context) -> ResolvedPin:
    """Return the frontend that the patches were made for. A bot may have moved on."""
    bare = context.settings._replace(patches=(), accept=None)
    return resolve.from_lock(context.with_settings(bare), describe=False)


def refresh_later_patches(
    context: Context, unpatched: ResolvedPin, entry: str, rebase: Rebase
) -> None:
    """Move the patches after an entry onto the files that come before it."""
    settings = context.settings
    if entry == settings.patches[-1]:
        return
    try:
        pin = replace(unpatched, patches=patch_files.load(settings, planned={}))
        patch_applier.apply(content.pristine(context, pin), pin.patches)
    except SourceError:
        return  # A queue that does not apply gives nothing to merge from.
    place = place_in_queue.at_index(context, pin, settings.patches.index(entry))
    rebase.move_patches(place.later, old_base=place.after, new_base=place.before)


def files_to_write(
    context: Context, unpatched: ResolvedPin, lock: Lock | None, update: QueueUpdate
) -> Files:
    """Return the new queue, and the lock too if the patches that are left allow one."""
    pyproject = Pyproject(context.settings.root / "pyproject.toml")
    remaining = update.change_setting(context.settings, pyproject)
    settings = _with_accept_for(unpatched, remaining, lock)
    project_files = pyproject.changes()
    queue_files: Files = {}
    try:
        pin = resolve.complete(settings, unpatched, lock, update.rewritten)
        queue_files = update.files(context, pin)
        _require_locked_source(pin, lock)
        locked = pin_files.with_lock(context, pin, pin.to_lock())
    except SourceError as error:
        report.warn(f"the lock stays as it was, since {error.cause}\n{error.remedy}")
    else:
        outdated = pin_files.requirements_for(settings, lock)
        project_files = pin_files.add_to(settings, locked, outdated, project_files)
    return queue_files | project_files


def announce(context: Context, entry: str) -> None:
    """Say where the dropped patch, and any work on it, can still be had."""
    root = context.settings.root
    path = absolute_path(root, entry)
    report.note(f"Dropped {entry}")
    if path.is_file():
        command = f"{COMMAND} patch add {process.pasteable([os.path.relpath(path)])}"
        report.note(f"Its file is kept. Delete it, or take it back with `{command}`.")
    folder = EditFolder(context, name_of(entry))
    if folder.unsaved():
        report.note(f"Its unsaved edits stay in {folder.path}")
    elif folder.snapshot():
        report.note(
            "Its file is not as `patch save` left it, "
            f"so what you saved stays in {folder.path}"
        )
    for conflict in conflict_folders.all_of(root, folder.name):
        report.note(f"Its conflict stays in {conflict}, which you can delete")


def _with_accept_for(
    pin: ResolvedPin, settings: Settings, lock: Lock | None
) -> Settings:
    """Keep to the lock's `accept`, if the setting was raised for the next pin."""
    if (
        lock
        and settings.accept
        and not versions.satisfies(pin.version, settings.accept)
    ):
        return settings._replace(accept=lock.accept)
    return settings


def _require_locked_source(pin: ResolvedPin, lock: Lock | None) -> None:
    """Raise if to lock this pin would also accept another source than the lock's."""
    if lock is None:
        return
    locked_source = (lock.version, lock.revision, lock.source)
    if (pin.version, pin.revision, pin.digest) != locked_source:
        raise SourceError(
            "the source is not the one that it records",
            f"To accept the source as it is now, run `{COMMAND} pin`.",
        )
