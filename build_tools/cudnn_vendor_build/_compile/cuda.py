"""Choose CUDA's headers. Every cache hit needs their major version, so this search is quick."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import NamedTuple

from .._settings import Settings
from .._system.errors import ToolchainError
from .._system.interpreter import Interpreter

VARIABLES = ("CUDAToolkit_ROOT", "CUDA_PATH", "CUDA_HOME")
SYSTEM_PREFIXES = ("/usr/local/cuda", "/usr/local", "/usr")
BACKENDS = ("nvidia-cudnn-cu", "nvidia-cudnn-jit-cu")  # each is followed by CUDA's major version
_WHEEL_FOLDERS = {"13": ("cu13",), "12": ("cuda_runtime", "cuda_nvcc", "cuda_cccl", "cuda_nvrtc")}


class Toolkit(NamedTuple):
    major: str | None  # None when nothing here says which
    folder: Path | None = None  # the one that holds cuda_runtime.h
    problem: ToolchainError | None = None  # a variable that is wrong, and was passed over


def major_of(version: str | None) -> str | None:
    return version and version.partition(".")[0]


def include_folders(prefix: str, python: Interpreter) -> list[Path]:
    """Where an installation may keep its headers."""
    names = ("include", f"include/{python.machine}-linux-gnu", "targets/*/include", ".")
    return [
        folder
        for name in names
        for folder in (sorted(Path(prefix).glob(name)) if "*" in name else [Path(prefix, name)])
    ]


def in_wheels(python: Interpreter, major: str) -> list[Path]:
    sites = [site for site in python.path if site.endswith("-packages")] or [python.site]
    return [
        Path(site, "nvidia", name, "include") for site in sites for name in _WHEEL_FOLDERS[major]
    ]


def version_in(folder: Path) -> str | None:
    """The version of the toolkit whose headers these are, such as 13.0."""
    if not all(os.path.isfile(folder / name) for name in ("cuda_runtime.h", "cuda_runtime_api.h")):
        return None
    text = (folder / "cuda_runtime_api.h").read_bytes()
    match = re.search(rb"#\s*define\s+CUDART_VERSION\s+(\d+)", text)
    return f"{int(match[1]) // 1000}.{int(match[1]) % 1000 // 10}" if match else None


def first_toolkit(folders: list[Path], wanted: str | None = None) -> Toolkit | None:
    found = (Toolkit(major_of(version_in(folder)), folder.absolute()) for folder in folders)
    return next((each for each in found if each.major and wanted in (None, each.major)), None)


def locate(python: Interpreter, settings: Settings) -> Toolkit:
    """A variable wins, then `cuda-headers`, then what is installed, then the backend's major."""
    problem = None
    for variable in filter(os.environ.get, VARIABLES):
        if found := first_toolkit(include_folders(os.environ[variable], python)):
            return found._replace(problem=problem)
        problem = problem or ToolchainError(
            f"{variable} is {os.environ[variable]}, which holds no cuda_runtime.h",
            f"Correct {variable}, or unset it to have the headers found or downloaded.",
        )
    folders = in_wheels(python, "13") + in_wheels(python, "12")
    for prefix in filter(None, (os.environ.get("CONDA_PREFIX"), python.prefix, *SYSTEM_PREFIXES)):
        folders += include_folders(prefix, python)
    if found := first_toolkit(folders, settings.cuda_headers):
        return found._replace(problem=problem)
    backend = next((name[-2:] for name in python.versions() if name.startswith(BACKENDS)), None)
    return Toolkit(settings.cuda_headers or backend, None, problem)
