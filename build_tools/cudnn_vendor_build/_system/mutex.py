"""Keep two commands from doing one thing at once, on any file system.

A mutex is a file that its holder keeps fresh. `flock` would not do: some cluster
file systems lack it, and on others it holds only within one node.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from . import disk, report

if TYPE_CHECKING:
    from filelock import SoftFileLease

SUFFIX = ".mutex"

# A dead holder in this container is seen at once. One elsewhere is taken for dead
# after this long a silence.
_LEASE_SECONDS = 30
# This goes by the file's own time, so it is well above any skew of two clocks.
_ABANDONED_SECONDS = 3600
_PATIENCE_SECONDS = 2 * 3600
_REMINDER_SECONDS = 60

# These are the leases that this process has taken, by their files.
_leases: dict[Path, "SoftFileLease"] = {}


@contextmanager
def held(stem: Path, *, wait: bool = True) -> Iterator[bool]:
    """Hold the mutex `stem`.mutex. Without `wait`, yield False if it is busy."""
    # filelock is imported here to spare an idle install.
    from filelock import SoftFileLease

    path = _file_of(stem)
    path.parent.mkdir(parents=True, exist_ok=True)
    _remove_if_abandoned(path)
    lease = SoftFileLease(path, lease_duration=_LEASE_SECONDS, mode=0o666)
    with disk.writing_to(path.parent):
        if wait:
            _wait_for(lease, path)
        else:
            _acquire(lease, seconds=0)
    if not lease.is_locked:
        yield False
        return

    _leases[path] = lease
    try:
        yield True
    finally:
        _leases.pop(path, None)
        lease.release()


def is_lost(stem: Path) -> bool:
    """Return whether a mutex that this process took has since been taken from it.

    That happens to a process that is suspended for longer than the lease.
    """
    lease = _leases.get(_file_of(stem))
    if lease is None:
        return False
    owner = lease.owner
    return owner is None or owner.token != lease.token


def _file_of(stem: Path) -> Path:
    return stem.with_name(stem.name + SUFFIX)


def _remove_if_abandoned(path: Path) -> None:
    with suppress(FileNotFoundError):
        if time.time() - path.stat().st_mtime > _ABANDONED_SECONDS:
            path.unlink()


def _wait_for(lease: "SoftFileLease", path: Path) -> None:
    seconds_waited = 0
    seconds_empty = 0
    while not _acquire(lease, seconds=1):
        if seconds_waited >= _PATIENCE_SECONDS:
            raise TimeoutError(f"a cudnn-vendor that seems stuck holds {path}")
        if seconds_waited % _REMINDER_SECONDS == 0:
            report.note(f"Waiting for another cudnn-vendor, which holds {path}")
        seconds_waited += 1

        # A kill between making the file and writing it leaves it empty, and filelock
        # never takes an empty one.
        seconds_empty = seconds_empty + 1 if _is_empty(path) else 0
        if seconds_empty > _LEASE_SECONDS:
            path.unlink(missing_ok=True)
            seconds_empty = 0


def _is_empty(path: Path) -> bool:
    try:
        return path.stat().st_size == 0
    except FileNotFoundError:
        return False


def _acquire(lease: "SoftFileLease", seconds: int) -> bool:
    """Try to take the lease, and return whether we now have it."""
    from filelock import Timeout

    with suppress(Timeout):
        lease.acquire(timeout=seconds, poll_interval=0.02)
    return lease.is_locked
