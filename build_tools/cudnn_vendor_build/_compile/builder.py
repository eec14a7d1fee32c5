"""Compile a staged copy through the tree's own build backend."""

from __future__ import annotations

import os
import re
import shutil
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from .._source import trees
from .._store import wheelfile
from .._store.cache import Cache
from .._system import process, report
from .._system.errors import BuildError
from . import buildenv, diagnose, stage
from .assemble import Toolchain
from .keys import Key

# Each of the frontend's files spends most of its time on the same headers, so merged files cost a
# fraction. -O1 is the lowest level that dispatches as fast as -O3: see docs/performance.md.
_FAST = ("-O1", "-fvisibility=hidden", "-Wno-error")
# GCC lets its heap double between collections, which takes a merged file past 3 GB. With -pipe
# the assembler works on another core meanwhile.
_LEAN = ("--param=ggc-min-expand=30", "--param=ggc-min-heapsize=1500000", "-pipe")
_FILES_PER_BATCH = 8
_JOBS_FOR_PARTITIONS = 4

# Variables that the frontend's setup.py reads, and that mean something else to other programs.
_UNSET = ("DEBUG", "CUDA_PATH", "CUDAToolkit_ROOT", "CUDNN_INCLUDE_PATH", "CUDNN_LIBRARY_PATH")


class Strategy(NamedTuple):
    """How the work is divided. The same strategy gives the same bytes."""

    name: str
    compile_options: tuple[str, ...] = ()
    link_options: tuple[str, ...] = ()
    unity: bool = False


class _FailedError(Exception):
    def __init__(self, result: process.Result) -> None:
        self.result = result


def choose_strategy(profile: str, toolchain: Toolchain, separate: bool) -> Strategy:
    if profile == "upstream":
        return Strategy("upstream")
    if separate:
        return Strategy("apart", _FAST)
    # Link-time optimisation parses once and generates code on every core, for some more CPU. It
    # needs `make`, lld cannot read its objects, and a compiler cache cannot see its work.
    if (
        toolchain.jobs >= _JOBS_FOR_PARTITIONS
        and toolchain.compiler.is_gcc
        and shutil.which("make")
        and not any("lld" in os.environ.get(name, "") for name in ("CXX", "CXXFLAGS", "LDFLAGS"))
        and not {"CMAKE_CXX_COMPILER_LAUNCHER", "CMAKE_TOOLCHAIN_FILE"} & os.environ.keys()
    ):
        link = (*_FAST, f"-flto={toolchain.jobs}")
        return Strategy("merged-lto", (*_FAST, "-flto"), link, unity=True)
    return Strategy("merged", _FAST + _LEAN * toolchain.compiler.is_gcc, unity=True)


def run(
    files: trees.Files, toolchain: Toolchain, key: Key, cache: Cache
) -> tuple[dict[str, bytes], dict[str, Any]]:
    """Return the built wheel's files, and the facts about its module."""
    log, tree = cache.new_log("build"), key.inputs["native source"][:16]
    strategy = choose_strategy(key.inputs["profile"], toolchain, bool(cache.get("apart", tree)))
    report.note(f"The full log is {log}")
    try:
        try:
            built = _attempt(files, toolchain, strategy, key, cache, log)
        except _FailedError as failure:
            if not strategy.unity or not diagnose.caused_by_unity_build(failure.result.text):
                raise
            report.warn("this tree's files clash when merged, so they are built apart")
            strategy = choose_strategy(key.inputs["profile"], toolchain, separate=True)
            built = _attempt(files, toolchain, strategy, key, cache, log)
            cache.ensure("apart", tree, lambda folder: None)
    except _FailedError as failure:
        shown, remedy = diagnose.explain(failure.result.text + failure.result.errors)
        shown = re.sub(rf"{re.escape(str(cache.root.resolve()))}/scratch/[^/]+/source/", "", shown)
        raise BuildError(
            f"the frontend's build {failure.result.ending()}:{shown}",
            f"{remedy}\nThe full log is {log}",
        ) from None
    if not any(b"PyInit_" in data for name, data in built.items() if name.endswith(".so")):
        raise BuildError(
            "the build succeeded, but its wheel holds no module that Python could load",
            "A linker that cannot read the compiler's objects does that. Check LDFLAGS, or pass "
            f"--jobs 1.\nThe full log is {log}",
        )
    facts = {"split": strategy.name, **toolchain.versions, **_library_needs(built)}
    return built, {"origin": "compiled", "key": key.native, "inputs": key.inputs, **facts}


