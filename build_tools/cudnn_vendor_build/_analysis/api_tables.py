"""Make the table of a frontend's API, and keep that of each release in the cache."""

import gc
import io
import json
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .._context import Context
from .._formats.wheel_reader import Wheel
from .._pin import published, trees
from .._pin.trees import Tree
from .._system import report
from . import outlines, read_import, read_source
from .outlines import COMPILED_MODULE, UNREAD, Outline
from .read_import import ImportFailedError, Loaded
from .table import ApiTable

__all__ = ["RECIPE", "ApiTable", "of_files", "of_release"]

# Raise this when the same wheel would give another table.
RECIPE = 1

# This holds a member for each module, so that a look-up reads only what it needs.
_ARCHIVE = "outlines.zip"
_NOT_BUILT = "it is source, with no compiled module"

# Most files are the same in the next release. The keys are a path and its hash.
_packed_outlines: dict[tuple[str, str], bytes] = {}


def of_release(context: Context, version: str) -> ApiTable:
    """Return the table of a published release. Only the first call needs its wheel."""
    cache = context.cache
    whole = f"{version}-recipe{RECIPE}"
    if entry := cache.get("tables", whole):
        return _unpacked(version, (entry / _ARCHIVE).read_bytes())

    # A Python that has no wheel reads only the files. Another Python asks again.
    partial = f"{whole}-{context.python.abi}-{context.python.machine}"
    with cache.mutex(f"tables-{whole}"):
        if entry := cache.get("tables", whole) or cache.get("tables", partial):
            return _unpacked(version, (entry / _ARCHIVE).read_bytes())
        wheel = published.of_any_platform(context, version, None)
        with report.step(f"Reading the API of {version}"):
            reader = _Reader(context, trees.of_wheel(wheel), wheel)
            packed = _packed(reader)

        def fill(folder: Path) -> None:
            (folder / _ARCHIVE).write_bytes(packed)

        # An import that failed may work next time, so that table is not kept.
        if reader.why_not_compiled is None:
            cache.put("tables", whole, fill)
        elif not context.python.suits(wheel.path.name):
            cache.put("tables", partial, fill)
    return _unpacked(version, packed)


def of_files(
    context: Context, version: str, files: Tree, wheel: Wheel | None = None
) -> ApiTable:
    """Return the table of some files, with the compiled module of a wheel if given.

    It is not kept, and reads a file only when a look-up needs it.
    """
    reader = _Reader(context, files, wheel)
    return ApiTable(version, reader.modules, reader.outline, reader.why_not_compiled)


class _Reader:
    """Reads the modules of one frontend."""

    def __init__(self, context: Context, files: Tree, wheel: Wheel | None) -> None:
        self._files = files
        self._paths = _paths_by_module(files)
        self._loaded: Loaded = {}
        self.why_not_compiled: str | None = None
        if wheel is None:
            self.why_not_compiled = _NOT_BUILT
        elif not context.python.suits(wheel.path.name):
            self.why_not_compiled = f"it has no wheel for {context.python.abi}"
        else:
            try:
                self._loaded = read_import.ask(context, _importable(files, wheel))
            except ImportFailedError as error:
                self.why_not_compiled = f"importing it failed: {error}"
        named = {*self._paths, *self._loaded, COMPILED_MODULE}
        self.modules = sorted({name for each in named for name in _with_parents(each)})

    def outline(self, module: str) -> Outline | None:
        """Return a module's outline, or None if its source does not parse."""
        written = self._written(module)
        if module in self._loaded:
            return read_import.completed(written or Outline({}), self._loaded[module])
        return written

    def packed_outline(self, module: str) -> bytes:
        """Return a module's outline as it is stored. It is empty if there is none."""
        path = self._paths.get(module)
        if not path or module in self._loaded:
            return _to_bytes(self.outline(module))
        key = (path, self._files.hashes[path])
        if key not in _packed_outlines:
            _packed_outlines[key] = _to_bytes(self.outline(module))
        return _packed_outlines[key]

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


def _importable(files: Tree, wheel: Wheel) -> Tree:
    """Return the package's files and the wheel's libraries, as a wheel lays them out."""
    hashes = {
        name.removeprefix("python/"): files.hashes[name]
        for name in filter(trees.in_package, files)
    }
    libraries = {name: wheel.hashes[name] for name in wheel.hashes if ".so" in name}

    def load(name: str) -> bytes:
        return wheel.read(name) if name in libraries else files[f"python/{name}"]

    return Tree(hashes | libraries, load)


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


def _to_bytes(outline: Outline | None) -> bytes:
    return outlines.to_bytes(outline) if outline else b""


def _packed(reader: _Reader) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.comment = json.dumps(reader.why_not_compiled).encode()
        for module in reader.modules:
            archive.writestr(module, reader.packed_outline(module))
    return buffer.getvalue()


def _unpacked(version: str, packed: bytes) -> ApiTable:
    archive = zipfile.ZipFile(io.BytesIO(packed))

    def read_outline(module: str) -> Outline | None:
        data = archive.read(module)
        return outlines.from_bytes(data) if data else None

    why_not_compiled = json.loads(archive.comment)
    return ApiTable(version, archive.namelist(), read_outline, why_not_compiled)
