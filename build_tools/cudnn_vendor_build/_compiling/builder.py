"""Compile a staged copy through the tree's own build backend."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .._context import Context
from .._formats.records import CompiledModule, FileHash
from .._formats.wheel_reader import Wheel
from .._pin import frontend_version
from .._pin.trees import Tree
from .._system import disk, process, report, versions
from .._system.errors import BuildError
from . import (
    build_backend,
    build_failures,
    cmake_steering,
    depfiles,
    elf,
    keys,
    module_source,
    staging,
    strategies,
    unity_build,
)
from .build_backend import BackendFailedError, StagedBuild
from .strategies import Strategy
from .toolchain import Toolchain
from .unity_build import BuiltWheel


@contextmanager
def built(
    context: Context, tree: Tree, toolchain: Toolchain, inputs: dict[str, str]
) -> Iterator[tuple[Wheel, CompiledModule]]:
    """Yield the wheel that the tree's own build makes, and the record of its module.

    `inputs` are those of `keys.of_module`. The wheel is deleted afterwards.
    """
    key = disk.digest_of(inputs)
    profile = context.settings.profile
    strategy = strategies.choose(profile, toolchain)
    log = context.cache.new_log("build")
    report.note(f"The full log is {log}")

    # The folder's name is the same on every run, for the sake of compiler caches.
    with context.cache.scratch(key[:16]) as scratch:
        staged = _stage(scratch.resolve(), tree, toolchain, strategy, log)
        title = f"Compiling ({profile} profile, up to {toolchain.jobs} jobs)"
        try:
            with report.step(title):
                result = _compile(context, staged, strategy, inputs)
        except BackendFailedError as failure:
            raise _build_error(failure.result, tree, staged) from None

        floors = elf.library_floors(_module_in(result.wheel, log))
        module = CompiledModule(
            origin="compiled",
            key=key,
            inputs=inputs,
            split="apart" if result.had_clashes else strategy.name,
            compiler=toolchain.compiler.description,
            cudnn=toolchain.cudnn_version,
            cuda=toolchain.cuda_version,
            tools=toolchain.environment.versions,
            glibc=floors.glibc,
            libstdcxx=floors.libstdcxx,
            cudnn_tested=toolchain.cudnn_tested,
            read=_files_read(tree, staged),
        )
        yield result.wheel, module


def _stage(
    workspace: Path, tree: Tree, toolchain: Toolchain, strategy: Strategy, log: Path
) -> StagedBuild:
    return StagedBuild(
        source=staging.source(workspace, tree, unity=strategy.unity),
        python=toolchain.environment.python.executable,
        env=cmake_steering.prepare(workspace, toolchain, strategy),
        log=log,
    )


def _compile(
    context: Context, staged: StagedBuild, strategy: Strategy, inputs: dict[str, str]
) -> BuiltWheel:
    if strategy.unity:
        native_digest = inputs[keys.NATIVE_SOURCE]
        return unity_build.build_wheel(context.cache, staged, native_digest)
    return BuiltWheel(build_backend.build_wheel(staged), had_clashes=False)


def _build_error(result: process.Result, tree: Tree, staged: StagedBuild) -> BuildError:
    output = result.text + result.errors
    # The staged copy is about to be deleted, so files are named as in the checkout.
    excerpt = build_failures.excerpt(output).replace(f"{staged.source}/", "")
    if versions.satisfies(frontend_version.read(tree, "the frontend"), "<1.8"):
        remedy = f"This frontend is too old. {frontend_version.TOO_OLD}"
    else:
        remedy = build_failures.remedy(output)
    return BuildError(
        f"the frontend's build {result.ending()}:{excerpt}",
        f"{remedy}\nThe full log is {staged.log}",
    )


def _module_in(wheel: Wheel, log: Path) -> bytes:
    """Return the content of the wheel's compiled module."""
    for name in wheel.members:
        if name.endswith(".so"):
            library = wheel.read(name)
            if elf.is_python_module(library):
                return library
    raise BuildError(
        "the build succeeded, but its wheel holds no module that Python could load",
        "A linker that cannot read the compiler's objects does that. Check LDFLAGS, or "
        f"pass --jobs 1.\nThe full log is {log}",
    )


def _files_read(tree: Tree, staged: StagedBuild) -> tuple[FileHash, ...]:
    """Return the documents and the package's files that the compiler read.

    The key may lack one, if a macro or an option of the compiler put its name together.
    """
    read = depfiles.read(staged.source, staged.env) & tree.hashes.keys()
    names = [name for name in read if not module_source.is_always_read(name)]
    return tuple(FileHash(name, tree.hashes[name]) for name in sorted(names))
