"""Hash a folder's files, and remember the results, so that none is read twice.

A file is known by its size, its inode and both of its times. The change time is the
kernel's own, so an edit that restores the size and the modification time still shows.
"""

import json
import os
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from .._system import disk

# How long the clock of a file system may stand still, if it is fine or coarse.
_TICK_NS = 20_000_000
_COARSE_TICK_NS = 2_000_000_000
_MILLISECOND_NS = 1_000_000


class Digests:
    """The remembered digests of the files in one folder.

    They are kept in a memo: a JSON file that maps each name to the file's stamp, a
    space, and its digest. Each `purpose`, or way to make a digest, has its own memo.
    """

    def __init__(self, memos: Path, folder: Path, purpose: str = "sha256") -> None:
        self._prefix = f"{folder}/"
        key = disk.digest_of([purpose, self._prefix])
        self._memo = memos / f"{key[:24]}.json"
        self._saved = _read_memo(self._memo)
        self._to_save: dict[str, str] = {}

    def get(
        self,
        name: str,
        compute: Callable[[str], str] = disk.sha256,
        status: os.stat_result | None = None,
    ) -> str:
        """Return a file's digest. `compute` takes its path; `status` spares a stat."""
        path = self._prefix + name
        status = status or os.stat(path)
        stamp = _stamp(status)
        # A damaged memo may hold values of any type.
        saved = str(self._saved.get(name))
        if saved.startswith(stamp):
            self._to_save[name] = saved
            return saved.removeprefix(stamp)

        is_settled = _is_settled(status)
        digest = compute(path)
        if is_settled:
            self._to_save[name] = stamp + digest
        return digest

    def assume(self, digests: Mapping[str, str]) -> None:
        """Remember the digests of files that we have just written."""
        for name, digest in digests.items():
            status = os.stat(self._prefix + name)
            if _is_settled(status):
                self._to_save[name] = _stamp(status) + digest
        self.save()

    def save(self) -> None:
        """Write down the digests that were asked for."""
        # A memo is only a short cut, so it is no reason to make a cache.
        cache_root = self._memo.parent.parent
        if self._to_save != self._saved and cache_root.is_dir():
            with suppress(OSError):
                disk.write(self._memo, json.dumps(self._to_save).encode())


def _read_memo(path: Path) -> dict[str, str]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}


def _stamp(status: os.stat_result) -> str:
    """Return what comes before a file's digest in a memo, including the space."""
    return (
        f"{status.st_size}-{status.st_ino}-{status.st_mtime_ns}-{status.st_ctime_ns} "
    )


def _is_settled(status: os.stat_result) -> bool:
    """Return whether another edit would change a file's stamp.

    One within the same tick of the file system's clock would leave its times the same.
    """
    has_coarse_clock = status.st_ctime_ns % _MILLISECOND_NS == 0
    tick_ns = _COARSE_TICK_NS if has_coarse_clock else _TICK_NS
    return time.time_ns() - status.st_ctime_ns >= tick_ns
