"""Check the whole toolchain before any slow step, and then fetch what is missing."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from cudnn_vendor._defects import defects_of
from cudnn_vendor._records import Build

from .._context import Context
from .._installers.interface import FETCH_FIRST
from .._pin import frontend_version, trees
from .._system import report, versions
from .._system.errors import ToolchainError, bullets
from .._system.interpreter import Interpreter
from .._system.requirements import Unmet
from . import build_environment, choose_headers, compiler, download_headers, parallelism
from .build_environment import BuildEnvironment
from .compiler import Compiler
from .download_headers import NeededHeader

# CMake splits lists at `;`, and it and its generators mangle the rest.
_UNSAFE_IN_PATHS = ';"\\$#|:\n[]'


class Toolchain(NamedTuple):
    """Everything that compiling a tree needs. The paths are folders of headers."""

    compiler: Compiler
    environment: BuildEnvironment
    cudnn: Path
    cuda: list[Path]
    dlpack: Path
    jobs: int
    cudnn_version: str
    cuda_version: str | None
    cudnn_tested: str | None  # the newest cuDNN that an `#if` in the tree asks for


class _BuildTools(NamedTuple):
    """The tree's build requirements, and where they are to be met."""

    declared: list[str]
    unmet: list[Unmet]  # by the user's Python
    isolate: bool  # whether the build gets a private environment


class _NeededHeaders(NamedTuple):
    """The headers of each library that a build includes."""

    cudnn: NeededHeader
    cuda: list[NeededHeader]
    dlpack: NeededHeader


def prepare(context: Context, tree: trees.Tree) -> Toolchain:
    """Return the toolchain for a tree, or raise one error that lists all it lacks."""
    jobs = parallelism.count(context.settings.jobs)
    frontend = frontend_version.read(tree, "the frontend")
    tested = choose_headers.newest_tested(tree)

    problems: list[str] = []
    with _noting_failure(problems):
        cxx = compiler.find()
    with _noting_failure(problems):
        compiler.check_python_headers(context.python)
    needs = _find_headers(context, frontend, tested, problems)
    tools = _find_build_tools(context, tree)
    problems += _missing_without_isolation(context, tools)
    problems += _unusable_paths(context, tools)
    problems += _missing_offline(context, tools)
    if problems or not needs:
        remedy = FETCH_FIRST if context.settings.offline else ""
        raise ToolchainError("the toolchain is incomplete:" + bullets(problems), remedy)

    environment = _provide_build_tools(context, tools)
    cudnn = download_headers.provide(needs.cudnn, context)
    cuda = [download_headers.provide(need, context) for need in needs.cuda]
    dlpack = download_headers.provide(needs.dlpack, context)
    cudnn_version = _version_of_cudnn(cudnn)
    for warning in header_warnings(frontend, cudnn_version, tested, context.python):
        report.warn(warning)
    return Toolchain(
        compiler=cxx,
        environment=environment,
        cudnn=cudnn,
        cuda=list(dict.fromkeys(cuda)),
        dlpack=dlpack,
        jobs=jobs,
        cudnn_version=cudnn_version,
        cuda_version=choose_headers.cuda_version(cuda[0]),
        cudnn_tested=tested,
    )


@contextmanager
def _noting_failure(problems: list[str]) -> Iterator[None]:
    """Add a ToolchainError to the problems, so that all are reported at once."""
    try:
        yield
    except ToolchainError as error:
        problems.append(f"{error.cause}. {error.remedy}")


def _find_headers(
    context: Context, frontend: str, tested: str | None, problems: list[str]
) -> _NeededHeaders | None:
    """Return where the headers can be had, or add to the problems."""
    python = context.python
    settings = context.settings
    cudnn = None
    cuda = []
    dlpack = None
    with _noting_failure(problems):
        cudnn = download_headers.of_cudnn(python, settings, frontend, tested)
    with _noting_failure(problems):
        cuda = download_headers.of_cuda(python, settings)
    with _noting_failure(problems):
        dlpack = download_headers.of_dlpack(python)

    if settings.offline:
        for need in filter(None, [cudnn, *cuda, dlpack]):
            if absence := download_headers.absence(need, context.cache):
                problems.append(absence)
    if cudnn and cuda and dlpack:
        return _NeededHeaders(cudnn, cuda, dlpack)
    return None


