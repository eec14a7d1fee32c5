"""Make the table of a frontend's API, and keep that of each release in the cache."""

import io
import json
import zipfile
from pathlib import Path

from .._context import Context
from .._formats.wheel_reader import Wheel
from .._pin import published, trees
from .._pin.trees import Tree
from .._system import report
from . import outlines, read_import
from .outlines import Outline
from .read_import import Imported
from .read_package import PackageReader
from .table import ApiTable

__all__ = ["RECIPE", "ApiTable", "of_files", "of_release", "of_source"]

# Raise this when the same wheel would give another table.
RECIPE = 2

# This holds a member for each module, so that a look-up reads only what it needs.
_ARCHIVE = "outlines.zip"
_WORDS = "words.txt"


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
            files = trees.of_wheel(wheel)
            imported = read_import.ask(context, files, wheel)
            packed = _packed(PackageReader(files, imported), imported.why_not)

        def fill(folder: Path) -> None:
            (folder / _ARCHIVE).write_bytes(packed)

        # An import that failed may work next time, so that table is not kept.
        if imported.why_not is None:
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
    if wheel is None:
        return of_source(version, files)
    return _read_on_demand(version, files, read_import.ask(context, files, wheel))


def of_source(version: str, files: Tree) -> ApiTable:
    """Return the table of some files that have no compiled module. None is run."""
    return _read_on_demand(version, files, Imported({}, why_not="it is not built"))


def _read_on_demand(version: str, files: Tree, imported: Imported) -> ApiTable:
    reader = PackageReader(files, imported)
    return ApiTable(
        version, reader.modules, reader.outline, reader.words, imported.why_not
    )


def _packed(reader: PackageReader, why_not_compiled: str | None) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.comment = json.dumps(why_not_compiled).encode()
        archive.writestr(_WORDS, "\n".join(sorted(reader.words())))
        for module in reader.modules:
            archive.writestr(module, reader.outline_as_bytes(module))
    return buffer.getvalue()


def _unpacked(version: str, packed: bytes) -> ApiTable:
    archive = zipfile.ZipFile(io.BytesIO(packed))

    def read_outline(module: str) -> Outline | None:
        return outlines.from_bytes(archive.read(module))

    def read_words() -> set[str]:
        return set(archive.read(_WORDS).decode().split())

    modules = [name for name in archive.namelist() if name != _WORDS]
    why_not_compiled = json.loads(archive.comment)
    return ApiTable(version, modules, read_outline, read_words, why_not_compiled)
