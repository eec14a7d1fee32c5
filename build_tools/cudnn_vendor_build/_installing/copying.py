"""Copy a wheel's files into a folder, with the records that pip and uv uninstall by.

The files are real copies. Through a hard link, an edit in an environment would reach
the cache.
"""

import io
import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import installer
from installer.destinations import SchemeDictionaryDestination
from installer.records import Hash, RecordEntry
from installer.sources import WheelContentElement, WheelSource
from installer.utils import Scheme

from .._formats.wheel_reader import Wheel, record_hash
from .._system.interpreter import Interpreter
from .editable import Substitutions

_ADDED_METADATA = {"INSTALLER": b"cudnn-vendor\n", "REQUESTED": b""}

_Read = Callable[[str], bytes]


def copy(
    wheel: Wheel,
    read: _Read,
    substitutions: Substitutions,
    *,
    python: Interpreter,
    site: Path,
    root: Path,
) -> None:
    """Install into `site` as if `root` were "/". `read` gives the wheel's files."""
    # The wheel says which files there are, since `run` leaves bytecode beside them.
    names = [name for name in wheel.hashes if not substitutions.hides(name)]
    ordinary = [name for name in names if not _is_special(wheel, name)]
    special = [name for name in names if _is_special(wheel, name)]

    # `installer` would resolve and hash each of thousands of files, which is slow.
    # It gets only the special ones, and writes the scripts and the records.
    _copy_files(ordinary, read, root / site.relative_to("/"))
    source = _Source(wheel, read, special, substitutions)
    target = _Target(_schemes(python, site), python.executable, "posix")
    target.destdir = str(root)
    target.copied = [_row_of_record(wheel, name) for name in ordinary]
    installer.install(source, target, _ADDED_METADATA)


def _is_special(wheel: Wheel, name: str) -> bool:
    """Return whether there is more to installing a file than copying it to the site."""
    top_folder = name.partition("/")[0]
    is_bytecode = "__pycache__/" in name
    return top_folder.endswith(".data") or is_bytecode or wheel.is_executable(name)


def _copy_files(names: list[str], read: _Read, target: Path) -> None:
    for folder in {os.path.dirname(name) for name in names}:
        (target / folder).mkdir(parents=True, exist_ok=True)
    for name in names:
        with open(f"{target}/{name}", "wb") as file:
            file.write(read(name))


def _row_of_record(wheel: Wheel, name: str) -> RecordEntry:
    digest = Hash("sha256", record_hash(wheel.hashes[name]))
    return RecordEntry(name, digest, wheel.members[name].file_size)


def _schemes(python: Interpreter, site: Path) -> dict[str, str]:
    """Return the folder for each kind of file. A private build keeps them together."""
    if str(site) == python.site:
        prefix = python.prefix
        scripts = python.scripts
    else:
        prefix = str(site)
        scripts = f"{site}/bin"
    return {
        "purelib": str(site),
        "platlib": str(site),
        "scripts": scripts,
        "data": prefix,
        "headers": f"{prefix}/include",
    }


class _Source(WheelSource):
    """Gives `installer` some files of a wheel, and those that are added."""

    def __init__(
        self, wheel: Wheel, read: _Read, names: list[str], substitutions: Substitutions
    ) -> None:
        distribution, version = wheel.info.removesuffix(".dist-info").split("-")
        super().__init__(distribution, version)
        self._wheel = wheel
        self._read = read
        self._names = names
        self._substitutions = substitutions

    @property
    def dist_info_filenames(self) -> list[str]:
        prefix = f"{self._wheel.info}/"
        names = [name for name in self._wheel.hashes if name.startswith(prefix)]
        return [name.removeprefix(prefix) for name in names]

    def read_dist_info(self, filename: str) -> str:
        return self._read(f"{self._wheel.info}/{filename}").decode()

    def get_contents(self) -> Iterator[WheelContentElement]:
        for name in self._names:
            data = self._read(name)
            yield _element(name, data, is_executable=self._wheel.is_executable(name))
        for name, data in self._substitutions.added.items():
            yield _element(name, data, is_executable=False)


def _element(name: str, data: bytes, *, is_executable: bool) -> WheelContentElement:
    # A row of RECORD also has a hash and a size, which `installer` works out itself.
    row = (name, "", "")
    return row, io.BytesIO(data), is_executable


class _Target(SchemeDictionaryDestination):
    """Writes what `installer` hands over, and adds to RECORD what we have copied."""

    copied: list[RecordEntry]

    def finalize_installation(
        self,
        scheme: Scheme,
        record_file_path: str,
        records: Iterable[tuple[Scheme, RecordEntry]],
    ) -> None:
        rows = [(scheme, row) for row in self.copied]
        rows += records
        super().finalize_installation(scheme, record_file_path, rows)
