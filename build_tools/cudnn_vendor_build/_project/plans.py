"""Change a project all together or not at all, even if the process is killed.

A command takes the project's mutex, reads the project, and commits a `Plan`. During the
commit, a journal holds what each step replaces. An error undoes the steps at once.
After a kill, the next command that takes the mutex does. `losses.py` has the rule for
what a plan may replace.
"""

import base64
import hashlib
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
from . import losses

# Each file's new content. None removes it. Folders come and go with their files.
Files = dict[Path, bytes | None]

# The journal has this in place of the old commit of a gitlink that had a conflict.
_GITLINK_IN_CONFLICT = "a merge conflict"


class Plan(NamedTuple):
    """All that a command is to change in a project."""

    files: Mapping[Path, bytes | None]
    checkout: Path | None = None
    # This is where the checkout and its gitlink are to be.
    commit: str | None = None


class Replaced(NamedTuple):
    """The journal's entry for a file."""

    name: str
    old: str | None  # its bytes in base64, or None if it did not exist
    new_sha256: str  # empty if it was removed


class Moved(NamedTuple):
    """The journal's entry for a checkout, or for its gitlink."""

    checkout: str
    old: str  # a branch or a commit
    new: str


class Journal(NamedTuple):
    """What it takes to undo a plan. Its fields are those of the file."""

    files: tuple[Replaced, ...] = ()
    moved: Moved | None = None
    gitlink: Moved | None = None
    folders: tuple[str, ...] = ()  # that did not exist


class _FileChange(NamedTuple):
    """A file's content before and after. None means that there is no such file."""

    path: Path
    old: bytes | None
    new: bytes | None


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
    """Carry out a plan. Return the files that changed, less those that git ignores."""
    precautions = losses.precautions(root, plan.files)
    changes = _file_changes(root, plan, precautions)
    journal = _journal_for(root, plan, changes)
    if journal != Journal():
        _carry_out(root, journal, changes)
    losses.announce(root, precautions)
    paths = [change.path for change in changes]
    return [path for path in paths if not losses.is_private(root, path)]


def _carry_out(root: Path, journal: Journal, changes: list[_FileChange]) -> None:
    """Take all the steps, or else none."""
    try:
        _take_steps(root, journal, changes)
    except BaseException:
        # Whoever took the mutex has undone our steps, and any journal is theirs.
        if not mutex.is_lost(root / lockfile.JOURNAL):
            _undo(root)
        raise
    (root / lockfile.JOURNAL).unlink()


def _take_steps(root: Path, journal: Journal, changes: list[_FileChange]) -> None:
    """Write the journal, and do what it lists for as long as the mutex is ours."""
    _require_mutex(root)
    disk.write(root / lockfile.JOURNAL, records.to_bytes(journal))
    if journal.moved:
        _require_mutex(root)
        checkout = root / journal.moved.checkout
        _git(checkout, "checkout", "--quiet", "--detach", journal.moved.new)
    for change in changes:
        _require_mutex(root)
        _change_file(root, change)
    if journal.gitlink:
        _require_mutex(root)
        _git(root, "update-index", "--", journal.gitlink.checkout)
    _require_mutex(root)


def _require_mutex(root: Path) -> None:
    if mutex.is_lost(root / lockfile.JOURNAL):
        raise SourceError(
            "this command was held up for so long that another cudnn-vendor took over "
            "the project, so what it read may be out of date",
            "Run the command again.",
        )


def _file_changes(
    root: Path, plan: Plan, precautions: losses.Precautions
) -> list[_FileChange]:
    """Return the files that differ from the plan, in the order to change them."""
    files: Files = {}
    copies = losses.copies(root, precautions)
    if copies or any(losses.is_private(root, path) for path in plan.files):
        files[root / PRIVATE / ".gitignore"] = b"*\n"
    files.update(copies)
    files.update(plan.files)
    for path in precautions.left_alone:
        del files[path]

    changes = []
    for path, new in files.items():
        old = path.read_bytes() if path.is_file() else None
        if old != new:
            changes.append(_FileChange(path, old, new))
    removals = [change for change in changes if change.new is None]
    writes = [change for change in changes if change.new is not None]
    # Removals come first, so that a folder can take a file's place.
    return removals + writes


def _change_file(root: Path, change: _FileChange) -> None:
    path = change.path
    if change.new is None:
        path.unlink()
        _remove_if_empty(folder for folder in path.parents if root in folder.parents)
    else:
        # An edit folder has thousands of files, and a new one can be made again.
        is_new_working_file = change.old is None and losses.is_working_file(root, path)
        disk.write(path, change.new, durable=not is_new_working_file)


