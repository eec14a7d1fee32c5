"""A wheelhouse's manifest and requirements file. Both follow from its wheels, byte for byte."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from packaging.utils import InvalidWheelFilename, parse_wheel_filename
from packaging.version import InvalidVersion

from cudnn_vendor._records import UnreadableError

from .._system import disk

MANIFEST = "manifest.json"
REQUIREMENTS = "requirements.txt"
MANIFEST_SHAPE = {"wheels": [{"file": str, "name": str, "version": str, "sha256": str}]}


class Wheel(NamedTuple):
    path: Path
    name: str
    version: str
    tags: frozenset[str]
    sha256: str


def describe(path: Path) -> Wheel:
    try:
        name, version, _, tags = parse_wheel_filename(path.name)
    except (InvalidWheelFilename, InvalidVersion) as error:
        raise UnreadableError(f"{path} is not named as a wheel is: {error}") from error
    return Wheel(path, name, str(version), frozenset(map(str, tags)), disk.sha256(path))


def wheels_in(folder: Path) -> list[Wheel]:
    return [describe(path) for path in sorted(folder.glob("*.whl"))]


def index_files(wheels: list[Wheel]) -> dict[str, bytes]:
    entries = [
        {"file": w.path.name, "name": w.name, "version": w.version, "sha256": w.sha256}
        for w in wheels
    ]
    hashes: dict[str, list[str]] = {}
    for wheel in wheels:
        hashes.setdefault(f"{wheel.name}=={wheel.version}", []).append(wheel.sha256)
    lines = [
        line + "".join(f" \\\n    --hash=sha256:{digest}" for digest in digests) + "\n"
        for line, digests in hashes.items()
    ]
    return {
        MANIFEST: disk.record_bytes({"wheels": entries}),
        REQUIREMENTS: "".join(lines).encode(),
    }
