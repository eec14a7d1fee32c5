"""Apply patches, in order, to a tree in memory."""

import posixpath
from collections.abc import Callable
from itertools import groupby

from .._formats import unified_diff
from .._formats.unified_diff import FileChange
from .._system.errors import COMMAND, SourceError, bullets
from . import trees
from .patch_files import Patch, drop_command, files_of
from .trees import Tree


def apply(
    tree: Tree, patches: tuple[Patch, ...], only: Callable[[str], bool] | None = None
) -> Tree:
    """Return the patched tree, or raise an error that names every patch that fails.

    With `only`, changes to other files are left out.
    """
    problems = []
    unfit = []
    for patch in patches:
        name = patch.record.name
        changes = _changes_to(only, patch) if only else patch.changes
        try:
            patched = apply_changes(tree, changes)
        except ValueError as error:
            problems.append(f"{name} {_why_it_fails(tree, changes, error)}")
            unfit.append(patch)
            continue
        is_whole_patch = changes == patch.changes
        if is_whole_patch and patched.hashes == tree.hashes:
            problems.append(f"{name} changes no file that is built")
            unfit.append(patch)
        tree = patched
    if problems:
        raise SourceError(
            "the patches do not fit this frontend:" + bullets(problems),
            f"If you are moving the pin, `{COMMAND} pin NEW --refresh` rebases them. "
            f"Otherwise update them. {advice_to_drop(unfit)}",
        )
    return tree


def advice_to_drop(patches: list[Patch]) -> str:
    """Return a sentence with the commands that drop some patches."""
    # The last goes first, since it may build on the others.
    commands = [drop_command(patch.record.name) for patch in reversed(patches)]
    subject = "the patch" if len(patches) == 1 else "those patches"
    return f"Or give {subject} up with `{' && '.join(commands)}`."


def apply_changes(tree: Tree, changes: tuple[FileChange, ...]) -> Tree:
    """Return the changed tree. Raise ValueError, naming the file, if one does not fit.

    The changes may come from several commits, which are applied one after another.
    """
    for _, changes_of_commit in groupby(changes, key=lambda change: change.commit):
        tree = _CommitApplier(tree, list(changes_of_commit)).apply()
    return tree


def _changes_to(wanted: Callable[[str], bool], patch: Patch) -> tuple[FileChange, ...]:
    kept = []
    for change in patch.changes:
        if all(wanted(name) for name in files_of(change)):
            kept.append(change)
    return tuple(kept)


def _why_it_fails(
    tree: Tree, changes: tuple[FileChange, ...], error: ValueError
) -> str:
    # If the changes can be undone, the tree has them already.
    undoing = tuple(change.reversed() for change in reversed(changes))
    try:
        apply_changes(tree, undoing)
    except ValueError:
        return f"does not apply: {error}"
    names = [str(change.new or change.old) for change in changes]
    listed = ", ".join(dict.fromkeys(names))
    return f"is already in {listed}: upstream has it"


class _CommitApplier:
    """Applies the changes of one commit.

    As in git, a rename or a copy reads its file as it was before the commit. So their
    order does not matter, and two files may swap names.
    """

    def __init__(self, tree: Tree, changes: list[FileChange]) -> None:
        self._tree = tree
        self._changes = changes
        self._vacated = {change.old for change in changes if _vacates_name(change)}
        self._created: set[str] = set()
        # None stands for a file that is removed.
        self._results: dict[str, bytes | None] = {}

    def apply(self) -> Tree:
        """Return the tree after the commit."""
        for change in self._changes:
            before = self._text_before(change)
            self._refuse_overwriting(change)
            after = _with_hunks(before, change)
            self._record(change, after)
        patched = self._tree.changed(self._results)
        if self._created:
            _refuse_file_named_as_folder(patched)
        return patched

    def _current_text(self, name: str) -> bytes | None:
        if name in self._results:
            return self._results[name]
        return trees.text(self._tree, name)

    def _reads_original(self, change: FileChange) -> bool:
        """Return whether a change takes its file as it was before the commit."""
        return change.kind != "edit" and change.old in self._tree

    def _text_before(self, change: FileChange) -> bytes:
        if change.old is None:
            return b""
        if self._reads_original(change):
            text = trees.text(self._tree, change.old)
        else:
            text = self._current_text(change.old)
        if text is None:
            raise ValueError(f"{change.old} does not exist")
        return text

    def _refuse_overwriting(self, change: FileChange) -> None:
        if not change.new or change.new == change.old or change.new in self._vacated:
            return
        if self._current_text(change.new) is not None:
            raise ValueError(f"{change.new} already exists")

    def _record(self, change: FileChange, after: bytes) -> None:
        if change.old and _vacates_name(change):
            # An earlier change may have given that name to another file.
            is_reused = self._reads_original(change) and change.old in self._created
            if not is_reused:
                self._results[change.old] = None
        if change.new:
            self._results[change.new] = after
            if change.new != change.old:
                self._created.add(change.new)


def _vacates_name(change: FileChange) -> bool:
    """Return whether a change deletes its file, or moves it away."""
    return change.old != change.new and change.kind != "copy"


def _with_hunks(before: bytes, change: FileChange) -> bytes:
    try:
        after = unified_diff.apply(before, change.hunks)
    except ValueError as error:
        raise ValueError(f"{change.old or change.new}: {error}") from None
    is_deletion = change.kind == "edit" and not change.new
    if is_deletion and after:
        raise ValueError(f"{change.old} has other content than the patch deletes")
    return after


def _refuse_file_named_as_folder(tree: Tree) -> None:
    folders = set()
    for name in tree:
        folder = posixpath.dirname(name)
        while folder and folder not in folders:
            folders.add(folder)
            folder = posixpath.dirname(folder)
    if clashes := folders & tree.keys():
        raise ValueError(f"{min(clashes)} already exists")
