"""NVIDIA's published wheels of the frontend: list them, and download one."""

import re
import shutil
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from cudnn_vendor._records import DISTRIBUTION

from .._cache.cache import Cache
from .._context import Context
from .._formats import records
from .._formats.records import FileHash, Lock
from .._formats.wheel_reader import Wheel
from .._installers.interface import (
    FETCH_FIRST,
    REMEDY,
    File,
    Installer,
    NotListedError,
    NoWheelError,
    Release,
)
from .._system import disk, report, versions
from .._system.errors import COMMAND, SourceError, ToolchainError, bullets, failing_as
from .._system.interpreter import Interpreter

# uv hands over only a wheel's files, from which the wheel is packed again. This file
# lies beside such a wheel, with the hash of the one that uv downloaded.
_ORIGINAL = "original.json"
_TIMEOUT_SECONDS = 60
_OTHER_FILE_REMEDY = (
    "Your index serves another file than the one that was pinned. Find out why; "
    f"only if the new file is right, run `{COMMAND} pin`."
)


class _Download(NamedTuple):
    """Which published wheel is wanted."""

    version: str
    # The lock's hashes are here by file name. If there are none, any wheel will do.
    locked_hashes: dict[str, str]
    # This names a wheel for another platform. If it is empty, ours is wanted.
    foreign_name: str = ""


def get(context: Context, version: str, lock: Lock | None = None) -> Wheel:
    """Return the wheel for this Python. If the lock lists any, it is one of those."""
    return _obtain(context, _Download(version, _hashes_in(lock)))


def of_any_platform(context: Context, version: str, lock: Lock | None) -> Wheel:
    """Return the wheel for this Python, or another if the release has none for it.

    uv needs its metadata even where a marker leaves the frontend out.
    """
    try:
        return get(context, version, lock)
    except ToolchainError:
        locked = lock.wheels if lock else ()
        if context.settings.offline and not locked:
            raise
        listed = locked or hashes(context, version)
        if any(context.python.suits(wheel.name) for wheel in listed):
            raise
    download = _Download(version, _hashes_in(lock), foreign_name=listed[0].name)
    return _obtain(context, download)


def hashes(context: Context, version: str) -> tuple[FileHash, ...]:
    """Return the hash of every Linux wheel of a release."""
    with report.step(f"Listing the published {version} wheels"):
        files = _linux_wheels(context.installer, version)
        if not files:
            raise NotListedError(_not_listed(version), REMEDY)
    return tuple(sorted(FileHash(name=file.name, sha256=file.sha256) for file in files))


def releases(
    context: Context, specifier: str, name: str = DISTRIBUTION
) -> Iterator[str]:
    """Yield the releases that the installer's settings allow, newest first.

    Some may have no wheel for this Python.
    """
    machine = context.python.machine
    for release in _listed(context, name, specifier):
        # Some releases of the backend have wheels only for another machine.
        is_for_machine = any(
            machine in file.name or file.name.endswith("-any.whl")
            for file in release.files
        )
        if name == DISTRIBUTION or is_for_machine:
            yield release.version


def latest(context: Context) -> str:
    """Return the newest frontend that the user's installer takes for this Python."""
    newest_first = _listed(context, DISTRIBUTION, "")
    return _first_installable(context, newest_first, DISTRIBUTION)


def lowest(context: Context, specifier: str) -> str:
    """Return the oldest frontend in a range that the installer gives this Python."""
    oldest_first = reversed(list(_listed(context, DISTRIBUTION, specifier)))
    return _first_installable(context, oldest_first, DISTRIBUTION + specifier)


def digest(cache: Cache, wheel: Path) -> str | None:
    """Return the hash of a cached wheel as it was published, if that is known."""
    if _is_repacked(wheel):
        return records.read(FileHash, wheel.with_name(_ORIGINAL)).sha256 or None
    return cache.digests(wheel.parent).get(wheel.name)


def original(context: Context, wheel: Wheel) -> Wheel | None:
    """Return a cached wheel with its published bytes, which uv never hands over.

    So the URL that uv names is read directly. Return None if that needs what only uv
    has, such as a login.
    """
    if not _is_repacked(wheel.path):
        return wheel
    cache = context.cache
    entry_name = wheel.path.parent.name
    file_name = wheel.path.name
    known_hash = digest(cache, wheel.path)
    fill = partial(_download_directly, context.installer, file_name, known_hash)
    try:
        with cache.mutex(f"published-{entry_name}"):
            return Wheel(cache.put("published", entry_name, fill) / file_name)
    except (OSError, ToolchainError) as error:
        report.note(
            f"Only uv can download the published wheel, so it is repacked: {error}"
        )
        return None


