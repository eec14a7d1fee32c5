"""Read a folder of the frontend's source.

The selection never asks git, so a clone, a zip and an sdist of one commit give one digest.
"""

import hashlib
import os
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from cudnn_vendor import _files

from .._cache.cache import Cache
from .._system import disk, git
from .._system.errors import SourceError
from . import trees

SIZE_LIMIT = 1 << 30
_FOREIGN_MARKS = {
    "pyvenv.cfg",
    "CMakeCache.txt",
}  # a virtual environment or a build folder
_LINK = "120000"


class Checkout:
    """A folder's build inputs as they are now. Reading one that changes later is an error."""

    def __init__(self, folder: Path, cache: Cache) -> None:
        self.folder = self._files = folder
        memo, self._cleaned, built, self._blob_ids = (
            cache.digests(folder, "source"),
            {},
            {},
            {},
        )
        for name, status in _inputs(folder):
            cleaned, raw, self._blob_ids[name] = memo.get(
                name, _digests, status
            ).split()
            self._cleaned[name] = cleaned
            built[name] = raw if trees.is_data(name) else cleaned
        memo.save()
        self.tree = trees.Tree(built, self._load)
        self.digest = trees.digest(self._cleaned)

    def _load(self, name: str) -> bytes:
        data = trees.as_built(name, (self._files / name).read_bytes())
        if trees.sha256(data) != self.tree.hashes[name]:
            raise SourceError(
                f"{self.folder / name} changed while it was in use",
                "Run the command again.",
            )
        return data

    @cached_property
    def native(self) -> str:
        """The lock's `native`: the digest without the package's Python files."""
        return trees.digest(self._cleaned, lambda name: not trees.is_python(name))

    @cached_property
    def uncleaned(self) -> list[str]:
        """The hashes of the package data that a wheel gets with other bytes than were digested."""
        return sorted({*self.tree.hashes.values()} - {*self._cleaned.values()})

    @cached_property
    def commit(self) -> str | None:
        return git.head(self.folder)

    def is_at_tag(self, version: str) -> bool:
        """Some tags misreport their version, so the tag must name the tree's own."""
        tag = f"refs/tags/v{version}"
        return bool(self.commit) and git.find_commit(self.folder, tag) == self.commit

    @cached_property
    def edits(self) -> list[str] | None:
        """What differs from the commit, by content, so no index flag can hide it. None: unknown."""
        blobs = git.blobs(self.folder, self.commit) if self.commit else None
        if blobs is None:
            return None
        names = {*self.tree, *filter(trees.is_input, blobs)}
        return sorted(name for name in names if not self._is_committed(name, blobs))

    def _is_committed(self, name: str, blobs: dict[str, tuple[str, str]]) -> bool:
        mode, id = blobs.get(name, ("", ""))
        if id and id == self._blob_ids.get(name):
            return True
        path = self.folder / name
        is_link = mode == _LINK and path.is_symlink()
        if is_link and _blob_id(os.fsencode(os.readlink(path)), id) != id:
            return False
        if name not in self.tree:
            return is_link
        if (
            mode == _LINK or not id
        ):  # what a link leads to is built, even from outside the inputs
            if not id and all(
                blobs.get(str(at), ("",))[0] != _LINK for at in Path(name).parents
            ):
                return False
            id = blobs.get(
                os.path.relpath(path.resolve(), self.folder.resolve()), ("", "")
            )[1]
        data = path.read_bytes()
        return id in (_blob_id(data, id), _blob_id(_files.clean(data), id))


def exported(repository: Path, commit: str, cache: Cache, offline: bool) -> Checkout:
    """A commit's files, in the cache."""

    def fill(entry: Path) -> None:
        with cache.scratch() as scratch:
            git.export(repository, commit, scratch, offline)
            disk.write_tree(entry / "source", Checkout(scratch, cache).tree)

    # In the user's repository, git's settings may change the files.
    name = commit if repository in git.made_here else f"{commit}-exported"
    return Checkout(cache.ensure("sources", name, fill) / "source", cache)


def _digests(path: str) -> str:
    """A file's SHA-256 cleaned and as it is, and its id in git."""
    with open(path, "rb") as file:
        data = file.read()
    raw, cleaned = trees.sha256(data), _files.clean(data)
    return f"{raw if cleaned is data else trees.sha256(cleaned)} {raw} {_blob_id(data)}"


def _blob_id(data: bytes, like: str = "") -> str:
    digest = hashlib.new("sha256" if len(like) == 64 else "sha1", usedforsecurity=False)
    digest.update(b"blob %d\0" % len(data))
    digest.update(data)
    return digest.hexdigest()


def _inputs(folder: Path) -> Iterator[tuple[str, os.stat_result]]:
    pending, size = [("", os.fspath(folder))], 0
    while pending:
        prefix, path = pending.pop()
        with os.scandir(path) as listing:
            entries = {entry.name: entry for entry in listing}
        if prefix and not _FOREIGN_MARKS.isdisjoint(entries):
            continue
        for name in filter(trees.is_input_part if prefix else trees.is_input, entries):
            entry = entries[name]
            if entry.is_dir():
                if not (entry.is_symlink() and _leads_upward(entry.path, path)):
                    pending.append((f"{prefix}{name}/", entry.path))
            elif entry.is_file():
                if (size := size + entry.stat().st_size) > SIZE_LIMIT:
                    raise SourceError(
                        f"{folder} holds more than the limit of 1 GiB of source, at {prefix}{name}",
                        "Move what is not the frontend's out of the checkout.",
                    )
                yield prefix + name, entry.stat()


def _leads_upward(link: str, folder: str) -> bool:
    return Path(folder).resolve().is_relative_to(Path(link).resolve())
