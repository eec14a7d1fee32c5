"""Choose the headers of cuDNN and of CUDA: a variable wins, then a setting, then what is installed.

Every cache hit needs their versions, and may be for another interpreter than ours. So the search
does without cuda-pathfinder, which is slow to import and sees only our own environment.
"""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from cudnn_vendor import _libraries
from cudnn_vendor._cuda import CUDA_RUNTIMES
from cudnn_vendor._records import Build

from .._formats import identity
from .._pin import trees
from .._settings import Settings
from .._system import report, versions
from .._system.errors import ToolchainError
from .._system.interpreter import Interpreter

SYSTEM_PREFIXES = ("/usr/local/cuda", "/usr/local", "/usr")
_CUDA_VARIABLES = ("CUDAToolkit_ROOT", "CUDA_PATH", "CUDA_HOME")
_WHEEL_FOLDERS = {
    "13": ("cu13",),
    "12": ("cuda_runtime", "cuda_nvcc", "cuda_cccl", "cuda_nvrtc"),
}
# For a machine with no cuDNN, oldest first. A JIT wheel has the same headers as the full one, in
# a sixth of the download.
DOWNLOADS = {
    "9.21.1": "nvidia-cudnn-jit-cu13==9.21.1.3",
    "9.27.0": "nvidia-cudnn-jit-cu13==9.27.0.42",
    "9.29.0": "nvidia-cudnn-cu13==9.29.0.40",
}


class Headers(NamedTuple):
    version: str  # of cuDNN, three numbers or the setting's two; of CUDA, the major one, if known
    folder: Path | None = None  # None when they must be downloaded
    problem: ToolchainError | None = (
        None  # a variable that is wrong, and was passed over
    )


def matches(version: str | None, wanted: str) -> bool:
    return f"{version}.".startswith(f"{wanted}.")


def major_of(version: str | None) -> str | None:
    return version and version.partition(".")[0]


def _defined(folder: Path, main: str, name: str, *macros: str) -> list[str]:
    """The numbers that a header defines, if it lies beside the library's `main` one."""
    both = os.path.isfile(folder / main) and os.path.isfile(folder / name)
    text = (folder / name).read_text("utf-8", "replace") if both else ""
    return [
        n for it in macros for n in re.findall(rf"#\s*define\s+{it}\s+(\d+)", text)[:1]
    ]


def cuda_version(folder: Path) -> str | None:
    found = _defined(folder, "cuda_runtime.h", "cuda_runtime_api.h", "CUDART_VERSION")
    return f"{int(found[0]) // 1000}.{int(found[0]) % 1000 // 10}" if found else None


def cudnn_version(folder: Path) -> str | None:
    macros = ("CUDNN_MAJOR", "CUDNN_MINOR", "CUDNN_PATCHLEVEL")
    found = _defined(folder, "cudnn.h", "cudnn_version.h", *macros)
    return ".".join(found) if len(found) == 3 else None


def _below(
    prefixes: Iterable[str | Path | None], python: Interpreter
) -> Iterator[Path]:
    """Where some installations may keep their headers."""
    for prefix in map(Path, filter(None, prefixes)):
        yield from (prefix / "include", prefix / f"include/{python.machine}-linux-gnu")
        yield from (*sorted(prefix.glob("targets/*/include")), prefix)


def _choose(
    python: Interpreter,
    header: str,
    variables: tuple[str, ...],
    folders: Iterable[Path],
    version_in: Callable[[Path], str | None],
    wanted: str | None,
) -> Headers:
    problem = None
    for name in filter(os.environ.get, variables):
        for folder in filter(version_in, _below([os.environ[name]], python)):
            return Headers(str(version_in(folder)), folder.absolute(), problem)
        problem = problem or ToolchainError(
            f"{name} is {os.environ[name]}, which holds no {header}",
            f"Correct {name}, or unset it to have the headers found or downloaded.",
        )
    for folder in folders:
        if (version := version_in(folder)) and matches(version, wanted or version):
            return Headers(wanted or version, folder.absolute(), problem)
    return Headers(wanted or "", None, problem)


def cuda_wheels(python: Interpreter, major: str) -> list[Path]:
    sites = [site for site in python.path if site.endswith("-packages")] or [
        python.site
    ]
    return [
        Path(at, "nvidia", name, "include")
        for at in sites
        for name in _WHEEL_FOLDERS[major]
    ]


def cuda(python: Interpreter, settings: Settings) -> Headers:
    """With no toolkit anywhere, the major version is that of the setting, or of the backend."""
    prefixes = (os.environ.get("CONDA_PREFIX"), python.prefix, *SYSTEM_PREFIXES)
    wanted, backend = (
        settings.cuda_headers,
        next((it.name[-2:] for it in python.backends()), ""),
    )
    runtimes = (name for name in CUDA_RUNTIMES if name.endswith(wanted or backend))
    on_loader_path = (
        at and at.resolve().parents[1] for at in map(_libraries.find_library, runtimes)
    )
    wheels = cuda_wheels(python, "13") + cuda_wheels(python, "12")
    folders = chain(wheels, _below(chain(prefixes, on_loader_path), python))
    found = _choose(
        python, "cuda_runtime.h", _CUDA_VARIABLES, folders, cuda_version, wanted
    )
    return found._replace(version=major_of(found.version) or backend)


def warn_of_cuda_variable(python: Interpreter, settings: Settings) -> None:
    """A wrong variable stops a compile, but not the use of a module that is already built."""
    if problem := cuda(python, settings).problem:
        report.warn(f"{problem.cause}. {problem.remedy}")


def cudnn_folders(python: Interpreter) -> Iterator[Path]:
    for name in ("cudnn", "cudnn_jit"):
        yield from (Path(site, "nvidia", name, "include") for site in python.path)
    prefixes = map(os.environ.get, ("CONDA_PREFIX", *_CUDA_VARIABLES))
    yield from _below((python.prefix, *prefixes, *SYSTEM_PREFIXES), python)


def cudnn(
    python: Interpreter, settings: Settings, frontend: str, tested: str | None
) -> Headers:
    variables, header = (
        ("CUDNN_INCLUDE_PATH", "CUDNN_PATH"),
        "cudnn.h with its cudnn_version.h",
    )
    wanted = settings.cudnn_headers
    found = _choose(
        python, header, variables, cudnn_folders(python), cudnn_version, wanted
    )
    if found.problem:
        raise found.problem
    return found if found.folder else Headers(to_download(settings, frontend, tested))


def newest_tested(tree: trees.Tree) -> str | None:
    """The newest cuDNN that the tree tests for. Older headers compile some of it out."""
    names = (n for n in tree if n.endswith((".h", ".cpp")) and not trees.in_package(n))
    pattern = (
        rb"CUDNN_VERSION >= (9[0-8]\d{3})\b"  # it writes 9.99.0 for "not released yet"
    )
    tested = [number for name in names for number in re.findall(pattern, tree[name])]
    return versions.public(max(map(int, tested))) if tested else None


def to_download(settings: Settings, frontend: str, tested: str | None) -> str:
    """The cuDNN to fetch. The backend is unknown, so none may be ruled out that need not be."""
    allowed = [
        each
        for each in DOWNLOADS
        if not identity.needs_new_backend(Build(frontend, cudnn_headers=each))
    ]
    enough = (
        version
        for version in allowed
        if versions.satisfies(version, f">={tested or 0}")
    )
    return settings.cudnn_headers or next(enough, allowed[-1])