def _listed(context: Context, name: str, specifier: str) -> Iterator[Release]:
    if context.settings.offline:
        raise ToolchainError(
            f"{name}{specifier} needs an index", "Name each version in full."
        )
    return context.installer.releases(name, specifier)


def _linux_wheels(installer: Installer, version: str) -> list[File]:
    files = installer.wheels(DISTRIBUTION, version)
    return [file for file in files if "linux" in file.name and file.sha256]


def _not_listed(version: str) -> str:
    return f"no index lists a Linux wheel of {DISTRIBUTION} {version}"


def _first_installable(
    context: Context, candidates: Iterable[Release], requirement: str
) -> str:
    """Return the first of some releases that this Python can have."""
    passed_over = []
    for release in candidates:
        if _is_installable(context, release):
            return release.version
        passed_over.append(release.version)
    python = _in_words(context.python)
    if passed_over:
        raise NoWheelError(
            f"no release of {requirement} has a wheel for {python}",
            f"Use another Python, or name a release, such as {passed_over[0]}.",
        )
    raise NotListedError(
        f"no index lists a release of {requirement} for {python}",
        f"{REMEDY} If this Python is very new, use an older one.",
    )


def _is_installable(context: Context, release: Release) -> bool:
    """Return whether the installer gives this Python a release.

    Only a download proves it, since an index need not state a wheel's Requires-Python.
    The wheel stays in the cache, for the step that follows.
    """
    if not any(_is_for(context.python, file) for file in release.files):
        return False
    try:
        get(context, release.version)
    except NotListedError:
        return False
    return True


def _is_for(python: Interpreter, file: File) -> bool:
    if not python.suits(file.name):
        return False
    try:
        return versions.satisfies(python.version, file.requires_python)
    except ValueError:
        # pip also ignores a Requires-Python that it cannot read.
        return True


def _in_words(python: Interpreter) -> str:
    threading = "t" if python.abi.endswith("t") else ""
    return f"Python {python.short_version}{threading} on {python.machine}"


def _hashes_in(lock: Lock | None) -> dict[str, str]:
    if not lock:
        return {}
    return {wheel.name: wheel.sha256 for wheel in lock.wheels}


def _is_repacked(wheel: Path) -> bool:
    return wheel.with_name(_ORIGINAL).exists()


def _obtain(context: Context, download: _Download) -> Wheel:
    """Take a wheel from the cache or download it, and check it against the lock."""
    cache = context.cache
    entry_name = _entry_name(context.python, download)
    with cache.mutex(f"published-{entry_name}"):
        entry = cache.get("published", entry_name)
        if not entry or not _can_serve(context, _wheel_in(entry), download):
            fill = partial(_fill_entry, context, download)
            entry = cache.put("published", entry_name, fill)
        path = _wheel_in(entry)
    if download.locked_hashes:
        _check_against_lock(cache, path, download.locked_hashes)
    with failing_as(SourceError):
        return Wheel(path)


def _entry_name(python: Interpreter, download: _Download) -> str:
    if download.foreign_name:
        return download.foreign_name.removesuffix(".whl")
    return download.version + python.suffix.removesuffix(".so")


def _wheel_in(entry: Path) -> Path:
    return next(entry.glob("*.whl"))


def _can_serve(context: Context, cached: Path, download: _Download) -> bool:
    if not download.foreign_name and not context.python.suits(cached.name):
        return False
    if download.locked_hashes:  # A wheel of unknown hash could not be checked.
        return bool(digest(context.cache, cached))
    return True


def _check_against_lock(cache: Cache, path: Path, locked: dict[str, str]) -> None:
    if path.name not in locked:
        raise ToolchainError(
            f"the lock has no hash for {path.name}", f"Run `{COMMAND} pin`, to add it."
        )
    expected = locked[path.name]
    actual = digest(cache, path)
    if actual != expected:
        cache.discard(path.parent)
        raise SourceError(
            f"{path.name} has sha256 {actual}, but the lock records {expected}",
            _OTHER_FILE_REMEDY,
        )


