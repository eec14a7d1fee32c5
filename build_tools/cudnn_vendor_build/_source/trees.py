"""The files of a checkout that can reach a wheel, held in memory, and their digests.

The selection never asks git, so a clone, a zip and an sdist of one commit give one digest.
"""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Mapping
from pathlib import Path

from cudnn_vendor import _project, _records, _versions

from .._system.errors import SourceError

Files = Mapping[str, bytes]

PACKAGE = "python/cudnn/"
UNUSED_FOLDERS = ("benchmark", "build", "dist", "docs", "samples", "test", "tests", "tools")
_LEFTOVERS = (".egg-info", "__pycache__", ".so", ".pyc", ".o", ".orig", ".rej", ".whl", "~")
_FOREIGN_MARKS = ("pyvenv.cfg", "CMakeCache.txt")  # a virtual environment or a build folder
SIZE_LIMIT = 1 << 30


def is_input(name: str) -> bool:
    parts = name.split("/")
    return parts[0] not in UNUSED_FOLDERS and not any(
        part.startswith(".") or part.endswith(_LEFTOVERS) for part in parts
    )


def is_python(name: str) -> bool:
    """Whether the file goes into the wheel as it is, and cannot affect the compiled module."""
    return name.startswith(PACKAGE) and name.endswith(".py")


def read(folder: Path) -> Files:
    files, size = {}, 0
    pending = [("", os.fspath(folder))]
    while pending:
        prefix, path = pending.pop()
        with os.scandir(path) as listing:
            entries = list(listing)
        if prefix and any(entry.name in _FOREIGN_MARKS for entry in entries):
            continue
        for entry in entries:
            name = prefix + entry.name
            if not is_input(name):
                continue
            if entry.is_dir():
                if not (entry.is_symlink() and _leads_upward(entry.path, path)):
                    pending.append((name + "/", entry.path))
            elif entry.is_file():
                if (size := size + entry.stat().st_size) > SIZE_LIMIT:
                    raise SourceError(
                        f"{folder} holds more than the limit of 1 GiB of source, at {name}",
                        "Move what is not the frontend's out of the checkout.",
                    )
                with open(entry.path, "rb") as file:
                    files[name] = _records.clean(file.read())
    return files


def _leads_upward(link: str, folder: str) -> bool:
    return Path(folder).resolve().is_relative_to(Path(link).resolve())


def from_wheel(members: Files) -> Files:
    """Lay a wheel's package and headers out as a checkout has them."""
    renamed = (
        ("python/" + name if name.startswith("cudnn/") else name, data)
        for name, data in members.items()
        if name.startswith(("cudnn/", "include/")) and name != f"cudnn/{_records.PROVENANCE}"
    )
    return {name: _records.clean(data) for name, data in renamed if is_input(name)}


def headers(files: Files) -> Files:
    return {name: data for name, data in files.items() if name.startswith("include/")}


def digests(files: Files) -> tuple[str, str]:
    """The digest of all the files, and of those that can affect the compiled module."""
    whole, native = hashlib.sha256(), hashlib.sha256()
    for name in sorted(files):
        line = os.fsencode(name) + b"\0" + hashlib.sha256(files[name]).digest()
        whole.update(line)
        if not is_python(name):
            native.update(line)
    return whole.hexdigest(), native.hexdigest()


def version(files: Files, where: object) -> str:
    """The tree's public version, on which its Python package and its header must agree."""
    python_file, header_file = _project.CHECKOUT_FILES[1:]
    python, header = (
        files.get(name, b"").decode("utf-8", "replace") for name in (python_file, header_file)
    )
    remedy = "Restore the checkout, or fix the file."
    found = _versions.in_source(python)
    if found is None:
        raise SourceError(f"{where}/{python_file} has no valid __version__", remedy)
    numbers = []
    for part in ("MAJOR", "MINOR", "PATCH"):
        macro = f"CUDNN_FRONTEND_{part}_VERSION"
        match = re.search(rf"^[ \t]*#[ \t]*define\s+{macro}[\s(]+(\d+)", header, re.MULTILINE)
        if not match:
            raise SourceError(f"{where}/{header_file} does not define {macro}", remedy)
        numbers.append(match[1])
    public = _versions.public(found)
    release = re.split(r"[^\d.]", public)[0].rstrip(".")
    if not release or not _versions.same(release, ".".join(numbers)):
        raise SourceError(
            f"the versions disagree: {where}/{python_file} says {found}, and "
            f"{where}/{header_file} says {'.'.join(numbers)}",
            remedy,
        )
    return public
