"""A wheelhouse's manifest and requirements file, which follow from its wheels."""

from pathlib import Path
from typing import NamedTuple

from packaging.utils import InvalidWheelFilename, parse_wheel_filename
from packaging.version import InvalidVersion

from cudnn_vendor import _files
from cudnn_vendor._files import UnreadableError

from .._formats import records
from .._formats.records import FileHash
from .._system import disk
from .._system.errors import COMMAND

MANIFEST = "manifest.json"
REQUIREMENTS = "requirements.txt"
SDIST = ".tar.gz"
FRONTEND_PREFIX = "nvidia_cudnn_frontend-"
REMAKE = f"Fetch it again, or make it again with `{COMMAND} release DIR`."


class ManifestEntry(NamedTuple):
    """A wheel, as the manifest lists it."""

    file: str
    name: str
    version: str
    sha256: str


class Manifest(NamedTuple):
    """The content of manifest.json."""

    wheels: tuple[ManifestEntry, ...]
    sdists: tuple[FileHash, ...] = ()


class Described(NamedTuple):
    """A wheel, as its file's name describes it."""

    path: Path
    name: str
    version: str
    tags: frozenset[str]
    sha256: str

    @property
    def python_tag(self) -> str:
        """The Python that it is for, such as 311 or 314t."""
        interpreter, abi, _platform = min(self.tags).split("-")
        # Only the ABI's tag tells a free-threaded Python, but it may be just "abi3".
        tag = abi if abi.startswith("cp") else interpreter
        return tag.removeprefix("cp")


def describe(path: Path) -> Described:
    """Read a wheel's name, and hash its file."""
    try:
        name, version, _build, tags = parse_wheel_filename(path.name)
    except (InvalidWheelFilename, InvalidVersion) as error:
        raise UnreadableError(f"{path} is not named as a wheel is: {error}") from error
    tag_names = frozenset(map(str, tags))
    return Described(path, name, str(version), tag_names, disk.sha256(path))


def wheels_in(folder: Path) -> list[Described]:
    """Describe the wheels in a folder, in the order of their names."""
    return [describe(path) for path in sorted(folder.glob("*.whl"))]


def sdist_paths(folder: Path) -> list[Path]:
    """Return the sdists in a folder, in the order of their names."""
    return sorted(folder.glob(f"*{SDIST}"))


def _sdists_in(folder: Path) -> tuple[FileHash, ...]:
    return tuple(FileHash(path.name, disk.sha256(path)) for path in sdist_paths(folder))


def write_index(folder: Path) -> None:
    """Write the manifest and the requirements file for what a folder holds."""
    disk.write_tree(folder, index_files(wheels_in(folder), _sdists_in(folder)))


def index_files(
    wheels: list[Described], sdists: tuple[FileHash, ...] = ()
) -> dict[str, bytes]:
    """Return the manifest and the requirements file, by their names."""
    entries = tuple(
        ManifestEntry(wheel.path.name, wheel.name, wheel.version, wheel.sha256)
        for wheel in wheels
    )
    return {
        MANIFEST: records.to_bytes(Manifest(entries, sdists)),
        REQUIREMENTS: requirements_file(wheels),
    }


def requirements_file(wheels: list[Described]) -> bytes:
    """Return a requirements file that admits only these wheels.

    It names no sdist, since building one would need more than the folder holds.
    """
    hashes_by_pin: dict[str, list[str]] = {}
    for wheel in wheels:
        pin = f"{wheel.name}=={wheel.version}"
        hashes_by_pin.setdefault(pin, []).append(f"--hash=sha256:{wheel.sha256}")
    text = ""
    for pin, hashes in hashes_by_pin.items():
        text += " \\\n    ".join([pin, *hashes]) + "\n"
    return text.encode()


def altered_files(folder: Path, wheels: list[Described]) -> list[str]:
    """Name the packages that are not as the manifest lists them.

    If all are, name the index files that do not follow from them, byte for byte.
    """
    manifest = records.read(Manifest, folder / MANIFEST)
    listed = {entry.file: entry.sha256 for entry in manifest.wheels}
    listed |= {sdist.name: sdist.sha256 for sdist in manifest.sdists}
    sdists = _sdists_in(folder)
    present = {wheel.path.name: wheel.sha256 for wheel in wheels}
    present |= {sdist.name: sdist.sha256 for sdist in sdists}

    names = listed | present
    if altered := [name for name in names if listed.get(name) != present.get(name)]:
        return altered
    return [
        name
        for name, expected in index_files(wheels, sdists).items()
        if _files.read_bytes(folder / name) != expected
    ]
