"""What a command changes in the patch queue: the list, the patches and the folders."""

from dataclasses import dataclass, field
from pathlib import Path

from cudnn_vendor._settings import absolute_path

from .._context import Context
from .._pin.pins import ResolvedPin
from .._pin.trees import Tree
from .._project.plans import Files
from .._project.pyproject import SETTINGS, Pyproject
from .._settings import Settings
from .._system import report
from .edit_folders import EditFolder
from .patch_names import name_of


@dataclass
class QueueUpdate:
    """Changes to the queue that are not yet written. A new one changes nothing."""

    # These are the new bytes of patches, by their entry in `patches`.
    rewritten: dict[str, bytes] = field(default_factory=dict)
    # These entries leave `patches`.
    dropped: list[str] = field(default_factory=list)
    # These are the frontend's files after each rebased patch, by the patch's name.
    trees_after: dict[str, Tree] = field(default_factory=dict)
    # This is what an edit folder held when its edits were saved, by the patch's name.
    saved_folders: dict[str, Tree] = field(default_factory=dict)
    # These files of conflict folders have served, and are removed.
    resolved_files: list[Path] = field(default_factory=list)

    def change_setting(self, settings: Settings, pyproject: Pyproject) -> Settings:
        """Edit `patches` in pyproject.toml, and return the settings with that list."""
        if not self.rewritten and not self.trees_after and not self.dropped:
            return settings
        added = [entry for entry in self.rewritten if entry not in settings.patches]
        for entry in added:
            pyproject.append(SETTINGS, "patches", entry)
        for entry in self.dropped:
            if entry in settings.patches:
                pyproject.remove(SETTINGS, "patches", entry)
        unique_entries = dict.fromkeys([*settings.patches, *added])
        kept = [entry for entry in unique_entries if entry not in self.dropped]
        return settings._replace(patches=tuple(kept))

    def files(self, context: Context, pin: ResolvedPin) -> Files:
        """Return the writes to the patches, the conflict folders and edit folders."""
        files: Files = dict.fromkeys(self.resolved_files, None)
        for entry, data in self.rewritten.items():
            files[absolute_path(context.settings.root, entry)] = data
        for name, tree in self.trees_after.items():
            folder = EditFolder(context, name)
            seen = self.saved_folders.get(name)
            if seen is None:
                seen = _contents_if_unedited(folder)
            # A folder that is not open, or has unsaved edits, stays as it is.
            if seen is not None:
                files |= folder.files_to_update(
                    pin, snapshot=tree, contents=tree, seen=seen
                )
        return files

    def announce(self, settings: Settings, own_patch: str | None = None) -> None:
        """Say what became of the patches that `settings` listed before the change.

        `own_patch` names the one that the user's command is about, which is no news.
        """
        for entry in settings.patches:
            name = name_of(entry)
            was_rebased = name in self.trees_after and name != own_patch
            if not was_rebased or entry in self.dropped:
                continue
            if entry in self.rewritten:
                report.note(f"Refreshed {entry}")
            else:
                report.note(f"{entry} still applies")
        for entry in self.dropped:
            if name_of(entry) not in self.trees_after:  # The user has dropped it.
                continue
            if name_of(entry) == own_patch:
                reason = "it changes nothing"
            else:
                reason = "the source has its changes"
            report.warn(
                f"{entry} is no longer listed, since {reason}. You can delete the file."
            )


def _contents_if_unedited(folder: EditFolder) -> Tree | None:
    """Return what a folder holds, if it is open and has no unsaved edits to lose."""
    current = folder.current()
    if not current or folder.snapshot().differing(current):
        return None
    return current
