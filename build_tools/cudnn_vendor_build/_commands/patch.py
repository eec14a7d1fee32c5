"""`patch edit`, `save`, `add` and `drop`: change the project's patch queue."""

import shlex
from argparse import Namespace
from pathlib import Path

from cudnn_vendor import _files
from cudnn_vendor._settings import absolute_path

from .. import _settings
from .._context import Context
from .._patch_queue import (
    dropping,
    edit_folders,
    edits,
    new_patches,
    patch_names,
    place_in_queue,
)
from .._patch_queue.edit_folders import EditFolder
from .._patch_queue.place_in_queue import PlaceInQueue, QueuedPatch
from .._patch_queue.queue_update import QueueUpdate
from .._patch_queue.rebase import Rebase
from .._pin import lockfile, patch_applier, patch_files, resolve, trees
from .._pin.patch_files import Patch
from .._pin.pins import ResolvedPin
from .._project import pin_files, plans
from .._project.plans import Plan
from .._project.pyproject import Pyproject
from .._system import report
from .._system.errors import COMMAND, SettingsError, SourceError
from ._front import Output, context_of, path_output


def main(arguments: Namespace) -> Output:
    """Run one of the four commands, under the project's mutex."""
    with plans.exclusive(Path(_settings.find_root(arguments.root))):
        context = context_of(arguments)
        if arguments.command == "patch edit":
            return path_output(edit(context, arguments.name))
        if arguments.command == "patch save":
            patch_file = save(context, arguments.name)
        elif arguments.command == "patch drop":
            patch_file = drop(context, arguments.name)
        else:
            patch_file = add(context, arguments.origin, arguments.name)
    which = "dropped" if arguments.command == "patch drop" else "saved"
    report.note(f"The {which} patch is:")
    return path_output(patch_file)


def edit(context: Context, name: str) -> Path:
    """Open a patch's edit folder, and return it."""
    pin = _pin_to_patch(context)
    folder = EditFolder(context, patch_names.checked(name))
    patched = place_in_queue.find(context, pin, folder.name).after

    current = folder.current()
    snapshot = folder.snapshot()
    # A folder that the user has copied or renamed has no snapshot, and gets one.
    baseline = snapshot or patched
    if current and (unsaved := baseline.differing(current)):
        report.note(f"Keeping the unsaved edits, such as {unsaved[0]}")
        files = edit_folders.files_to_change(folder.snapshot_path, snapshot, baseline)
    else:
        files = folder.files_to_update(
            pin, snapshot=patched, contents=patched, seen=current
        )
    plans.commit(context.settings.root, Plan(files))

    if source := pin.source_to_find(context.settings):
        report.note(
            f"A change in {trees.PACKAGE} needs only the published wheel. "
            "Any other change, such as one in include/, must be compiled. "
            f"For that, the tool must be able to fetch {source}"
        )
    command = f"{COMMAND} patch save {shlex.quote(folder.name)}"
    report.note(f"Edit the files in this folder, and then run `{command}`:")
    return folder.path


def save(context: Context, name: str) -> Path:
    """Turn an edit folder's changes into its patch, and return that file."""
    pin = _pin_to_patch(context)
    folder = _folder_to_save(context, name)
    update = QueueUpdate()
    rebase = Rebase(context, ["patch", "save", folder.name], update)

    unsaved = edits.read(pin, folder, rebase)
    edit_folders.warn_of_unused_files(folder.path, unsaved.seen)

    place = unsaved.place
    if place.patch is None and not place.before.differing(unsaved.edited):
        raise SourceError(
            f"{folder.path} has no edits to a file that is built", "Edit one first."
        )
    rebase.rewrite_patch(place.entry, place.patch, place.before, unsaved.edited)
    rebase.move_patches(place.later, old_base=place.after, new_base=unsaved.edited)

    update.saved_folders[folder.name] = unsaved.seen
    return _write(context, pin, place, update)


