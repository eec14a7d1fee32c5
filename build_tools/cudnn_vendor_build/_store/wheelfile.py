"""Read wheels with limits and suspicion, and write them the same way every time."""

from __future__ import annotations

import os
import re
import sys
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from cudnn_vendor import _records
from cudnn_vendor._records import UnreadableError

from .._source.trees import Files
from .._system import disk, process
from .._system.errors import BuildError

SIZE_LIMIT = 2 << 30
COUNT_LIMIT = 50_000
EPOCH = "315532800"  # 1980, the earliest time that a zip file can hold
PROVENANCE = f"cudnn/{_records.PROVENANCE}"


@contextmanager
def _opened(path: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(path) as archive:
            members = archive.infolist()
            if len(members) > COUNT_LIMIT:
                raise ValueError(f"it holds more than the limit of {COUNT_LIMIT} files")
            if sum(member.file_size for member in members) > SIZE_LIMIT:
                raise ValueError(f"it unpacks to more than the limit of {SIZE_LIMIT >> 30} GiB")
            for name in archive.namelist():
                if name.startswith("/") or ".." in name.split("/") or "\\" in name:
                    raise ValueError(f"the path {name!r} leads outside it")
            if len(set(archive.namelist())) < len(members):
                raise ValueError("it holds one name twice")
            yield archive
    except (zipfile.BadZipFile, zlib.error, ValueError, EOFError, RuntimeError, OSError) as error:
        raise UnreadableError(f"{path} is not a usable wheel: {error}") from error


def read(path: Path, pattern: str = "") -> dict[str, bytes]:
    """The files whose names match a pattern."""
    with _opened(path) as archive:
        names = (name for name in archive.namelist() if not name.endswith("/"))
        return {name: archive.read(name) for name in names if re.search(pattern, name)}


def check_record(path: Path) -> None:
    """Check every file against RECORD, which neither pip nor uv does."""
    from installer.sources import WheelFile

    with _opened(path) as archive:
        try:
            WheelFile(archive).validate_record()
        except (AssertionError, KeyError) as error:
            raise ValueError(f"its .dist-info is malformed ({error})") from error


def info_name(files: Files, name: str) -> str:
    """The full name of a file in the .dist-info folder."""
    for member in files:
        if re.fullmatch(rf"[^/]+\.dist-info/{name}", member):
            return member
    raise UnreadableError(f"the wheel has no {name}")


def fields(data: bytes, name: str) -> list[str]:
    """The values of one header of a METADATA or WHEEL file."""
    head = _records.clean(data).partition(b"\n\n")[0].decode("utf-8", "replace")
    return [value.strip() for value in re.findall(rf"(?im)^{name}:(.*)$", head)]


def metadata(path: Path, name: str) -> list[str]:
    files = read(path, r"^[^/]+\.dist-info/METADATA$")
    return fields(files[info_name(files, "METADATA")], name)


def provenance(path: Path) -> dict[str, Any] | None:
    data = read(path, f"^{re.escape(PROVENANCE)}$").get(PROVENANCE)
    if data is None:
        return None
    shape = _records.SHAPES[_records.PROVENANCE]
    return _records.parse_record(data, f"the provenance of {path.name}", shape)


def pack(files: Files, scratch: Path, destination: Path) -> Path:
    """Write a wheel with a new RECORD, and with no trace of this time, folder or umask."""
    unpacked = scratch / "unpacked"
    disk.write_tree(unpacked, files)
    result = process.run(
        [sys.executable, "-m", "wheel", "pack", "--dest-dir", destination, unpacked],
        env={**os.environ, "SOURCE_DATE_EPOCH": EPOCH},
        cwd=scratch,
    )
    if result.code:
        raise BuildError(
            f"the wheel could not be packed:{result.tail(3)}",
            "Check the free space in the cache folder, and that `wheel` is installed.",
        )
    return next(destination.glob("*.whl"))
