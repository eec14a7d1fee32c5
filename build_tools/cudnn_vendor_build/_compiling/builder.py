"""Compile a staged copy through the tree's own build backend."""

import os
import shutil
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, NamedTuple

from build import BuildBackendException, BuildException, ProjectBuilder

from .._cache.cache import Cache
from .._context import Context
from .._formats import wheel_writer
from .._formats.records import FileHash, Module
from .._formats.wheel_reader import Wheel
from .._pin import trees
from .._settings import Profile
from .._system import disk, process, report, versions
from .._system.errors import BuildError
from . import build_environment, build_failures, depfiles, elf, staging, variables
from .toolchain import Toolchain

# Each of the frontend's files spends most of its time on the same headers, so a unity build costs
# a fraction. -O1 is the lowest level that dispatches as fast as -O3: see docs/performance.md.
_FAST = ("-O1", "-fvisibility=hidden", "-Wno-error")
# GCC lets its heap double between collections, which takes a unity file past 3 GB. With -pipe
# the assembler works on another core meanwhile.
_LEAN = ("--param=ggc-min-expand=30", "--param=ggc-min-heapsize=1500000", "-pipe")
_FILES_PER_BATCH = 8
_JOBS_FOR_PARTITIONS = 4
# From 1.31.0, this defines the same names as sdpa_thd_binding.cpp.
_KNOWN_CLASHES = frozenset({"sdpa_dense_binding.cpp"})


class Strategy(NamedTuple):
    """How the work is divided. Its name is the provenance's `split`."""

    name: Literal["upstream", "merged", "merged-lto"]
    compile_options: tuple[str, ...] = ()
    link_options: tuple[str, ...] = ()
    unity: bool = False


class _FailedError(Exception):
    def __init__(self, result: process.Result) -> None:
        self.result = result


def choose_strategy(profile: Profile, toolchain: Toolchain) -> Strategy:
    if profile == "upstream":
        return Strategy("upstream")
    # Link-time optimisation parses once and generates code on every core, for some more CPU. It
    # needs `make`, lld cannot read its objects, and a compiler cache cannot see its work.
    if (
        toolchain.jobs >= _JOBS_FOR_PARTITIONS
        and toolchain.compiler.is_gcc
        and shutil.which("make")
        and not any(
            "lld" in os.environ.get(name, "") for name in ("CXX", "CXXFLAGS", "LDFLAGS")
        )
        and not {"CMAKE_CXX_COMPILER_LAUNCHER", "CMAKE_TOOLCHAIN_FILE"}
        & os.environ.keys()
    ):
        link = (*_FAST, f"-flto={toolchain.jobs}")
        return Strategy("merged-lto", (*_FAST, "-flto"), link, unity=True)
    return Strategy("merged", _FAST + _LEAN * toolchain.compiler.is_gcc, unity=True)


@contextmanager
def built(
    tree: trees.Tree, toolchain: Toolchain, inputs: dict[str, str], context: Context
) -> Iterator[tuple[Wheel, Module]]:
    """Yield the wheel that the tree's own build makes, and the facts about its module."""
    cache, key = context.cache, disk.digest_of(inputs)
    log, strategy = (
        cache.new_log("build"),
        choose_strategy(context.settings.profile, toolchain),
    )
    report.note(f"The full log is {log}")
    # The folder's name is the same on every run, for the sake of compiler caches.
    with cache.scratch(key[:16]) as scratch:
        workspace = scratch.resolve()
        staged = staging.source(workspace, tree, unity=strategy.unity)
        env = _environment(workspace, toolchain, strategy)
        item = inputs["native source"][:16] if strategy.unity else None
        title = f"Compiling ({context.settings.profile} profile, up to {toolchain.jobs} jobs)"
        try:
            with report.step(title):
                wheel, clashed = _build(staged, env, toolchain, cache, item, log)
        except _FailedError as failure:
            shown, remedy = build_failures.explain(
                failure.result.text + failure.result.errors
            )
            if versions.satisfies(trees.version(tree, "the frontend"), "<1.8"):
                remedy = f"This frontend is too old. {trees.TOO_OLD}"
            raise BuildError(
                f"the frontend's build {failure.result.ending()}:{shown.replace(f'{staged}/', '')}",
                f"{remedy}\nThe full log is {log}",
            ) from None
        libraries = (wheel.read(name) for name in wheel.members if name.endswith(".so"))
        if not (code := next(filter(elf.is_python_module, libraries), None)):
            raise BuildError(
                "the build succeeded, but its wheel holds no module that Python could load",
                "A linker that cannot read the compiler's objects does that. Check LDFLAGS, or "
                f"pass --jobs 1.\nThe full log is {log}",
            )
        read = sorted(
            filter(trees.in_package, depfiles.read(staged, env) & tree.keys())
        )
        glibc, libstdcxx = elf.needs(code)
        module = Module(
            origin="compiled",
            key=key,
            inputs=inputs,
            split="apart" if clashed else strategy.name,
            compiler=toolchain.compiler.description,
            cudnn=toolchain.cudnn_version,
            cuda=toolchain.cuda_version,
            tools=toolchain.environment.versions,
            glibc=glibc,
            libstdcxx=libstdcxx,
            cudnn_tested=toolchain.cudnn_tested,
            read=tuple(FileHash(name, tree.hashes[name]) for name in read),
        )
        yield wheel, module


