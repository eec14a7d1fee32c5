"""Write a patch between two trees, and merge three. git does both."""

from __future__ import annotations

import os
from pathlib import Path
from typing import NamedTuple

from .._store.cache import Cache
from .._system import disk
from .._system.errors import ToolchainError
from . import git, trees
from .trees import Tree

CONFLICT_MARK = b"<<<<<<< "


class Merged(NamedTuple):
    tree: Tree
    conflicts: list[str]  # the files that hold conflict markers


def _git(folder: Path, *arguments: str) -> bytes:
    result = git.run(folder, *arguments, plain=True)
    if result.code:
        raise ToolchainError(f"git failed:{result.tail(3)}", "Check that git is installed.")
    return result.data


def diff(cache: Cache, old: Tree, new: Tree) -> bytes:
    """A patch as `git diff` writes it, with renames."""
    names, ids = old.differing(new), []
    with cache.scratch() as scratch:
        _git(scratch, "init", "--quiet", "--template=")
        for number, tree in enumerate((old, new)):
            folder = scratch / str(number)
            folder.mkdir()
            disk.write_tree(folder, {n: trees.text(tree, n) or b"" for n in names if n in tree})
            _git(scratch, "-c", "core.fileMode=false", f"--work-tree={number}", "add", "--all")
            ids.append(_git(scratch, "write-tree").decode().strip())
        return _git(scratch, "diff-tree", "--patch", "--find-renames", *ids)


def merge(cache: Cache, base: Tree, ours: Tree, theirs: Tree, labels: tuple[str, str]) -> Merged:
    """`theirs`, with the changes that lead from `base` to `ours`."""
    changes: dict[str, bytes | None] = {}
    conflicts, names = [], base.differing(ours)
    ours_moved, theirs_moved = _moves(base, ours), _moves(base, theirs)
    for name in (name for name in names if name not in ours_moved.values()):
        mine, other = ours_moved.get(name, name), theirs_moved.get(name, name)
        target = mine if mine != name else other
        texts = trees.text(ours, mine), trees.text(base, name), trees.text(theirs, other)
        changes.setdefault(other, None)
        if texts[2] in texts[:2] or texts[0] == texts[1]:
            changes[target] = texts[2] if texts[0] == texts[1] else texts[0]
            continue
        changes[target], clean = _merge_file(cache, texts, labels)
        conflicts += [] if clean else [target]
    return Merged(theirs.changed(changes), conflicts)


def _moves(base: Tree, side: Tree) -> dict[str, str]:
    """Where files went: to the one new file with the same content, or else the same name."""
    gone, new = [n for n in base if n not in side], [n for n in side if n not in base]
    moves: dict[str, str] = {}
    for keys in ((base.hashes.get, side.hashes.get), (os.path.basename, os.path.basename)):
        groups: dict[object, tuple[list[str], list[str]]] = {}
        for at, names in enumerate((gone, new)):
            for name in names:
                groups.setdefault(keys[at](name), ([], []))[at].append(name)
        moves.update({old[0]: to[0] for old, to in groups.values() if len(old) == len(to) == 1})
        taken = set(moves.values())
        gone, new = [n for n in gone if n not in moves], [n for n in new if n not in taken]
    return moves


def _merge_file(
    cache: Cache, texts: tuple[bytes | None, bytes | None, bytes | None], labels: tuple[str, str]
) -> tuple[bytes, bool]:
    """Ours, the base and theirs, merged; and whether that went cleanly."""
    with cache.scratch() as scratch:
        disk.write_tree(scratch, {str(at): text or b"" for at, text in enumerate(texts)})
        names = (f"-L{labels[0]}", "-Lbefore", f"-L{labels[1]}")
        result = git.run(scratch, "merge-file", "--stdout", *names, "0", "1", "2", plain=True)
    if not 0 <= result.code < 128 or result.errors:
        raise ToolchainError(
            f"git could not merge:{result.tail(3)}", "Check that git is installed."
        )
    return result.data, result.code == 0
