"""Choose the folder that an editable install runs the frontend from."""

import shlex
from pathlib import Path

from cudnn_vendor._checkouts import PRIVATE

from .._context import Context
from .._pin import trees
from .._pin.pins import ResolvedPin
from .._project import plans
from .._system.errors import COMMAND, SettingsError
from . import edit_folders, edits
from .edit_folders import EditFolder
from .patch_names import name_of


def prepare(context: Context, pin: ResolvedPin) -> tuple[ResolvedPin, Path]:
    """Return the pin with any unsaved edits as one more patch, and the folder to run.

    The folder is the last patch's edit folder if that is open, and else the checkout.
    """
    listed = [name_of(patch) for patch in context.settings.patches]
    if edit_folder := _folder_of_last_patch(context, listed):
        root = context.settings.root
        with plans.exclusive(root):
            pin, files = edits.brought_up_to_date(pin, edit_folder)
            plans.commit(root, plans.Plan(files))
        return pin, edit_folder.path

    if not pin.folder:
        raise _no_folder_error("the project has no checkout", listed)
    if _patches_the_package(pin):
        raise _no_folder_error(
            "a patch changes python/cudnn/, so the checkout's files are not the pin's",
            listed,
        )
    return pin, pin.folder


def _folder_of_last_patch(context: Context, listed: list[str]) -> EditFolder | None:
    """Return the open edit folder of the patch that is, or will be, the last."""
    folders = edit_folders.all_open(context)

    # A patch that is not listed yet will be the last. One with no edits gives way.
    new = [folder for folder in folders if folder.name not in listed]
    edited = [folder for folder in new if folder.unsaved()]
    candidates = edited or new
    if len(candidates) > 1:
        names = " and ".join(folder.name for folder in candidates)
        raise SettingsError(
            f"the new patches {names} are open together",
            f"Save all but one, or delete their folders in {PRIVATE}/edit.",
        )
    if candidates:
        return candidates[0]

    for folder in folders:
        if folder.name == listed[-1]:
            return folder
    return None


def _patches_the_package(pin: ResolvedPin) -> bool:
    patched_files = [name for patch in pin.patches for name in patch.files()]
    return any(map(trees.in_package, patched_files))


def _no_folder_error(cause: str, listed: list[str]) -> SettingsError:
    name = shlex.quote(listed[-1]) if listed else "NAME"
    return SettingsError(
        f"--editable has no folder to run: {cause}",
        f"Run `{COMMAND} patch edit {name}` first.",
    )
