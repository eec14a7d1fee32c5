"""Write a wheel's files into a staging folder, with the records that pip and uv uninstall by."""

from __future__ import annotations

import io
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import BinaryIO, NamedTuple

import installer
from installer.destinations import SchemeDictionaryDestination
from installer.records import Hash, RecordEntry
from installer.sources import WheelContentElement, WheelSource
from installer.utils import Scheme

from .._archive.wheelfile import Wheel, record_hash


class Payload(NamedTuple):
    """What to install: some of a wheel's files, and others of our own."""

    wheel: Wheel
    names: list[str]
    extra: Mapping[str, bytes]


class _Contents(WheelSource):
    def __init__(self, payload: Payload, unchanged: Mapping[str, Path]) -> None:
        super().__init__(*payload.wheel.info.removesuffix(".dist-info").split("-"))
        self.wheel, self.names, self.extra = payload
        self.unchanged = unchanged

    @property
    def dist_info_filenames(self) -> list[str]:
        return [n.partition("/")[2] for n in self.names if n.startswith(f"{self.wheel.info}/")]

    def read_dist_info(self, filename: str) -> str:
        return self.wheel.read(f"{self.wheel.info}/{filename}").decode()

    def get_contents(self) -> Iterator[WheelContentElement]:
        for name in self.names:
            old = self.unchanged.get(name)
            data = old.read_bytes() if old else self.wheel.read(name)
            yield (name, "", ""), io.BytesIO(data), self.wheel.is_executable(name)
        for name, data in self.extra.items():
            yield (name, "", ""), io.BytesIO(data), False


class _Stage(SchemeDictionaryDestination):
    hashes: Mapping[str, str]  # of the wheel's files that go into site-packages as they are

    def write_to_fs(
        self, scheme: Scheme, path: str, stream: BinaryIO, is_executable: bool
    ) -> RecordEntry:
        """Resolving and hashing each file again would take a third of an install."""
        if is_executable or not scheme.endswith("lib") or path not in self.hashes:
            return super().write_to_fs(scheme, path, stream, is_executable)
        target = f"{self.destdir}{self.scheme_dict[scheme]}/{path}"
        os.makedirs(os.path.dirname(target), exist_ok=True)
        with open(target, "xb") as file:
            size = file.write(stream.read())
        return RecordEntry(path, Hash("sha256", record_hash(self.hashes[path])), size)


def into(
    stage: Path, payload: Payload, schemes: dict[str, str], python: str, old: Mapping[str, str]
) -> None:
    """Write each file under `stage`, at its whole final path. `old` has the installed hashes."""
    same = (name for name, digest in payload.wheel.hashes.items() if old.get(name) == digest)
    contents = _Contents(payload, {name: Path(schemes["platlib"], name) for name in same})
    destination = _Stage(schemes, python, "posix", destdir=str(stage))
    destination.hashes = {n: it for n, it in payload.wheel.hashes.items() if n not in payload.extra}
    installer.install(contents, destination, {"INSTALLER": b"cudnn-vendor\n", "REQUESTED": b""})
