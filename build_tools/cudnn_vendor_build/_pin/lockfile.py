"""Read cudnn-frontend.lock, which checks an sdist, a zip or an empty submodule."""

import re
from pathlib import Path

from cudnn_vendor._records import LOCK

from .._formats import records
from .._formats.records import Lock
from .._system import versions
from .._system.errors import COMMAND, SourceError, failing_as

# This file lies beside the lock while a command changes the pin.
JOURNAL = ".cudnn-vendor-journal"

_REMEDY = f"Restore the lock from git, or delete it and run `{COMMAND} pin`."


def read(root: Path) -> Lock | None:
    """Return the project's lock, or None if it has none."""
    path = root / LOCK
    if not path.exists():
        return None
    with failing_as(SourceError, _REMEDY):
        lock = records.read(Lock, path)
    if not versions.is_valid(lock.version):
        raise SourceError(f"{path} has a malformed `version`", _REMEDY)
    # These go to git as arguments.
    for commit in (lock.commit, lock.release_commit):
        if commit and not re.fullmatch("[0-9a-f]+", commit):
            raise SourceError(f"{path} has a malformed `commit`", _REMEDY)
    return lock._replace(version=versions.public(lock.version))
