"""Write a wheel's files into a staging folder, with the records that pip and uv uninstall by."""

from __future__ import annotations

import io
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import installer
from installer.destinations import SchemeDictionaryDestination
from installer.sources import WheelContentElement, WheelSource

from .._archive.wheelfile import Wheel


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


def into(
    stage: Path, payload: Payload, schemes: dict[str, str], python: str, old: Mapping[str, str]
) -> None:
    """Write each file under `stage`, at its whole final path. `old` has the installed hashes."""
    same = (name for name, digest in payload.wheel.hashes.items() if old.get(name) == digest)
    contents = _Contents(payload, {name: Path(schemes["platlib"], name) for name in same})
    destination = SchemeDictionaryDestination(schemes, python, "posix", destdir=str(stage))
    installer.install(contents, destination, {"INSTALLER": b"cudnn-vendor\n", "REQUESTED": b""})
