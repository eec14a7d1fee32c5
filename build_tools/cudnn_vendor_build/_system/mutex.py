"""Keep two commands from doing one thing at once, on any file system.

A mutex is a file that its holder keeps fresh. `flock` would not do: some cluster file systems lack
it, and on others it holds only within one node.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from . import report

SUFFIX = ".mutex"
# A dead holder on this machine is seen at once. One elsewhere is dead after this long a silence.
_LEASE_SECONDS = 30
_ABANDONED_SECONDS = (
    3600  # by the file's own time, so well above any skew of two clocks
)
_PATIENCE_SECONDS = 2 * 3600


@contextmanager
def held(stem: Path, *, wait: bool = True) -> Iterator[bool]:
    """Hold the mutex `stem`.mutex. Yields False if it is busy and not `wait`."""
    from filelock import SoftFileLease, Timeout

    path = stem.with_name(stem.name + SUFFIX)
    path.parent.mkdir(parents=True, exist_ok=True)
    with suppress(FileNotFoundError):
        if time.time() - path.stat().st_mtime > _ABANDONED_SECONDS:
            path.unlink()
    lease, waited = SoftFileLease(path, lease_duration=_LEASE_SECONDS, mode=0o666), 0
    while not lease.is_locked:
        try:
            lease.acquire(timeout=1 if wait else 0, poll_interval=0.02)
        except Timeout:
            if not wait:
                break
            if (waited := waited + 1) > _PATIENCE_SECONDS:
                raise TimeoutError(
                    f"a cudnn-vendor that seems stuck holds {path}"
                ) from None
            if waited % 60 == 1:
                report.note(f"Waiting for another cudnn-vendor, which holds {path}")
    try:
        yield lease.is_locked
    finally:
        lease.release()
