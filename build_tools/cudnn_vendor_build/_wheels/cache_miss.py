"""Tell the user why no cached build will do, before a slow compile starts."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from cudnn_vendor._files import UnreadableError

from .._cache.cache import Cache
from .._compiling import choose_headers, keys
from .._formats.records import CompiledModule
from .._formats.wheel_reader import Wheel
from . import contents, stored_wheels
from .wanted_module import WantedModule

_FILES_SHOWN = 3

# Everything that shapes a module, by the name that the user is shown.
_Inputs = dict[str, str | None]


class _Difference(NamedTuple):
    """How a cached module differs from the one that is wanted."""

    inputs: list[str]
    files: list[str]

    def size(self) -> tuple[int, int]:
        """Return a measure by which a build with the same settings is the nearer."""
        return len(self.inputs), len(self.files)


def explain(cache: Cache, wanted: WantedModule, cudnn: str, cuda: str | None) -> str:
    """Say in which files and inputs the most similar cached build differs.

    `cudnn` and `cuda` are the versions of the headers.
    """
    ours = _with_headers(wanted.inputs, cudnn, cuda)
    differences = [
        _difference(wanted, ours, module, wheel)
        for wheel, module in _cached_modules(cache)
    ]
    nearest = min(differences, key=_Difference.size, default=_Difference([], []))
    parts = list(nearest.inputs)
    if nearest.files:
        parts.append(some_of(nearest.files))
    if not parts:
        return "the cache has no usable build"
    return f"the nearest cached build differs in {', '.join(parts)}"


def some_of(files: list[str]) -> str:
    """Name the first few of some files, and count the rest."""
    shown = ", ".join(files[:_FILES_SHOWN])
    if len(files) <= _FILES_SHOWN:
        return shown
    return f"{shown}, and {len(files) - _FILES_SHOWN} more"


def _cached_modules(cache: Cache) -> Iterator[tuple[Path, CompiledModule]]:
    for path in stored_wheels.one_for_each_module(cache):
        try:
            provenance = Wheel(path).provenance()
        except UnreadableError:
            continue
        if provenance:
            yield path, provenance.module


def _difference(
    wanted: WantedModule, ours: _Inputs, module: CompiledModule, wheel: Path
) -> _Difference:
    theirs = _with_headers(module.inputs or {}, module.cudnn, module.cuda)
    inputs = [name for name in ours | theirs if ours.get(name) != theirs.get(name)]

    files = set(contents.changed_since_read(module, wanted.tree))
    their_source = stored_wheels.source_hashes(wheel)
    if keys.NATIVE_SOURCE in inputs and their_source:
        inputs.remove(keys.NATIVE_SOURCE)
        unmatched = wanted.source.hashes.items() ^ their_source.items()
        files.update(name for name, _ in unmatched)
    if not inputs and not files and not contents.can_reuse(module, wanted.tree):
        inputs.append("the names of the package's data files")
    return _Difference(inputs, sorted(files))


def _with_headers(
    inputs: dict[str, str], cudnn: str | None, cuda: str | None
) -> _Inputs:
    cuda_major = choose_headers.major_of(cuda)
    return {**inputs, "cuDNN headers": cudnn, "CUDA headers": cuda_major}