def _find_build_tools(context: Context, tree: trees.Tree) -> _BuildTools:
    python = context.python
    declared = build_environment.declared(tree, python)
    unmet = build_environment.unmet(declared, python)
    isolate = context.settings.build_isolation
    if isolate is None:
        isolate = bool(unmet or _unsafe_letter(python.executable))
    return _BuildTools(declared, unmet, isolate)


def _missing_without_isolation(context: Context, tools: _BuildTools) -> Iterator[str]:
    if tools.unmet and not tools.isolate:
        missing = [unmet.requirement for unmet in tools.unmet]
        command = context.installer.advice(*missing)
        yield f"--no-build-isolation needs {_listed(tools.unmet)}. Run: {command}"


def _missing_offline(context: Context, tools: _BuildTools) -> Iterator[str]:
    if not context.settings.offline or not tools.isolate:
        return
    if build_environment.is_private_at_hand(context, tools.declared):
        return
    missing = _listed(tools.unmet) or ", ".join(tools.declared)
    downloads = context.cache.chosen / "requirements"
    places = f"{context.python.site}, on PATH and in {downloads}"
    yield f"the build tools {missing}. Looked in {places}"


def _unusable_paths(context: Context, tools: _BuildTools) -> Iterator[str]:
    """Check the paths that reach CMake. Staging keeps the project's own away."""
    remedies = {context.cache.root.resolve(): "Set `cache-dir` to a plainer one"}
    if not tools.isolate:
        remedies[Path(context.python.executable)] = "Leave out --no-build-isolation"
    for path, remedy in remedies.items():
        if letter := _unsafe_letter(path):
            yield f"CMake cannot take the {letter!r} in the path {path}. {remedy}."

    users_file = os.environ.get("CMAKE_TOOLCHAIN_FILE")
    if users_file and not os.path.isfile(users_file):
        yield f"CMAKE_TOOLCHAIN_FILE is {users_file}, which is not a file. Correct it."


def _unsafe_letter(path: str | Path) -> str | None:
    for letter in _UNSAFE_IN_PATHS:
        if letter in str(path):
            return letter
    return None


def _provide_build_tools(context: Context, tools: _BuildTools) -> BuildEnvironment:
    if not tools.isolate:
        python = context.python
        return build_environment.describe(tools.declared, python, is_private=False)
    if tools.unmet:
        report.note(f"The build gets a private environment, for {_listed(tools.unmet)}")
    return build_environment.private(context, tools.declared)


def _listed(unmet: list[Unmet]) -> str:
    return ", ".join(map(str, unmet))


def _version_of_cudnn(folder: Path) -> str:
    version = choose_headers.cudnn_version(folder)
    if not version:
        remedy = "Set `cudnn-headers` to 9.0 or later."
        raise ToolchainError(f"{folder} has no cudnn_version.h", remedy)
    return version


def header_warnings(
    frontend: str, headers: str, tested: str | None, python: Interpreter
) -> Iterator[str]:
    """Say what a module loses by being compiled with these cuDNN headers."""
    if tested and versions.satisfies(headers, f"<{tested}"):
        yield (
            f"with cuDNN {headers} headers, features that need up to {tested} are "
            "compiled out. To have them, install that backend, or set "
            f'cudnn-headers = "{tested}".'
        )
    backends = python.backends()
    backend = backends[0].version if backends else None
    for defect in defects_of(Build(frontend, cudnn_headers=headers), backend):
        if defect.cudnn_headers:
            yield (
                f"cuDNN {headers} headers do not suit the installed backend {backend} "
                f"({defect.id}): {defect.effect}; {defect.remedy}."
            )
