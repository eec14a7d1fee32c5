"""Check the whole toolchain before any slow step, and then fetch what is missing."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from cudnn_vendor import _versions

from .._settings import Settings
from .._source import trees
from .._store.cache import Cache
from .._system import process, report
from .._system.errors import ToolchainError, bullets
from .._system.interpreter import Interpreter
from . import buildenv, compiler, cudnn, headers, jobs

# CMake splits lists at `;`, and it and its generators mangle the rest.
_UNSAFE = ';"\\$#|:\n[]'


class Toolchain(NamedTuple):
    compiler: compiler.Compiler
    environment: buildenv.BuildEnvironment
    cudnn: Path
    cuda: list[Path]
    dlpack: Path
    jobs: int
    versions: dict[str, object]


class Problems(list[str]):
    @contextmanager
    def noted(self) -> Iterator[None]:
        try:
            yield
        except ToolchainError as error:
            self.append(f"{error.cause}. {error.remedy}")

    def raise_any(self, remedy: str = "") -> None:
        if self:
            raise ToolchainError("the toolchain is incomplete:" + bullets(self), remedy)


def header_needs(python: Interpreter, frontend: str, problems: Problems) -> list[headers.Need]:
    """cuDNN's need, then CUDA's."""
    needs = []
    with problems.noted():
        searched = tuple(dict.fromkeys(filter(os.path.isdir, cudnn.search_path(python))))
        folder = cudnn.locate(python, frontend).folder
        needs.append(headers.Need("cudnn.h", folder, cudnn.wheel(frontend), searched))
    with problems.noted():
        needs += headers.cuda(python)
    return needs


def note_absent(needs: list[headers.Need], cache: Cache, problems: Problems) -> None:
    problems += [headers.missing(n, cache) for n in needs if not headers.is_at_hand(n, cache)]


def prepare(settings: Settings, files: trees.Files, python: Interpreter, cache: Cache) -> Toolchain:
    problems, count = Problems(), jobs.count(settings.jobs)
    with problems.noted():
        cxx = compiler.find()
    with problems.noted():
        compiler.check_python_headers(python)
    frontend = trees.version(files, "the frontend")
    needs = header_needs(python, frontend, problems)
    with problems.noted():
        needs.append(headers.dlpack(python))

    requirements = buildenv.declared(files, python)
    unmet = buildenv.unmet(requirements, python)
    reasons = ", ".join(f"{name} ({have})" for name, have in unmet.items())
    isolate = settings.build_isolation
    if isolate is None:
        isolate = bool(unmet or _unsafe(python.executable))
    if not isolate and unmet:
        command = process.pasteable([python.executable, "-m", "pip", "install", *unmet])
        problems.append(f"--no-build-isolation needs {reasons}. Run: {command}")
    _note_unusable_paths(cache, None if isolate else python, problems)
    if settings.offline:
        note_absent(needs, cache, problems)
        if isolate and not buildenv.is_at_hand(requirements, python, cache):
            problems.append(
                f"the build tools {reasons or ', '.join(map(str, requirements))}. Looked in "
                f"{python.site}, on PATH and in {cache.root / 'environments'}"
            )
    problems.raise_any("Without --offline, wheels are downloaded." if settings.offline else "")

    if isolate:
        if unmet:
            report.note(f"Building in a private environment, for want of {reasons}")
        environment = buildenv.private(requirements, python, cache)
    else:
        environment = buildenv.of(requirements, python, private=False)
    cudnn_folder, *cuda, dlpack = (headers.provide(need, cache, python) for need in needs)
    versions: dict[str, object] = {
        "compiler": cxx.description,
        "cudnn": cudnn.locate(python, frontend).version,
        "cuda": headers.cuda_version(cuda[0]),
        "tools": environment.versions,
    }
    _note_old_headers(files, str(versions["cudnn"]))
    return Toolchain(
        cxx, environment, cudnn_folder, list(dict.fromkeys(cuda)), dlpack, count, versions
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


def _note_old_headers(files: trees.Files, version: str) -> None:
    sources = (data for name, data in files.items() if name.endswith((".h", ".cpp")))
    # The frontend writes 9.99.0 for "not released yet".
    tested = [n for data in sources for n in re.findall(rb"CUDNN_VERSION >= (9[0-8]\d{3})\b", data)]
    newest = _versions.as_text(max(map(int, tested), default=90000))
    if _versions.satisfies(version, f"<{newest}"):
        report.note(
            f"With cuDNN {version} headers, features that need up to {newest} are compiled out. To "
            "have them, install that backend first, or point CUDNN_PATH at it."
        )
