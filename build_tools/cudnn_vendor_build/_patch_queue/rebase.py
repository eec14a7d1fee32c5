"""Rebase patches onto other files, by three-way merge."""

import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from cudnn_vendor._checkouts import PRIVATE
from cudnn_vendor._settings import absolute_path, variable_for

from .._context import Context
from .._formats.records import Lock
from .._pin import content, patch_files, trees
from .._pin.patch_files import Patch
from .._pin.pins import ResolvedPin
from .._pin.trees import Tree
from .._project import plans
from .._project.plans import Files, Plan
from .._project.pyproject import SETTINGS, Pyproject
from .._settings import Settings
from .._system import disk, process, report
from .._system.errors import COMMAND, SettingsError, SourceError
from . import edit_folders, merging
from .edit_folders import EditFolder


def name_of(entry: str) -> str:
    """What commands call a patch: its file's name, without the folder or the extension."""
    return Path(entry).stem


class Rebase:
    """Rebases a queue one patch at a time, and collects what must be written."""

    def __init__(self, context: Context, command: list[str]) -> None:
        self.context = context
        self.settings = context.settings
        self.cache = context.cache
        self.command = command
        self.rewritten: dict[str, bytes] = {}  # by the entry in `patches`
        self.dropped: list[str] = []
        self.trees: dict[str, Tree] = {}  # what each patch's edit folder should hold
        self._resolved: list[Path] = []
        if os.environ.get(name := variable_for("patches")):
            raise SettingsError(
                f"{name} would override the `patches` setting", f"Unset {name}."
            )

    def queue(self, patches: list[tuple[str, Patch]], old: Tree, new: Tree) -> None:
        """Move patches that apply to `old` onto `new`."""
        for entry, patch in patches:
            after = patch_files.apply(old, (patch,))
            taken = merging.has_taken(self.cache, old, after, new)
            merged = new if taken else self.merge(name_of(entry), old, after, new)
            self.set(entry, patch, new, merged)
            old, new = after, merged

    def set(self, entry: str, patch: Patch | None, before: Tree, after: Tree) -> None:
        """Have a patch lead from one tree to the other. If it already does, it keeps its bytes."""
        self.trees[name_of(entry)] = after
        applied = patch and _applied(before, patch)
        if not before.differing(after):
            self.dropped.append(entry)
        elif applied is None or applied.differing(after):
            data = (patch.description if patch else b"") + merging.diff(
                self.cache, before, after
            )
            applied = _applied(before, patch_files.parse(entry, data))
            if applied is None or applied.differing(after):
                raise SourceError(
                    f"a patch cannot hold the changes of {entry}",
                    "Check their line ends.",
                )
            self.rewritten[entry] = data

    def merge(self, name: str, base: Tree, ours: Tree, theirs: Tree) -> Tree:
        """A conflict waits in a folder, named by its inputs, until the same command runs again."""
        merged, conflicts = merging.merge(self.cache, base, ours, theirs)
        if not conflicts:
            return merged
        stamp = disk.digest_of([trees.digest(tree.hashes) for tree in (ours, theirs)])[
            :8
        ]
        folder = self.settings.root / PRIVATE / "conflict" / f"{name}-{stamp}"
        if not (resolved := edit_folders.read(self.context, folder)):
            plans.commit(
                self.settings.root, Plan(edit_folders.changes(folder, resolved, merged))
            )
            resolved = merged
        if left := [
            n for n in conflicts if n in resolved and merging.has_markers(resolved[n])
        ]:
            raise SourceError(
                f"the patch {name} conflicts in {', '.join(left)}. The conflict waits in {folder}",
                f"Resolve the markers there, and run `{COMMAND} {process.pasteable(self.command)}` "
                "again. Until then the project stays as it was.",
            )
        edit_folders.warn_of_others(folder, resolved)
        self._resolved += [folder / name for name in resolved]
        return theirs.changed(
            {name: resolved.get(name) for name in theirs.differing(resolved)}
        )

    def listed_in(self, host: Pyproject) -> Settings:
        """Edit the list of patches in `host`, and return the settings with that list."""
        listed = self.settings.patches
        for entry in (entry for entry in self.rewritten if entry not in listed):
            host.append(SETTINGS, "patches", entry)
        for entry in (entry for entry in self.dropped if entry in listed):
            host.remove(SETTINGS, "patches", entry)
        entries = dict.fromkeys([*listed, *self.rewritten])
        return self.settings._replace(
            patches=tuple(e for e in entries if e not in self.dropped)
        )

    def files(
        self, pin: ResolvedPin, saved: str | None = None, seen: Tree | None = None
    ) -> Files:
        """The patches, and the edit folders that can follow them. The `saved` one held `seen`."""
        root, files = str(self.settings.root), Files.fromkeys(self._resolved)
        files |= {
            Path(absolute_path(root, at)): data for at, data in self.rewritten.items()
        }
        for folder in (EditFolder(self.context, name) for name in self.trees):
            if folder.name == saved and seen:
                files |= folder.updated(self.trees[folder.name], pin, seen)
            elif (now := folder.now()) and not folder.saved().differing(now):
                files |= folder.updated(self.trees[folder.name], pin, now)
        return files

    def say(self, saved: str | None = None) -> None:
        for entry in self.settings.patches:
            if (
                name_of(entry) in self.trees.keys() - {saved}
                and entry not in self.dropped
            ):
                report.note(
                    f"Refreshed {entry}"
                    if entry in self.rewritten
                    else f"{entry} still applies"
                )
        for entry in self.dropped:
            why = (
                "it changes nothing"
                if name_of(entry) == saved
                else "the source has its changes"
            )
            report.warn(
                f"{entry} is no longer listed, since {why}. You can delete the file."
            )


def _applied(tree: Tree, patch: Patch) -> Tree | None:
    with suppress(ValueError):
        return patch_files.apply_changes(tree, patch.changes)
    return None


def onto(
    context: Context,
    lock: Lock | None,
    current: ResolvedPin,
    new: ResolvedPin,
    command: list[str],
) -> Rebase:
    """Rebase the patches onto a new pin. git, or a bot, may have moved the current one already."""
    rebase = Rebase(context, command)
    if patches := current.patches:
        made_for_lock = lock and lock.patches == current.patch_records
        base = current.as_locked(context, lock) if lock and made_for_lock else current
        old, tree = (
            content.pristine(context, replace(at, patches=patches))
            for at in (base, new)
        )
        rebase.queue(
            list(zip(context.settings.patches, patches, strict=True)), old, tree
        )
    return rebase
