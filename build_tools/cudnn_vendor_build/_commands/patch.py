"""`patch edit`, `patch save` and `patch add`."""

from __future__ import annotations

import os
import re
import shlex
import textwrap
from pathlib import Path
from typing import NamedTuple

from cudnn_vendor import _files

from .. import _settings
from .._host import pinfiles, transaction
from .._host.pyproject import Pyproject
from .._host.transaction import Transaction
from .._queue import editfolders
from .._queue.editfolders import EditFolder
from .._queue.rebase import Rebase, name_of
from .._settings import Settings
from .._source import applier, content, git, lockfile, merging, resolve, revisions, trees
from .._source.applier import Patch
from .._source.pins import Pin
from .._source.trees import Tree
from .._store.cache import Cache
from .._system import report
from .._system.errors import COMMAND, SettingsError, SourceError


class Place(NamedTuple):
    """A patch's place in the queue. A new patch goes last."""

    entry: str
    patch: Patch | None
    before: Tree
    after: Tree
    later: list[tuple[str, Patch]]


def _open(settings: Settings) -> Pin:
    if settings.accept:
        raise _settings.accept_beside_patches()
    pin = resolve.resolve(settings)
    if pin.edits and not (pin.lock and pin.lock.source == pin.digest):
        raise SourceError(
            f"{settings.source} has uncommitted edits, such as {pin.edits[0]}",
            "Save them to a file with `git diff`, restore the checkout, and "
            "give that file to `patch add`.",
        )
    return pin


def _checked(name: str) -> str:
    """A patch may also be named by its file."""
    name = name_of(name) if name.endswith((".patch", ".diff")) else name
    if not re.fullmatch(r"\w[\w .+-]{0,99}", name):
        raise SettingsError(
            f"{name!r} cannot name a patch", "Use letters, digits, `-`, `_` and `.`."
        )
    return name


def _place(settings: Settings, pin: Pin, name: str, *, whole: bool = False) -> Place:
    queue = list(zip(settings.patches, pin.patches, strict=True))
    found = [at for at, (entry, _) in enumerate(queue) if name_of(entry) == name]
    if len(found) > 1:
        raise SettingsError(f"{len(found)} patches are named {name}", "Rename one of their files.")
    at = found[0] if found else len(queue)
    before = applier.apply(content.pristine(settings, pin, whole=whole), pin.patches[:at])
    if not found:
        return Place(f"patches/{name}.patch", None, before, before, [])
    return Place(*queue[at], before, applier.apply(before, (queue[at][1],)), queue[at + 1 :])


def edit(settings: Settings, name: str) -> Path:
    """Open a patch's edit folder, and return it."""
    pin = _open(settings)
    folder = EditFolder(settings, _checked(name))
    with transaction.transaction(settings):
        _adopt(settings, pin, folder)
        last_saved, now = folder.read() if folder.path.exists() else (None, None)
        if unsaved := last_saved and now and last_saved.differing(now):
            report.note(f"Keeping the unsaved edits, such as {unsaved[0]}")
        else:
            folder.update(_place(settings, pin, folder.name).after, pin, seen=now)
    save = f"{COMMAND} patch save {shlex.quote(folder.name)}"
    report.note(f"Edit the files in this folder, and then run `{save}`:")
    return folder.path


def _adopt(settings: Settings, pin: Pin, folder: EditFolder) -> None:
    """A folder that the user renamed or copied has no saved state, so it starts from the pin's."""
    if folder.path.exists() and not folder.twin.exists():
        editfolders.write(settings, folder.twin, _place(settings, pin, folder.name).after)


def _edited(
    settings: Settings, pin: Pin, folder: EditFolder, rebase: Rebase
) -> tuple[Place, Tree, Tree]:
    """The patch's place, what the folder holds, and the patch's tree with the unsaved edits."""
    _adopt(settings, pin, folder)
    saved, now = folder.read()
    whole = not all(map(trees.in_wheel, saved.differing(now)))
    place = _place(settings, pin, folder.name, whole=whole)
    return place, now, rebase.merge(folder.name, saved, now, place.after)


def save(settings: Settings, name: str) -> Path:
    """Turn an edit folder's changes into its patch, and return that file."""
    pin = _open(settings)
    folder = EditFolder(settings, _checked(name))
    if not folder.path.exists():
        raise SettingsError(
            f"{folder.path} is not open",
            f"Run `{COMMAND} patch edit {shlex.quote(folder.name)}` first.",
        )
    rebase = Rebase(settings, ["patch", "save", folder.name])
    with transaction.transaction(settings) as changes:
        place, seen, after = _edited(settings, pin, folder, rebase)
        rebase.set(place.entry, place.patch, place.before, after)
        if place.patch is None and rebase.dropped:
            raise SourceError(
                f"{folder.path} has no edits to a file that is built", "Edit one first."
            )
        _refuse_overwrite(settings, place, rebase)
        rebase.queue(place.later, place.after, after)
        pin = _write(settings, rebase, changes)
    rebase.finish(pin, folder.name, seen)
    pinfiles.say_what_is_next(settings, changes)
    return settings.root / place.entry