def _build(
    staged: Path,
    env: dict[str, str],
    tools: Toolchain,
    cache: Cache,
    item: str | None,
    log: Path,
) -> tuple[Wheel, bool]:
    """After a clash, build again with the finished objects. A unity build's `item` remembers it."""
    remembered = cache.get("apart", item) if item else None
    separate = (
        set((remembered / "files").read_text().split("/")) if remembered else set()
    )
    while True:
        env["VENDOR_SEPARATE"] = ";".join(sorted(separate | _KNOWN_CLASHES))
        try:
            wheel = _run_backend(staged, tools.environment.python.executable, env, log)
            break
        except _FailedError as failure:
            if not item or not (
                clashing := build_failures.unity_clash(failure.result.text) - separate
            ):
                raise
        names = ", ".join(sorted(clashing))
        report.warn(
            f"names clash in the unity build, so these are compiled separately: {names}"
        )
        separate |= clashing
    if item and separate:
        cache.ensure(
            "apart", item, lambda to: (to / "files").write_text("/".join(separate))
        )
    return Wheel(wheel), bool(separate)


def _run_backend(staged: Path, python: str, env: dict[str, str], log: Path) -> Path:
    def runner(
        cmd: Sequence[str],
        cwd: str | None = None,
        extra_environ: Mapping[str, str] | None = None,
    ) -> None:
        result = process.run(
            cmd, cwd=cwd, env={**env, **(extra_environ or {})}, log=log
        )
        if result.code:
            raise _FailedError(result)

    with warnings.catch_warnings():
        warnings.simplefilter(
            "ignore"
        )  # the backend's advice is for the frontend's authors
        try:
            builder = ProjectBuilder(staged, python, runner)
            return Path(builder.build("wheel", staged.with_name("wheel")))
        except (BuildBackendException, BuildException) as error:
            if isinstance(cause := getattr(error, "exception", None), _FailedError):
                raise cause from None
            raise _FailedError(
                process.Result(1, b"", f"BuildError: {error}")
            ) from error


def _environment(
    workspace: Path, toolchain: Toolchain, strategy: Strategy
) -> dict[str, str]:
    dependencies = staging.dependencies(workspace, toolchain)
    build = toolchain.environment
    user_toolchain = os.environ.get(variables.TOOLCHAIN_FILE)
    prefixes = [
        *map(str, build.bindings.values()),
        os.environ.get("CMAKE_PREFIX_PATH", ""),
    ]
    # CPATH is searched before the headers that we chose, and this other variable after them.
    includes = [os.environ.get(name) for name in ("CPATH", "CPLUS_INCLUDE_PATH")]
    # pybind11 and nanobind embed __FILE__ too.
    above = {
        str(parent) for folder in build.bindings.values() for parent in folder.parents
    }
    maps = [
        f"-ffile-prefix-map={site}=." for site in build.python.path if site in above
    ]
    (workspace / "tmp").mkdir()
    ours = dict(
        CPATH=None,
        **{f"{name}_DIR": str(folder) for name, folder in build.bindings.items()},
        # CMake's own search starts in CMAKE_PREFIX_PATH, and may not give the one we checked.
        CXX=os.environ.get("CXX", "").strip() or toolchain.compiler.command[0],
        CPLUS_INCLUDE_PATH=os.pathsep.join(filter(None, includes)) or None,
        PATH=build_environment.search_path(build.python),
        TMPDIR=str(
            workspace / "tmp"
        ),  # so that a killed compiler leaves nothing elsewhere
        LC_MESSAGES="C",  # errors are recognised by their English text
        SOURCE_DATE_EPOCH=wheel_writer.EPOCH,
        CUDNN_PATH=str(dependencies / "cudnn"),
        FETCHCONTENT_SOURCE_DIR_DLPACK=str(dependencies / "dlpack"),
        CMAKE_PREFIX_PATH=os.pathsep.join(filter(None, prefixes)),
        CMAKE_TOOLCHAIN_FILE=str(dependencies / "toolchain.cmake"),
        CMAKE_BUILD_PARALLEL_LEVEL=str(toolchain.jobs),
        CMAKE_GENERATOR="Ninja" if "ninja" in build.versions else None,
        VENDOR_USER_TOOLCHAIN=os.path.abspath(user_toolchain)
        if user_toolchain
        else None,
        VENDOR_CUDA_VERSION=str(toolchain.cuda_version),
        VENDOR_COMPILE_OPTIONS=";".join([*strategy.compile_options, *maps]),
        VENDOR_LINK_OPTIONS=";".join(strategy.link_options),
        VENDOR_UNITY_BATCH=str(_FILES_PER_BATCH if strategy.unity else 1),
    )
    env = process.environment(**{**dict.fromkeys(variables.cleared()), **ours})
    if locale := env.pop("LC_ALL", None):  # it would override LC_MESSAGES
        env["LC_CTYPE"] = locale
    if build.private:
        env.pop("PYTHONPATH", None)
    return env
