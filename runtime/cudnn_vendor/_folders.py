"""Decide in which folders a pin may be looked for."""

import os
import stat
from collections.abc import Iterator
from pathlib import Path

from ._checkouts import DEFAULT_CHECKOUT, PRIVATE, is_checkout
from ._errors import warn_once
from ._records import BUILD_RECORD, LOCK


def folders_above(start: Path) -> Iterator[Path]:
    """Yield a folder and its parents, as far as they can belong to the same project."""
    for folder in (start, *start.parents):
        if folder.name in ("site-packages", "dist-packages"):
            return
        if not folder.is_dir() or is_checkout(folder):
            continue
        if _is_shared(folder):
            _warn_of_ignored_pin(folder)
            return
        yield folder
        if (folder / ".git").exists():
            return


def _is_shared(folder: Path) -> bool:
    """Return whether a folder is a shared one like /tmp, where anyone may leave a pin.

    A folder that anyone can write to counts as shared, with one exception.
    CI runners clone under `umask 0000`, which leaves a whole project open in that way.
    So the parents are searched for the top of such a project.
    """
    if not _is_world_writable(folder):
        return False
    for parent in (folder, *folder.parents):
        status = parent.stat()
        if not _is_world_writable(parent):
            return not _holds_open_project(parent)
        if status.st_mode & stat.S_ISVTX:  # the sticky bit, which marks /tmp
            return True
        if status.st_uid not in (0, os.geteuid()):
            return True
        if (parent / ".git").exists():
            is_owners_clone = (parent / ".git").lstat().st_uid == status.st_uid
            return not is_owners_clone
    return True


def _holds_open_project(closed: Path) -> bool:
    """Return whether a closed folder is the top of a project whose files are open.

    Docker's COPY makes one: it keeps the files' modes, and usually leaves `.git` out.
    Only the folder's owner can have put either of these two entries there.
    """
    return (closed / ".git").exists() or _is_world_writable(closed / "pyproject.toml")


def _is_world_writable(path: Path) -> bool:
    return path.exists() and bool(path.stat().st_mode & stat.S_IWOTH)


def _warn_of_ignored_pin(folder: Path) -> None:
    signs = (BUILD_RECORD, LOCK, DEFAULT_CHECKOUT, PRIVATE)
    if any(os.path.exists(folder / name) for name in signs):
        warn_once(
            f"the cuDNN frontend pin in {folder} is ignored, "
            "as anyone can write to that folder. "
            "Run `chmod o-w` on it, or name it in CUDNN_VENDOR_ROOT."
        )
