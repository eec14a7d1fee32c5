"""Find cuDNN's headers.

Every cache hit needs their version, and it may be for another interpreter than ours. So this
search does without cuda-pathfinder, which is slow to import and sees only our own environment.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from cudnn_vendor import _versions

from .._system.errors import ToolchainError
from .._system.interpreter import Interpreter

# For a machine with no cuDNN. The backend that will be used is unknown, so up to 1.23 the headers
# stay below 9.22: see the defect needs-backend-9.22.
_DOWNLOADS = {"<1.24": "9.21.1.3", ">=0": "9.27.0.42"}
CUDA_VARIABLES = ("CUDAToolkit_ROOT", "CUDA_PATH", "CUDA_HOME")


class Headers(NamedTuple):
    version: str
    folder: Path | None  # None when they must be downloaded


def _download(frontend: str) -> str:
    return next(v for releases, v in _DOWNLOADS.items() if _versions.satisfies(frontend, releases))


def wheel(frontend: str) -> str:
    """The JIT wheel has the same headers as the full one, in a sixth of the download."""
    return f"nvidia-cudnn-jit-cu13=={_download(frontend)}"


def include_folders(prefix: str, python: Interpreter) -> list[Path]:
    names = ("include", f"include/{python.machine}-linux-gnu", "targets/*/include", ".")
    return [
        folder
        for name in names
        for folder in (sorted(Path(prefix).glob(name)) if "*" in name else [Path(prefix, name)])
    ]


def search_path(python: Interpreter) -> Iterator[Path]:
    for name in ("cudnn", "cudnn_jit"):
        yield from (Path(site, "nvidia", name, "include") for site in python.path)
    prefixes = [os.environ.get(name) for name in ("CONDA_PREFIX", *CUDA_VARIABLES)]
    for prefix in (python.prefix, *prefixes, "/usr/local/cuda", "/usr/local", "/usr"):
        if prefix:
            yield from include_folders(prefix, python)


def locate(python: Interpreter, frontend: str) -> Headers:
    for variable in ("CUDNN_INCLUDE_PATH", "CUDNN_PATH"):
        if prefix := os.environ.get(variable):
            found = next(filter(None, map(_inspect, include_folders(prefix, python))), None)
            if found is None:
                raise ToolchainError(
                    f"{variable} is {prefix}, which holds no cudnn.h with its cudnn_version.h",
                    f"Correct {variable}, or unset it to have the headers found or downloaded.",
                )
            return found
    absent = Headers(_download(frontend).rpartition(".")[0], None)
    return next(filter(None, map(_inspect, search_path(python))), absent)


def _inspect(folder: Path) -> Headers | None:
    if not all(os.path.isfile(folder / name) for name in ("cudnn.h", "cudnn_version.h")):
        return None
    text = (folder / "cudnn_version.h").read_text("utf-8", "replace")
    parts = [
        re.search(rf"#\s*define\s+CUDNN_{part}\s+(\d+)", text)
        for part in ("MAJOR", "MINOR", "PATCHLEVEL")
    ]
    numbers = [match[1] for match in parts if match]
    return Headers(".".join(numbers), folder.absolute()) if len(numbers) == 3 else None
