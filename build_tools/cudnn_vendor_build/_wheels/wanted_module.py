"""The module that a tree needs, and whether one that exists already is that module."""

from typing import NamedTuple

from .._compiling import keys, module_source
from .._context import Context
from .._formats.records import CompiledModule
from .._formats.wheel_reader import Wheel
from .._pin import trees
from .._pin.trees import Tree
from .._system import disk
from . import contents


class WantedModule(NamedTuple):
    """What a module would be compiled from."""

    tree: Tree
    # This is the part of the tree that the build can read.
    source: Tree
    inputs: dict[str, str]
    key: str
    # Up to 0.3.0, a key covered all the files outside the package, and none inside it.
    former_key: str

    @property
    def keys(self) -> list[str]:
        """The keys under which a cache may hold it."""
        if self.former_key == self.key:
            return [self.key]
        return [self.key, self.former_key]

    def is_in(self, wheel: Wheel, module: CompiledModule) -> bool:
        """Return whether a module with one of those keys is what a build would give."""
        if not contents.can_reuse(module, self.tree):
            return False
        if module.key == self.key:
            return True
        known = dict(trees.of_wheel(wheel).hashes)
        known.update((file.name, file.sha256) for file in module.read)
        not_in_key = self.source.only(trees.in_package)
        return not_in_key.hashes.items() <= known.items()


def of(context: Context, tree: Tree) -> WantedModule:
    """Return the module that a tree needs, on the context's Python."""
    profile = context.settings.profile
    source = module_source.of(tree)
    inputs = keys.of_module(source, context.python, profile)
    outside_package = tree.only(lambda name: not trees.in_package(name))
    former_inputs = keys.of_module(outside_package, context.python, profile)
    return WantedModule(
        tree=tree,
        source=source,
        inputs=inputs,
        key=disk.digest_of(inputs),
        former_key=disk.digest_of(former_inputs),
    )
