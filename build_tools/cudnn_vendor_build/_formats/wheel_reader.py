"""Read a wheel one file at a time, within limits."""

import base64
import csv
import hashlib
import os
import struct
import weakref
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property, lru_cache
from pathlib import Path
from stat import S_IXUSR

from cudnn_vendor import _records
from cudnn_vendor._files import UnreadableError

from . import records
from .records import Provenance

_GIB = 1 << 30
SIZE_LIMIT = 2 * _GIB
COUNT_LIMIT = 50_000
PROVENANCE = f"cudnn/{_records.PROVENANCE}"

# A zip file keeps a Unix mode in the upper half of a member's attributes.
MODE_SHIFT = 16
# The header before each member's data ends with the lengths of the two things that
# follow it: the name, and the extra field.
_LOCAL_HEADER = struct.Struct("<26xHH")
# A row of a RECORD has a name, a hash and a size.
_RECORD_COLUMNS = 3

# Reading a damaged wheel can raise any of these.
_FAULTS = (
    zipfile.BadZipFile,
    zlib.error,
    struct.error,
    csv.Error,
    EOFError,
    KeyError,
    OSError,
    RuntimeError,
    ValueError,
)


class Wheel:
    """An open wheel. Its faults raise UnreadableError."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with self._reporting_faults():
            # The file stays open for as long as this object lives.
            self._file = open(path, "rb")  # noqa: SIM115
            weakref.finalize(self, self._file.close)
            self._archive = zipfile.ZipFile(self._file)
            members = self._archive.infolist()
            _check_limits(members)
            _check_names([member.filename for member in members])
            self.members = {
                member.filename: member for member in members if not member.is_dir()
            }

    def read(self, name: str) -> bytes:
        """Return a file's content."""
        with self._reporting_faults(), self._archive.open(name) as file:
            # With no size, `zipfile` would unpack more than the directory says that
            # the file holds.
            return file.read(self.members[name].file_size + 1)

    def compressed(self, name: str) -> bytes:
        """Return a file's bytes as the wheel stores them."""
        member = self.members[name]
        descriptor = self._file.fileno()
        with self._reporting_faults():
            header = os.pread(descriptor, _LOCAL_HEADER.size, member.header_offset)
            name_length, extra_length = _LOCAL_HEADER.unpack(header)
            start = member.header_offset + len(header) + name_length + extra_length
            return os.pread(descriptor, member.compress_size, start)

    def is_executable(self, name: str) -> bool:
        """Return whether the wheel marks a file as executable."""
        mode = self.members[name].external_attr >> MODE_SHIFT
        return bool(mode & S_IXUSR)

    @cached_property
    def info(self) -> str:
        """The name of the .dist-info folder."""
        folders = [
            name.removesuffix("/WHEEL")
            for name in self.members
            if name.endswith(".dist-info/WHEEL") and name.count("/") == 1
        ]
        if len(folders) != 1 or f"{folders[0]}/METADATA" not in self.members:
            raise self._unusable("its .dist-info is malformed")
        return folders[0]

    @cached_property
    def hashes(self) -> dict[str, str]:
        """Each file's SHA-256, as RECORD gives it."""
        record = f"{self.info}/RECORD"
        with self._reporting_faults():
            listed = parse_record(self.read(record).decode())

        # RECORD has no hash of itself, nor of its signatures, such as RECORD.jws.
        names = [name for name in self.members if not name.startswith(record)]
        for name in names:
            if not listed.get(name):
                raise self._unusable(f"its RECORD has no hash for {name}")
        for name in listed:
            if name not in self.members and not name.endswith("/"):
                raise self._unusable(f"it lacks {name}, which its RECORD lists")
        return {name: listed[name] for name in names}

    def verify(self) -> None:
        """Check every file against RECORD, which neither pip nor uv does."""
        for name, expected in self.hashes.items():
            if hashlib.sha256(self.read(name)).hexdigest() != expected:
                raise self._unusable(f"{name} was altered")

    def metadata(self) -> bytes:
        """Return the content of METADATA."""
        return self.read(f"{self.info}/METADATA")

    def provenance(self) -> Provenance | None:
        """Return what the wheel was built from. A published wheel does not say."""
        if PROVENANCE not in self.members:
            return None
        where = f"the provenance of {self.path.name}"
        return records.parse(Provenance, self.read(PROVENANCE), where)

    @contextmanager
    def _reporting_faults(self) -> Iterator[None]:
        try:
            yield
        except _FAULTS as error:
            raise self._unusable(str(error)) from error

    def _unusable(self, reason: str) -> UnreadableError:
        return UnreadableError(f"{self.path} is not a usable wheel: {reason}")


def _check_limits(members: list[zipfile.ZipInfo]) -> None:
    if len(members) > COUNT_LIMIT:
        raise ValueError(f"it holds more than the limit of {COUNT_LIMIT} files")
    size = sum(max(member.file_size, member.compress_size) for member in members)
    if size > SIZE_LIMIT:
        raise ValueError(
            f"it unpacks to more than the limit of {SIZE_LIMIT // _GIB} GiB"
        )


def _check_names(names: list[str]) -> None:
    for name in names:
        if name.startswith("/") or ".." in name.split("/") or "\\" in name:
            raise ValueError(f"the path {name!r} leads outside it")
    if len(set(names)) < len(names):
        raise ValueError("it holds one name twice")


def parse_record(text: str) -> dict[str, str]:
    """Return the files that a RECORD lists, each with its SHA-256 in hex, or ""."""
    hashes = {}
    for row in csv.reader(text.splitlines()):
        if len(row) == _RECORD_COLUMNS:
            name, spelled_hash, _size = row
            hashes[name] = _in_hex(spelled_hash)
    return hashes


# One install reads several RECORDs, and they list mostly the same hashes.
@lru_cache(maxsize=8192)
def _in_hex(spelled_hash: str) -> str:
    if not spelled_hash.startswith("sha256="):
        return ""
    # A RECORD leaves out base64's padding.
    padded = spelled_hash.removeprefix("sha256=") + "="
    return base64.urlsafe_b64decode(padded).hex()


def record_hash(digest: str) -> str:
    """Return a SHA-256 that is in hex as a RECORD spells it after `sha256=`."""
    padded = base64.urlsafe_b64encode(bytes.fromhex(digest)).decode()
    return padded.rstrip("=")
