"""Read what a wheel or an sdist requires, and what it records of the frontend."""

import tarfile
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from packaging.requirements import Requirement

from cudnn_vendor import _files
from cudnn_vendor._files import UnreadableError
from cudnn_vendor._records import BUILD_RECORD, LOCK

from .._formats import records
from .._formats.records import BuildRecord, Lock
from .._formats.wheel_reader import SIZE_LIMIT, Wheel
from .._project import shims
from .._settings import SHIM
from .._system import requirements
from . import wheelhouse

_SDIST_METADATA = "PKG-INFO"


class Artifact(NamedTuple):
    """A wheel or an sdist."""

    path: Path
    requirements: list[Requirement]
    records: dict[str, BuildRecord | Lock]  # by their path inside
    packages: set[str]  # the names of the folders that hold an __init__.py

    @property
    def is_wheel(self) -> bool:
        """Whether it is a wheel, and not an sdist."""
        return self.path.suffix == ".whl"


class _SdistContent(NamedTuple):
    names: list[str]
    metadata: bytes
    locks: dict[str, bytes]  # by their path inside


def read(path: Path) -> Artifact:
    """Read a wheel, checking every file against its RECORD, or an sdist."""
    if path.name.endswith(wheelhouse.SDIST):
        return _read_sdist(path)
    return _read_wheel(path)


def _read_wheel(path: Path) -> Artifact:
    # This refuses a file that is not named as a wheel is.
    wheelhouse.describe(path)
    wheel = Wheel(path)
    wheel.verify()
    metadata = wheel.metadata()
    found: dict[str, BuildRecord | Lock] = {
        name: shims.record_in(wheel.read(name), name)
        for name in wheel.members
        if _holds_record(name, wheel)
    }
    return Artifact(path, _requirements(metadata), found, _packages(wheel.members))


def _holds_record(name: str, wheel: Wheel) -> bool:
    if name.endswith(f"/{SHIM}"):
        # A record that the build wrote wins over the shim's own.
        top_package = name.partition("/")[0]
        return f"{top_package}/{BUILD_RECORD}" not in wheel.members
    return name.endswith(f"/{BUILD_RECORD}")


def _read_sdist(path: Path) -> Artifact:
    try:
        with tarfile.open(path, "r:gz") as archive:
            sdist = _content_of(archive)
    except (tarfile.TarError, zlib.error, EOFError, OSError, ValueError) as error:
        raise UnreadableError(f"{path} is not a usable sdist: {error}") from error
    locks: dict[str, BuildRecord | Lock] = {
        name: records.parse(Lock, data, name) for name, data in sdist.locks.items()
    }
    return Artifact(path, _requirements(sdist.metadata), locks, _packages(sdist.names))


def _content_of(archive: tarfile.TarFile) -> _SdistContent:
    """Read an sdist in one pass. Raise ValueError if it is too large or incomplete."""
    metadata = {}
    locks = {}
    unpacked_size = 0
    for member in archive:
        # Each member also takes a block for its header.
        unpacked_size += member.size + tarfile.BLOCKSIZE
        if unpacked_size > SIZE_LIMIT:
            limit = f"{SIZE_LIMIT // 2**30} GiB"
            raise ValueError(f"it unpacks to more than the limit of {limit}")
        if not member.isfile():
            continue
        below_top_folder = member.name.partition("/")[2]
        if below_top_folder == _SDIST_METADATA:
            metadata[member.name] = _read_member(archive, member)
        elif below_top_folder == LOCK:
            locks[member.name] = _read_member(archive, member)

    if not metadata:
        raise ValueError(f"it has no {_SDIST_METADATA}")
    first_metadata = next(iter(metadata.values()))
    return _SdistContent(archive.getnames(), first_metadata, locks)


def _read_member(archive: tarfile.TarFile, member: tarfile.TarInfo) -> bytes:
    file = archive.extractfile(member)
    return file.read(_files.TEXT_LIMIT) if file else b""


def _requirements(metadata: bytes) -> list[Requirement]:
    return [Requirement(line) for line in requirements.listed_in(metadata)]


def _packages(names: Iterable[str]) -> set[str]:
    return {Path(name).parent.name for name in names if name.endswith("/__init__.py")}
