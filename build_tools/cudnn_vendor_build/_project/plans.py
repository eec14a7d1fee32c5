"""Change a project all together or not at all, even if the process is killed.

A command takes the project's mutex, reads the project, and commits a `Plan`. During the commit, a
journal holds what each step replaces. An error undoes the steps at once. After a kill, the next
command that takes the mutex does.
"""

import base64
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from cudnn_vendor._checkouts import PRIVATE

from .._formats import records
from .._pin import lockfile
from .._pin.trees import sha256
from .._system import disk, git, mutex, report
from .._system.errors import SourceError

Files = dict[
    Path, bytes | None
]  # None removes a file. Folders come and go with their files.


class Plan(NamedTuple):
    files: Mapping[Path, bytes | None]
    checkout: Path | None = None
    commit: str | None = None  # where the checkout and its gitlink are to be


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
    gitlink: Moved | None = None
    folders: tuple[str, ...] = ()  # that did not exist


@contextmanager
def exclusive(root: Path) -> Iterator[None]:
    """Hold the project's mutex, with any interrupted change undone."""
    with mutex.held(root / lockfile.JOURNAL):
        if (root / lockfile.JOURNAL).exists():
            report.note("Undoing a change to the project that was interrupted")
            _undo(root)
        disk.remove_partial(root)
        yield


def commit(root: Path, plan: Plan) -> list[Path]:
    """Carry out a plan, and return the files that changed, less those that git ignores."""
    private, files = root / PRIVATE, dict(plan.files)
    if any(private in path.parents for path in files):
        files = {private / ".gitignore": b"*\n", **files}
    old = {path: path.read_bytes() if path.is_file() else None for path in files}
    changed = [path for path in files if files[path] != old[path]]
    changed.sort(
        key=lambda path: files[path] is not None
    )  # so a folder can take a file's place
    journal = _journal(root, plan, {path: (old[path], files[path]) for path in changed})
    if journal == Journal():
        return []
    try:
        disk.write(root / lockfile.JOURNAL, records.to_bytes(journal))
        if moved := journal.moved:
            _git(root / moved.checkout, "checkout", "--quiet", "--detach", moved.new)
        for path in changed:
            if (data := files[path]) is None:
                path.unlink()
                _prune(path.parents[: len(path.parents) - len(root.parts)])
            else:
                disk.write(
                    path,
                    data,
                    durable=old[path] is not None or private not in path.parents,
                )
        if link := journal.gitlink:
            _git(root, "update-index", "--", link.checkout)
    except BaseException:
        _undo(root)
        raise
    (root / lockfile.JOURNAL).unlink()
    return [path for path in changed if private not in path.parents]


def _journal(
    root: Path, plan: Plan, changes: Mapping[Path, tuple[bytes | None, bytes | None]]
) -> Journal:
    steps = (
        Replaced(
            name=os.path.relpath(path, root),
            old=None if old is None else base64.b64encode(old).decode(),
            new_sha256="" if new is None else sha256(new),
        )
        for path, (old, new) in changes.items()
    )
    folders = sorted({at for path in changes for at in path.parents if not at.is_dir()})
    journal = Journal(
        tuple(steps), folders=tuple(os.path.relpath(at, root) for at in folders)
    )
    if plan.checkout and plan.commit:
        name, head = os.path.relpath(plan.checkout, root), git.head(plan.checkout)
        if head != plan.commit:
            branch = git.answer(
                plan.checkout, "symbolic-ref", "--quiet", "--short", "HEAD"
            )
            journal = journal._replace(
                moved=Moved(name, branch or str(head), plan.commit)
            )
        if (link := git.gitlink(root, plan.checkout)) not in (None, plan.commit):
            journal = journal._replace(gitlink=Moved(name, str(link), plan.commit))
    return journal


def _git(folder: Path, *arguments: str) -> None:
    if (result := git.run(folder, *arguments)).code:
        raise SourceError(
            f"`git {arguments[0]}` failed in {folder}:{result.tail()}",
            "Fix that first.",
        )


def _prune(folders: Iterable[Path]) -> None:
    for folder in folders:
        with suppress(OSError):  # it is not empty
            folder.rmdir()


def _undo(root: Path) -> None:
    """Only what is still as we left it is put back, so that no later edit is lost."""
    path = root / lockfile.JOURNAL
    if not path.exists():
        return
    journal = records.parse(Journal, path.read_bytes(), path)
    link, moved = journal.gitlink, journal.moved
    if (
        link
        and link.old != git.CONFLICT
        and git.gitlink(root, root / link.checkout) == link.new
    ):
        top = git.answer(root, "rev-parse", "--show-prefix") or ""
        _git(
            root, "update-index", "--cacheinfo", "160000", link.old, top + link.checkout
        )
    if moved and git.head(root / moved.checkout) == moved.new:
        detach = ["--detach"] * (not moved.old.strip("0123456789abcdef"))
        git.run(root / moved.checkout, "switch", "--quiet", *detach, "--", moved.old)
    for folder in {(root / step.name).resolve().parent for step in journal.files}:
        disk.remove_partial(folder)
    for step in reversed(journal.files):
        file = root / step.name
        if (disk.sha256(file) if file.is_file() else "") == step.new_sha256:
            if file.is_dir():
                _prune(root / name for name in reversed(journal.folders))
            file.unlink() if step.old is None else disk.write(
                file, base64.b64decode(step.old)
            )
    _prune(root / name for name in reversed(journal.folders))
    path.unlink()