def add(context: Context, origin: str, name: str | None) -> Path:
    """Put a patch file or an upstream commit last in the queue, and return its file."""
    pin = _pin_to_patch(context)
    command = ["patch", "add", origin]
    if name:
        command += ["--name", name]
    update = QueueUpdate()
    rebase = Rebase(context, command, update)

    new = new_patches.read(context, origin)
    name = patch_names.checked(name or new.default_name)
    checkout = patch_files.checkout_path(context.settings)
    patch = patch_files.parse(origin, new.data, checkout)
    place = place_in_queue.find(context, pin, name, whole=not patch.is_within_wheel())
    if place.patch:
        raise SettingsError(
            f"{place.entry} is already listed", "Give the new patch another --name."
        )

    # The patch keeps its own bytes, unless the rebase replaces them.
    update.rewritten[place.entry] = new.data
    if new.base is None:
        _require_fit(patch, place)
    else:
        queue = [QueuedPatch(place.entry, patch)]
        rebase.move_patches(queue, old_base=new.base, new_base=place.before)
    if place.entry in update.dropped:
        raise SourceError(
            f"the pinned source already has {origin}", "There is nothing to add."
        )
    return _write(context, pin, place, update)


def drop(context: Context, name: str) -> Path:
    """Take a patch out of the queue, and return its file, which is kept."""
    settings = context.settings
    update = QueueUpdate()
    rebase = Rebase(context, ["patch", "drop", name], update)
    entry = patch_names.entry_for(name, settings.patches)
    lock = lockfile.read(settings.root)
    unpatched = dropping.unpatched_pin(context)
    _refuse_stray_edits(unpatched)

    update.dropped.append(entry)
    dropping.refresh_later_patches(context, unpatched, entry, rebase)
    files = dropping.files_to_write(context, unpatched, lock, update)
    patch_file = absolute_path(settings.root, entry)
    # If it stayed open, `install --editable` would take it for a new patch.
    files |= EditFolder(context, patch_names.name_of(entry)).files_to_close(patch_file)
    written = plans.commit(settings.root, Plan(files))

    dropping.announce(context, entry)
    update.announce(settings)
    pin_files.finish(settings, written)
    return patch_file


def _require_fit(patch: Patch, place: PlaceInQueue) -> None:
    """Refuse a new patch that does not apply. It has no base to merge from."""
    try:
        patch_applier.apply(place.before, (patch,))
    except SourceError as error:
        remedy = f"To make such a change by hand, run `{COMMAND} patch edit NAME`."
        raise SourceError(error.cause, remedy) from None


def _pin_to_patch(context: Context) -> ResolvedPin:
    """Return the pin, and refuse a project whose patches cannot be changed now."""
    pin = resolve.resolve(context)
    _refuse_stray_edits(pin)
    return pin


def _refuse_stray_edits(pin: ResolvedPin) -> None:
    """Refuse a checkout with edits, which the new lock would record."""
    source_matches_lock = pin.lock and pin.lock.source == pin.digest
    if pin.edits and not source_matches_lock:
        raise SourceError(
            f"{pin.folder} has uncommitted edits, such as {pin.edits[0]}",
            "Save them to a file with `git diff`, restore the checkout, and "
            "give that file to `patch add`.",
        )


def _folder_to_save(context: Context, name: str) -> EditFolder:
    """Return a patch's edit folder, which must be open."""
    folder = EditFolder(context, patch_names.checked(name))
    if not folder.path.exists():
        command = f"{COMMAND} patch edit {shlex.quote(folder.name)}"
        raise SettingsError(f"{folder.path} is not open", f"Run `{command}` first.")
    return folder


def _write(
    context: Context, pin: ResolvedPin, place: PlaceInQueue, update: QueueUpdate
) -> Path:
    """Write the patches, the edit folders and the lock, and return the patch's file."""
    settings = context.settings
    path = settings.root / place.entry
    if place.patch is None:
        _refuse_overwriting(path, update.rewritten[place.entry])

    old_lock = lockfile.read(settings.root)
    pyproject = Pyproject(settings.root / "pyproject.toml")
    new_settings = update.change_setting(settings, pyproject)
    patched = resolve.complete(new_settings, pin, old_lock, update.rewritten)
    locked = pin_files.with_new_lock(
        context.with_settings(new_settings), patched, rehash=False
    )

    # Other patches give another local version, which the requirements must name.
    outdated = pin_files.requirements_for(settings, old_lock)
    project_files = pin_files.add_to(
        new_settings, locked, outdated, pyproject.changes()
    )
    queue_files = update.files(context, locked)
    written = plans.commit(settings.root, Plan(queue_files | project_files))

    update.announce(settings, own_patch=patch_names.name_of(place.entry))
    pin_files.finish(settings, written)
    return path


def _refuse_overwriting(path: Path, new_patch: bytes) -> None:
    if not path.exists():
        return
    existing, _ = _files.read_patch(path)
    if existing != new_patch:
        raise SettingsError(
            f"{path} exists, and is not in `patches`", "List it, or move it away."
        )
