"""Choose the headers of cuDNN and of CUDA.

A variable wins, then a setting, and then what is installed.

Every cache hit needs their versions, and may be for another interpreter than ours. So
the search does without cuda-pathfinder, which is slow to import and sees only our own
environment.
"""

import os
import re
from collections.abc import Callable, Iterable, Iterator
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
_CUDNN_VARIABLES = ("CUDNN_INCLUDE_PATH", "CUDNN_PATH")
# The folders under nvidia/ that the wheels of each major version of CUDA fill.
_CUDA_WHEEL_FOLDERS = {
    "13": ("cu13",),
    "12": ("cuda_runtime", "cuda_nvcc", "cuda_cccl", "cuda_nvrtc"),
}
# These are for a machine with no cuDNN, oldest first. A JIT wheel has the same headers
# as the full one, in a sixth of the download.
DOWNLOADS = {
    "9.21.1": "nvidia-cudnn-jit-cu13==9.21.1.3",
    "9.27.0": "nvidia-cudnn-jit-cu13==9.27.0.42",
    "9.29.0": "nvidia-cudnn-cu13==9.29.0.40",
}
# The frontend writes 99900 for "not released yet", which this leaves out.
_CUDNN_VERSION_TEST = rb"CUDNN_VERSION >= (9[0-8]\d{3})\b"


class Headers(NamedTuple):
    """The headers of one library that a build would use."""

    # cuDNN's has three numbers, or the setting's two. CUDA's has one, or is empty.
    version: str
    # This is None when they must be downloaded.
    folder: Path | None = None
    # This tells of a variable that is wrong, and was passed over.
    problem: ToolchainError | None = None


class _HeaderKind(NamedTuple):
    """How the headers of one library are named and recognised."""

    description: str
    variables: tuple[str, ...]
    version_in: Callable[[Path], str | None]


def cudnn(
    python: Interpreter, settings: Settings, frontend: str, tested: str | None
) -> Headers:
    """Return the cuDNN headers for a frontend.

    `tested` is the newest cuDNN that an `#if` in the frontend's code asks for.
    """
    found = find_cudnn(python, settings)
    if found.problem:
        raise found.problem
    if found.folder:
        return found
    return Headers(to_download(settings, frontend, tested))


def find_cudnn(python: Interpreter, settings: Settings) -> Headers:
    """Return the cuDNN headers on this machine, which may be none."""
    kind = _HeaderKind(
        "cudnn.h with its cudnn_version.h", _CUDNN_VARIABLES, cudnn_version
    )
    return _choose(kind, python, cudnn_folders(python), settings.cudnn_headers)


def cuda(python: Interpreter, settings: Settings) -> Headers:
    """Return the CUDA headers, with only their major version.

    With no toolkit anywhere, that is the setting's, or else the installed backend's.
    """
    kind = _HeaderKind("cuda_runtime.h", _CUDA_VARIABLES, cuda_version)
    backend_major = _cuda_major_of_backend(python)
    folders = _cuda_folders(python, settings.cuda_headers or backend_major)
    found = _choose(kind, python, folders, settings.cuda_headers)
    return found._replace(version=major_of(found.version) or backend_major)


def warn_of_cuda_variable(python: Interpreter, settings: Settings) -> None:
    """Warn of a wrong variable, which stops a compile but not the use of a module."""
    if problem := cuda(python, settings).problem:
        report.warn(f"{problem.cause}. {problem.remedy}")


def _choose(
    kind: _HeaderKind, python: Interpreter, folders: Iterable[Path], wanted: str | None
) -> Headers:
    """Return the headers that a variable names, or else the first wanted ones."""
    problem = None
    for name in kind.variables:
        prefix = os.environ.get(name)
        if not prefix:
            continue
        for folder in _include_folders(prefix, python):
            if version := kind.version_in(folder):
                return Headers(version, folder.absolute(), problem)
        if problem is None:
            problem = ToolchainError(
                f"{name} is {prefix}, which holds no {kind.description}",
                f"Correct {name}, or unset it to have the headers found or downloaded.",
            )

    for folder in folders:
        version = kind.version_in(folder)
        if version and (not wanted or matches(version, wanted)):
            # A setting such as "9.21" names the headers, so that all of its patch
            # releases share their builds.
            return Headers(wanted or version, folder.absolute(), problem)
    return Headers(wanted or "", None, problem)


def cudnn_folders(python: Interpreter) -> Iterator[Path]:
    """Yield the folders that may hold cuDNN's headers, in the order to search them."""
    for name in ("cudnn", "cudnn_jit"):
        for site in python.path:
            yield Path(site, "nvidia", name, "include")
    named = _values_of("CONDA_PREFIX", *_CUDA_VARIABLES)
    for prefix in (python.prefix, *named, *SYSTEM_PREFIXES):
        yield from _include_folders(prefix, python)


