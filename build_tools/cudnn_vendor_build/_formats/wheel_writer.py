"""Write a wheel with no trace of this time, folder or umask."""

import csv
import hashlib
import io
import os
import re
import stat
import zipfile
from pathlib import Path
from typing import NamedTuple

from .wheel_reader import MODE_SHIFT, Wheel, parse_record, record_hash

# This is the start of 1980, the earliest time that a zip file can hold.
EPOCH = "315532800"

_ADDED_BY_INSTALLERS = (
    "INSTALLER",
    "REQUESTED",
    "RECORD",
    "direct_url.json",
    "uv_cache.json",
)
_TAG_LINE = r"(?m)^Tag: *(\w+)-(\w+)-(\S+)"


class _RecordRow(NamedTuple):
    name: str
    hash: str = ""
    size: int | None = None


class Writer:
    """A new wheel, whose files go in the order that they are given.

    Leaving the `with` block adds RECORD.
    """

    def __init__(self, path: Path, info: str) -> None:
        self._archive = zipfile.ZipFile(path, "w")
        self._record_name = f"{info}/RECORD"
        self._rows: list[_RecordRow] = []

    def __enter__(self) -> "Writer":
        return self

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        with self._archive:
            if error is None:
                self._write_record()

    def add(self, name: str, data: bytes, *, executable: bool = False) -> None:
        """Add a file with this content."""
        self._archive.writestr(_new_member(name, executable), data)
        self._list(name, hashlib.sha256(data).hexdigest(), len(data))

    def copy(self, name: str, wheel: Wheel, original: str) -> None:
        """Add a file of another wheel, without unpacking it."""
        old = wheel.members[original]
        member = _new_member(name, wheel.is_executable(original))
        member.compress_type = old.compress_type
        member.compress_size = old.compress_size
        member.file_size = old.file_size
        member.CRC = old.CRC
        _append_compressed(self._archive, member, wheel.compressed(original))
        self._list(name, wheel.hashes[original], old.file_size)

    def _list(self, name: str, sha256: str, size: int) -> None:
        self._rows.append(_RecordRow(name, f"sha256={record_hash(sha256)}", size))

    def _write_record(self) -> None:
        text = io.StringIO()
        rows = [*self._rows, _RecordRow(self._record_name)]
        csv.writer(text, lineterminator="\n").writerows(rows)
        member = _new_member(self._record_name, executable=False)
        self._archive.writestr(member, text.getvalue())


def _new_member(name: str, executable: bool) -> zipfile.ZipInfo:
    # Given no date, it is dated at the start of 1980.
    member = zipfile.ZipInfo(name)
    permissions = 0o755 if executable else 0o644
    member.external_attr = (stat.S_IFREG | permissions) << MODE_SHIFT
    member.compress_type = zipfile.ZIP_DEFLATED
    return member


def _append_compressed(
    archive: zipfile.ZipFile, member: zipfile.ZipInfo, data: bytes
) -> None:
    """Add a member whose data is compressed already.

    `zipfile` does not offer this, so here alone we use its undocumented attributes.
    Compressing a whole frontend again would add seconds to every edit of one file.
    """
    assert archive.fp
    # `start_dir` is where the directory will be written: after the last member.
    member.header_offset = archive.start_dir
    archive.start_dir += archive.fp.write(member.FileHeader() + data)
    archive.filelist.append(member)


def pack(metadata: Path, folder: Path) -> Path:
    """Make a wheel again of the files that were unpacked around a .dist-info folder."""
    stem = metadata.name.removesuffix(".dist-info")
    path = folder / f"{stem}-{_tags_in_name(metadata)}.whl"
    with Writer(path, metadata.name) as wheel:
        for name in _names_from_wheel(metadata):
            file = metadata.parent / name
            if "__pycache__" in file.parts:
                continue
            if name.startswith("bin/"):
                name = f"{stem}.data/scripts/{name.removeprefix('bin/')}"
            wheel.add(name, file.read_bytes(), executable=os.access(file, os.X_OK))
    return path


def _tags_in_name(metadata: Path) -> str:
    """Return the tags as a wheel's name joins them, such as py2.py3-none-any."""
    tags = re.findall(_TAG_LINE, (metadata / "WHEEL").read_text())
    # The three columns are the Pythons, the ABIs and the platforms.
    columns = zip(*tags, strict=True)
    return "-".join(".".join(dict.fromkeys(column)) for column in columns)


def _names_from_wheel(metadata: Path) -> list[str]:
    """Return the installed files that the installer did not make itself."""
    # This is imported here to spare an idle install.
    from importlib.metadata import PathDistribution

    installed = set(parse_record((metadata / "RECORD").read_text()))
    notes = {f"{metadata.name}/{name}" for name in _ADDED_BY_INSTALLERS}
    entry_points = PathDistribution(metadata).entry_points
    launchers = {f"bin/{entry_point.name}" for entry_point in entry_points}
    return sorted(installed - notes - launchers)