def _attempt(
    files: trees.Files, toolchain: Toolchain, strategy: Strategy, key: Key, cache: Cache, log: Path
) -> dict[str, bytes]:
    from build import BuildBackendException, BuildException, ProjectBuilder

    failures = []

    def runner(
        cmd: Sequence[str], cwd: str | None = None, extra_environ: Mapping[str, str] | None = None
    ) -> None:
        result = process.run(cmd, cwd=cwd, env={**env, **(extra_environ or {})}, log=log)
        if result.code:
            failures.append(result)
            raise _FailedError(result)

    # The folder's name is the same on every run, for the sake of compiler caches.
    with cache.scratch(key.native[:16]) as scratch:
        workspace = scratch.resolve()
        source = stage.source(workspace, files, unity=strategy.unity)
        env = _environment(workspace, toolchain, strategy)
        python = toolchain.environment.python.executable
        title = f"Compiling ({strategy.name}, up to {toolchain.jobs} jobs)"
        with report.step(title), warnings.catch_warnings():
            warnings.simplefilter("ignore")  # the backend's advice is for the frontend's authors
            try:
                wheel = ProjectBuilder(source, python, runner).build("wheel", workspace / "wheel")
            except (BuildBackendException, BuildException) as error:
                failures.append(process.Result(1, b"", f"BuildError: {error}"))
                raise _FailedError(failures[0]) from error
        return wheelfile.read(Path(wheel))


def _environment(workspace: Path, toolchain: Toolchain, strategy: Strategy) -> dict[str, str]:
    dependencies = stage.dependencies(workspace, toolchain)
    build = toolchain.environment
    user_toolchain = os.environ.get("CMAKE_TOOLCHAIN_FILE")
    prefixes = [*map(str, build.bindings.values()), os.environ.get("CMAKE_PREFIX_PATH", "")]
    # CPATH is searched before the headers that we chose, and this other variable after them.
    includes = [os.environ.get(name) for name in ("CPATH", "CPLUS_INCLUDE_PATH")]
    # pybind11 and nanobind embed __FILE__ too.
    maps = [f"-ffile-prefix-map={site}=." for site in _binding_sites(build)]
    (workspace / "tmp").mkdir()
    env = process.environment(
        **dict.fromkeys(_UNSET),
        CPATH=None,
        **{f"{name}_DIR": str(folder) for name, folder in build.bindings.items()},
        # CMake's own search starts in CMAKE_PREFIX_PATH, and may not give the one we checked.
        CXX=os.environ.get("CXX", "").strip() or toolchain.compiler.command[0],
        CPLUS_INCLUDE_PATH=os.pathsep.join(filter(None, includes)) or None,
        PATH=buildenv.search_path(build.python),
        TMPDIR=str(workspace / "tmp"),  # so that a killed compiler leaves nothing elsewhere
        LC_MESSAGES="C",  # errors are recognised by their English text
        SOURCE_DATE_EPOCH=wheelfile.EPOCH,
        CUDNN_PATH=str(dependencies / "cudnn"),
        FETCHCONTENT_SOURCE_DIR_DLPACK=str(dependencies / "dlpack"),
        CMAKE_PREFIX_PATH=os.pathsep.join(filter(None, prefixes)),
        CMAKE_TOOLCHAIN_FILE=str(dependencies / "toolchain.cmake"),
        CMAKE_BUILD_PARALLEL_LEVEL=str(toolchain.jobs),
        CMAKE_GENERATOR="Ninja" if "ninja" in build.versions else None,
        VENDOR_USER_TOOLCHAIN=os.path.abspath(user_toolchain) if user_toolchain else None,
        VENDOR_CUDA_VERSION=str(toolchain.versions["cuda"]),
        VENDOR_COMPILE_OPTIONS=";".join([*strategy.compile_options, *maps]),
        VENDOR_LINK_OPTIONS=";".join(strategy.link_options),
        VENDOR_UNITY_BATCH=str(_FILES_PER_BATCH if strategy.unity else 1),
    )
    if locale := env.pop("LC_ALL", None):  # it would override LC_MESSAGES
        env["LC_CTYPE"] = locale
    if build.private:
        env.pop("PYTHONPATH", None)
    return env


def _binding_sites(build: buildenv.BuildEnvironment) -> list[str]:
    folders = build.bindings.values()
    return [site for site in build.python.path if any(f.is_relative_to(site) for f in folders)]


def _library_needs(files: trees.Files) -> dict[str, str | None]:
    """The newest symbol versions that the module asks for. They stand as text in its tables."""
    code = b"".join(data for name, data in files.items() if name.endswith(".so"))
    glibc = [int(minor) for minor in re.findall(rb"\0GLIBC_2\.(\d+)", code)]
    glibc += [36] if b"\0GLIBC_ABI_DT_RELR\0" in code else []
    libstdcxx = [int(minor) for minor in re.findall(rb"\0GLIBCXX_3\.4\.(\d+)", code)]
    # CXXABI_1.3.N came with these releases of the library.
    arrivals = {9: 21, 10: 22, 11: 23, 12: 26, 13: 29, 14: 31, 15: 33}
    libstdcxx += [arrivals.get(int(n), 0) for n in re.findall(rb"\0CXXABI_1\.3\.(\d+)", code)]
    return {
        "glibc": f"2.{max(glibc)}" if glibc else None,
        "libstdcxx": f"3.4.{max(libstdcxx)}" if libstdcxx else None,
    }
