"""NVIDIA's published wheels of the frontend: list them, download one, and check it by the lock."""

import re
import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from cudnn_vendor._records import DISTRIBUTION

from .._cache.cache import Cache
from .._context import Context
from .._formats import records
from .._formats.records import FileHash, Lock
from .._formats.wheel_reader import Wheel
from .._installers.interface import FETCH_FIRST, REMEDY, NotListedError
from .._system import disk, report
from .._system.errors import COMMAND, SourceError, ToolchainError, failing_as

# Beside a wheel that was made again from its files: the hash of the one that uv downloaded.
_ORIGINAL = "original.json"
_OTHER_FILE = (
    "Your index serves another file than the one that was pinned. Find out why; "
    f"only if the new file is right, run `{COMMAND} pin`."
)


def hashes(context: Context, version: str) -> tuple[FileHash, ...]:
    """The hash of every Linux wheel of a release."""
    with report.step(f"Listing the published {version} wheels"):
        listed = context.installer.releases(DISTRIBUTION, f"==={version}")
        files = sorted(
            f for each in listed for f in each.files if "linux" in f.name and f.sha256
        )
        if not files:
            raise NotListedError(
                f"no index lists a Linux wheel of {DISTRIBUTION} {version}", REMEDY
            )
    return tuple(FileHash(name=file.name, sha256=file.sha256) for file in files)


def releases(
    context: Context, specifier: str, name: str = DISTRIBUTION
) -> Iterator[str]:
    """Final releases that are not yanked, newest first. Some backends are for another machine."""
    if context.settings.offline:
        raise ToolchainError(
            f"{name}{specifier} needs an index", "Name each version in full."
        )
    installer = context.installer
    for version, files in installer.releases(name, specifier):
        if name == DISTRIBUTION or any(
            installer.python.machine in file.name for file in files
        ):
            yield version.partition("+")[0]


def latest(context: Context) -> str:
    for version in releases(context, ""):
        return version
    raise NotListedError(f"no index lists a release of {DISTRIBUTION}", REMEDY)


def get(
    context: Context, version: str, lock: Lock | None = None, like: str = ""
) -> Wheel:
    """The wheel for this Python, or `like` another. It must be one that the lock lists, if any."""
    cache = context.cache
    item = like.removesuffix(".whl") or version + context.python.suffix.removesuffix(
        ".so"
    )
    locked = {wheel.name: wheel.sha256 for wheel in lock.wheels} if lock else {}
    with cache.mutex(f"published-{item}"):
        folder = cache.get("published", item)
        path = next(folder.glob("*.whl")) if folder else None
        usable = (
            path
            and (like or context.python.suits(path.name))
            and (not locked or digest(cache, path))
        )
        if not path or not usable:
            fill = partial(_download, context, version, locked, like)
            path = next(cache.put("published", item, fill).glob("*.whl"))
    if locked and path.name not in locked:
        raise ToolchainError(
            f"the lock has no hash for {path.name}", f"Run `{COMMAND} pin`, to add it."
        )
    if locked and (actual := digest(cache, path)) != locked[path.name]:
        cache.discard(path.parent)
        raise SourceError(
            f"{path.name} has sha256 {actual}, but the lock records {locked[path.name]}",
            _OTHER_FILE,
        )
    with failing_as(SourceError):
        return Wheel(path)


def of_any_platform(context: Context, version: str, lock: Lock | None) -> Wheel:
    """For its metadata, which uv needs even where a marker leaves the frontend out."""
    try:
        return get(context, version, lock)
    except ToolchainError:
        listed = (lock.wheels if lock else ()) or hashes(context, version)
        if any(context.python.suits(wheel.name) for wheel in listed):
            raise
    return get(context, version, lock, listed[0].name)


def digest(cache: Cache, wheel: Path) -> str | None:
    """The hash of a cached wheel as it was published, if that is known."""
    if (path := wheel.with_name(_ORIGINAL)).exists():
        return records.read(FileHash, path).sha256 or None
    return cache.digests(wheel.parent).get(wheel.name)


def original(context: Context, wheel: Wheel) -> Wheel | None:
    """A cached wheel with its published bytes, which uv never hands over.

    So the URL that uv names is read directly. None if that needs what only uv has, such as a login.
    """
    from urllib.request import urlopen

    cache, path = context.cache, wheel.path
    if not path.with_name(_ORIGINAL).exists():
        return wheel
    installer, wanted = context.installer, digest(cache, path)

    def fill(folder: Path) -> None:
        listed = installer.releases(DISTRIBUTION, "===" + path.name.split("-")[1])
        file = next(
            (f for each in listed for f in each.files if f.name == path.name), None
        )
        if (
            not file
            or not file.url
            or (installer.is_offline() and file.url[:5] != "file:")
        ):
            raise OSError("it is not at hand")
        with (
            urlopen(file.url, timeout=60) as response,
            open(folder / path.name, "wb") as copy,
        ):
            shutil.copyfileobj(response, copy)
        if disk.sha256(folder / path.name) != (wanted or file.sha256):
            raise OSError("it has another hash")

    try:
        with cache.mutex(f"published-{path.parent.name}"):
            return Wheel(cache.put("published", path.parent.name, fill) / path.name)
    except (OSError, ToolchainError) as error:
        report.note(
            f"Only uv can download the published wheel, so it is repacked: {error}"
        )
        return None


def _download(
    context: Context, version: str, locked: dict[str, str], like: str, folder: Path
) -> None:
    if context.settings.offline:
        place = context.cache.chosen / "published"
        raise ToolchainError(
            f"the published {version} wheel is not in {place}", FETCH_FIRST
        )
    installer = context.installer
    suited = [
        digest
        for name, digest in locked.items()
        if name == like or context.python.suits(name)
    ]
    with (
        report.step(f"Downloading the published {version} wheel"),
        failing_as(SourceError),
    ):
        try:  # `==` would also accept one of our own builds
            path = installer.download(
                f"{DISTRIBUTION}==={version}", folder, suited, like
            )
        except SourceError as error:
            raise SourceError(
                f"{error.cause}, but the lock records others", _OTHER_FILE
            ) from None
        if not like and not context.python.suits(path.name):
            raise ToolchainError(
                f"pip chose {path.name}, which is not for {context.python.abi}",
                "Upgrade pip.",
            )
        Wheel(path).verify()
    if installer.repacks:
        parts = {*re.split("[-.]", path.name)}  # unpacking loses the order of its tags
        name = next(
            (it for it in locked if {*re.split("[-.]", it)} == parts), path.name
        )
        path.rename(folder / name)
        record = FileHash(name=name, sha256=locked.get(name, "") if suited else "")
        (folder / _ORIGINAL).write_bytes(records.to_bytes(record))
