"""Hash a folder's files, and remember the results, so that an unchanged file is not read again.

A file is known by its size, its inode and both of its times. The change time is the kernel's own,
so an edit that puts the size and the modification time back is still noticed.
"""

import json
import os
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from .._system import disk

# A second edit within one tick of the file system's clock would leave the times as they are.
_TICK_NS, _COARSE_TICK_NS = 20_000_000, 2_000_000_000


class Digests:
    """The remembered digests of one folder. `purpose` names the function that makes them."""

    def __init__(self, memos: Path, folder: Path, purpose: str = "sha256") -> None:
        self._prefix = f"{folder}/"
        self._path = memos / f"{disk.digest_of([purpose, self._prefix])[:24]}.json"
        self._known: dict[
            str, str
        ] = {}  # name: the file's stamp, a space, and its digest
        self._seen: dict[str, str] = {}
        with suppress(OSError, ValueError, TypeError):
            self._known = dict(json.loads(self._path.read_bytes()))

    def get(
        self,
        name: str,
        compute: Callable[[str], str] = disk.sha256,
        status: os.stat_result | None = None,
    ) -> str:
        """A file's digest. `compute` takes its path, and `status` spares a call of stat()."""
        path = self._prefix + name
        status = status or os.stat(path)
        stamp = f"{status.st_size}-{status.st_ino}-{status.st_mtime_ns}-{status.st_ctime_ns} "
        known = str(self._known.get(name))
        if not known.startswith(stamp):
            now = time.time_ns()
            known = stamp + compute(path)
            tick = _TICK_NS if status.st_ctime_ns % 1_000_000 else _COARSE_TICK_NS
            if now - status.st_ctime_ns < tick:
                return known[len(stamp) :]
        self._seen[name] = known
        return known[len(stamp) :]

    def assume(self, digests: Iterable[tuple[str, str]]) -> None:
        """Remember the digests of files that we have just written."""
        for name, digest in digests:
            self.get(name, lambda path: digest)  # noqa: B023
        self.save()

    def save(self) -> None:
        """Write down what was asked for. It is only a shortcut, so it never makes a cache."""
        if self._seen != self._known and self._path.parent.parent.is_dir():
            with suppress(OSError):
                disk.write(self._path, json.dumps(self._seen).encode())
