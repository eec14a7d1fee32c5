"""Make the outline of each of a frontend's modules, from its source and its import."""

import gc
import re
from collections.abc import Iterator
from contextlib import contextmanager

from .._pin import trees
from .._pin.trees import Tree
from . import graph_classes, outlines, read_import, read_source
from .outlines import COMPILED_MODULE, UNREAD, Outline
from .read_import import Imported

_WORD = re.compile(rb"[A-Za-z_]\w*")
# One pattern for both kinds of quote would search several times more slowly.
_QUOTED_WORDS = (re.compile(rb'"(\w+)"'), re.compile(rb"'(\w+)'"))

# Most files are the same in the next release. The keys are a path and its hash.
_outlines_made: dict[tuple[str, str], bytes] = {}


class PackageReader:
    """Reads the modules of one frontend."""

    def __init__(self, files: Tree, imported: Imported) -> None:
        self._files = files
        self._paths = _paths_by_module(files)
        self._loaded = imported.modules
        named = {*self._paths, *self._loaded, COMPILED_MODULE}
        self.modules = sorted({name for each in named for name in _with_parents(each)})

    def outline(self, module: str) -> Outline | None:
        """Return a module's outline, or None if its source does not parse."""
        written = self._written(module)
        if module not in self._loaded:
            return written
        if written is None:  # Another Python has imported it. It may have a hook.
            written = Outline({}, serves_more=True)
        return read_import.completed(written, self._loaded[module])

    def outline_as_bytes(self, module: str) -> bytes:
        """Return a module's outline as it is stored."""
        path = self._paths.get(module)
        if not path or module in self._loaded:
            return outlines.to_bytes(self.outline(module))
        key = (path, self._files.hashes[path])
        if key not in _outlines_made:
            _outlines_made[key] = outlines.to_bytes(self.outline(module))
        return _outlines_made[key]

    def words(self) -> set[str]:
        """Return each word that the Python `pygraph` might take out of `**kwargs`.

        Code has to spell a keyword to use it: in that class's file, or in a string.
        """
        graph_path = self._paths.get(graph_classes.PYTHON_GRAPH.module)
        if not graph_path:
            return set()
        words = set(_WORD.findall(self._files[graph_path]))
        for path in self._paths.values():
            source = self._files[path]
            for pattern in _QUOTED_WORDS:
                words.update(pattern.findall(source))
        return {word.decode() for word in words}

    def _written(self, module: str) -> Outline | None:
        if module not in self._paths:
            # A folder needs no __init__.py to be a package.
            return UNREAD if module == COMPILED_MODULE else Outline({})
        path = self._paths[module]
        package = path.removeprefix("python/").rpartition("/")[0].replace("/", ".")
        with _no_collection():
            return read_source.outline(self._files[path], module, package)


def _paths_by_module(files: Tree) -> dict[str, str]:
    paths = {}
    # A package sorts after a module of its name, and wins over it, as on import.
    for path in sorted(filter(trees.is_python, files)):
        stem = path.removeprefix("python/").removesuffix(".py")
        paths[stem.removesuffix("/__init__").replace("/", ".")] = path
    return paths


def _with_parents(module: str) -> Iterator[str]:
    while module:
        yield module
        module = module.rpartition(".")[0]


@contextmanager
def _no_collection() -> Iterator[None]:
    """Pause the garbage collector, which would rescan a syntax tree as it grows."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
