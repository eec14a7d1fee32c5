"""Read a wheel one file at a time, within limits."""

import base64
import csv
import hashlib
import os
import re
import struct
import weakref
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from cudnn_vendor import _records
from cudnn_vendor._files import UnreadableError

from . import records
from .records import Provenance

SIZE_LIMIT = 2 << 30
COUNT_LIMIT = 50_000
PROVENANCE = f"cudnn/{_records.PROVENANCE}"
_LOCAL_HEADER = struct.Struct(
    "<26xHH"
)  # it ends with the lengths of the name and the extra field


def parse_record(text: str) -> dict[str, str]:
    """The files that a RECORD lists, each with its SHA-256 in hex, or "" if it gives none."""
    rows = (row for row in csv.reader(text.splitlines()) if len(row) == 3)
    return {
        name: base64.urlsafe_b64decode(digest[7:] + "=").hex()
        if digest[:7] == "sha256="
        else ""
        for name, digest, _ in rows
    }


def record_hash(digest: str) -> str:
    """A SHA-256 in hex, as a RECORD spells it after `sha256=`."""
    return base64.urlsafe_b64encode(bytes.fromhex(digest)).decode().rstrip("=")


class Wheel:
    """An open wheel. Its faults raise UnreadableError."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with self._checked():
            self._file = open(path, "rb")  # noqa: SIM115
            weakref.finalize(self, self._file.close)
            self._archive = zipfile.ZipFile(self._file)
            listed = self._archive.infolist()
            if len(listed) > COUNT_LIMIT:
                raise ValueError(f"it holds more than the limit of {COUNT_LIMIT} files")
            if (
                sum(max(each.file_size, each.compress_size) for each in listed)
                > SIZE_LIMIT
            ):
                raise ValueError(
                    f"it unpacks to more than the limit of {SIZE_LIMIT >> 30} GiB"
                )
            for name in (each.filename for each in listed):
                if name.startswith("/") or ".." in name.split("/") or "\\" in name:
                    raise ValueError(f"the path {name!r} leads outside it")
            if len({each.filename for each in listed}) < len(listed):
                raise ValueError("it holds one name twice")
            self.members = {each.filename: each for each in listed if not each.is_dir()}

    @contextmanager
    def _checked(self) -> Iterator[None]:
        faults = (
            zipfile.BadZipFile,
            zlib.error,
            struct.error,
            csv.Error,
            ValueError,
            RuntimeError,
        )
        try:
            yield
        except (*faults, EOFError, KeyError, OSError) as error:
            raise UnreadableError(
                f"{self.path} is not a usable wheel: {error}"
            ) from error

    def compressed(self, name: str) -> bytes:
        """A file's bytes as the wheel stores them."""
        member, descriptor = self.members[name], self._file.fileno()
        with self._checked():
            header = os.pread(descriptor, _LOCAL_HEADER.size, member.header_offset)
            start = (
                member.header_offset + len(header) + sum(_LOCAL_HEADER.unpack(header))
            )
            return os.pread(descriptor, member.compress_size, start)

    def read(self, name: str) -> bytes:
        """With no size, `zipfile` would unpack more than the directory says that a file holds."""
        with self._checked(), self._archive.open(name) as file:
            return file.read(self.members[name].file_size + 1)

    def is_executable(self, name: str) -> bool:
        return bool(self.members[name].external_attr >> 16 & 0o100)

    @cached_property
    def info(self) -> str:
        """The name of the .dist-info folder."""
        found = [
            m[1]
            for n in self.members
            if (m := re.fullmatch(r"([^/]+\.dist-info)/WHEEL", n))
        ]
        if len(found) != 1 or f"{found[0]}/METADATA" not in self.members:
            raise UnreadableError(
                f"{self.path} is not a usable wheel: its .dist-info is malformed"
            )
        return found[0]

    @cached_property
    def hashes(self) -> dict[str, str]:
        """Each file's SHA-256, as RECORD gives it."""
        with self._checked():
            listed = parse_record(self.read(f"{self.info}/RECORD").decode())
            unsigned = [
                name
                for name in self.members
                if not name.startswith(f"{self.info}/RECORD")
            ]
            if unlisted := [name for name in unsigned if not listed.get(name)]:
                raise ValueError(f"its RECORD has no hash for {unlisted[0]}")
            if absent := [
                name for name in listed if name not in self.members and name[-1:] != "/"
            ]:
                raise ValueError(f"it lacks {absent[0]}, which its RECORD lists")
        return {name: listed[name] for name in unsigned}

    def verify(self) -> None:
        """Check every file against RECORD, which neither pip nor uv does."""
        for name, expected in self.hashes.items():
            if hashlib.sha256(self.read(name)).hexdigest() != expected:
                raise UnreadableError(
                    f"{self.path} is not a usable wheel: {name} was altered"
                )

    def metadata(self) -> bytes:
        return self.read(f"{self.info}/METADATA")

    def provenance(self) -> Provenance | None:
        if PROVENANCE not in self.members:
            return None
        where = f"the provenance of {self.path.name}"
        return records.parse(Provenance, self.read(PROVENANCE), where)
