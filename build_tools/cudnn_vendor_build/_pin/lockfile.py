"""cudnn-frontend.lock: what makes an sdist, a zip or an empty submodule checkable."""

from pathlib import Path

from cudnn_vendor._records import LOCK

from .._formats import records
from .._formats.records import Lock
from .._system import versions
from .._system.errors import COMMAND, SourceError, failing_as

JOURNAL = ".cudnn-vendor-journal"  # beside the lock, while a command changes the pin
_REMEDY = f"Restore the lock from git, or delete it and run `{COMMAND} pin`."


def read(root: Path) -> Lock | None:
    if not (path := root / LOCK).exists():
        return None
    with failing_as(SourceError, _REMEDY):
        lock = records.read(Lock, path)
    if not versions.is_valid(lock.version):
        raise SourceError(f"{path} has a malformed `version`", _REMEDY)
    if f"{lock.commit or ''}{lock.release_commit or ''}".strip("0123456789abcdef"):
        raise SourceError(
            f"{path} has a malformed `commit`", _REMEDY
        )  # it would go to git
    return lock._replace(version=versions.public(lock.version))
