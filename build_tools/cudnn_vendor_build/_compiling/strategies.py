"""Choose how the compiler's work is divided, and with which options."""

import os
import shutil
from typing import Literal, NamedTuple

from .._settings import Profile
from .toolchain import Toolchain

# -O1 is the lowest level that dispatches as fast as -O3: see docs/performance.md.
_FAST = ("-O1", "-fvisibility=hidden", "-Wno-error")
# GCC lets its heap double between collections, which takes a unity file past 3 GB.
# With -pipe the assembler works on another core meanwhile.
_LEAN_GCC = ("--param=ggc-min-expand=30", "--param=ggc-min-heapsize=1500000", "-pipe")
_FEWEST_JOBS_FOR_LTO = 4


class Strategy(NamedTuple):
    """How the work is divided. Its name is the provenance's `split`."""

    name: Literal["upstream", "merged", "merged-lto"]
    compile_options: tuple[str, ...] = ()
    link_options: tuple[str, ...] = ()
    unity: bool = False


UPSTREAM = Strategy("upstream")


def choose(profile: Profile, toolchain: Toolchain) -> Strategy:
    """Return the quickest strategy that the profile and the toolchain allow.

    Each of the frontend's files spends most of its time on the same headers, so a
    unity build costs a fraction.
    """
    if profile == "upstream":
        return UPSTREAM
    if _suits_lto(toolchain):
        return Strategy(
            "merged-lto",
            compile_options=(*_FAST, "-flto"),
            link_options=(*_FAST, f"-flto={toolchain.jobs}"),
            unity=True,
        )
    if toolchain.compiler.is_gcc:
        return Strategy("merged", compile_options=_FAST + _LEAN_GCC, unity=True)
    return Strategy("merged", compile_options=_FAST, unity=True)


def _suits_lto(toolchain: Toolchain) -> bool:
    """Return whether GCC's link-time optimisation would work here, and pay.

    It parses once and generates code on every core, for some more CPU time.
    """
    if toolchain.jobs < _FEWEST_JOBS_FOR_LTO or not toolchain.compiler.is_gcc:
        return False
    # GCC runs its jobs through `make`.
    if not shutil.which("make"):
        return False
    # lld cannot read its objects.
    for name in ("CXX", "CXXFLAGS", "LDFLAGS"):
        if "lld" in os.environ.get(name, ""):
            return False
    # A compiler cache cannot see its work.
    if "CMAKE_CXX_COMPILER_LAUNCHER" in os.environ:
        return False
    # A toolchain file may choose either of those.
    return "CMAKE_TOOLCHAIN_FILE" not in os.environ
