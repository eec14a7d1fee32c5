"""A build is known by its content. A key holds no path of ours or time, and needs no compiler."""

import os
import re
from pathlib import Path

from .._cache.cache import Cache
from .._formats.records import Module
from .._pin import trees
from .._pin.pins import ResolvedPin
from .._settings import Profile, Settings
from .._system import disk
from .._system.interpreter import Interpreter
from . import choose_headers, variables

RECIPE = 2  # raise it whenever the same inputs would give another module


def _settings(python: Interpreter, profile: Profile) -> dict[str, str]:
    fixed = {
        "Python ABI": python.suffix,
        "architecture": python.machine,
        "profile": profile,
    }
    return {**fixed, "build recipe": str(RECIPE), **variables.keyed()}


def of_wheel(pin: ResolvedPin, python: Interpreter, profile: Profile) -> str:
    """The key of a whole wheel. It needs none of the source's files."""
    fetched = pin.lock.release_source if pin.lock else None
    content = [pin.local_version, pin.digest, pin.uncleaned, fetched]
    return disk.digest_of([*content, _settings(python, profile)])


def of_module(
    tree: trees.Tree, python: Interpreter, profile: Profile
) -> dict[str, str]:
    """A module's key is the digest of these. No change under python/cudnn/ affects them."""
    return {"native source": trees.native(tree), **_settings(python, profile)}


def other_headers(
    module: Module, version: str, python: Interpreter, settings: Settings
) -> str | None:
    """How a compiled module's headers differ from those that a build here would use."""
    wanted = choose_headers.cudnn(
        python, settings, version, module.cudnn_tested
    ).version
    if not choose_headers.matches(module.cudnn, wanted):
        return f"it was built with cuDNN {module.cudnn} headers, not {wanted}"
    major = choose_headers.cuda(python, settings).version
    if major and choose_headers.major_of(module.cuda) != major:
        return (
            f"it was built with CUDA {module.cuda} headers, not those of CUDA {major}"
        )
    return None


def incompatibility(module: Module, python: Interpreter, cache: Cache) -> str | None:
    """Why a compiled module would not load on this machine, if it would not."""
    glibc = os.confstr("CS_GNU_LIBC_VERSION") if "gnu" in python.suffix else None
    if glibc and module.glibc and _numbers(module.glibc) > _numbers(glibc):
        return f"it needs glibc {module.glibc}, and this machine has {glibc}"
    if python.libstdcxx and module.libstdcxx:
        library = Path(python.libstdcxx)
        memo = cache.digests(library.parent, library.name)
        have = memo.get(library.name, _newest_glibcxx)
        memo.save()
        if have and _numbers(module.libstdcxx) > _numbers(have):
            return f"it needs GLIBCXX_{module.libstdcxx}, and this machine has {have}"
    return None


def _newest_glibcxx(path: str) -> str:
    from . import elf

    return elf.newest_glibcxx(path)


def _numbers(version: str) -> list[int]:
    return list(map(int, re.findall(r"\d+", version)))
