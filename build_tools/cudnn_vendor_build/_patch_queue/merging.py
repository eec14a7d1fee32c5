"""Write a patch between two trees, and merge three. git does both."""

import os
import re
from difflib import SequenceMatcher
from pathlib import Path

from .._cache.cache import Cache
from .._pin import trees
from .._pin.trees import Tree
from .._system import disk, git
from .._system.errors import ToolchainError

_OPTIONS = (
    *("core.fileMode=false", "core.compression=0", "gc.auto=0"),
    *("merge.directoryRenames=false", "merge.renameLimit=0"),
    *("user.name=cudnn-vendor", "user.email=cudnn-vendor@example.invalid"),
)
_CONFLICT = rb"(?ms)^<{7} .*?\n(.*?)^={7}\n.*?^>{7} .*?\n"  # the group is their side


def _git(folder: Path, *arguments: str, may_fail: bool = False) -> bytes:
    options = (word for option in _OPTIONS for word in ("-c", option))
    result = git.run(folder, *options, *arguments, plain=True)
    if result.code > may_fail or result.code < 0:
        raise ToolchainError(
            f"git failed:{result.tail(3)}", "Check that git is installed."
        )
    return result.data


def _commit(repository: Path, tree: Tree, names: list[str], *parents: str) -> str:
    """Commit those of the names that the tree has, and leave them checked out."""
    for path in repository.glob("[!.]*"):
        disk.remove(path)
    disk.write_tree(
        repository, {n: trees.text(tree, n) or b"" for n in names if n in tree}
    )
    _git(repository, "add", "--all")
    written = _git(repository, "write-tree").decode().strip()
    words = (word for parent in parents for word in ("-p", parent))
    return (
        _git(repository, "commit-tree", "-m", "files", *words, written).decode().strip()
    )


def diff(cache: Cache, old: Tree, new: Tree) -> bytes:
    """A patch as `git diff` writes it, with renames."""
    names = old.differing(new)
    with cache.scratch() as scratch:
        git.create(scratch)
        commits = [_commit(scratch, tree, names) for tree in (old, new)]
        return _git(scratch, "diff-tree", "--patch", "--find-renames", *commits)


def _listed(repository: Path, which: str) -> list[str]:
    names = _git(repository, "diff", "--name-only", "--no-renames", "-z", which)
    return os.fsdecode(names).split("\0")[:-1]


def has_markers(data: bytes) -> bool:
    return bool(re.search(rb"(?m)^(<{7}|>{7}) ", data))


def merge(cache: Cache, base: Tree, ours: Tree, theirs: Tree) -> tuple[Tree, list[str]]:
    """`theirs` with the changes from `base` to `ours`, and the files that hold conflict markers."""
    names = base.differing(ours)
    if all(base.hashes.get(name) == theirs.hashes.get(name) for name in names):
        return theirs.changed({name: trees.text(ours, name) for name in names}), []
    if any(
        name in base and name not in theirs for name in names
    ):  # it may have been renamed
        names = sorted({*names, *(base.keys() ^ theirs.keys())})
    with cache.scratch() as scratch:
        git.create(scratch)
        start = _commit(scratch, base, names)
        _git(scratch, "tag", "patch", _commit(scratch, ours, names, start))
        _git(scratch, "update-ref", "HEAD", _commit(scratch, theirs, names, start))
        _git(scratch, "merge", "--no-commit", "--no-ff", "patch", may_fail=True)
        unmerged, changed = (
            _listed(scratch, "--diff-filter=U"),
            _listed(scratch, "HEAD"),
        )
        paths = {name: scratch / name for name in (*changed, *unmerged)}
        files = {
            name: at.read_bytes() if at.is_file() else None
            for name, at in paths.items()
        }
    conflicts = [name for name in unmerged if files[name] is not None] or unmerged
    for name in conflicts:
        if not has_markers(
            text := files[name] or b""
        ):  # git marks no deletion or rename
            files[name] = b"<<<<<<< the other side deleted or moved this file\n" + text
    return theirs.changed(files), conflicts


def has_taken(cache: Cache, base: Tree, ours: Tree, theirs: Tree) -> bool:
    """Whether `theirs` has all our changes, even with others so near that a merge conflicts."""
    has_new_line = False  # without one, finding our lines there proves nothing
    for name in base.differing(ours):
        texts = [trees.text(tree, name) or b"" for tree in (base, ours, theirs)]
        old, new, now = (text.splitlines(keepends=True) for text in texts)
        changes = (
            it
            for it in SequenceMatcher(None, old, new).get_opcodes()
            if it[0] != "equal"
        )
        added = (b"".join([b"\n", *new[start:end]]) for *_, start, end in changes)
        if ({*old} - {*new}) & {*now} or not all(
            lines in b"\n" + texts[2] for lines in added
        ):
            return False
        has_new_line |= bool({*new} - {*old})
    merged, _ = merge(cache, base, ours, theirs)
    kept = {
        n: re.sub(_CONFLICT, rb"\1", merged.get(n, b""))
        for n in merged.differing(theirs)
    }
    return has_new_line and all(
        text == trees.text(theirs, name) for name, text in kept.items()
    )