def _journal_for(root: Path, plan: Plan, changes: list[_FileChange]) -> Journal:
    folders = {folder for change in changes for folder in change.path.parents}
    new_folders = sorted(folder for folder in folders if not folder.is_dir())
    journal = Journal(
        files=tuple(_entry_for_file(root, change) for change in changes),
        folders=tuple(os.path.relpath(folder, root) for folder in new_folders),
    )
    if not plan.checkout or not plan.commit:
        return journal
    return journal._replace(
        moved=_entry_for_checkout(root, plan.checkout, plan.commit),
        gitlink=_entry_for_gitlink(root, plan.checkout, plan.commit),
    )


def _entry_for_file(root: Path, change: _FileChange) -> Replaced:
    return Replaced(
        name=os.path.relpath(change.path, root),
        old=None if change.old is None else base64.b64encode(change.old).decode(),
        new_sha256="" if change.new is None else sha256(change.new),
    )


def _entry_for_checkout(root: Path, checkout: Path, target: str) -> Moved | None:
    head = git.head(checkout)
    if head == target:
        return None
    branch = git.answer(checkout, "symbolic-ref", "--quiet", "--short", "HEAD")
    return Moved(os.path.relpath(checkout, root), branch or str(head), target)


def _entry_for_gitlink(root: Path, checkout: Path, target: str) -> Moved | None:
    gitlink = git.gitlink(root, checkout)
    if gitlink is None or gitlink.commit == target:
        return None
    old = gitlink.commit or _GITLINK_IN_CONFLICT
    return Moved(os.path.relpath(checkout, root), old, target)


def _undo(root: Path) -> None:
    """Undo the steps in the journal, if there is one.

    Only what is still as we left it is put back, so that no later edit is lost.
    """
    path = root / lockfile.JOURNAL
    if not path.exists():
        return
    journal = records.parse(Journal, path.read_bytes(), path)
    if journal.gitlink:
        _undo_gitlink(root, journal.gitlink)
    _undo_files(root, journal)
    if journal.moved:
        _undo_checkout(root, journal.moved)
    path.unlink()


def _undo_gitlink(root: Path, entry: Moved) -> None:
    if entry.old == _GITLINK_IN_CONFLICT:
        return
    if git.gitlink_commit(root, root / entry.checkout) != entry.new:
        return
    # --cacheinfo takes a path from the top of the repository.
    prefix = git.answer(root, "rev-parse", "--show-prefix") or ""
    name = prefix + entry.checkout
    _git(root, "update-index", "--cacheinfo", git.SUBMODULE_MODE, entry.old, name)


def _undo_checkout(root: Path, entry: Moved) -> None:
    checkout = root / entry.checkout
    if git.head(checkout) != entry.new:
        return
    was_on_branch = git.find_commit(checkout, f"refs/heads/{entry.old}")
    if was_on_branch:
        result = git.run(checkout, "switch", "--quiet", "--", entry.old)
    else:
        result = git.run(checkout, "switch", "--quiet", "--detach", "--", entry.old)
    if result.code:
        raise SourceError(
            f"{checkout} could not be put back at {entry.old}:{result.tail()}",
            "Fix that, or check out another commit there. Then run the command again.",
        )


def _undo_files(root: Path, journal: Journal) -> None:
    for folder in {(root / entry.name).resolve().parent for entry in journal.files}:
        disk.remove_partial(folder)

    new_folders = [root / name for name in reversed(journal.folders)]
    # A file that was edited since is not restored, so it needs its copy.
    keeps_copies = any(_was_edited_since(root, entry) for entry in journal.files)
    for entry in reversed(journal.files):
        path = root / entry.name
        if _present_sha256(path) != entry.new_sha256:
            continue
        if keeps_copies and losses.is_copy(root, path):
            report.note(f"The copy {path} is kept")
            continue
        if path.is_dir():  # A new folder took this file's place.
            _remove_if_empty(new_folders)
        if entry.old is None:
            path.unlink()
        else:
            disk.write(path, base64.b64decode(entry.old))
    _remove_if_empty(new_folders)


def _present_sha256(path: Path) -> str:
    return disk.sha256(path) if path.is_file() else ""


def _was_edited_since(root: Path, entry: Replaced) -> bool:
    """Return whether a file that existed has neither its old content nor its new."""
    if entry.old is None:
        return False
    old_sha256 = hashlib.sha256(base64.b64decode(entry.old)).hexdigest()
    return _present_sha256(root / entry.name) not in (old_sha256, entry.new_sha256)


def _remove_if_empty(folders: Iterable[Path]) -> None:
    for folder in folders:
        with suppress(OSError):
            folder.rmdir()


def _git(folder: Path, *arguments: str) -> None:
    result = git.run(folder, *arguments)
    if result.code:
        raise SourceError(
            f"`git {arguments[0]}` failed in {folder}:{result.tail()}",
            "Fix that first.",
        )
