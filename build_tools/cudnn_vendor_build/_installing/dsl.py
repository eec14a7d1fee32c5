"""The CuTe DSL's wheels share some files, so the last one that is installed wins."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from cudnn_vendor._dsl import DSL

from .._cache.cache import Cache
from .._system.interpreter import Distribution, Interpreter
from . import inspection


class Overwritten(NamedTuple):
    """A wheel for one CUDA version, some of whose files the base wheel has replaced."""

    distribution: Distribution
    description: str

    @property
    def requirement(self) -> str:
        """The requirement that installs the same wheel again."""
        return f"{self.distribution.name}=={self.distribution.version}"


def overwritten(cache: Cache, python: Interpreter) -> Iterator[Overwritten]:
    """Yield each wheel that must be installed again, to get its files back."""
    libraries = list(filter(_is_library, python.distributions()))
    bases = [wheel for wheel in libraries if wheel.name.endswith("-base")]
    if not bases:
        return
    base = bases[0]

    for_cuda = [wheel for wheel in libraries if re.search(r"-cu\d+$", wheel.name)]
    for wheel in for_cuda:
        if lost := _files_lost(cache, wheel, base):
            yield Overwritten(
                wheel,
                f"{base.name} has overwritten {len(lost)} files of {wheel.name}",
            )


def _is_library(distribution: Distribution) -> bool:
    """Return whether a distribution holds code of the DSL, and lists its files."""
    if not distribution.name.startswith(f"{DSL}-libs-"):
        return False
    return (distribution.metadata / "RECORD").is_file()


def _files_lost(cache: Cache, wheel: Distribution, base: Distribution) -> list[str]:
    """Return the files of a wheel that now hold what the base wheel has for them."""
    of_base = inspection.listed_files(base.metadata)
    of_wheel = inspection.listed_files(wheel.metadata)
    contested = [
        name for name in of_wheel if name in of_base and of_base[name] != of_wheel[name]
    ]
    site = wheel.metadata.parent
    digests = cache.digests(site, DSL)
    lost = [
        name
        for name in contested
        if (site / name).is_file() and digests.get(name) == of_base[name]
    ]
    digests.save()
    return lost
