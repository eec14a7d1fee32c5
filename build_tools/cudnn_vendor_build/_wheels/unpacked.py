"""Keep a wheel's files unpacked in the cache, for both `run` and `install`."""

import hashlib
from collections.abc import Callable
from pathlib import Path

from .._cache.cache import Cache
from .._formats.wheel_reader import Wheel
from .._pin.trees import Tree
from .._system import disk


def unpacked_folder(cache: Cache, wheel: Wheel) -> Path:
    """Return a folder with a wheel's files. A damaged one is unpacked again first."""

    def unpack(folder: Path) -> None:
        disk.write_tree(folder, Tree(wheel.hashes, wheel.read))

    name_and_version = wheel.info.removesuffix(".dist-info")
    # RECORD has each file's hash. It is not parsed, which takes a tenth of a `run`.
    digest = hashlib.sha256(wheel.read(f"{wheel.info}/RECORD")).hexdigest()
    return cache.ensure("unpacked", f"{name_and_version}-{digest[:16]}", unpack)


def reader(cache: Cache, wheel: Wheel) -> Callable[[str], bytes]:
    """Return the cheapest function that reads each of a wheel's files by its name."""
    provenance = wheel.provenance()
    if provenance and provenance.edited:
        # The next edit makes this wheel obsolete, so an unpacked copy would not pay.
        return wheel.read
    folder = unpacked_folder(cache, wheel)

    def read(name: str) -> bytes:
        with open(f"{folder}/{name}", "rb", buffering=0) as file:
            return file.readall()

    return read
