"""cudnn-frontend.lock: what makes an sdist, a zip or an empty submodule checkable."""

from __future__ import annotations

from pathlib import Path
from typing import Any, NamedTuple

from cudnn_vendor import _project, _records, _versions

from .._system import disk
from .._system.errors import SourceError, failing_as

_REMEDY = f"Restore the lock from git, or delete it and run `{_project.COMMAND} pin`."


class Lock(NamedTuple):
    version: str
    commit: str | None
    release: bool
    source: str | None
    native: str | None
    patches: list[dict[str, Any]]
    wheels: list[dict[str, str]]

    def encode(self) -> bytes:
        return disk.record_bytes(self._asdict())

    def hashes(self) -> dict[str, str]:
        return {wheel["name"]: wheel["sha256"] for wheel in self.wheels}


def path(root: Path) -> Path:
    return root / _records.LOCK


def read(root: Path) -> Lock | None:
    if not path(root).exists():
        return None
    with failing_as(SourceError, _REMEDY):
        record = _records.read_record(str(path(root)))
    if not _versions.is_valid(record["version"]):
        raise SourceError(f"{path(root)} has a malformed `version`", _REMEDY)
    record["version"] = _versions.public(record["version"])
    return Lock(*(record[field] for field in Lock._fields))
