"""Write a wheel's files into a staging folder, with the records that pip and uv uninstall by."""

from __future__ import annotations

import io
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import BinaryIO, NamedTuple

import installer
from installer.destinations import SchemeDictionaryDestination
from installer.records import Hash, RecordEntry
from installer.sources import WheelContentElement, WheelSource
from installer.utils import Scheme

from .._archive.wheelfile import Wheel, record_hash
from .._system import disk

_THREADS = 8


class Payload(NamedTuple):
    """What to install: some of a wheel's files, and others of our own."""

    wheel: Wheel
    names: list[str]
    extra: Mapping[str, bytes]


def _is_plain(name: str) -> bool:
    return not name.partition("/")[0].endswith((".dist-info", ".data"))


class _Metadata(WheelSource):
    """All but the plain files, which `installer` would write one after another."""

    def __init__(self, payload: Payload) -> None:
        super().__init__(*payload.wheel.info.removesuffix(".dist-info").split("-"))
        self.wheel, self.names, self.extra = payload

    @property
    def dist_info_filenames(self) -> list[str]:
        return [n.partition("/")[2] for n in self.names if n.startswith(f"{self.wheel.info}/")]

    def read_dist_info(self, filename: str) -> str:
        return self.wheel.read(f"{self.wheel.info}/{filename}").decode()

    def get_contents(self) -> Iterator[WheelContentElement]:
        for name in (name for name in self.names if not _is_plain(name)):
            yield (name, "", ""), io.BytesIO(self.wheel.read(name)), self.wheel.is_executable(name)
        for name, data in self.extra.items():
            yield (name, "", ""), io.BytesIO(data), False


class _Staged(SchemeDictionaryDestination):
    """Records each file at its final place, and writes it under the stage, by its scheme."""

    stage: Path
    plain: list[RecordEntry]

    def write_to_fs(
        self, scheme: Scheme, path: str, stream: BinaryIO, is_executable: bool
    ) -> RecordEntry:
        folder = self.stage / ("site" if scheme.endswith("lib") else scheme)
        inner = SchemeDictionaryDestination({scheme: str(folder)}, self.interpreter, "posix")
        return inner.write_to_fs(scheme, path, stream, is_executable)

    def write_script(self, name: str, module: str, attr: str, section: str) -> RecordEntry:
        inner = SchemeDictionaryDestination(
            {"scripts": str(self.stage / "scripts")}, self.interpreter, "posix"
        )
        return inner.write_script(name, module, attr, "console")

    def finalize_installation(
        self, scheme: Scheme, record_file_path: str, records: Iterable[tuple[Scheme, RecordEntry]]
    ) -> None:
        plain = [(scheme, entry) for entry in self.plain]
        super().finalize_installation(scheme, record_file_path, [*plain, *records])


def is_code(name: str) -> bool:
    """Whether an import can load this file."""
    return name.endswith((".py", ".so"))


def in_parallel(work: Callable[[str], object], names: list[str]) -> None:
    """zlib and the file system release the GIL, so threads help."""
    count = min(_THREADS, len(os.sched_getaffinity(0)))
    size = len(names) // (8 * count) + 1
    with ThreadPoolExecutor(count) as pool:
        shares = (names[at : at + size] for at in range(0, len(names), size))
        list(pool.map(lambda share: list(map(work, share)), shares))


def files(
    wheel: Wheel, names: list[str], target: Path, old: Path, reusable: Mapping[str, str]
) -> None:
    """Write the plain files among `names`. One that is `reusable` is copied from `old`."""
    names, hashes = list(filter(_is_plain, names)), wheel.hashes
    for folder in {name.rpartition("/")[0] for name in names}:
        os.makedirs(f"{target}/{folder}", exist_ok=True)

    def write(name: str) -> None:
        mode = 0o777 if wheel.is_executable(name) else 0o666
        with open(
            os.open(f"{target}/{name}", os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb"
        ) as file:
            if reusable.get(name) == hashes[name]:
                disk.copy_into(f"{old}/{name}", file)
            else:
                file.write(wheel.read(name))

    in_parallel(write, names)


def records(payload: Payload, stage: Path, schemes: dict[str, str], python: str) -> None:
    """Write all but the wheel's plain files: the .dist-info, scripts, data, and our own files."""
    wheel, names = payload.wheel, list(filter(_is_plain, payload.names))
    destination = _Staged(schemes, python, "posix")
    destination.stage = stage
    destination.plain = [
        RecordEntry(n, Hash("sha256", record_hash(wheel.hashes[n])), wheel.members[n].file_size)
        for n in names
    ]
    installer.install(
        _Metadata(payload), destination, {"INSTALLER": b"cudnn-vendor\n", "REQUESTED": b""}
    )
