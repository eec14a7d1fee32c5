"""NVIDIA's published wheels: download one, check it against the lock, and hash them all."""

from __future__ import annotations

from pathlib import Path

from cudnn_vendor._project import COMMAND, DISTRIBUTION

from .._source import patching, trees
from .._source.pinned import Source
from .._store import pip, wheelfile
from .._store.cache import Cache
from .._system import disk, report
from .._system.errors import SourceError, ToolchainError, failing_as
from .._system.interpreter import Interpreter

_ABIS = ("cp310", "cp311", "cp312", "cp313", "cp314", "cp314t")
_MACHINES = ("x86_64", "aarch64")


def _exact(version: str) -> str:
    return f"{DISTRIBUTION}==={version}"  # `==` would also accept one of our own builds


def _item(version: str, python: Interpreter) -> str:
    return version + python.suffix.removesuffix(".so")


def download(cache: Cache, python: Interpreter, version: str, offline: bool) -> Path:
    def fill(folder: Path) -> None:
        if offline:
            raise ToolchainError(
                f"the published {version} wheel is not in {cache.root / 'published'}",
                "Run the command once without --offline.",
            )
        with report.step(f"Downloading the published {version} wheel"), failing_as(SourceError):
            wheelfile.check_record(pip.download(cache, python, _exact(version), folder))

    return next(cache.ensure("published", _item(version, python), fill).glob("*.whl"))


def pinned(cache: Cache, python: Interpreter, source: Source, offline: bool) -> Path:
    """The published wheel of the pin, which must be one that the lock lists, if it lists any."""
    wheel = download(cache, python, source.version, offline)
    hashes = source.lock.hashes() if source.lock else {}
    if hashes and wheel.name not in hashes:
        raise ToolchainError(
            f"the lock has no hash for {wheel.name}",
            f"Run `{COMMAND} pin` with this Python, to add it.",
        )
    if hashes and (actual := disk.sha256(wheel)) != hashes[wheel.name]:
        cache.discard(wheel.parent)
        raise SourceError(
            f"{wheel.name} has sha256 {actual}, but the lock records {hashes[wheel.name]}",
            "Your index serves another file than the one that was pinned. Find out why; "
            f"only if the new file is right, run `{COMMAND} pin`.",
        )
    return wheel


def tree(wheel: Path, source: Source) -> trees.Files:
    """The wheel's package and headers, patched."""
    files = trees.from_wheel(wheelfile.read(wheel, r"(?<!\.so)$"))
    for patch in source.patches:
        for name in patch.native_files():
            if not name.startswith(("include/", trees.PACKAGE)):
                raise needs_checkout(f"the patch {patch.name} changes {name}")
    return patching.apply(files, source.patches)


def needs_checkout(reason: str) -> SourceError:
    return SourceError(
        f"{reason}, so the published wheel cannot serve",
        "The frontend must be compiled: fill the submodule, or pin a checkout of it in place of "
        "the `version` setting.",
    )


def hashes(cache: Cache, python: Interpreter, version: str) -> list[dict[str, str]]:
    """The release's wheels for every supported Python. Asking pip keeps the user's index in use."""
    from concurrent.futures import ThreadPoolExecutor

    def fetch(options: list[str]) -> dict[str, str]:
        with cache.scratch() as folder:
            wheel = pip.download(cache, python, _exact(version), folder, *options)
            return {wheel.name: disk.sha256(wheel)}

    def fetch_if_published(abi: str, machine: str) -> dict[str, str]:
        tags = ["manylinux2014", *(f"manylinux_2_{minor}" for minor in range(17, 42))]
        options = [f"--platform={tag}_{machine}" for tag in tags]
        try:
            return fetch([f"--python-version={abi[2:5]}", f"--abi={abi}", *options])
        except ToolchainError as error:
            if "No matching distribution" in error.cause and "Retrying" not in error.cause:
                return {}
            raise

    with report.step(f"Hashing the published {version} wheels"):
        found = fetch([])
        with ThreadPoolExecutor(4) as pool:
            jobs = [pool.submit(fetch_if_published, a, m) for a in _ABIS for m in _MACHINES]
            for job in jobs:
                found.update(job.result())
    return [{"name": name, "sha256": found[name]} for name in sorted(found)]
