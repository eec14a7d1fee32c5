"""Compile the source files in batches, except those whose names clash in a batch."""

from pathlib import Path
from typing import NamedTuple

from .._cache.cache import Cache
from .._formats.wheel_reader import Wheel
from .._system import report
from . import build_backend, build_failures, cmake_steering
from .build_backend import BackendFailedError, StagedBuild

# From 1.31.0, this defines the same names as sdpa_thd_binding.cpp.
_KNOWN_CLASHES = frozenset({"sdpa_dense_binding.cpp"})
# No file's name can hold this.
_SEPARATOR = "/"


class BuiltWheel(NamedTuple):
    """The wheel that a build made, and whether it had to work around a clash."""

    wheel: Wheel
    had_clashes: bool


def build_wheel(cache: Cache, staged: StagedBuild, native_digest: str) -> BuiltWheel:
    """Build until no names clash. Each further try reuses the finished objects.

    The cache remembers the clashes for the next build of the same native source.
    """
    entry = native_digest[:16]
    separate = _remembered_clashes(cache, entry)
    while True:
        env = cmake_steering.compiling_separately(staged.env, separate | _KNOWN_CLASHES)
        try:
            wheel = build_backend.build_wheel(staged._replace(env=env))
            break
        except BackendFailedError as failure:
            clashing = build_failures.unity_clash(failure.result.text) - separate
            if not clashing:
                raise
        names = ", ".join(sorted(clashing))
        report.warn(
            f"names clash in the unity build, so these are compiled separately: {names}"
        )
        separate |= clashing

    if separate:
        _remember_clashes(cache, entry, separate)
    return BuiltWheel(wheel, had_clashes=bool(separate))


def _remembered_clashes(cache: Cache, entry: str) -> set[str]:
    folder = cache.get("apart", entry)
    if folder is None:
        return set()
    return set((folder / "files").read_text().split(_SEPARATOR))


def _remember_clashes(cache: Cache, entry: str, names: set[str]) -> None:
    def fill(folder: Path) -> None:
        (folder / "files").write_text(_SEPARATOR.join(names))

    cache.ensure("apart", entry, fill)
