"""Write a patch between two trees, and merge three. git does both.

In a merge, `patched` is `base` with a patch, and `onto` is what the patch moves onto.
"""

import os
import re
from difflib import SequenceMatcher
from pathlib import Path
from typing import NamedTuple

from .._cache.cache import Cache
from .._pin import trees
from .._pin.trees import Tree
from .._system import disk, git
from .._system.errors import ToolchainError

_GIT_SETTINGS = (
    "core.fileMode=false",
    "core.compression=0",
    "gc.auto=0",
    "merge.directoryRenames=false",
    "merge.renameLimit=0",
    "user.name=cudnn-vendor",
    "user.email=cudnn-vendor@example.invalid",
)
_EXIT_CODE_OF_CONFLICT = 1

_MARKER = re.compile(rb"(?m)^(<{7}|>{7}) ")
_CONFLICT = re.compile(
    rb"""
    ^<{7}[ ].*?\n    # the opening marker
    (?P<onto>.*?)    # the side that the patch moves onto
    ^={7}\n          # the marker between the sides
    .*?              # the patch's side
    ^>{7}[ ].*?\n    # the closing marker
    """,
    re.MULTILINE | re.DOTALL | re.VERBOSE,
)
_MARKER_OF_MISSING_FILE = b"<<<<<<< the other side deleted or moved this file\n"


class Merged(NamedTuple):
    """The result of a merge, and the files in it that hold conflict markers."""

    tree: Tree
    conflicts: list[str]


def diff(cache: Cache, old: Tree, new: Tree) -> bytes:
    """Return a patch as `git diff` writes it, with renames."""
    names = old.differing(new)
    with cache.scratch() as repository:
        git.create(repository)
        commits = [_commit(repository, tree, names) for tree in (old, new)]
        return _git(repository, "diff-tree", "--patch", "--find-renames", *commits)


def merge(cache: Cache, base: Tree, patched: Tree, onto: Tree) -> Merged:
    """Return `onto` with the changes from `base` to `patched`."""
    names = base.differing(patched)
    if all(base.hashes.get(name) == onto.hashes.get(name) for name in names):
        patched_files = {name: trees.text(patched, name) for name in names}
        return Merged(onto.changed(patched_files), conflicts=[])

    if any(name in base and name not in onto for name in names):
        # That file may have been renamed, so git must see all that came and went.
        came_or_went = base.keys() ^ onto.keys()
        names = sorted(came_or_went | set(names))

    with cache.scratch() as repository:
        _merge_with_git(repository, base, patched, onto, names)
        return _read_result(repository, onto)


def has_markers(data: bytes) -> bool:
    """Return whether a file holds a conflict marker."""
    return bool(_MARKER.search(data))


def has_changes_already(cache: Cache, base: Tree, patched: Tree, onto: Tree) -> bool:
    """Return whether `onto` has all the patch's changes already.

    It may also have others, so near to those that a merge would conflict.
    """
    adds_a_line = False
    for name in base.differing(patched):
        base_lines = _lines(base, name)
        patched_lines = _lines(patched, name)
        if not _shows_edit(_lines(onto, name), old=base_lines, new=patched_lines):
            return False
        if set(patched_lines) - set(base_lines):
            adds_a_line = True
    # Without a new line, finding the patch's lines there proves nothing.
    return adds_a_line and _merge_adds_nothing(cache, base, patched, onto)


def _lines(tree: Tree, name: str) -> list[bytes]:
    text = trees.text(tree, name) or b""
    return text.splitlines(keepends=True)


def _shows_edit(lines: list[bytes], *, old: list[bytes], new: list[bytes]) -> bool:
    """Return whether a file lacks what an edit removes, and has all that it adds."""
    removed = set(old) - set(new)
    if removed & set(lines):
        return False
    # The newline in front makes a block match only from the start of a line.
    text = b"\n" + b"".join(lines)
    for operation, _, _, start, end in SequenceMatcher(None, old, new).get_opcodes():
        block = b"\n" + b"".join(new[start:end])
        if operation != "equal" and block not in text:
            return False
    return True


def _merge_adds_nothing(cache: Cache, base: Tree, patched: Tree, onto: Tree) -> bool:
    """Return whether a merge gives `onto`, when that side wins each conflict."""
    merged = merge(cache, base, patched, onto).tree
    for name in merged.differing(onto):
        resolved = _CONFLICT.sub(rb"\g<onto>", merged.get(name, b""))
        if resolved != trees.text(onto, name):
            return False
    return True


def _merge_with_git(
    repository: Path, base: Tree, patched: Tree, onto: Tree, names: list[str]
) -> None:
    """Merge the named files in a new repository, whose HEAD is `onto`."""
    git.create(repository)
    base_commit = _commit(repository, base, names)
    patched_commit = _commit(repository, patched, names, parent=base_commit)
    # The tag gives the patch's side its name in the conflict markers.
    _git(repository, "tag", "patch", patched_commit)
    onto_commit = _commit(repository, onto, names, parent=base_commit)
    _git(repository, "update-ref", "HEAD", onto_commit)
    _git(repository, "merge", "--no-commit", "--no-ff", "patch", may_conflict=True)


def _read_result(repository: Path, onto: Tree) -> Merged:
    unmerged = _names_in_diff(repository, "--diff-filter=U")
    changed = _names_in_diff(repository, "HEAD")
    files: dict[str, bytes | None] = {}
    for name in [*changed, *unmerged]:
        path = repository / name
        files[name] = path.read_bytes() if path.is_file() else None

    # git also lists the old name of a renamed file, which the user need not see.
    conflicts = [name for name in unmerged if files[name] is not None]
    if not conflicts:  # If no file is left, the marker makes one.
        conflicts = unmerged
    for name in conflicts:
        text = files[name] or b""
        if not has_markers(text):  # git marks no deletion or rename.
            files[name] = _MARKER_OF_MISSING_FILE + text
    return Merged(onto.changed(files), conflicts)


def _names_in_diff(repository: Path, selection: str) -> list[str]:
    listing = _git(repository, "diff", "--name-only", "--no-renames", "-z", selection)
    return [name for name in os.fsdecode(listing).split("\0") if name]


def _commit(
    repository: Path, tree: Tree, names: list[str], parent: str | None = None
) -> str:
    """Commit those of the names that the tree has, and leave them checked out."""
    for path in repository.glob("[!.]*"):
        disk.remove(path)
    files = {name: trees.text(tree, name) or b"" for name in names if name in tree}
    disk.write_tree(repository, files)
    _git(repository, "add", "--all")
    tree_id = _git(repository, "write-tree").decode().strip()

    arguments = ["commit-tree", "-m", "files"]
    if parent:
        arguments += ["-p", parent]
    return _git(repository, *arguments, tree_id).decode().strip()


def _git(repository: Path, *arguments: str, may_conflict: bool = False) -> bytes:
    options = []
    for setting in _GIT_SETTINGS:
        options += ["-c", setting]
    result = git.run(repository, *options, *arguments, ignore_settings=True)
    is_conflict = may_conflict and result.code == _EXIT_CODE_OF_CONFLICT
    if result.code != 0 and not is_conflict:
        raise ToolchainError(
            f"git failed:{result.tail(3)}", "Check that git is installed."
        )
    return result.data