def _fill_entry(context: Context, download: _Download, folder: Path) -> None:
    """Fill a cache entry with a wheel, through the user's installer."""
    if context.settings.offline:
        place = context.cache.chosen / "published"
        raise ToolchainError(
            f"the published {download.version} wheel is not in {place}", FETCH_FIRST
        )
    installer = context.installer
    python = context.python
    allowed_hashes = _allowed_hashes(python, download)
    # `==` would also accept one of our own builds.
    requirement = f"{DISTRIBUTION}==={download.version}"
    foreign_name = download.foreign_name
    step = f"Downloading the published {download.version} wheel"
    with report.step(step), failing_as(SourceError):
        try:
            path = installer.download(requirement, folder, allowed_hashes, foreign_name)
        except SourceError as error:
            cause = f"{error.cause}, but the lock records others"
            raise SourceError(cause, _OTHER_FILE_REMEDY) from None
        except NotListedError as error:
            raise _explained(context, download.version, error) from None
        if not foreign_name and not python.suits(path.name):
            raise ToolchainError(
                f"pip chose {path.name}, which is not for {python.abi}", "Upgrade pip."
            )
        Wheel(path).verify()
    if installer.repacks:
        _record_original(path, download.locked_hashes, was_checked=bool(allowed_hashes))


def _explained(context: Context, version: str, error: NotListedError) -> NotListedError:
    """Return the error that says why the installer found no wheel of a release."""
    python = context.python
    no_wheel = f"{DISTRIBUTION} {version} has no wheel for {_in_words(python)}"
    remedy = "Use another Python, or another release."
    if isinstance(error, NoWheelError):
        return NoWheelError(f"{no_wheel}: {error.cause}", remedy)

    files = _linux_wheels(context.installer, version)
    if not files:
        return NotListedError(f"{_not_listed(version)}: {error.cause}", REMEDY)
    if any(_is_for(python, file) for file in files):
        return NotListedError(
            error.cause,
            "The installer refuses a wheel that the index lists. "
            "Check its limit on upload dates, and whether your glibc is too old.",
        )
    return NoWheelError(
        f"{no_wheel}. It has only:{bullets(map(_label, files))}", remedy
    )


def _label(file: File) -> str:
    if file.requires_python:
        return f"{file.name}, for Python {file.requires_python}"
    return file.name


def _allowed_hashes(python: Interpreter, download: _Download) -> list[str]:
    return [
        sha256
        for name, sha256 in download.locked_hashes.items()
        if name == download.foreign_name or python.suits(name)
    ]


def _record_original(path: Path, locked: dict[str, str], *, was_checked: bool) -> None:
    """Give a repacked wheel its published name, and note the hash that uv checked."""
    name = _name_in_lock(path.name, locked)
    path.rename(path.with_name(name))
    sha256 = locked.get(name, "") if was_checked else ""
    record = FileHash(name=name, sha256=sha256)
    path.with_name(_ORIGINAL).write_bytes(records.to_bytes(record))


def _name_in_lock(repacked_name: str, locked: dict[str, str]) -> str:
    # Unpacking a wheel loses the order of the tags in its name.
    parts = set(re.split("[-.]", repacked_name))
    for name in locked:
        if set(re.split("[-.]", name)) == parts:
            return name
    return repacked_name


def _download_directly(
    installer: Installer, name: str, known_hash: str | None, folder: Path
) -> None:
    """Fill a cache entry from the URL that the index lists, or raise OSError."""
    # Importing this would slow an `install` that has nothing to do.
    from urllib.request import urlopen

    file = _listed_file(installer, name)
    if not file or not _can_reach(installer, file.url):
        raise OSError("it is not at hand")
    path = folder / name
    with (
        urlopen(file.url, timeout=_TIMEOUT_SECONDS) as response,
        open(path, "wb") as copy,
    ):
        shutil.copyfileobj(response, copy)
    if disk.sha256(path) != (known_hash or file.sha256):
        raise OSError("it has another hash")


def _listed_file(installer: Installer, name: str) -> File | None:
    _, version, *_ = name.split("-")
    for file in installer.wheels(DISTRIBUTION, version):
        if file.name == name:
            return file
    return None


def _can_reach(installer: Installer, url: str) -> bool:
    if installer.is_offline():
        return url.startswith("file:")
    return bool(url)
