"""The folders where a patch is edited, in the project's .cudnn-vendor.

Each has a hidden twin that holds what it held when it was opened or last saved. The difference
between the two is the unsaved edits.
"""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from cudnn_vendor._core import PRIVATE
from cudnn_vendor._live import EDIT_RECORD

from .._install import deploy
from .._settings import Settings
from .._source.checkouts import Checkout
from .._source.pins import Pin
from .._source.trees import Tree
from .._store.cache import Cache
from .._system import disk, formats


class EditFolder(NamedTuple):
    settings: Settings
    name: str

    @property
    def path(self) -> Path:
        return self.settings.root / PRIVATE / "edit" / self.name

    @property
    def twin(self) -> Path:
        return self.path.with_name(".saved") / self.name

    def read(self) -> tuple[Tree, Tree]:
        """What it held when it was last saved, and what it holds now."""
        return Checkout(self.twin, Cache(self.settings)).tree, Checkout(
            self.path, Cache(self.settings)
        ).tree

    def unsaved(self) -> list[str]:
        return Tree.differing(*self.read()) if self.twin.exists() and self.path.exists() else []

    def update(
        self, tree: Tree, pin: Pin, *, seen: Tree | None = None, edited: Tree | None = None
    ) -> None:
        """Make `tree` its saved state, which is `pin` up to its own patch.

        It then holds that tree, or `edited`. A file that has changed since it was `seen` is left.
        """
        if not self.path.exists():
            write(self.settings, self.twin, tree)
        late = write(self.settings, self.path, edited or tree, seen)
        # Such a file lacks what the tree brings, so its saved state must lack that too.
        behind = [n for n in late if seen and seen.hashes.get(n) != tree.hashes.get(n)]
        saved = Checkout(self.twin, Cache(self.settings)).tree if behind else tree
        write(self.settings, self.twin, tree.changed({name: saved.get(name) for name in behind}))
        names = [Path(record.name).stem for record in pin.patch_records]
        count = names.index(self.name) + 1 if self.name in names else len(names)
        record = pin._replace(patches=pin.patches[:count]).build_record()
        disk.write(self.path / EDIT_RECORD, formats.to_bytes(record))


def all_open(settings: Settings) -> list[EditFolder]:
    paths = sorted((settings.root / PRIVATE / "edit").glob("[!.]*"))
    return [
        folder
        for folder in (EditFolder(settings, path.name) for path in paths)
        if folder.twin.exists()
    ]


def write(settings: Settings, folder: Path, tree: Tree, seen: Tree | None = None) -> list[str]:
    """Make a folder hold a tree, but for the files changed since `seen`, which are returned."""
    deploy.private_folder(settings.root)
    if not folder.exists():
        draft = folder.with_name(f".{folder.name}.partial")
        disk.remove(draft)
        disk.write_tree(draft, tree)
        draft.rename(folder)
        return []
    present = Checkout(folder, Cache(settings)).tree
    late = {name for name, _ in present.hashes.items() ^ (seen or present).hashes.items()}
    changes = {name: tree.get(name) for name in present.differing(tree) if name not in late}
    for name in (name for name, data in changes.items() if data is None):
        (folder / name).unlink()
        for parent in (folder / name).parents:
            if any(parent.iterdir()):
                break
            parent.rmdir()
    for name, data in changes.items():
        if data is not None:
            disk.write(folder / name, data)
    return sorted(late)
