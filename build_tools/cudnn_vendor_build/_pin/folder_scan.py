"""Find the build inputs in a folder of the frontend's source.

This never asks git, so a clone, a zip and an sdist of one commit give one digest.
"""

import os
from collections.abc import Iterator
from pathlib import Path

from .._system.errors import SourceError
from . import trees

_SIZE_LIMIT = 1 << 30
# A folder that holds one of these is a virtual environment or a build folder.
_FOREIGN_MARKS = {"pyvenv.cfg", "CMakeCache.txt"}


def build_inputs(folder: Path) -> Iterator[tuple[str, os.stat_result]]:
    """Yield the name and the status of each file that a build can use."""
    total_size = 0
    for name, entry in _walk(folder):
        status = entry.stat()
        total_size += status.st_size
        if total_size > _SIZE_LIMIT:
            raise SourceError(
                f"{folder} holds more than the limit of 1 GiB of source, at {name}",
                "Move what is not the frontend's out of the checkout.",
            )
        yield name, status


def _walk(top: Path) -> Iterator[tuple[str, os.DirEntry[str]]]:
    # A folder's prefix is what it puts before the names of its files.
    pending = [("", os.fspath(top))]
    while pending:
        prefix, folder = pending.pop()
        for entry in _usable_entries(folder, is_top=not prefix):
            name = prefix + entry.name
            if entry.is_file():
                yield name, entry
            elif entry.is_dir() and not _links_upward(entry, folder):
                pending.append((f"{name}/", entry.path))


def _usable_entries(folder: str, *, is_top: bool) -> list[os.DirEntry[str]]:
    with os.scandir(folder) as listing:
        entries = list(listing)
    if is_top:
        return [entry for entry in entries if trees.is_input(entry.name)]
    if _FOREIGN_MARKS & {entry.name for entry in entries}:
        return []
    return [entry for entry in entries if trees.is_input_part(entry.name)]


def _links_upward(entry: os.DirEntry[str], folder: str) -> bool:
    """Return whether this is a link that would lead the walk in a circle."""
    if not entry.is_symlink():
        return False
    return Path(folder).resolve().is_relative_to(Path(entry.path).resolve())
