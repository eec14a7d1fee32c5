"""A project's modules: which of them matter, and what each import refers to."""

import ast
import os
import re
import sys
import warnings
from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import cached_property
from pathlib import Path

from . import files, scanning
from .scanning import Import

_WORD = re.compile(rb"\w+")
_GLOBAL = re.compile(rb"global [\w \t,]+")
_IGNORE = re.compile(rb"""\#\s*cudnn-vendor:\s*ignore\b(?!["'])""")


class Module:
    """One Python file. It is parsed when it is first needed."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.is_test = files.is_test(path)
        self.size = 0
        # These say why it could not be read or parsed, if that was tried and failed.
        self.fault: str | None = None
        self.fault_line = 1

    @property
    def name(self) -> str:
        """The last part of the name by which it is imported."""
        path = self.path
        return path.parent.name if path.name == "__init__.py" else path.stem

    @cached_property
    def tree(self) -> ast.Module:
        """Its syntax, which is empty if it has a fault."""
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                return ast.parse(self.source())
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            self.fault = f"does not parse ({getattr(error, 'msg', error)})"
            self.fault_line = getattr(error, "lineno", None) or 1
            return ast.Module([], [])

    @cached_property
    def rebound_names(self) -> set[str]:
        """The global variables that its functions may assign."""
        lines = b" ".join(_GLOBAL.findall(self.source()))
        return {word.decode() for word in _WORD.findall(lines)}

    @cached_property
    def defers_annotations(self) -> bool:
        """Whether its annotations are not evaluated when a function is defined."""
        return any(
            isinstance(node, ast.ImportFrom) and node.module == "__future__"
            for node in self.tree.body
        )

    @cached_property
    def ignored_lines(self) -> set[int]:
        """The numbers of the lines that end with the comment which silences them."""
        lines = enumerate(self.source().splitlines(), start=1)
        return {number for number, line in lines if _IGNORE.search(line)}

    def source(self) -> bytes:
        """Return its bytes, which are not kept. An unreadable file has none."""
        try:
            # Reading a named pipe would wait for ever.
            return b"" if self.path.is_fifo() else self.path.read_bytes()
        except OSError as error:
            self.fault = f"cannot be read ({error.strerror})"
            return b""


class Modules:
    """All the modules of some code.

    A module is addressed by its stem: its path without `.py` or `/__init__.py`.
    """

    def __init__(self, paths: Iterable[Path]) -> None:
        self.all = [Module(path) for path in paths]
        # These are the modules whose code is worked through.
        self.followed: dict[Module, None] = {}
        self._by_stem = {_stem(module.path): module for module in self.all}
        self._folders = {folder for stem in self._by_stem for folder in stem.parents}
        # Each import is kept under every word that may be a module's name.
        self._imports: defaultdict[str, list[tuple[Module, Import]]] = defaultdict(list)
        self._requests: set[tuple[Module, frozenset[str] | None]] = set()
        self._top_level: defaultdict[str, list[Path]] = defaultdict(list)
        for stem in sorted({*self._by_stem, *self._folders}):
            if stem.parent not in self._by_stem:
                self._top_level[stem.name].append(stem)
        for module in self.all:
            self._scan(module)

    def at(self, stem: Path) -> Module | None:
        """Return the module with a stem. A folder without `__init__.py` has none."""
        return self._by_stem.get(stem)

    def exists(self, stem: Path) -> bool:
        """Return whether a stem is that of a module or a package."""
        return stem in self._by_stem or stem in self._folders

    def package_of(self, module: Module) -> Module | None:
        """Return the `__init__.py` that Python runs before a module."""
        return self.at(_stem(module.path).parent)

    def find(self, importer: Module, dotted: str, level: int = 0) -> Path | None:
        """Return the stem that an import refers to, if it is the project's own."""
        parts = dotted.split(".") if dotted else []
        if level:
            bases = list(importer.path.parents)[level - 1 : level]
        elif not parts or parts[0] == "cudnn" or parts[0] in sys.stdlib_module_names:
            return None
        else:
            bases = [stem.parent for stem in self._top_level.get(parts[0], ())]
            # A script can import the files beside it.
            bases.sort(key=lambda base: _nearness(base, importer.path), reverse=True)
        stems = (base.joinpath(*parts) for base in bases)
        return next(filter(self.exists, stems), None)

    def follow_users(self, module: Module, names: Collection[str] | None) -> None:
        """Follow the modules that get one of a module's names, or with None, any."""
        request = (module, None if names is None else frozenset(names))
        if request in self._requests:
            return
        self._requests.add(request)
        stem = _stem(module.path)
        # Only `from . import name` does not name the package.
        candidates = [*self._imports[module.name], *self._imports[""]]
        for importer, statement in candidates:
            if importer not in self.followed and self._gets(
                importer, statement, stem, names
            ):
                self.followed[importer] = None

    def _gets(
        self,
        importer: Module,
        statement: Import,
        stem: Path,
        names: Collection[str] | None,
    ) -> bool:
        """Return whether an import gives a module one of some names of another."""
        dotted = statement.module.lstrip(".")
        if not dotted and stem.name not in (*statement.names, *importer.path.parts):
            return False
        origin = self.find(importer, dotted, len(statement.module) - len(dotted))
        if origin is None:
            return False
        if origin == stem and statement.names:
            return names is None or not {"*", *names}.isdisjoint(statement.names)
        if statement.names:
            has_module = origin == stem.parent and stem.name in statement.names
        else:
            has_module = origin.is_relative_to(stem)
        if not has_module or names is None:
            return has_module
        source = importer.source()
        return any(f".{name}".encode() in source for name in names)

    def _scan(self, module: Module) -> None:
        source = module.source()
        module.size = len(source)
        if scanning.reaches_the_frontend(source):
            self.followed[module] = None
        for statement in set(scanning.imports_in(source)):
            parts = statement.module.lstrip(".").split(".")
            for word in {*parts, *statement.names}:
                self._imports[word].append((module, statement))


def _stem(path: Path) -> Path:
    return path.parent if path.name == "__init__.py" else path.with_suffix("")


def _nearness(one: Path, other: Path) -> int:
    return len(Path(os.path.commonpath([one, other])).parts)
