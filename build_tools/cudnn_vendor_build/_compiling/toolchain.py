"""Check the whole toolchain before any slow step, and then fetch what is missing."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from cudnn_vendor._defects import defects_of
from cudnn_vendor._records import Build

from .._cache.cache import Cache
from .._context import Context
from .._installers.interface import FETCH_FIRST
from .._pin import trees
from .._system import report, versions
from .._system.errors import ToolchainError, bullets
from .._system.interpreter import Interpreter
from . import build_environment, choose_headers, compiler, download_headers, parallelism

# CMake splits lists at `;`, and it and its generators mangle the rest.
_UNSAFE = ';"\\$#|:\n[]'


class Toolchain(NamedTuple):
    compiler: compiler.Compiler
    environment: build_environment.BuildEnvironment
    cudnn: Path
    cuda: list[Path]
    dlpack: Path
    jobs: int
    cudnn_version: str
    cuda_version: str | None
    cudnn_tested: str | None


@contextmanager
def _noted(problems: list[str]) -> Iterator[None]:
    """Collect what is wrong, so that all of it is reported at once."""
    try:
        yield
    except ToolchainError as error:
        problems.append(f"{error.cause}. {error.remedy}")


def prepare(context: Context, files: trees.Tree) -> Toolchain:
    """Everything that compiling a tree needs."""
    problems: list[str] = []
    count, cache, needs = parallelism.count(context.settings.jobs), context.cache, []
    frontend, tested = (
        trees.version(files, "the frontend"),
        choose_headers.newest_tested(files),
    )
    with _noted(problems):
        cxx = compiler.find()
    with _noted(problems):
        compiler.check_python_headers(context.python)
    with _noted(problems):
        needs.append(
            download_headers.of_cudnn(
                context.python, context.settings, frontend, tested
            )
        )
    with _noted(problems):
        needs += download_headers.of_cuda(context.python, context.settings)
    with _noted(problems):
        needs.append(download_headers.of_dlpack(context.python))
    if context.settings.offline:
        problems += filter(
            None, (download_headers.absence(need, cache) for need in needs)
        )

    tools = build_environment.declared(files, context.python)
    unmet = build_environment.unmet(tools, context.python)
    reasons, isolate = ", ".join(map(str, unmet)), context.settings.build_isolation
    if isolate is None:
        isolate = bool(unmet or _unsafe(context.python.executable))
    if not isolate and unmet:
        command = context.installer.advice(*(each.requirement for each in unmet))
        problems.append(f"--no-build-isolation needs {reasons}. Run: {command}")
    problems += _unusable_paths(cache, None if isolate else context.python)
    if (
        context.settings.offline
        and isolate
        and not build_environment.is_at_hand(tools, context)
    ):
        places = (
            f"{context.python.site}, on PATH and in {cache.chosen / 'requirements'}"
        )
        problems.append(
            f"the build tools {reasons or ', '.join(tools)}. Looked in {places}"
        )
    if problems:
        remedy = FETCH_FIRST if context.settings.offline else ""
        raise ToolchainError("the toolchain is incomplete:" + bullets(problems), remedy)

    if isolate:
        if unmet:
            report.note(f"The build gets a private environment, for {reasons}")
        environment = build_environment.private(tools, context)
    else:
        environment = build_environment.of(tools, context.python, private=False)
    cudnn, *toolkit, dlpack = (
        download_headers.provide(
            need,
            context,
        )
        for need in needs
    )
    if not (version := choose_headers.cudnn_version(cudnn)):
        remedy = "Set `cudnn-headers` to 9.0 or later."
        raise ToolchainError(f"{cudnn} has no cudnn_version.h", remedy)
    for line in header_warnings(frontend, version, tested, context.python):
        report.warn(line)
    cuda, cuda_version = (
        list(dict.fromkeys(toolkit)),
        choose_headers.cuda_version(toolkit[0]),
    )
    return Toolchain(
        cxx, environment, cudnn, cuda, dlpack, count, version, cuda_version, tested
    )


def _unsafe(path: str | Path) -> str | None:
    return next((letter for letter in _UNSAFE if letter in str(path)), None)


def _unusable_paths(cache: Cache, python: Interpreter | None) -> Iterator[str]:
    """The project's own path never reaches CMake, since its files are staged. These do."""
    paths = {cache.root.resolve(): "Set `cache-dir` to a plainer one"}
    if python:
        paths[Path(python.executable)] = "Leave out --no-build-isolation"
    for path, remedy in paths.items():
        if letter := _unsafe(path):
            yield f"CMake cannot take the {letter!r} in the path {path}. {remedy}."
    toolchain = os.environ.get("CMAKE_TOOLCHAIN_FILE")
    if toolchain and not os.path.isfile(toolchain):
        yield f"CMAKE_TOOLCHAIN_FILE is {toolchain}, which is not a file. Correct it."


def header_warnings(
    frontend: str, headers: str, tested: str | None, python: Interpreter
) -> Iterator[str]:
    """What a module loses by being compiled with these cuDNN headers."""
    if tested and versions.satisfies(headers, f"<{tested}"):
        yield (
            f"with cuDNN {headers} headers, features that need up to {tested} are compiled out. "
            f'To have them, install that backend, or set cudnn-headers = "{tested}".'
        )
    backend = next((each.version for each in python.backends()), None)
    for defect in defects_of(Build(frontend, cudnn_headers=headers), backend):
        if defect.cudnn_headers:
            yield (
                f"cuDNN {headers} headers do not suit the installed backend {backend} "
                f"({defect.id}): {defect.effect}; {defect.remedy}."
            )
