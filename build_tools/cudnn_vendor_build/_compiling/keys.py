"""Know a build by its content, and say whether a built module suits this machine.

A key holds no time and no path of ours, and needs no compiler.
"""

import os
import re
from pathlib import Path

from .._cache.cache import Cache
from .._formats.records import CompiledModule
from .._pin import trees
from .._pin.pins import ResolvedPin
from .._settings import Profile, Settings
from .._system import disk
from .._system.interpreter import Interpreter
from . import choose_headers, variables

# Raise this whenever the same inputs would give another module.
RECIPE = 2
NATIVE_SOURCE = "native source"


def of_wheel(pin: ResolvedPin, python: Interpreter, profile: Profile) -> str:
    """Return the key of a whole wheel. It needs none of the source's files."""
    release_source = pin.lock.release_source if pin.lock else None
    content = [pin.local_version, pin.digest, pin.uncleaned, release_source]
    return disk.digest_of([*content, _build_inputs(python, profile)])


def of_module(
    source: trees.Tree, python: Interpreter, profile: Profile
) -> dict[str, str]:
    """Return the inputs whose digest is a module's key.

    `source` is the part of a tree that `module_source.of` gives.
    """
    digest = trees.digest(source.hashes)
    return {NATIVE_SOURCE: digest, **_build_inputs(python, profile)}


def _build_inputs(python: Interpreter, profile: Profile) -> dict[str, str]:
    """Return what shapes a module, besides its source and its headers."""
    return {
        "Python ABI": python.suffix,
        "architecture": python.machine,
        "profile": profile,
        "build recipe": str(RECIPE),
        **variables.keyed(),
    }


def other_headers(
    module: CompiledModule, version: str, python: Interpreter, settings: Settings
) -> str | None:
    """Say how a module's headers differ from those that a build here would use."""
    cudnn = choose_headers.cudnn(python, settings, version, module.cudnn_tested).version
    if not choose_headers.matches(module.cudnn, cudnn):
        return f"it was built with cuDNN {module.cudnn} headers, not {cudnn}"
    cuda = choose_headers.cuda(python, settings).version
    if cuda and choose_headers.major_of(module.cuda) != cuda:
        return f"it was built with CUDA {module.cuda} headers, not those of CUDA {cuda}"
    return None


def incompatibility(
    module: CompiledModule, python: Interpreter, cache: Cache
) -> str | None:
    """Say why a compiled module would not load on this machine, if it would not."""
    if module.glibc and "gnu" in python.suffix:
        glibc = os.confstr("CS_GNU_LIBC_VERSION")
        if glibc and _is_newer(module.glibc, glibc):
            return f"it needs glibc {module.glibc}, and this machine has {glibc}"
    if module.libstdcxx and python.libstdcxx:
        newest = _newest_glibcxx(cache, Path(python.libstdcxx))
        if newest and _is_newer(module.libstdcxx, newest):
            return f"it needs GLIBCXX_{module.libstdcxx}, and this machine has {newest}"
    return None


def _newest_glibcxx(cache: Cache, library: Path) -> str:
    """Return the newest version that a libstdc++ defines. The cache remembers it."""
    memo = cache.digests(library.parent, library.name)
    newest = memo.get(library.name, _read_newest_glibcxx)
    memo.save()
    return newest


def _read_newest_glibcxx(path: str) -> str:
    # pyelftools is slow to import, and an idle install finds the answer remembered.
    from . import elf

    return elf.newest_glibcxx(path)


def _is_newer(version: str, other: str) -> bool:
    return _numbers_in(version) > _numbers_in(other)


def _numbers_in(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)]
