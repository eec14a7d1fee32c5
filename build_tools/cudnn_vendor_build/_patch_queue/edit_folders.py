"""The folders where a patch is edited, in the project's .cudnn-vendor.

Each has a hidden snapshot of what it held when it was opened or last saved. The
difference between the two is the unsaved edits. Nothing here writes: it returns the
files for a plan.
"""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from cudnn_vendor import _files
from cudnn_vendor._checkouts import PRIVATE
from cudnn_vendor._copies import EDIT_RECORD

from .._cache.cache import Cache
from .._context import Context
from .._formats import records
from .._formats.records import BuildRecord
from .._pin import trees
from .._pin.checkouts import Checkout
from .._pin.pins import ResolvedPin
from .._pin.trees import Tree
from .._project.plans import Files
from .._system import disk, report
from .._system.errors import first_few
from .patch_names import name_of


class EditFolder(NamedTuple):
    """The edit folder of the patch of that name. It need not exist."""

    context: Context
    name: str

    @property
    def path(self) -> Path:
        """The folder that the user edits."""
        return _parent_folder(self.context) / self.name

    @property
    def snapshot_path(self) -> Path:
        """The hidden folder that holds its snapshot."""
        return _parent_folder(self.context) / ".saved" / self.name

    def current(self) -> Tree:
        """Return what it holds now. That is nothing, if it is absent or emptied."""
        return read(self.context.cache, self.path)

    def snapshot(self) -> Tree:
        """Return what it held when it was opened or last saved.

        That is nothing, for a folder that the user has copied or renamed.
        """
        return read(self.context.cache, self.snapshot_path)

    def unsaved(self) -> list[str]:
        """Return the files that have unsaved edits."""
        current = self.current()
        if not current:  # To empty a folder discards its edits.
            return []
        return self.snapshot().differing(current)

    def files_to_update(
        self, pin: ResolvedPin, *, snapshot: Tree, contents: Tree, seen: Tree
    ) -> Files:
        """Return the writes that give the folder a new snapshot and new contents.

        `snapshot` is the files of `pin` up to and with the folder's own patch. `seen`
        is what the caller found in the folder: a file that has changed since is left.
        """
        current = self.current()
        old_snapshot = self.snapshot()
        edited_since = current.differing_in_bytes(seen)

        late_edits = {name: current.get(name) for name in edited_since}
        files = files_to_change(self.path, current, contents.changed(late_edits))

        # Such a file lacks what the new snapshot brings, so it keeps its old one.
        left_behind = {
            name: old_snapshot.get(name)
            for name in edited_since
            if seen.hashes.get(name) != snapshot.hashes.get(name)
        }
        new_snapshot = snapshot.changed(left_behind)
        files = files_to_change(self.snapshot_path, old_snapshot, new_snapshot) | files

        record = self._up_to_own_patch(pin).build_record()
        files[self.path / EDIT_RECORD] = records.to_bytes(record)
        return files

    def was_saved_as(self, patch_file: Path) -> bool:
        """Return whether a file is still the patch that this was last saved as."""
        try:
            record = records.read(BuildRecord, self.path / EDIT_RECORD)
            _text, sha256 = _files.read_patch(patch_file)
        except _files.UnreadableError:
            return False
        return any(patch.sha256 == sha256 for patch in record.patches)

    def files_to_close(self, patch_file: Path) -> Files:
        """Return the writes that remove it, or none if it holds what the file lacks."""
        snapshot = self.snapshot()
        if not snapshot or self.unsaved() or not self.was_saved_as(patch_file):
            return {}
        paths = [self.path / name for name in (*self.current(), EDIT_RECORD)]
        paths += [self.snapshot_path / name for name in snapshot]
        return dict.fromkeys(paths, None)

    def _up_to_own_patch(self, pin: ResolvedPin) -> ResolvedPin:
        patches = []
        for patch in pin.patches:
            patches.append(patch)
            if name_of(patch.record.name) == self.name:
                break
        return replace(pin, patches=tuple(patches))


def all_open(context: Context) -> list[EditFolder]:
    """Return the edit folders that `patch edit` has opened."""
    paths = sorted(_parent_folder(context).glob("[!.]*"))
    folders = [EditFolder(context, path.name) for path in paths]
    return [folder for folder in folders if folder.snapshot_path.exists()]


def read(cache: Cache, folder: Path) -> Tree:
    """Return a folder's build inputs. If it does not exist, the tree is empty."""
    if not folder.is_dir():
        return trees.of_files({})
    return Checkout(folder, cache).tree


def files_to_change(folder: Path, old: Tree, new: Tree) -> Files:
    """Return the writes that make a folder which holds `old` hold `new`."""
    return {folder / name: new.get(name) for name in old.differing(new)}


def warn_of_unused_files(folder: Path, used: Tree) -> None:
    """Warn of files that no patch takes, since no build has them, such as tests."""
    unused = []
    for path in disk.files_in(folder):
        name = str(path.relative_to(folder))
        if name not in used and name != EDIT_RECORD and path.suffix != ".pyc":
            unused.append(name)
    if unused:
        names = first_few(sorted(unused))
        report.warn(f"no build uses {names}, so it stays in {folder}, unsaved")


def _parent_folder(context: Context) -> Path:
    return context.settings.root / PRIVATE / "edit"
