"""The folders where a patch is edited, in the project's .cudnn-vendor.

Each has a hidden twin that holds what it held when it was opened or last saved. The difference
between the two is the unsaved edits. Nothing here writes: it gives the files for a plan.
"""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from cudnn_vendor._checkouts import PRIVATE
from cudnn_vendor._copies import EDIT_RECORD

from .._context import Context
from .._formats import records
from .._pin import trees
from .._pin.checkouts import Checkout
from .._pin.pins import ResolvedPin
from .._pin.trees import Tree
from .._project.plans import Files
from .._system import disk, report


class EditFolder(NamedTuple):
    context: Context
    name: str

    @property
    def path(self) -> Path:
        return self.context.settings.root / PRIVATE / "edit" / self.name

    @property
    def twin(self) -> Path:
        return self.path.with_name(".saved") / self.name

    def saved(self) -> Tree:
        """What it held when it was last saved. One that the user copied or renamed has nothing."""
        return read(self.context, self.twin)

    def now(self) -> Tree:
        return read(self.context, self.path)

    def unsaved(self) -> list[str]:
        return self.saved().differing(self.now())

    def updated(
        self, tree: Tree, pin: ResolvedPin, seen: Tree, edited: Tree | None = None
    ) -> Files:
        """Make `tree` its saved state, which is `pin` up to its own patch.

        It then holds that tree, or `edited`. A file that has changed since it was `seen` is left.
        """
        now, saved = self.now(), self.saved()
        late = {name for name, _ in now.hashes.items() ^ seen.hashes.items()}
        held = (edited or tree).changed({name: now.get(name) for name in late})
        # Such a file lacks what the tree brings, so its saved state must lack that too.
        behind = {
            n: saved.get(n) for n in late if seen.hashes.get(n) != tree.hashes.get(n)
        }
        names = [Path(record.name).stem for record in pin.patch_records]
        count = names.index(self.name) + 1 if self.name in names else len(names)
        record = replace(pin, patches=pin.patches[:count]).build_record()
        return {
            **changes(self.twin, saved, tree.changed(behind)),
            **changes(self.path, now, held),
            self.path / EDIT_RECORD: records.to_bytes(record),
        }


def all_open(context: Context) -> list[EditFolder]:
    paths = sorted((context.settings.root / PRIVATE / "edit").glob("[!.]*"))
    folders = (EditFolder(context, path.name) for path in paths)
    return [folder for folder in folders if folder.twin.exists()]


def read(context: Context, folder: Path) -> Tree:
    return (
        Checkout(folder, context.cache).tree if folder.is_dir() else trees.of_files({})
    )


def changes(folder: Path, old: Tree, new: Tree) -> Files:
    return {folder / name: new.get(name) for name in old.differing(new)}


def warn_of_others(folder: Path, tree: Tree) -> None:
    """A build has no tests and no hidden files, so no patch takes them."""
    paths = (path for path in disk.files_in(folder) if path.suffix != ".pyc")
    names = {str(path.relative_to(folder)) for path in paths}
    if others := sorted(names - {*tree, EDIT_RECORD}):
        report.warn(
            f"no build uses {', '.join(others[:3])}, so it stays in {folder}, unsaved"
        )
