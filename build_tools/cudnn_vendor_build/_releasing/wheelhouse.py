"""A wheelhouse's manifest and requirements file. Both follow from its wheels, byte for byte."""

from pathlib import Path
from typing import NamedTuple

from packaging.utils import InvalidWheelFilename, parse_wheel_filename
from packaging.version import InvalidVersion

from cudnn_vendor._files import UnreadableError

from .._formats import records
from .._formats.records import FileHash
from .._system import disk

MANIFEST = "manifest.json"
REQUIREMENTS = "requirements.txt"
SDIST = ".tar.gz"


class Listed(NamedTuple):
    file: str
    name: str
    version: str
    sha256: str


class Manifest(NamedTuple):
    wheels: tuple[Listed, ...]
    sdists: tuple[FileHash, ...] = ()


class Described(NamedTuple):
    """A wheel, as its file's name describes it."""

    path: Path
    name: str
    version: str
    tags: frozenset[str]
    sha256: str


def describe(path: Path) -> Described:
    try:
        name, version, _, tags = parse_wheel_filename(path.name)
    except (InvalidWheelFilename, InvalidVersion) as error:
        raise UnreadableError(f"{path} is not named as a wheel is: {error}") from error
    return Described(
        path, name, str(version), frozenset(map(str, tags)), disk.sha256(path)
    )


def wheels_in(folder: Path) -> list[Described]:
    return [describe(path) for path in sorted(folder.glob("*.whl"))]


def sdists_in(folder: Path) -> tuple[FileHash, ...]:
    paths = sorted(folder.glob(f"*{SDIST}"))
    return tuple(FileHash(name=path.name, sha256=disk.sha256(path)) for path in paths)


def index_files(
    wheels: list[Described], sdists: tuple[FileHash, ...] = ()
) -> dict[str, bytes]:
    """The requirements file names no sdist: building one would need more than the folder holds."""
    entries = tuple(
        Listed(each.path.name, each.name, each.version, each.sha256) for each in wheels
    )
    lines: dict[str, str] = {}
    for wheel in wheels:
        pin = f"{wheel.name}=={wheel.version}"
        lines[pin] = f"{lines.get(pin, pin)} \\\n    --hash=sha256:{wheel.sha256}"
    text = "".join(f"{line}\n" for line in lines.values())
    return {
        MANIFEST: records.to_bytes(Manifest(entries, sdists)),
        REQUIREMENTS: text.encode(),
    }
