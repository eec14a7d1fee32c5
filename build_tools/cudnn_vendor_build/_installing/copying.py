"""Write a wheel's files into a staging folder, with the records that pip and uv uninstall by."""

import io
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import BinaryIO

import installer
from installer.destinations import SchemeDictionaryDestination
from installer.records import Hash, RecordEntry
from installer.sources import WheelContentElement, WheelSource
from installer.utils import Scheme

from .._formats.wheel_reader import Wheel, record_hash


class _Contents(WheelSource):
    def __init__(self, wheel: Wheel, others: Mapping[str, bytes | Path | None]) -> None:
        super().__init__(*wheel.info.removesuffix(".dist-info").split("-"))
        self.wheel, self.others = wheel, others

    def read_dist_info(self, filename: str) -> str:
        return self.wheel.read(f"{self.wheel.info}/{filename}").decode()

    @property
    def dist_info_filenames(self) -> list[str]:
        return [
            n.partition("/")[2]
            for n in self.wheel.hashes
            if n.startswith(self.wheel.info)
        ]

    def get_contents(self) -> Iterator[WheelContentElement]:
        for name in {**self.wheel.hashes, **self.others}:
            data = self.others[name] if name in self.others else self.wheel.read(name)
            if data is not None:
                stream = io.BytesIO(
                    data.read_bytes() if isinstance(data, Path) else data
                )
                executable = name in self.wheel.hashes and self.wheel.is_executable(
                    name
                )
                yield (name, "", ""), stream, executable


class _Stage(SchemeDictionaryDestination):
    hashes: Mapping[
        str, str
    ]  # of the wheel's files that go into site-packages as they are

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
    stage: Path,
    wheel: Wheel,
    changes: Mapping[str, bytes | None],
    schemes: dict[str, str],
    python: str,
    old: Mapping[str, str],
) -> None:
    """Write each file under `stage`, at its whole final path. `old` has the installed hashes."""
    same = {
        n: Path(schemes["platlib"], n)
        for n, it in wheel.hashes.items()
        if old.get(n) == it
    }
    destination = _Stage(schemes, python, "posix", destdir=str(stage))
    destination.hashes = {
        name: it for name, it in wheel.hashes.items() if name not in changes
    }
    marks = {"INSTALLER": b"cudnn-vendor\n", "REQUESTED": b""}
    installer.install(_Contents(wheel, {**same, **changes}), destination, marks)
