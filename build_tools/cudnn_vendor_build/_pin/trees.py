"""The files of the frontend that can reach a wheel. A file is read only when it is needed."""

import hashlib
import os
import re
from collections.abc import Callable, Iterator, Mapping

from cudnn_vendor import _files
from cudnn_vendor._checkouts import CHECKOUT_INIT, CHECKOUT_VERSION_HEADER
from cudnn_vendor._records import PROVENANCE

from .._formats.wheel_reader import Wheel
from .._system import versions
from .._system.errors import SourceError

Files = Mapping[str, bytes]

PACKAGE = "python/cudnn/"
TOO_OLD = "The oldest tag that builds is v1.8.0. Pin that, or a later one."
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


class Tree(Files):
    """Files by their path in a checkout, and the SHA-256 of each."""

    def __init__(
        self,
        hashes: Mapping[str, str],
        load: Callable[[str], bytes],
        added: frozenset[str] = frozenset(),
    ) -> None:
        self.hashes = hashes
        self.added = added  # by patches
        self._load = load
        self._written: dict[str, bytes] = {}

    def __getitem__(self, name: str) -> bytes:
        if name not in self.hashes:
            raise KeyError(name)
        return self._written[name] if name in self._written else self._load(name)

    def __contains__(self, name: object) -> bool:
        return name in self.hashes

    def __iter__(self) -> Iterator[str]:
        return iter(self.hashes)

    def __len__(self) -> int:
        return len(self.hashes)

    def changed(self, changes: Mapping[str, bytes | None]) -> "Tree":
        """This tree with some files replaced, added, or, for None, removed."""
        written = {name: data for name, data in changes.items() if data is not None}
        hashes = {
            name: digest for name, digest in self.hashes.items() if name not in changes
        }
        hashes.update({name: sha256(data) for name, data in written.items()})
        added = self.added | (written.keys() - self.hashes.keys())
        tree = Tree(hashes, self._load, added)
        tree._written = {**self._written, **written}
        return tree

    def only(self, wanted: Callable[[str], bool]) -> "Tree":
        return Tree(
            {n: digest for n, digest in self.hashes.items() if wanted(n)},
            self.__getitem__,
        )

    def differing(self, other: "Tree") -> list[str]:
        """The files that only one of the two has, or that hold other text."""
        names = {name for name, _ in self.hashes.items() ^ other.hashes.items()}
        return sorted(name for name in names if text(self, name) != text(other, name))


def text(files: Files, name: str) -> bytes | None:
    """A file as a patch sees it, or None if it is absent."""
    return _files.clean(files[name]) if name in files else None


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def is_input(name: str) -> bool:
    """Whether a build can use this file. Released local versions depend on the answer."""
    parts = name.split("/")
    return parts[0] not in UNUSED_FOLDERS and all(map(is_input_part, parts))


def is_input_part(part: str) -> bool:
    return not (part.startswith(".") or part.endswith(_LEFTOVERS))


def in_package(name: str) -> bool:
    return name.startswith(PACKAGE)


def is_python(name: str) -> bool:
    """Whether this is a Python file of the package."""
    return name.startswith(PACKAGE) and name.endswith(".py")


def is_data(name: str) -> bool:
    """Whether this is package data, such as a kernel."""
    return name.startswith(PACKAGE) and not name.endswith(".py")


def is_header(name: str) -> bool:
    return name.startswith("include/")


def in_wheel(name: str) -> bool:
    """Whether this lies in one of the two folders that a wheel holds."""
    return in_package(name) or is_header(name)


def as_built(name: str, data: bytes) -> bytes:
    """Text loses its CRLF line ends. Package data does not, since it may be binary."""
    return data if is_data(name) else _files.clean(data)


def of_files(files: Files) -> Tree:
    return Tree({name: sha256(data) for name, data in files.items()}, files.__getitem__)


def of_wheel(wheel: Wheel) -> Tree:
    """A wheel's package and headers, laid out as a checkout has them."""
    hashes = {
        "python/" * name.startswith("cudnn/") + name: digest
        for name, digest in wheel.hashes.items()
        if name.startswith(("cudnn/", "include/")) and name != f"cudnn/{PROVENANCE}"
    }
    return Tree(hashes, lambda name: wheel.read(name.removeprefix("python/"))).only(
        is_input
    )


def digest(hashes: Mapping[str, str], wanted: Callable[[str], bool] = bool) -> str:
    """One digest for some files. Released local versions depend on how it is made."""
    names = sorted(filter(wanted, hashes))
    return sha256(
        b"".join(os.fsencode(n) + b"\0" + bytes.fromhex(hashes[n]) for n in names)
    )


def native(tree: Tree) -> str:
    """The digest of the files outside the package, which the module is compiled from."""
    return digest(tree.hashes, lambda name: not in_package(name))


def first_conflict(ours: Tree, published: Tree) -> str | None:
    """A file that both hold with other text. Equal files would prove nothing."""
    names = published.only(ours.__contains__).differing(
        ours.only(published.__contains__)
    )
    return names[0] if names else None


def version(files: Files, where: object) -> str:
    """The tree's public version, on which its Python package and its header must agree."""
    python_file, header_file = CHECKOUT_INIT, CHECKOUT_VERSION_HEADER
    python = files.get(python_file, b"").decode("utf-8", "replace")
    header = files.get(header_file, b"").decode("utf-8", "replace")
    remedy = "Restore the checkout, or fix the file."
    found = versions.in_source(python)
    has_only_main_header = (
        header_file not in files and "include/cudnn_frontend.h" in files
    )
    if has_only_main_header and versions.satisfies(found or "0", "<1.6"):
        raise SourceError(f"{where} is too old: it has no {header_file}", TOO_OLD)
    if found is None:
        raise SourceError(f"{where}/{python_file} has no valid __version__", remedy)
    numbers = []
    for part in ("MAJOR", "MINOR", "PATCH"):
        macro = f"CUDNN_FRONTEND_{part}_VERSION"
        match = re.search(
            rf"^[ \t]*#[ \t]*define\s+{macro}[\s(]+(\d+)", header, re.MULTILINE
        )
        if not match:
            raise SourceError(f"{where}/{header_file} does not define {macro}", remedy)
        numbers.append(match[1])
    public = versions.public(found)
    release = re.split(r"[^\d.]", public)[0].rstrip(".")
    if not release or not versions.same(release, ".".join(numbers)):
        raise SourceError(
            f"the versions disagree: {where}/{python_file} says {found}, and "
            f"{where}/{header_file} says {'.'.join(numbers)}",
            remedy,
        )
    return public
