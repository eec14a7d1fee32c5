"""`patch edit`, `patch save` and `patch add`. The caller holds the project's mutex."""

import os
import shlex
from argparse import Namespace
from pathlib import Path

from cudnn_vendor import _files

from .. import _settings
from .._context import Context
from .._patch_queue import edit_folders, edits
from .._patch_queue.edit_folders import EditFolder
from .._patch_queue.edits import Place
from .._patch_queue.rebase import Rebase, name_of
from .._pin import lockfile, patch_files, resolve, trees
from .._pin.pins import ResolvedPin
from .._pin.trees import Tree
from .._project import pin_files, plans
from .._project.plans import Plan
from .._project.pyproject import Pyproject
from .._system import report
from .._system.errors import COMMAND, SettingsError, SourceError
from ._front import Output, context_of, path_output


def edit(context: Context, name: str) -> Path:
    """Open a patch's edit folder, and return it."""
    pin, folder = _open(context), EditFolder(context, edits.checked(name))
    tree, now = edits.place_of(context, pin, folder.name).after, folder.now()
    twin = folder.saved()
    saved = twin or tree
    if now and (unsaved := saved.differing(now)):
        report.note(f"Keeping the unsaved edits, such as {unsaved[0]}")
        files = edit_folders.changes(folder.twin, twin, saved)
    else:
        files = folder.updated(tree, pin, now)
    plans.commit(context.settings.root, Plan(files))
    save = f"{COMMAND} patch save {shlex.quote(folder.name)}"
    report.note(f"Edit the files in this folder, and then run `{save}`:")
    return folder.path


def save(context: Context, name: str) -> Path:
    """Turn an edit folder's changes into its patch, and return that file."""
    pin, folder = _open(context), EditFolder(context, edits.checked(name))
    if not folder.path.exists():
        command = f"{COMMAND} patch edit {shlex.quote(folder.name)}"
        raise SettingsError(f"{folder.path} is not open", f"Run `{command}` first.")
    rebase = Rebase(context, ["patch", "save", folder.name])
    place, seen, after = edits.with_edits(pin, folder, rebase)
    edit_folders.warn_of_others(folder.path, seen)
    rebase.set(place.entry, place.patch, place.before, after)
    if place.patch is None and rebase.dropped:
        raise SourceError(
            f"{folder.path} has no edits to a file that is built", "Edit one first."
        )
    rebase.queue(place.later, place.after, after)
    return _commit(context, pin, place, rebase, seen)


def add(context: Context, origin: str, name: str | None) -> Path:
    """Put a patch file, or an upstream commit, at the end of the queue, and return its file."""
    pin, parent = _open(context), None
    rebase = Rebase(
        context, ["patch", "add", origin, *(["--name", name] if name else [])]
    )
    if os.path.isfile(origin):
        data, default = _files.read_patch(origin)[0], name_of(origin)
    else:
        data, default, parent = edits.upstream(context, origin)
    name = edits.checked(name or default)
    patch = patch_files.parse(origin, data, patch_files.checkout_path(context.settings))
    place = edits.place_of(
        context, pin, name, whole=not all(map(trees.in_wheel, patch.files()))
    )
    if place.patch:
        raise SettingsError(
            f"{place.entry} is already listed", "Give the new patch another --name."
        )
    if parent is None:
        patch_files.apply(place.before, (patch,))
    else:
        rebase.queue([(place.entry, patch)], parent, place.before)
    if rebase.dropped:
        raise SourceError(
            f"the pinned source already has {origin}", "There is nothing to add."
        )
    rebase.rewritten.setdefault(place.entry, data)
    return _commit(context, pin, place, rebase)


def main(arguments: Namespace) -> Output:
    with plans.exclusive(Path(_settings.find_root(arguments.root))):
        context = context_of(arguments)
        if arguments.command == "patch add":
            return path_output(add(context, arguments.origin, arguments.name))
        if arguments.command == "patch edit":
            return path_output(edit(context, arguments.name))
        return path_output(save(context, arguments.name))


def _open(context: Context) -> ResolvedPin:
    if context.settings.accept:
        raise _settings.accept_beside_patches()
    pin = resolve.resolve(context)
    if pin.edits and not (pin.lock and pin.lock.source == pin.digest):
        raise SourceError(
            f"{context.settings.source} has uncommitted edits, such as {pin.edits[0]}",
            "Save them to a file with `git diff`, restore the checkout, and "
            "give that file to `patch add`.",
        )
    return pin


def _commit(
    context: Context,
    pin: ResolvedPin,
    place: Place,
    rebase: Rebase,
    seen: Tree | None = None,
) -> Path:
    """Write the patches, the lock and the edit folders. The patch's own folder held `seen`."""
    path, name = context.settings.root / place.entry, name_of(place.entry)
    unlisted = not place.patch and path.exists()
    if unlisted and _files.read_patch(path)[0] != rebase.rewritten[place.entry]:
        raise SettingsError(
            f"{path} exists, and is not in `patches`", "List it, or move it away."
        )
    old, host = (
        lockfile.read(context.settings.root),
        Pyproject(context.settings.root / "pyproject.toml"),
    )
    after = rebase.listed_in(host)
    pin = pin_files.locked(
        context.with_settings(after),
        resolve.complete(after, pin, old, rebase.rewritten),
        rehash=False,
    )
    files = pin_files.of(
        after, pin, pin_files.stated(context.settings, old), host.changes()
    )
    written = plans.commit(
        context.settings.root, Plan({**rebase.files(pin, name, seen), **files})
    )
    rebase.say(name)
    pin_files.finish(context.settings, written)
    return path
