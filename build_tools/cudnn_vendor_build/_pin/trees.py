"""A tree: the files of the frontend that can reach a wheel, known by their hashes.

A file is named by its path in a checkout, and is read only when it is needed.
"""

import hashlib
import os
from collections.abc import Callable, Iterator, Mapping

from cudnn_vendor import _files
from cudnn_vendor._records import PROVENANCE

from .._formats.wheel_reader import Wheel

FileContents = Mapping[str, bytes]

PACKAGE = "python/cudnn/"
UNUSED_FOLDERS = (
    "benchmark",
    "build",
    "dist",
    "docs",
    "samples",
    "test",
    "tests",
    "tools",
)
# Builds, editors and `patch` leave files and folders with these endings behind.
_LEFTOVERS = (
    ".egg-info",
    "__pycache__",
    ".so",
    ".pyc",
    ".o",
    ".orig",
    ".rej",
    ".whl",
    "~",
)
_DOCUMENT_ENDINGS = (".md", ".rst", "requirements.txt")
# setuptools ships these among the metadata, though nothing names them.
_LICENCE_PREFIXES = ("LICENSE", "LICENCE", "COPYING", "NOTICE", "AUTHORS")


class Tree(FileContents):
    """Files by their path in a checkout, and the SHA-256 of each."""

    def __init__(
        self,
        hashes: Mapping[str, str],
        load: Callable[[str], bytes],
        added: frozenset[str] = frozenset(),
    ) -> None:
        self.hashes = hashes
        # These are the files that patches have created.
        self.added = added
        self._load = load
        self._written: dict[str, bytes] = {}

    def __getitem__(self, name: str) -> bytes:
        if name not in self.hashes:
            raise KeyError(name)
        if name in self._written:
            return self._written[name]
        return self._load(name)

    def __contains__(self, name: object) -> bool:
        return name in self.hashes

    def __iter__(self) -> Iterator[str]:
        return iter(self.hashes)

    def __len__(self) -> int:
        return len(self.hashes)

    def changed(self, changes: Mapping[str, bytes | None]) -> "Tree":
        """Return this tree with some files replaced, added, or, for None, removed."""
        written = {name: data for name, data in changes.items() if data is not None}
        hashes = {name: self.hashes[name] for name in self if name not in changes}
        for name, data in written.items():
            hashes[name] = sha256(data)
        created = written.keys() - self.hashes.keys()
        tree = Tree(hashes, self._load, self.added | created)
        tree._written = self._written | written
        return tree

    def only(self, wanted: Callable[[str], bool]) -> "Tree":
        """Return the part of this tree whose names are wanted."""
        hashes = {name: self.hashes[name] for name in self if wanted(name)}
        return Tree(hashes, self.__getitem__)

    def differing_in_bytes(self, other: "Tree") -> list[str]:
        """Return the files that only one of the two has, or that hold other bytes."""
        unmatched = self.hashes.items() ^ other.hashes.items()
        return sorted({name for name, _ in unmatched})

    def differing(self, other: "Tree") -> list[str]:
        """Return the files that only one of the two has, or that hold other text."""
        names = self.differing_in_bytes(other)
        return [name for name in names if text(self, name) != text(other, name)]


def of_files(files: FileContents) -> Tree:
    """Return a tree of files that are in memory."""
    hashes = {name: sha256(data) for name, data in files.items()}
    return Tree(hashes, files.__getitem__)


def of_wheel(wheel: Wheel) -> Tree:
    """Return a wheel's package and headers, laid out as a checkout has them."""
    hashes = {}
    for name, file_hash in wheel.hashes.items():
        if is_header(name):
            hashes[name] = file_hash
        elif name.startswith("cudnn/") and name != f"cudnn/{PROVENANCE}":
            hashes[f"python/{name}"] = file_hash

    def load(name: str) -> bytes:
        return wheel.read(name.removeprefix("python/"))

    return Tree(hashes, load).only(is_input)


def text(files: FileContents, name: str) -> bytes | None:
    """Return a file as a patch sees it, or None if it is absent."""
    if name not in files:
        return None
    return _files.clean(files[name])


def as_built(name: str, data: bytes) -> bytes:
    """Return a file as a build gets it: without CRLF line ends, if it is text."""
    if is_data(name):  # Package data may be binary.
        return data
    return _files.clean(data)


def first_conflict(ours: Tree, published: Tree) -> str | None:
    """Return the first file that both trees hold, with other text in each.

    A conflict proves that the sources differ. Equal files would prove nothing.
    """
    for name in published.differing_in_bytes(ours):
        is_in_both = name in published and name in ours
        if is_in_both and text(published, name) != text(ours, name):
            return name
    return None


def sha256(data: bytes) -> str:
    """Return the hash by which a tree knows a file."""
    return hashlib.sha256(data).hexdigest()


def digest(hashes: Mapping[str, str]) -> str:
    """Return one digest for some files.

    Released local versions depend on how it is made.
    """
    entries = [
        os.fsencode(name) + b"\0" + bytes.fromhex(hashes[name])
        for name in sorted(hashes)
    ]
    return sha256(b"".join(entries))


def digest_outside_package(tree: Tree) -> str:
    """Return the digest of the files outside the package: the module's source."""
    outside = tree.only(lambda name: not in_package(name))
    return digest(outside.hashes)


def is_input(name: str) -> bool:
    """Return whether a build can use this file.

    Released local versions depend on the answer.
    """
    parts = name.split("/")
    return parts[0] not in UNUSED_FOLDERS and all(map(is_input_part, parts))


def is_input_part(part: str) -> bool:
    """Return whether one part of a path is neither hidden nor a leftover."""
    return not part.startswith(".") and not part.endswith(_LEFTOVERS)


def in_package(name: str) -> bool:
    """Return whether this lies in the `cudnn` package."""
    return name.startswith(PACKAGE)


def is_python(name: str) -> bool:
    """Return whether this is a Python file of the package."""
    return name.startswith(PACKAGE) and name.endswith(".py")


def is_data(name: str) -> bool:
    """Return whether this is package data, such as a kernel."""
    return name.startswith(PACKAGE) and not name.endswith(".py")


def is_header(name: str) -> bool:
    """Return whether this lies among the public C++ headers."""
    return name.startswith("include/")


def is_document(name: str) -> bool:
    """Return whether this is text for people, which a build seldom reads."""
    if is_header(name) or name.startswith(_LICENCE_PREFIXES):
        return False
    return name.endswith(_DOCUMENT_ENDINGS)


def in_wheel(name: str) -> bool:
    """Return whether this lies in one of the two folders that a wheel holds."""
    return in_package(name) or is_header(name)
