"""Check a framework's own wheels and sdists against a frontend."""

import tarfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from packaging.requirements import Requirement

from cudnn_vendor import _files
from cudnn_vendor._comparison import Match, compare
from cudnn_vendor._files import UnreadableError
from cudnn_vendor._records import BUILD_RECORD, DISTRIBUTION, LOCK, Build

from .._checks.findings import Finding, note, ok, problem
from .._formats import identity, records, wheel_reader
from .._formats.records import BuildRecord, Lock
from .._pin.pins import ResolvedPin
from .._project import shims
from .._settings import SHIM, Settings
from .._system import requirements
from .._system.errors import SettingsError
from .._system.interpreter import canonical
from . import wheelhouse

_REBUILD = 'Build it again from this pin, with delivery = "depend".'


class Artifact(NamedTuple):
    path: Path
    requirements: list[Requirement]
    records: dict[str, BuildRecord | Lock]  # by their path inside
    packages: set[str]  # the names of the folders that hold an __init__.py

    @property
    def is_wheel(self) -> bool:
        return self.path.suffix == ".whl"


def read(path: Path) -> Artifact:
    """Read a wheel, checking every file against its RECORD, or an sdist."""
    found: dict[str, BuildRecord | Lock]
    if path.name.endswith(wheelhouse.SDIST):
        names, files = _read_sdist(path)
        data = next(data for name, data in files.items() if name.endswith("PKG-INFO"))
        found = {
            n: records.parse(Lock, files[n], n) for n in files if n.endswith(".lock")
        }
    else:
        wheel = wheel_reader.Wheel(wheelhouse.describe(path).path)
        wheel.verify()
        names, data = list(wheel.members), wheel.metadata()
        found = {
            n: shims.record_in(wheel.read(n), n) for n in names if _is_record(n, wheel)
        }
    packages = {
        Path(name).parent.name for name in names if name.endswith("/__init__.py")
    }
    return Artifact(
        path, list(map(Requirement, requirements.listed_in(data))), found, packages
    )


def _is_record(name: str, wheel: wheel_reader.Wheel) -> bool:
    """A record that the build wrote wins over the shim's own."""
    written = f"{name.split('/')[0]}/{BUILD_RECORD}" in wheel.members
    return name.endswith(f"/{BUILD_RECORD}") or (
        name.endswith(f"/{SHIM}") and not written
    )


def _read_sdist(path: Path) -> tuple[list[str], dict[str, bytes]]:
    files, size = {}, 0
    try:
        with tarfile.open(path, "r:gz") as archive:
            for member in archive:
                if (
                    size := size + member.size + tarfile.BLOCKSIZE
                ) > wheel_reader.SIZE_LIMIT:
                    raise ValueError(
                        f"it unpacks to more than the limit of {wheel_reader.SIZE_LIMIT >> 30} GiB"
                    )
                if member.isfile() and member.name.partition("/")[2] in (
                    "PKG-INFO",
                    LOCK,
                ):
                    file = archive.extractfile(member)
                    files[member.name] = file.read(_files.TEXT_LIMIT) if file else b""
            names = archive.getnames()
        if not any(name.endswith("PKG-INFO") for name in files):
            raise ValueError("it has no PKG-INFO")
    except (tarfile.TarError, zlib.error, EOFError, OSError, ValueError) as error:
        raise UnreadableError(f"{path} is not a usable sdist: {error}") from error
    return names, files


def missing_requirements(artifact: Artifact, present: set[str]) -> Iterator[Finding]:
    """A wheel's requirements that are not in the wheelhouse."""
    needs = (
        r
        for r in artifact.requirements
        if not r.marker or r.marker.evaluate({"extra": ""})
    )
    if artifact.is_wheel and (
        absent := sorted({canonical(need.name) for need in needs} - present)
    ):
        yield note(
            "requirements",
            f"{artifact.path.name} needs {', '.join(absent)}, which the wheelhouse lacks",
            "Add them with --add. Otherwise users must install them first, and pass --no-deps.",
        )


def against(
    settings: Settings, artifact: Artifact, version: str, frontend: Build
) -> Iterator[Finding]:
    """The artifact's requirement and its records, against a frontend with this whole version."""
    topic = artifact.path.name
    pins = [
        it.specifier
        for it in artifact.requirements
        if canonical(it.name) == DISTRIBUTION
    ]
    if artifact.is_wheel and artifact.records and not pins:
        yield problem(topic, "its metadata does not pin the frontend", _REBUILD)
    if artifact.is_wheel and not artifact.records:
        text = f"it holds no {BUILD_RECORD} or {SHIM}, so nothing checks the frontend"
        folders = [
            *settings.record_in,
            *([settings.shim.parent] if settings.shim else []),
        ]
        if artifact.packages & {folder.name for folder in folders}:
            yield problem(topic, text, "Have your build backend ship that file.")
        elif pins:
            yield note(topic, text, "If it is yours, use `init --shim`.")
    for name, record in artifact.records.items():
        pinned = identity.of_record(record)
        result, reason = compare(frontend, pinned, record.accept, in_project=False)
        if result is Match.ACCEPTED:
            yield note(topic, f"{name} records {record.version}, and accepts {version}")
        elif result is not Match.SAME:
            yield problem(
                topic, f"{name} records another frontend: this one {reason}", _REBUILD
            )
        if isinstance(record, BuildRecord):
            for text in filter(
                None, (shims.rejected(str(pin), record) for pin in pins)
            ):
                yield problem(topic, f"its requirement {text}", shims.narrowing(record))
    for pin in pins:
        text = f"it requires {DISTRIBUTION}{pin}, beside {version}"
        fits = pin.contains(version, prereleases=True)
        yield ok(topic, text) if fits else problem(topic, text, _REBUILD)


def against_pin(
    settings: Settings, pin: ResolvedPin | None, artifact: Artifact
) -> list[Finding]:
    """A lone wheel or sdist of the framework, against the project's pin."""
    if pin is None:
        raise SettingsError(
            f"{artifact.path} is not the frontend, and no project was found to compare it with",
            "Give the project's folder as --root.",
        )
    topic = artifact.path.name
    findings = list(against(settings, artifact, pin.wanted_version, pin.build()))
    if not findings and not artifact.records:
        return [
            problem(topic, "it neither requires nor records the frontend", _REBUILD)
        ]
    return findings or [ok(topic, "it records the pin")]