def _cuda_folders(python: Interpreter, major: str) -> Iterator[Path]:
    """Yield the folders that may hold CUDA's headers, in the order to search them.

    Last comes the toolkit that the loader finds for `major`, or for any if it is empty.
    """
    yield from cuda_wheel_folders(python, "13")
    yield from cuda_wheel_folders(python, "12")
    for prefix in (*_values_of("CONDA_PREFIX"), python.prefix, *SYSTEM_PREFIXES):
        yield from _include_folders(prefix, python)
    for name in CUDA_RUNTIMES:
        if major and not name.endswith(f".{major}"):
            continue
        if library := _libraries.find_library(name):
            toolkit = library.resolve().parent.parent
            yield from _include_folders(toolkit, python)


def cuda_wheel_folders(python: Interpreter, major: str) -> list[Path]:
    """Return the folders where the wheels of one CUDA would keep their headers."""
    sites = [site for site in python.path if site.endswith("-packages")]
    folders = []
    for site in sites or [python.site]:
        for name in _CUDA_WHEEL_FOLDERS[major]:
            folders.append(Path(site, "nvidia", name, "include"))
    return folders


def _include_folders(prefix: str | Path, python: Interpreter) -> Iterator[Path]:
    """Yield the folders where an installation may keep its headers."""
    top = Path(prefix)
    yield top / "include"
    yield top / f"include/{python.machine}-linux-gnu"
    yield from sorted(top.glob("targets/*/include"))
    yield top


def _values_of(*variables: str) -> list[str]:
    return [os.environ[name] for name in variables if os.environ.get(name)]


def _cuda_major_of_backend(python: Interpreter) -> str:
    """Return the CUDA that the installed cuDNN wheel is for, or an empty string."""
    backends = python.backends()
    # Its name ends in the number, as nvidia-cudnn-cu13 does.
    return backends[0].name[-2:] if backends else ""


def cudnn_version(folder: Path) -> str | None:
    """Return the version of the cuDNN headers in a folder, if it holds any."""
    if not os.path.isfile(folder / "cudnn.h"):
        return None
    text = _header_text(folder / "cudnn_version.h")
    major = _defined_number(text, "CUDNN_MAJOR")
    minor = _defined_number(text, "CUDNN_MINOR")
    patch = _defined_number(text, "CUDNN_PATCHLEVEL")
    if major is None or minor is None or patch is None:
        return None
    return f"{major}.{minor}.{patch}"


def cuda_version(folder: Path) -> str | None:
    """Return the version of the CUDA headers in a folder, if it holds any."""
    if not os.path.isfile(folder / "cuda_runtime.h"):
        return None
    text = _header_text(folder / "cuda_runtime_api.h")
    number = _defined_number(text, "CUDART_VERSION")
    if number is None:
        return None
    # CUDA 12.4 is written 12040.
    major, rest = divmod(int(number), 1000)
    return f"{major}.{rest // 10}"


def _header_text(path: Path) -> str:
    return path.read_text("utf-8", "replace") if os.path.isfile(path) else ""


def _defined_number(text: str, macro: str) -> str | None:
    match = re.search(rf"#\s*define\s+{macro}\s+(\d+)", text)
    return match[1] if match else None


def newest_tested(tree: trees.Tree) -> str | None:
    """Return the newest cuDNN that an `#if` in the tree's C++ asks for.

    Older headers compile some of the tree's features out.
    """
    tested: list[int] = []
    for name in tree:
        if name.endswith((".h", ".cpp")) and not trees.in_package(name):
            tested += map(int, re.findall(_CUDNN_VERSION_TEST, tree[name]))
    if not tested:
        return None
    # This turns cuDNN's own form, such as 92100, into 9.21.0.
    return versions.public(max(tested))


def to_download(settings: Settings, frontend: str, tested: str | None) -> str:
    """Return the version of cuDNN whose headers to fetch.

    The backend is unknown, and newer headers can rule out older backends. So this is
    the oldest that has every feature which the frontend can use, or else the newest.
    """
    if settings.cudnn_headers:
        return settings.cudnn_headers
    allowed = [
        version
        for version in DOWNLOADS
        if not identity.needs_new_backend(Build(frontend, cudnn_headers=version))
    ]
    for version in allowed:
        if not tested or versions.satisfies(version, f">={tested}"):
            return version
    return allowed[-1]


def matches(version: str | None, wanted: str) -> bool:
    """Return whether a version starts with the wanted numbers, as 9.5.1 does 9.5."""
    return f"{version}.".startswith(f"{wanted}.")


def major_of(version: str | None) -> str | None:
    """Return a version's first number."""
    if version is None:
        return None
    return version.partition(".")[0]
