"""Builds that run a folder's files as they are now: in place, or as an editable install."""

import os
from pathlib import Path

from ._core import Copy, Record, read_record

EDITABLE = (
    "cudnn-vendor-editable.json"  # in the `cudnn` package, after `install --editable`
)
EDIT_RECORD = (
    ".cudnn-frontend.json"  # a build record of what a patch's edit folder holds
)
_NATIVE = (
    ".h",
    ".hpp",
    ".cuh",
    ".inl",
    ".c",
    ".cc",
    ".cpp",
    ".cu",
    ".cmake",
    "CMakeLists.txt",
)


def editable(copy: Copy) -> Record | None:
    if copy.folder and copy.provenance and (copy.folder / EDITABLE).is_file():
        return read_record(copy.folder / EDITABLE)
    return None


def record_of(copy: Record, folder: str, own: bool) -> Record:
    """What an editable install is a build of. Edits in the project's `own` are no difference."""
    if (path := Path(folder, EDIT_RECORD)).is_file():
        return {**read_record(path), "version": copy["version"]}
    return (
        {"version": copy["version"], "patches": copy.get("patches", ())}
        if own
        else copy
    )


def newer_native_source(
    checkout: str, since_ns: int, others: tuple[str, ...] = ()
) -> str | None:
    """A C++ or CMake source of the module that changed after a time, if there is one."""
    paths = [f"{checkout}/{name}" for name in ("CMakeLists.txt", *others)]
    for top in ("include", "python", "cmake"):
        for folder, inner, names in os.walk(f"{checkout}/{top}"):
            inner[:] = [
                name
                for name in inner
                if (folder, name) != (f"{checkout}/python", "cudnn")
            ]
            paths += [f"{folder}/{name}" for name in names if name.endswith(_NATIVE)]
    return next(
        (p for p in paths if os.path.exists(p) and os.stat(p).st_mtime_ns > since_ns),
        None,
    )
