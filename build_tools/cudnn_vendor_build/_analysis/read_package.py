"""Make the outline of each of a frontend's modules, from its source and its import."""

import re
from collections.abc import Iterator

from .._pin import trees
from .._pin.trees import Tree
from . import graph_classes, read_import, read_source
from .outlines import COMPILED_MODULE, UNREAD, Outline
from .read_import import Imported
from .table import ApiTable

_WORD = re.compile(rb"[A-Za-z_]\w*")
# One pattern for both kinds of quote would search several times more slowly.
_QUOTED_WORDS = (re.compile(rb'"(\w+)"'), re.compile(rb"'(\w+)'"))


class PackageReader:
    """Reads the modules of one frontend."""

    def __init__(self, files: Tree, imported: Imported) -> None:
        self._files = files
        # A package sorts after a module of its name, and wins over it, as on import.
        paths = sorted(filter(trees.is_python, files))
        self._paths = {read_source.module_at(path): path for path in paths}
        self._imported = imported.modules
        self.why_not_compiled = imported.why_not
        named = {*self._paths, *self._imported, COMPILED_MODULE}
        self.modules = sorted({name for each in named for name in _with_parents(each)})

    def table(self, version: str) -> ApiTable:
        """Return a table that reads a module when a look-up first needs it."""
        return ApiTable(
            version, self.modules, self.outline, self.words, self.why_not_compiled
        )

    def path_of(self, module: str) -> str | None:
        """Return the path of a module's Python file, if it has one."""
        return self._paths.get(module)

    def was_imported(self, module: str) -> bool:
        """Return whether `import cudnn` loaded a module."""
        return module in self._imported

    def outline(self, module: str) -> Outline | None:
        """Return a module's outline, or None if its source does not parse."""
        written = self._written(module)
        if not self.was_imported(module):
            return written
        if written is None:  # Another Python has imported it. It may have a hook.
            written = Outline({}, serves_more=True)
        return read_import.completed(written, self._imported[module])

    def words(self) -> set[str]:
        """Return each word that the Python `pygraph` might take out of `**kwargs`.

        Code has to spell a keyword to use it: in that class's file, or in a string.
        """
        graph_path = self.path_of(graph_classes.PYTHON_GRAPH.module)
        if not graph_path:
            return set()
        words = set(_WORD.findall(self._files[graph_path]))
        for path in self._paths.values():
            source = self._files[path]
            for pattern in _QUOTED_WORDS:
                words.update(pattern.findall(source))
        return {word.decode() for word in words}

    def _written(self, module: str) -> Outline | None:
        if path := self.path_of(module):
            return read_source.outline(path, self._files[path])
        # A folder needs no __init__.py to be a package.
        return UNREAD if module == COMPILED_MODULE else Outline({})


def _with_parents(module: str) -> Iterator[str]:
    while module:
        yield module
        module = module.rpartition(".")[0]
