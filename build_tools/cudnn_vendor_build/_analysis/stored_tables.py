"""Write a table into a folder of the cache, and open it again.

Kernels are nine tenths of the frontend's code, and few look-ups reach one. So their
source is stored as the wheel has it, and is outlined only if it is needed.
"""

import json
import zipfile
from pathlib import Path

from .._formats.wheel_reader import Wheel
from .._formats.wheel_writer import Writer
from . import outlines, read_source
from .outlines import Outline
from .read_package import PackageReader
from .table import ApiTable

_ARCHIVE = "table.zip"
_INDEX = "index.json"
_WORDS = "words.txt"
_INTERFACE_FILES = ("/__init__.py", "/api.py")


def write(reader: PackageReader, wheel: Wheel, folder: Path) -> None:
    """Store a member for each module of a wheel: its outline, or its source."""
    members = {}
    # A wheel's writer can copy a file without unpacking it.
    with Writer(folder / _ARCHIVE, "table") as archive:
        for module in reader.modules:
            path = reader.path_of(module)
            if path and not _is_often_needed(reader, module, path):
                members[module] = path
                archive.copy(path, wheel, path.removeprefix("python/"))
            else:
                members[module] = f"{module}.json"
                archive.add(members[module], outlines.to_bytes(reader.outline(module)))
        index = {"members": members, "why_not_compiled": reader.why_not_compiled}
        archive.add(_INDEX, json.dumps(index).encode())
        archive.add(_WORDS, "\n".join(sorted(reader.words())).encode())


def read(version: str, folder: Path) -> ApiTable:
    """Open a stored table. It stays readable if the cache is pruned."""
    archive = zipfile.ZipFile(folder / _ARCHIVE)
    index = json.loads(archive.read(_INDEX))
    members = index["members"]

    def read_outline(module: str) -> Outline | None:
        name = members[module]
        if name.endswith(".py"):
            return read_source.outline(name, archive.read(name))
        return outlines.from_bytes(archive.read(name))

    def read_words() -> set[str]:
        return set(archive.read(_WORDS).decode().split())

    why_not_compiled = index["why_not_compiled"]
    return ApiTable(version, members, read_outline, read_words, why_not_compiled)


def _is_often_needed(reader: PackageReader, module: str, path: str) -> bool:
    is_at_top = module.count(".") <= 1
    return is_at_top or reader.was_imported(module) or path.endswith(_INTERFACE_FILES)
