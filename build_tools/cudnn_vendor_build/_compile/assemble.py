"""Check the whole toolchain before any slow step, and then fetch what is missing."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from cudnn_vendor import _core

from .._index import installers
from .._settings import Settings
from .._source import trees
from .._store.cache import Cache
from .._system import identity, report, versions
from .._system.errors import COMMAND, ToolchainError, bullets
from .._system.interpreter import Interpreter
from . import buildenv, compiler, cuda, cudnn, headers, jobs

# CMake splits lists at `;`, and it and its generators mangle the rest.
_UNSAFE = ';"\\$#|:\n[]'


class Toolchain(NamedTuple):
    compiler: compiler.Compiler
    environment: buildenv.BuildEnvironment
    cudnn: Path
    cuda: list[Path]
    dlpack: Path
    jobs: int
    cudnn_version: str
    cuda_version: str | None
    cudnn_tested: str | None


class Problems(list[str]):
    """Collects what is wrong, so that all of it is reported at once."""

    @contextmanager
    def noted(self) -> Iterator[None]:
        try:
            yield
        except ToolchainError as error:
            self.append(f"{error.cause}. {error.remedy}")

    def raise_any(self, remedy: str = "") -> None:
        if self:
            raise ToolchainError("the toolchain is incomplete:" + bullets(self), remedy)


def header_needs(
    settings: Settings, python: Interpreter, frontend: str, tested: str | None, problems: Problems
) -> list[headers.Need]:
    """cuDNN's need, then CUDA's."""
    needs = []
    with problems.noted():
        needs.append(headers.of_cudnn(python, settings, frontend, tested))
    with problems.noted():
        needs += headers.of_cuda(python, settings)
    if settings.offline:
        problems += filter(None, (headers.absence(need, Cache(settings)) for need in needs))
    return needs


def header_folders(
    settings: Settings, python: Interpreter, frontend: str, tested: str | None
) -> list[Path]:
    """The cuDNN and CUDA headers that a build would use, for other programs than the module."""
    problems = Problems()
    needs = header_needs(settings, python, frontend, tested, problems)
    problems.raise_any()
    return list(dict.fromkeys(headers.provide(need, settings, python) for need in needs))


def prepare(settings: Settings, files: trees.Tree, python: Interpreter) -> Toolchain:
    """Everything that compiling a tree needs."""
    problems = Problems()
    count = jobs.count(settings.jobs)
    with problems.noted():
        cxx = compiler.find()
    with problems.noted():
        compiler.check_python_headers(python)
    frontend, tested = trees.version(files, "the frontend"), cudnn.newest_tested(files)
    needs = header_needs(settings, python, frontend, tested, problems)
    with problems.noted():
        needs.append(headers.of_dlpack(python))
        if settings.offline:
            problems += filter(None, [headers.absence(needs[-1], Cache(settings))])

    requirements = buildenv.declared(files, python)
    unmet = buildenv.unmet(requirements, python)
    reasons = ", ".join(f"{name} ({have})" for name, have in unmet.items())
    isolate = settings.build_isolation
    if isolate is None:
        isolate = bool(unmet or _unsafe(python.executable))
    if not isolate and unmet:
        command = installers.choose(settings, python).advice(*unmet)
        problems.append(f"--no-build-isolation needs {reasons}. Run: {command}")
    _note_unusable_paths(Cache(settings), None if isolate else python, problems)
    if settings.offline and isolate and not buildenv.is_at_hand(requirements, python, settings):
        problems.append(
            f"the build tools {reasons or ', '.join(map(str, requirements))}. Looked in "
            f"{python.site}, on PATH and in {Cache(settings).chosen / 'requirements'}"
        )
    fetch = f"Run `{COMMAND} fetch` on a connected machine, or leave out --offline."
    problems.raise_any(fetch if settings.offline else "")

    if isolate:
        if unmet:
            report.note(f"The build gets a private environment, which will have {', '.join(unmet)}")
        environment = buildenv.private(requirements, python, settings)
    else:
        environment = buildenv.of(requirements, python, private=False)
    cudnn_folder, *toolkit, dlpack = (headers.provide(need, settings, python) for need in needs)
    found = cudnn.inspect(cudnn_folder)
    if found is None:
        raise ToolchainError(
            f"{cudnn_folder} has no cudnn_version.h", "Set `cudnn-headers` to 9.0 or later."
        )
    backend = next((each.version for each in cudnn.backends(python)), None)
    for line in header_warnings(frontend, found.version, tested, backend):
        report.warn(line)
    folders, cuda_version = list(dict.fromkeys(toolkit)), cuda.version_in(toolkit[0])
    return Toolchain(
        cxx, environment, cudnn_folder, folders, dlpack, count, found.version, cuda_version, tested
    )


def _unsafe(path: str | Path) -> str | None:
    return next((letter for letter in _UNSAFE if letter in str(path)), None)


def _note_unusable_paths(cache: Cache, python: Interpreter | None, problems: Problems) -> None:
    """The project's own path never reaches CMake, since its files are staged. These do."""
    paths = {cache.root.resolve(): "Set `cache-dir` to a plainer one"}
    if python:
        paths[Path(python.executable)] = "Leave out --no-build-isolation"
    for path, remedy in paths.items():
        if letter := _unsafe(path):
            problems.append(f"CMake cannot take the {letter!r} in the path {path}. {remedy}.")
    toolchain = os.environ.get("CMAKE_TOOLCHAIN_FILE")
    if toolchain and not os.path.isfile(toolchain):
        problems.append(f"CMAKE_TOOLCHAIN_FILE is {toolchain}, which is not a file. Correct it.")


def header_warnings(
    frontend: str, headers: str, tested: str | None, backend: str | None
) -> Iterator[str]:
    """What a module loses by being compiled with these cuDNN headers."""
    if tested and versions.satisfies(headers, f"<{tested}"):
        yield (
            f"with cuDNN {headers} headers, features that need up to {tested} are compiled out. "
            f'To have them, install that backend, or set cudnn-headers = "{tested}".'
        )
    for name, defect in identity.defects(frontend, (), headers, backend).items():
        _, backends, needs_headers, _ = _core.DEFECTS[name]
        if backend and needs_headers and versions.satisfies(backend, backends):
            yield (
                f"cuDNN {headers} headers do not suit the installed backend {backend} ({name}): "
                f"{defect['effect']}; {defect['remedy']}."
            )