def _refuse_overwrite(settings: Settings, place: Place, rebase: Rebase) -> None:
    path = settings.root / place.entry
    if (
        not place.patch
        and path.exists()
        and _files.read_patch(path)[0] != rebase.rewritten[place.entry]
    ):
        raise SettingsError(f"{path} exists, and is not in `patches`", "List it, or move it away.")


def _write(settings: Settings, rebase: Rebase, changes: Transaction) -> Pin:
    """Write the patches and the lock, and return the new pin."""
    old, host = lockfile.read(settings.root), Pyproject(settings.root / "pyproject.toml")
    before = pinfiles.wanted_by(old, settings)
    settings = rebase.apply(settings, host, changes)
    changes.write(host.changes())
    pin = resolve.read(settings, old)
    return pin._replace(lock=pinfiles.write(settings, pin, before, changes, rehash=False))


def add(settings: Settings, origin: str, name: str | None) -> Path:
    """Put a patch file, or an upstream commit, at the end of the queue, and return its file."""
    pin = _open(settings)
    rebase = Rebase(settings, ["patch", "add", origin, *(["--name", name] if name else [])])
    parent = None
    if os.path.isfile(origin):
        data, default = _files.read_patch(origin)[0], name_of(origin)
    else:
        data, default, parent = _upstream(settings, pin, origin)
    name = _checked(name or default)
    patch = applier.parse(origin, data, applier.checkout_path(settings))
    with transaction.transaction(settings) as changes:
        place = _place(settings, pin, name, whole=not all(map(trees.in_wheel, patch.files())))
        if place.patch:
            raise SettingsError(
                f"{place.entry} is already listed", "Give the new patch another --name."
            )
        if parent is None:
            applier.apply(place.before, (patch,))
        else:
            rebase.queue([(place.entry, patch)], parent, place.before)
        if rebase.dropped:
            raise SourceError(f"the pinned source already has {origin}", "There is nothing to add.")
        rebase.rewritten.setdefault(place.entry, data)
        _refuse_overwrite(settings, place, rebase)
        pin = _write(settings, rebase, changes)
    rebase.finish(pin, name)
    pinfiles.say_what_is_next(settings, changes)
    return settings.root / place.entry


def _upstream(settings: Settings, pin: Pin, revision: str) -> tuple[bytes, str, Tree]:
    """A commit as a patch, a name for it, and the files that it was made against."""
    try:
        revision = _settings.revision(revision)
    except ValueError:
        raise SettingsError(
            f"{revision} is neither a file nor a commit", "Check its spelling."
        ) from None
    if pin.checkout and pin.commit:
        if commit := git.find_commit(pin.checkout.folder, revision):
            return _of_commit(pin.checkout.folder, commit, settings.offline)
        url = git.answer(pin.checkout.folder, "remote", "get-url", git.remote(pin.checkout.folder))
        if url and settings.repository == _settings.UPSTREAM:
            settings = settings._replace(repository=url)
    with revisions.repository_with(settings, revision, depth=2) as (repository, commit):
        return _of_commit(repository, commit, settings.offline)


def _of_commit(repository: Path, commit: str, offline: bool) -> tuple[bytes, str, Tree]:
    if not (parent := git.find_commit(repository, f"{commit}^")):
        raise SourceError(
            f"commit {commit:.12} has no parent here", "Fetch its history, or save it as a file."
        )
    slug, _, message = (
        git.answer(repository, "log", "-1", "--no-show-signature", "--format=%f%n%B", commit) or ""
    ).partition("\n")
    diff = git.run(
        repository, "diff-tree", "--patch", "--find-renames", parent, commit, offline=offline
    )
    # Indented, so that nothing in the message can be read as part of the diff.
    text = textwrap.indent(
        message, "  ", lambda line: line.startswith(("diff ", "---", "+++", "@@", "Index: "))
    )
    description = os.fsencode(f"{text}\n\nUpstream-Commit: {commit}\n\n")
    return (
        _files.clean(description + diff.data),
        slug[:60].lower().strip("-.") or commit[:12],
        git.files_at(repository, parent, offline),
    )


def bring_up_to_date(settings: Settings, pin: Pin, folder: EditFolder) -> Pin:
    """Merge the pin into the last patch's folder, and return the pin with its unsaved edits."""
    rebase = Rebase(settings, ["install", "--editable"])
    place, seen, after = _edited(settings, pin, folder, rebase)
    folder.update(place.after, pin, seen=seen, edited=after)
    if after.differing(place.after):
        data = merging.diff(Cache(settings), place.after, after)
        pin = pin._replace(patches=(*pin.patches, applier.parse(f"{folder.name} (unsaved)", data)))
    return pin._replace(lock=pin.lock and pin.lock._replace(patches=pin.patch_records))
