"""Tell the user why no cached build will do, before a slow compile starts."""

from collections.abc import Iterator

from cudnn_vendor._files import UnreadableError

from .._cache.cache import Cache
from .._compiling import choose_headers
from .._formats.records import Module
from .._formats.wheel_reader import Wheel
from . import stored_wheels

# Everything that shapes a module, by the name that the user is shown.
_Inputs = dict[str, str | None]


def explain(cache: Cache, inputs: dict[str, str], cudnn: str, cuda: str | None) -> str:
    """Say in which inputs the most similar cached build differs from this one.

    `cudnn` and `cuda` are the versions of the headers.
    """
    ours = _with_headers(inputs, cudnn, cuda)
    differences = []
    for module in _cached_modules(cache):
        theirs = _with_headers(module.inputs or {}, module.cudnn, module.cuda)
        differences.append(_differing(ours, theirs))

    nearest = min(differences, key=len, default=[])
    if not nearest:
        return "the cache has no usable build"
    return f"the nearest cached build differs in {', '.join(nearest)}"


def _cached_modules(cache: Cache) -> Iterator[Module]:
    for path in stored_wheels.one_for_each_module(cache):
        try:
            provenance = Wheel(path).provenance()
        except UnreadableError:
            continue
        if provenance:
            yield provenance.module


def _with_headers(
    inputs: dict[str, str], cudnn: str | None, cuda: str | None
) -> _Inputs:
    cuda_major = choose_headers.major_of(cuda)
    return {**inputs, "cuDNN headers": cudnn, "CUDA headers": cuda_major}


def _differing(ours: _Inputs, theirs: _Inputs) -> list[str]:
    return [name for name in ours | theirs if ours.get(name) != theirs.get(name)]
