"""Find the build inputs of a checkout that differ from its commit.

Files are compared by content, so no flag in git's index can hide an edit.
"""

import hashlib
import os
from collections.abc import Mapping
from pathlib import Path

from cudnn_vendor import _files

from .._system import git
from . import trees

# This is the length of an object id in a repository that uses SHA-256.
_SHA256_ID_LENGTH = 64
# This is the mode that git gives to a symbolic link.
_LINK_MODE = "120000"


def find(folder: Path, commit: str, present: Mapping[str, str]) -> list[str] | None:
    """Return the files that were edited, added or deleted, or None if git cannot tell.

    `present` has the `blob_id` of each build input that the folder holds now.
    """
    blobs = git.blobs(folder, commit)
    if blobs is None:
        return None
    committed = _CommittedFiles(folder, blobs)
    edits = []
    for name, present_id in present.items():
        if not committed.has(name, present_id):
            edits.append(name)
    for name in blobs.keys() - present.keys():
        # A link to a folder is a file to git, and none to a build.
        if trees.is_input(name) and not committed.has_link(name):
            edits.append(name)
    return sorted(edits)


def blob_id(data: bytes, hash_name: str = "sha1") -> str:
    """Return the id that git gives to a file with this content."""
    digest = hashlib.new(hash_name, usedforsecurity=False)
    digest.update(b"blob %d\0" % len(data))
    digest.update(data)
    return digest.hexdigest()


class _CommittedFiles:
    """The files of a commit, to compare with those in the checkout's folder."""

    def __init__(self, folder: Path, blobs: Mapping[str, git.Blob]) -> None:
        self._folder = folder
        self._ids = {name: blob.object_id for name, blob in blobs.items()}
        self._links = {name for name, blob in blobs.items() if blob.mode == _LINK_MODE}

    def has(self, name: str, present_id: str) -> bool:
        """Return whether the commit has a file as the folder has it."""
        if self._ids.get(name) == present_id:
            return True
        path = self._folder / name
        if name in self._links:
            if path.is_symlink() and not self.has_link(name):
                return False
            return self._has_target_of(path)
        if name in self._ids:
            return _has_content(path, self._ids[name])
        return self._is_below_a_link(name) and self._has_target_of(path)

    def has_link(self, name: str) -> bool:
        """Return whether the commit and the folder have the same symbolic link."""
        path = self._folder / name
        if name not in self._links or not path.is_symlink():
            return False
        return _is_blob(os.fsencode(os.readlink(path)), self._ids[name])

    def _is_below_a_link(self, name: str) -> bool:
        return any(str(parent) in self._links for parent in Path(name).parents)

    def _has_target_of(self, path: Path) -> bool:
        # What a link leads to is built, even from outside the build inputs.
        target = os.path.relpath(path.resolve(), self._folder.resolve())
        return target in self._ids and _has_content(path, self._ids[target])


def _has_content(path: Path, object_id: str) -> bool:
    """Return whether a file is that blob, as it is or with its line ends cleaned."""
    data = path.read_bytes()
    return _is_blob(data, object_id) or _is_blob(_files.clean(data), object_id)


def _is_blob(data: bytes, object_id: str) -> bool:
    hash_name = "sha256" if len(object_id) == _SHA256_ID_LENGTH else "sha1"
    return blob_id(data, hash_name) == object_id
