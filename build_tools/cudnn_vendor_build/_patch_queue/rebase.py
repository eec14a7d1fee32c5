"""Rebase patches onto other files, by three-way merge."""

import os
from dataclasses import replace

from cudnn_vendor._settings import variable_for

from .._context import Context
from .._formats.records import Lock
from .._pin import content, patch_applier, patch_files
from .._pin.patch_files import Patch
from .._pin.pins import ResolvedPin
from .._pin.trees import Tree
from .._system import process
from .._system.errors import COMMAND, SettingsError, SourceError
from . import conflict_folders, merging, place_in_queue
from .patch_names import name_of, to_type
from .place_in_queue import QueuedPatch
from .queue_update import QueueUpdate


def onto_pin(
    context: Context,
    lock: Lock | None,
    current: ResolvedPin,
    new: ResolvedPin,
    command: list[str],
) -> QueueUpdate:
    """Rebase all the patches from the current pin onto a new one."""
    update = QueueUpdate()
    rebase = Rebase(context, command, update)
    if not current.patches:
        return update

    # git or a bot may have moved the pin already, away from what the patches fit.
    # Patches that have changed since the lock were made for the files as they are now.
    old = current
    if lock and lock.patches == current.patch_records:
        old = current.as_locked(context, lock)
    # The patches decide whether a wheel's files are enough.
    old_base = content.pristine(context, replace(old, patches=current.patches))
    new_base = content.pristine(context, replace(new, patches=current.patches))

    queue = place_in_queue.queue_of(context.settings, current)
    rebase.move_patches(queue, old_base, new_base)
    return update


class Rebase:
    """Rebases patches one at a time, and adds to `update` what must be written.

    `command` is what the user must run again after resolving a conflict.
    """

    def __init__(
        self, context: Context, command: list[str], update: QueueUpdate
    ) -> None:
        variable = variable_for("patches")
        if os.environ.get(variable):
            raise SettingsError(
                f"{variable} would override the `patches` setting", f"Unset {variable}."
            )
        self._context = context
        self._command = command
        self._update = update

    def move_patches(
        self, queue: list[QueuedPatch], old_base: Tree, new_base: Tree
    ) -> None:
        """Move patches that apply in turn to `old_base` onto `new_base`."""
        for entry, patch in queue:
            old_result = patch_applier.apply(old_base, (patch,))
            if merging.has_changes_already(
                self._context.cache, old_base, old_result, new_base
            ):
                new_result = new_base
            else:
                name = name_of(entry)
                remedy = self._remedy_for(entry)
                new_result = self._merge(name, old_base, old_result, new_base, remedy)
            self.rewrite_patch(entry, patch, new_base, new_result)
            old_base = old_result
            new_base = new_result

    def rewrite_patch(
        self, entry: str, patch: Patch | None, before: Tree, after: Tree
    ) -> None:
        """Make a patch lead from `before` to `after`, or drop it if they are equal.

        A patch that leads there already keeps its bytes. None stands for a new patch.
        """
        self._update.trees_after[name_of(entry)] = after
        if not before.differing(after):
            self._update.dropped.append(entry)
            return
        if patch and _leads(patch, before, after):
            return
        data = merging.diff(self._context.cache, before, after)
        if patch:
            data = patch.description + data + patch.unused_text
        checkout = patch_files.checkout_path(self._context.settings)
        if not _leads(patch_files.parse(entry, data, checkout), before, after):
            raise SourceError(
                f"a patch cannot hold the changes of {entry}", "Check their line ends."
            )
        self._update.rewritten[entry] = data

    def merge_edits(self, name: str, base: Tree, edited: Tree, onto: Tree) -> Tree:
        """Return `onto` with the unsaved edits of the named patch's folder."""
        # To drop the patch would not end this conflict, so that is not offered.
        return self._merge(name, base, edited, onto, self._remedy())

    def _remedy(self) -> str:
        return (
            "Resolve the markers there, "
            f"and run `{COMMAND} {process.pasteable(self._command)}` again. "
            "Until then the project stays as it was."
        )

    def _remedy_for(self, entry: str) -> str:
        """Return the remedy for a conflict in a patch, which may be given up."""
        listed = self._context.settings.patches
        if entry not in listed:  # It is being added.
            return self._remedy()
        drop = patch_files.drop_command(to_type(entry, listed))
        return (
            f"{self._remedy()}\n"
            f"Or give the patch up with `{drop}`, and then repeat your command."
        )

    def _merge(
        self, name: str, base: Tree, patched: Tree, onto: Tree, remedy: str
    ) -> Tree:
        """Return `onto` with the changes from `base` to `patched`, for the named patch.

        A conflict stops the command until the user has resolved it.
        """
        context = self._context
        merged = merging.merge(context.cache, base, patched, onto)
        if not merged.conflicts:
            return merged.tree
        folder = conflict_folders.path_for(context.settings.root, name, patched, onto)
        resolved = conflict_folders.resolution(
            context, folder, merged, patch=name, remedy=remedy
        )
        self._update.resolved_files += [folder / file for file in resolved]
        # The folder's files are about to be removed, so what differs is read now.
        changes = {file: resolved.get(file) for file in onto.differing(resolved)}
        return onto.changed(changes)


def _leads(patch: Patch, before: Tree, after: Tree) -> bool:
    """Return whether a patch turns `before` into `after`."""
    try:
        result = patch_applier.apply_changes(before, patch.changes)
    except ValueError:
        return False
    return not result.differing(after)
