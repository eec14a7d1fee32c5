"""Change a project's files all together or not at all, even if the process is killed.

A journal beside the lock holds what each step replaces. An error undoes the steps at once; after a
kill, the next command that changes the pin does.
"""

from __future__ import annotations

import base64
import os
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from .._settings import Settings
from .._source import git, lockfile
from .._source.trees import sha256
from .._store.cache import Cache
from .._system import disk, formats, report
from .._system.errors import SourceError


class Replaced(NamedTuple):
    name: str
    old: str | None  # its bytes in base64, or None if it did not exist
    new_sha256: str  # empty if it was removed


class Moved(NamedTuple):
    checkout: str
    old: str  # a branch or a commit
    new: str


class Journal(NamedTuple):
    files: tuple[Replaced, ...] = ()
    moved: Moved | None = None


class Transaction:
    def __init__(self, root: Path) -> None:
        self.root, self._journal = root, Journal()

    @property
    def written(self) -> list[Path]:
        return list(dict.fromkeys(self.root / file.name for file in self._journal.files))

    def _note(self, **changes: Any) -> None:
        self._journal = self._journal._replace(**changes)
        disk.write(self.root / lockfile.JOURNAL, formats.to_bytes(self._journal))

    def write(self, files: Mapping[Path, bytes | None]) -> None:
        old = {path: path.read_bytes() if path.exists() else None for path in files}
        steps = tuple(
            Replaced(
                name=os.path.relpath(path, self.root),
                old=None if data is None else base64.b64encode(data).decode(),
                new_sha256="" if (new := files[path]) is None else sha256(new),
            )
            for path, data in old.items()
            if data != files[path]
        )
        if steps:
            self._note(files=self._journal.files + steps)
        for path in (path for path in files if old[path] != files[path]):
            path.unlink() if (data := files[path]) is None else disk.write(path, data)

    def move(self, checkout: Path, commit: str) -> None:
        """Check out a commit."""
        old = git.answer(checkout, "symbolic-ref", "--quiet", "--short", "HEAD") or git.head(
            checkout
        )
        self._note(
            moved=Moved(checkout=os.path.relpath(checkout, self.root), old=str(old), new=commit)
        )
        result = git.run(checkout, "checkout", "--quiet", "--detach", commit)
        if result.code:
            raise SourceError(
                f"git could not check out {commit:.12}:{result.tail()}", "Fix that first."
            )


def _locked(settings: Settings) -> AbstractContextManager[object]:
    return Cache(settings).mutex(f"project-{disk.digest_of(str(settings.root))[:16]}")


@contextmanager
def transaction(settings: Settings) -> Iterator[Transaction]:
    root = settings.root
    with _locked(settings):
        _undo(root)
        try:
            yield Transaction(root)
        except BaseException:
            _undo(root)
            raise
        (root / lockfile.JOURNAL).unlink(missing_ok=True)


def recover(settings: Settings) -> bool:
    """Undo a transaction that was killed, and say whether there was one."""
    root = settings.root
    if not (root / lockfile.JOURNAL).exists():
        return False
    with _locked(settings):
        report.note("Undoing a change to the pin that was interrupted")
        _undo(root)
    return True


def _undo(root: Path) -> None:
    """Only what is still as we left it is put back, so that no later edit is lost."""
    path = root / lockfile.JOURNAL
    if not path.exists():
        return
    journal = formats.parse(Journal, path.read_bytes(), path)
    if (moved := journal.moved) and git.head(root / moved.checkout) == moved.new:
        git.run(
            root / moved.checkout,
            "switch",
            "--quiet",
            *["--detach"] * (not moved.old.strip("0123456789abcdef")),
            "--",
            moved.old,
        )
    for step in reversed(journal.files):
        file = root / step.name
        if (disk.sha256(file) if file.is_file() else "") == step.new_sha256:
            if step.old is None:
                file.unlink()
            else:
                disk.write(file, base64.b64decode(step.old))
    path.unlink()
