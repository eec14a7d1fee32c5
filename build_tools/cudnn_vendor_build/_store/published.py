"""NVIDIA's published wheel of a release: download it once, and check it against the lock."""

from __future__ import annotations

from pathlib import Path

from cudnn_vendor._project import DISTRIBUTION
from cudnn_vendor._records import Lock

from .._system import report
from .._system.errors import COMMAND, SourceError, ToolchainError, failing_as
from .._system.interpreter import Interpreter
from . import pip
from .cache import Cache
from .wheelfile import Wheel


def get(cache: Cache, python: Interpreter, version: str, lock: Lock | None = None) -> Wheel:
    """The wheel for this Python. It must be one that the lock lists, if that lists any."""
    item = version + python.suffix.removesuffix(".so")
    hashes = {wheel.name: wheel.sha256 for wheel in lock.wheels} if lock else {}
    with cache.mutex(f"published-{item}"):
        folder = cache.get("published", item)
        if not folder or not _suits(next(folder.glob("*.whl")), python):
            folder = cache.put("published", item, lambda to: _download(cache, python, version, to))
    path = next(folder.glob("*.whl"))
    if hashes and path.name not in hashes:
        raise ToolchainError(
            f"the lock has no hash for {path.name}", f"Run `{COMMAND} pin`, to add it."
        )
    if hashes and (actual := cache.digests(folder).get(path.name)) != hashes[path.name]:
        cache.discard(folder)
        raise SourceError(
            f"{path.name} has sha256 {actual}, but the lock records {hashes[path.name]}",
            "Your index serves another file than the one that was pinned. Find out why; "
            f"only if the new file is right, run `{COMMAND} pin`.",
        )
    with failing_as(SourceError):
        return Wheel(path)


def _abi(python: Interpreter) -> str:
    return "cp" + python.suffix.split("-")[1]


def _suits(wheel: Path, python: Interpreter) -> bool:
    """An old pip takes the cp314 wheel for a free-threaded 3.14."""
    stable = ["none"] if _abi(python).endswith("t") else ["none", "abi3"]
    return wheel.name.split("-")[-2] in (_abi(python), *stable)


def _download(cache: Cache, python: Interpreter, version: str, folder: Path) -> None:
    if cache.settings.offline:
        raise ToolchainError(
            f"the published {version} wheel is not in {cache.chosen / 'published'}",
            f"Run `{COMMAND} fetch` on a connected machine, or leave out --offline.",
        )
    options = [f"--abi={_abi(python)}"] if _abi(python).endswith("t") else []
    with report.step(f"Downloading the published {version} wheel"), failing_as(SourceError):
        # `==` would also accept one of our own builds.
        path = pip.download_one(cache, python, f"{DISTRIBUTION}==={version}", folder, *options)
        if not _suits(path, python):
            raise ToolchainError(
                f"pip chose {path.name}, which is not for {_abi(python)}", "Upgrade pip."
            )
        Wheel(path).verify()
