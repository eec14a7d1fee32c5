"""The folders where a conflict waits for the user, in the project's .cudnn-vendor.

A command that meets a conflict writes the merged files there, and stops. When it runs
again, it meets the same conflict, and finds the folder with the user's resolution.
"""

import glob
from pathlib import Path

from cudnn_vendor._checkouts import PRIVATE

from .._context import Context
from .._pin import trees
from .._pin.trees import Tree
from .._project import plans
from .._project.plans import Plan
from .._system import disk
from .._system.errors import SourceError
from . import edit_folders, merging
from .merging import Merged

_STAMP_LENGTH = 8


def path_for(root: Path, patch: str, patched: Tree, onto: Tree) -> Path:
    """Return a conflict's folder. It is named by the two sides, so no other gets it."""
    stamp = disk.digest_of([trees.digest(patched.hashes), trees.digest(onto.hashes)])
    return root / PRIVATE / "conflict" / f"{patch}-{stamp[:_STAMP_LENGTH]}"


def all_of(root: Path, patch: str) -> list[Path]:
    """Return the folders of a patch's conflicts."""
    pattern = glob.escape(patch) + "-" + "[0-9a-f]" * _STAMP_LENGTH
    return sorted((root / PRIVATE / "conflict").glob(pattern))


def resolution(
    context: Context, folder: Path, merged: Merged, *, patch: str, remedy: str
) -> Tree:
    """Return the files as the user has resolved them, or else ask for that.

    `remedy` tells the user how to go on.
    """
    contents = edit_folders.read(context.cache, folder)
    if not contents:
        files = edit_folders.files_to_change(folder, contents, merged.tree)
        plans.commit(context.settings.root, Plan(files))
        contents = merged.tree

    unresolved = [
        name
        for name in merged.conflicts
        if merging.has_markers(contents.get(name, b""))
    ]
    if unresolved:
        raise SourceError(
            f"the patch {patch} conflicts in {', '.join(unresolved)}. "
            f"The conflict waits in {folder}",
            remedy,
        )
    edit_folders.warn_of_unused_files(folder, contents)
    return contents
