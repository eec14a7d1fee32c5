"""Make the table of a frontend's API, and keep that of each release in the cache."""

from functools import partial

from .._context import Context
from .._formats.wheel_reader import Wheel
from .._pin import published, trees
from .._pin.trees import Tree
from .._system import report
from . import read_import, stored_tables
from .read_import import Imported
from .read_package import PackageReader
from .table import ApiTable

__all__ = ["RECIPE", "ApiTable", "of_files", "of_release", "of_source"]

# Raise this when the same wheel would give another table.
RECIPE = 6


def of_release(context: Context, version: str) -> ApiTable:
    """Return the table of a published release. Only the first call needs its wheel."""
    cache = context.cache
    whole = f"{version}-recipe{RECIPE}"
    if entry := cache.get("tables", whole):
        return stored_tables.read(version, entry)

    # A Python that has no wheel reads only the files. Another Python asks again.
    files_only = f"{whole}-{context.python.abi}-{context.python.machine}"
    with cache.mutex(f"tables-{whole}"):
        if entry := cache.get("tables", whole) or cache.get("tables", files_only):
            return stored_tables.read(version, entry)
        wheel = published.of_any_platform(context, version, None)
        is_for_this_python = context.python.suits(wheel.path.name)
        with report.step(f"Reading the API of {version}"):
            reader = _reader(context, trees.of_wheel(wheel), wheel)
            if is_for_this_python and reader.why_not_compiled:
                # An import that failed may work next time, so this table is not kept.
                return reader.table(version)
            name = whole if is_for_this_python else files_only
            fill = partial(stored_tables.write, reader, wheel)
            return stored_tables.read(version, cache.put("tables", name, fill))


def of_files(context: Context, version: str, files: Tree, wheel: Wheel) -> ApiTable:
    """Return the table of some files, around the compiled module of a wheel.

    It is not kept, and reads a file only when a look-up needs it.
    """
    return _reader(context, files, wheel).table(version)


def of_source(version: str, files: Tree, why_not: str = "it is not built") -> ApiTable:
    """Return the table of some files that have no compiled module. None is run."""
    return PackageReader(files, Imported({}, why_not)).table(version)


def _reader(context: Context, files: Tree, wheel: Wheel) -> PackageReader:
    return PackageReader(files, read_import.ask(context, files, wheel))
