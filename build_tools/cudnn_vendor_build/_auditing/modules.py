"""A project's modules: which of them matter, and what each import refers to.

Most files of a large project have nothing to do with the frontend. They are told
apart by their text, since parsing them is what would take the time.
"""

import ast
import os
import re
import sys
import warnings
from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import cached_property
from pathlib import Path

from . import files

# A statement may also start after a lone CR, or after the last byte of a BOM.
_REACHES_THE_FRONTEND = re.compile(
    rb"""
      (^|[;:\r\xbf]) [ \t]* import [ \t]+                   # a statement,
      ( [\w.]+ (\s+ as \s+ \w+)? \s* , [\s\\]* )*     # perhaps with other modules
      cudnn \b
    | (^|[;:\r\xbf]) [ \t]* from [ \t]+ cudnn [\w.]* [ \t\\]
    | (import|load|module|spec) \w* [(\[] \s* ["'] cudnn [."']
    | ^ [A-Z_]+ \s* = \s* ["'] cudnn ["']             # a constant for the import
    | ["'] nvidia [-_] cudnn [-_] frontend
    | cudnn_vendor | import_cudnn_frontend | cudnn_\w+_version_at_least
    | \b require \( \)
    """,
    re.VERBOSE | re.MULTILINE | re.IGNORECASE,
)
_GATES_WITHOUT_THE_WORD = (b"get_symbol(", b"supports(symbols", b"supports(param")
# This starts with a fixed word, which makes the search many times faster.
_IMPORTED_NAMES = re.compile(rb"import[ \t]*(\([^)]*\)|(?:\\\r?\n|[^\n])*)")
_WORD = re.compile(rb"\w+|\*")
_STAR = b"*"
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
        self._importers: defaultdict[bytes, list[Module]] = defaultdict(list)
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

    def follow_users(self, module: Module, names: Collection[str]) -> None:
        """Follow the modules that import a module, and mention one of its names."""
        words = [name.encode() for name in names]
        candidates = {
            importer: None
            for word in (module.name.encode(), *words)
            for importer in self._importers.get(word, ())
            if importer not in self.followed
        }
        if not candidates:
            return
        # A package passes on all that it imports with a star.
        words.append(re.escape(module.name.encode()) + rb"\s+import\s+\*")
        mention = re.compile(rb"\b(%b)(?!\w)" % b"|".join(words))
        for importer in candidates:
            if mention.search(importer.source()):
                self.followed[importer] = None

    def _scan(self, module: Module) -> None:
        source = module.source()
        module.size = len(source)
        if _reaches_the_frontend(source):
            self.followed[module] = None
        for word in _words_of_imports(source):
            self._importers[word].append(module)


def _reaches_the_frontend(source: bytes) -> bool:
    if any(word in source for word in _GATES_WITHOUT_THE_WORD):
        return True
    if b"cudnn" not in source:
        return False
    # Only the text near the word is searched, since the pattern is slow.
    return any(
        _REACHES_THE_FRONTEND.search(source, max(at.start() - 200, 0), at.end() + 40)
        for at in re.finditer(b"cudnn", source)
    )


def _words_of_imports(source: bytes) -> set[bytes]:
    words = set()
    for match in _IMPORTED_NAMES.finditer(source):
        line_start = source.rfind(b"\n", 0, match.start()) + 1
        words.update(_WORD.findall(source, line_start, match.end()))
    return words - {b"from", b"import", b"as", _STAR}


def _stem(path: Path) -> Path:
    return path.parent if path.name == "__init__.py" else path.with_suffix("")


def _nearness(one: Path, other: Path) -> int:
    return len(Path(os.path.commonpath([one, other])).parts)
