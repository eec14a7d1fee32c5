"""The folders where a patch is edited, in the project's .cudnn-vendor.

Each has a hidden twin that holds what it held when it was opened or last saved. The difference
between the two is the unsaved edits.
"""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from cudnn_vendor._project import PRIVATE

from .._install import deploy
from .._source.checkouts import Checkout
from .._source.trees import Tree
from .._store.cache import Cache
from .._system import disk


class EditFolder(NamedTuple):
    cache: Cache
    name: str

    @property
    def path(self) -> Path:
        return self.cache.settings.root / PRIVATE / "edit" / self.name

    @property
    def twin(self) -> Path:
        return self.path.with_name(".saved") / self.name

    def read(self) -> tuple[Tree, Tree]:
        """What it held when it was last saved, and what it holds now."""
        return Checkout(self.twin, self.cache).tree, Checkout(self.path, self.cache).tree

    def unsaved(self) -> list[str]:
        return Tree.differing(*self.read()) if self.path.exists() else []

    def update(self, tree: Tree) -> None:
        """Make it hold a tree. At worst, a kill makes a saved edit look unsaved."""
        for folder in (self.path, self.twin) if self.path.exists() else (self.twin, self.path):
            write(self.cache, folder, tree)


def all_open(cache: Cache) -> list[EditFolder]:
    paths = sorted((cache.settings.root / PRIVATE / "edit").glob("[!.]*"))
    return [
        folder
        for folder in (EditFolder(cache, path.name) for path in paths)
        if folder.twin.exists()
    ]


def write(cache: Cache, folder: Path, tree: Tree) -> None:
    """Create a folder whole, or change only the build inputs that differ from the tree's."""
    deploy.private_folder(cache.settings.root)
    if not folder.exists():
        draft = folder.with_name(f".{folder.name}.partial")
        disk.remove(draft)
        disk.write_tree(draft, tree)
        draft.rename(folder)
        return
    present = Checkout(folder, cache).tree
    changes = {name: tree.get(name) for name in present.differing(tree)}
    for name in (name for name, data in changes.items() if data is None):
        (folder / name).unlink()
        for parent in (folder / name).parents:
            if any(parent.iterdir()):
                break
            parent.rmdir()
    for name, data in changes.items():
        if data is not None:
            disk.write(folder / name, data)
