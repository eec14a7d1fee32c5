"""Write a wheel with no trace of this time, folder or umask."""

import csv
import hashlib
import io
import os
import re
import zipfile
from pathlib import Path

from .wheel_reader import Wheel, parse_record, record_hash

EPOCH = "315532800"  # 1980, the earliest time that a zip file can hold
_ADDED_BY_INSTALLERS = (
    "INSTALLER",
    "REQUESTED",
    "RECORD",
    "direct_url.json",
    "uv_cache.json",
)


class Writer:
    """Files go in the order that they are given. Leaving the `with` block adds RECORD."""

    def __init__(self, path: Path, info: str) -> None:
        self._archive = zipfile.ZipFile(path, "w")
        self._record = f"{info}/RECORD"
        self._rows: list[tuple[str, str, int]] = []

    def __enter__(self) -> "Writer":
        return self

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        with self._archive:
            if error is None:
                text = io.StringIO()
                rows = [
                    (name, f"sha256={digest}", size)
                    for name, digest, size in self._rows
                ]
                csv.writer(text, lineterminator="\n").writerows(
                    [*rows, (self._record, "", "")]
                )
                self._archive.writestr(_member(self._record, False), text.getvalue())

    def add(self, name: str, data: bytes, *, executable: bool = False) -> None:
        self._archive.writestr(_member(name, executable), data)
        self._rows.append(
            (name, record_hash(hashlib.sha256(data).hexdigest()), len(data))
        )

    def copy(self, name: str, wheel: Wheel, original: str) -> None:
        """Take a file from another wheel without unpacking it, which `zipfile` does not offer."""
        old, member = (
            wheel.members[original],
            _member(name, wheel.is_executable(original)),
        )
        member.compress_type, member.CRC = old.compress_type, old.CRC
        member.file_size, member.compress_size = old.file_size, old.compress_size
        archive = self._archive
        assert archive.fp
        member.header_offset = archive.start_dir
        archive.start_dir += archive.fp.write(
            member.FileHeader() + wheel.compressed(original)
        )
        archive.filelist.append(member)
        self._rows.append((name, record_hash(wheel.hashes[original]), old.file_size))


def _member(name: str, executable: bool) -> zipfile.ZipInfo:
    member = zipfile.ZipInfo(name)  # dated 1980
    member.external_attr = (0o100755 if executable else 0o100644) << 16
    member.compress_type = zipfile.ZIP_DEFLATED
    return member


def pack(metadata: Path, folder: Path) -> Path:
    """Make a wheel again from the files that an installer unpacked around a .dist-info folder."""
    from importlib.metadata import PathDistribution

    site, stem = metadata.parent, metadata.name.removesuffix(".dist-info")
    tags = re.findall(r"(?m)^Tag: *(\w+)-(\w+)-(\S+)", (metadata / "WHEEL").read_text())
    joined = "-".join(
        ".".join(dict.fromkeys(column)) for column in zip(*tags, strict=True)
    )
    added = {f"{metadata.name}/{name}" for name in _ADDED_BY_INSTALLERS}
    added |= {f"bin/{entry.name}" for entry in PathDistribution(metadata).entry_points}
    path = folder / f"{stem}-{joined}.whl"
    with Writer(path, metadata.name) as wheel:
        for name in sorted(
            parse_record((metadata / "RECORD").read_text()).keys() - added
        ):
            inside = (
                f"{stem}.data/scripts/{name[4:]}" if name.startswith("bin/") else name
            )
            if "__pycache__" not in (file := site / name).parts:
                wheel.add(
                    inside, file.read_bytes(), executable=os.access(file, os.X_OK)
                )
    return path
