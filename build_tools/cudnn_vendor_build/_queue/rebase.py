"""Rebase patches onto other files, by three-way merge."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path

from cudnn_vendor import _project
from cudnn_vendor._core import PRIVATE

from .._host.pyproject import SETTINGS, Pyproject
from .._host.transaction import Transaction
from .._settings import Settings
from .._source import applier, content, git, merging, trees
from .._source.applier import Patch
from .._source.checkouts import Checkout
from .._source.pins import Pin
from .._source.trees import Tree
from .._store.cache import Cache
from .._system import disk, process, report
from .._system.errors import COMMAND, SettingsError, SourceError
from .._system.formats import Lock
from . import editfolders


def name_of(entry: str) -> str:
    """What commands call a patch: its file's name, without the folder or the extension."""
    return Path(entry).stem


class Rebase:
    """Rebases a queue one patch at a time, and collects what must be written."""

    def __init__(self, settings: Settings, command: list[str]) -> None:
        self.settings, self.cache, self.command = settings, Cache(settings), command
        self.rewritten: dict[str, bytes] = {}  # by the entry in `patches`
        self.dropped: list[str] = []
        self.trees: dict[str, Tree] = {}  # what each patch's edit folder should hold
        self._resolved: list[Path] = []
        if os.environ.get(name := _project.variable("patches")):
            raise SettingsError(f"{name} would override the `patches` setting", f"Unset {name}.")

    def queue(self, patches: list[tuple[str, Patch]], old: Tree, new: Tree) -> None:
        """Move patches that apply to `old` onto `new`."""
        for entry, patch in patches:
            after = applier.apply(old, (patch,))
            merged = self.merge(name_of(entry), old, after, new)
            self.set(entry, patch, new, merged)
            old, new = after, merged

    def set(self, entry: str, patch: Patch | None, before: Tree, after: Tree) -> None:
        """Have a patch lead from one tree to the other. If it already does, it keeps its bytes."""
        self.trees[name_of(entry)] = after
        applied = patch and _applied(before, patch)
        if not before.differing(after):
            self.dropped.append(entry)
        elif applied is None or applied.differing(after):
            data = (patch.description if patch else b"") + merging.diff(self.cache, before, after)
            applied = _applied(before, applier.parse(entry, data))
            if applied is None or applied.differing(after):
                raise SourceError(
                    f"a patch cannot hold the changes of {entry}", "Check their line ends."
                )
            self.rewritten[entry] = data

    def merge(self, name: str, base: Tree, ours: Tree, theirs: Tree) -> Tree:
        """A conflict waits in a folder, named by its inputs, until the same command runs again."""
        merged, conflicts = merging.merge(self.cache, base, ours, theirs)
        if not conflicts:
            return merged
        stamp = disk.digest_of([trees.digest(tree.hashes) for tree in (ours, theirs)])[:8]
        folder = self.settings.root / PRIVATE / "conflict" / f"{name}-{stamp}"
        if not folder.exists():
            editfolders.write(self.settings, folder, merged)
        resolved = Checkout(folder, self.cache).tree
        if left := [n for n in conflicts if n in resolved and merging.has_markers(resolved[n])]:
            raise SourceError(
                f"the patch {name} conflicts in {', '.join(left)}. The conflict waits in {folder}",
                f"Resolve the markers there, and run `{COMMAND} {process.pasteable(self.command)}` "
                "again. Until then the project stays as it was.",
            )
        self._resolved.append(folder)
        return theirs.changed({name: resolved.get(name) for name in theirs.differing(resolved)})

    def apply(self, settings: Settings, host: Pyproject, changes: Transaction) -> Settings:
        """Write the patches, and edit the list in `host`. Returns the settings with that list."""
        root = str(settings.root)
        changes.write(
            {Path(_project.resolve(root, entry)): data for entry, data in self.rewritten.items()}
        )
        for entry in (entry for entry in self.rewritten if entry not in settings.patches):
            host.append(SETTINGS, "patches", entry)
        for entry in (entry for entry in self.dropped if entry in settings.patches):
            host.remove(SETTINGS, "patches", entry)
        entries = dict.fromkeys([*settings.patches, *self.rewritten])
        return settings._replace(patches=tuple(e for e in entries if e not in self.dropped))

    def finish(self, pin: Pin, saved: str | None = None, seen: Tree | None = None) -> None:
        """Say what was done, and update the edit folders. The `saved` one held `seen`."""
        for entry in self.settings.patches:
            if name_of(entry) in self.trees.keys() - {saved} and entry not in self.dropped:
                report.note(
                    f"Refreshed {entry}" if entry in self.rewritten else f"{entry} still applies"
                )
        for entry in self.dropped:
            why = "it changes nothing" if name_of(entry) == saved else "the source has its changes"
            report.warn(f"{entry} is no longer listed, since {why}. You can delete the file.")
        for folder in editfolders.all_open(self.settings):
            if tree := self.trees.get(folder.name):
                last_saved, now = folder.read()
                if folder.name == saved and seen:
                    folder.update(tree, pin, seen=seen)
                elif not last_saved.differing(now):
                    folder.update(tree, pin, seen=now)
        for path in self._resolved:
            disk.remove(path)


def _applied(tree: Tree, patch: Patch) -> Tree | None:
    with suppress(ValueError):
        return applier.apply_changes(tree, patch.changes)
    return None


def run(
    settings: Settings, lock: Lock | None, current: Pin, new: Pin, tree: Tree | None, target: str
) -> Rebase:
    """Rebase the patches onto a new pin, whose files are `tree` unless it is a release."""
    rebase = Rebase(settings, ["pin", target, "--refresh"])
    if current.patches:
        if tree is None:
            tree = content.pristine(settings, new._replace(patches=current.patches))
        entries = zip(settings.patches, current.patches, strict=True)
        rebase.queue(list(entries), _base(settings, lock, current), tree)
    return rebase


def _base(settings: Settings, lock: Lock | None, current: Pin) -> Tree:
    """The files that the patches were made for. git, or a bot, may have moved the pin already."""
    if lock and lock.patches == current.patch_records:
        if current.checkout and current.commit and lock.commit not in (None, current.commit):
            return git.files_at(current.checkout.folder, str(lock.commit), settings.offline)
        if current.kind != "checkout" and bool(lock.revision) == bool(current.revision):
            current = current._replace(
                version=lock.version,
                lock=lock,
                revision=lock.revision,
                commit=lock.commit,
                digest=lock.source,
            )
    return content.pristine(settings, current)
