"""Keep two commands from doing one thing at once, on any file system.

A mutex is a file that its holder keeps fresh. `flock` would not do: some cluster
file systems lack it, and on others it holds only within one node.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from . import report

if TYPE_CHECKING:
    from filelock import SoftFileLease

SUFFIX = ".mutex"

# A dead holder on this machine is seen at once. One elsewhere is taken for dead
# after this long a silence.
_LEASE_SECONDS = 30
# This goes by the file's own time, so it is well above any skew of two clocks.
_ABANDONED_SECONDS = 3600
_PATIENCE_SECONDS = 2 * 3600
_REMINDER_SECONDS = 60


@contextmanager
def held(stem: Path, *, wait: bool = True) -> Iterator[bool]:
    """Hold the mutex `stem`.mutex. Without `wait`, yield False if it is busy."""
    # filelock is imported here to spare an idle install.
    from filelock import SoftFileLease

    path = stem.with_name(stem.name + SUFFIX)
    path.parent.mkdir(parents=True, exist_ok=True)
    _remove_if_abandoned(path)
    lease = SoftFileLease(path, lease_duration=_LEASE_SECONDS, mode=0o666)
    if wait:
        _wait_for(lease, path)
    else:
        _acquire(lease, seconds=0)
    try:
        yield lease.is_locked
    finally:
        lease.release()


def _remove_if_abandoned(path: Path) -> None:
    with suppress(FileNotFoundError):
        if time.time() - path.stat().st_mtime > _ABANDONED_SECONDS:
            path.unlink()


def _wait_for(lease: "SoftFileLease", path: Path) -> None:
    seconds_waited = 0
    while not _acquire(lease, seconds=1):
        if seconds_waited >= _PATIENCE_SECONDS:
            raise TimeoutError(f"a cudnn-vendor that seems stuck holds {path}")
        if seconds_waited % _REMINDER_SECONDS == 0:
            report.note(f"Waiting for another cudnn-vendor, which holds {path}")
        seconds_waited += 1


def _acquire(lease: "SoftFileLease", seconds: int) -> bool:
    """Try to take the lease, and return whether we now have it."""
    from filelock import Timeout

    with suppress(Timeout):
        lease.acquire(timeout=seconds, poll_interval=0.02)
    return lease.is_locked
