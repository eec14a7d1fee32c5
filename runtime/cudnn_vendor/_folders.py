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
    """Return whether a stranger could have put a pin or a build in a folder.

    That is so of a folder like /tmp. It is not so of a project that is open to all only
    because it was cloned under `umask 0000`, as CI runners do.
    """
    if not _is_world_writable(folder):
        return False
    for parent in (folder, *folder.parents):
        git = parent / ".git"
        if not _is_world_writable(parent):
            # Docker copies such a project into a closed folder, and leaves `.git` out.
            return not git.exists() and not _is_world_writable(
                parent / "pyproject.toml"
            )
        status = parent.stat()
        if status.st_mode & stat.S_ISVTX or status.st_uid not in (0, os.geteuid()):
            return True
        if git.exists():
            return git.lstat().st_uid != status.st_uid
    return True


def _is_world_writable(path: Path) -> bool:
    return path.exists() and bool(path.stat().st_mode & stat.S_IWOTH)


def _warn_of_ignored_pin(folder: Path) -> None:
    signs = (BUILD_RECORD, LOCK, DEFAULT_CHECKOUT, PRIVATE)
    if any(os.path.exists(folder / name) for name in signs):
        warn_once(
            f"the cuDNN frontend pin in {folder} is ignored, as anyone can write to that "
            "folder. Run `chmod o-w` on it, or name it in CUDNN_VENDOR_ROOT."
        )
