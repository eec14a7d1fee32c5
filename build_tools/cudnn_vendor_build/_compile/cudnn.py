"""Choose cuDNN's headers.

Every cache hit needs their version, and it may be for another interpreter than ours. So this
search does without cuda-pathfinder, which is slow to import and sees only our own environment.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from cudnn_vendor import _core

from .._settings import Settings
from .._source import trees
from .._system import identity, versions
from .._system.errors import ToolchainError
from .._system.interpreter import Distribution, Interpreter
from . import cuda

# For a machine with no cuDNN, oldest first. A JIT wheel has the same headers as the full one, in
# a sixth of the download.
_DOWNLOADS = {
    "9.21.1": "nvidia-cudnn-jit-cu13==9.21.1.3",
    "9.27.0": "nvidia-cudnn-jit-cu13==9.27.0.42",
    "9.29.0": "nvidia-cudnn-cu13==9.29.0.40",
}
_PROJECTS = (
    "nvidia-cudnn-jit-cu13",
    "nvidia-cudnn-jit-cu12",
    "nvidia-cudnn-cu13",
    "nvidia-cudnn-cu12",
)


class Headers(NamedTuple):
    version: str  # three numbers, or two where `cudnn-headers` gives two
    folder: Path | None  # None when they must be downloaded


def matches(version: str | None, wanted: str) -> bool:
    return f"{version}.".startswith(f"{wanted}.")


def backends(python: Interpreter) -> list[Distribution]:
    """The wheels of cuDNN itself that are installed."""
    return [found for found in python.distributions() if found.name.startswith(cuda.BACKENDS)]


def newest_tested(tree: trees.Tree) -> str | None:
    """The newest cuDNN that the tree tests for. Older headers compile some of it out."""
    names = (n for n in tree if n.endswith((".h", ".cpp")) and not trees.in_package(n))
    # The frontend writes 9.99.0 for "not released yet".
    tested = [
        n for name in names for n in re.findall(rb"CUDNN_VERSION >= (9[0-8]\d{3})\b", tree[name])
    ]
    return versions.public(max(map(int, tested))) if tested else None


def to_download(settings: Settings, frontend: str, tested: str | None) -> str:
    """The version to fetch. The backend is unknown, so none may be ruled out that need not be."""
    if settings.cudnn_headers:
        return settings.cudnn_headers
    allowed = [
        version
        for version in _DOWNLOADS
        if _core.NEEDS_NEW_BACKEND not in identity.defects(frontend, (), version)
    ]
    enough = (version for version in allowed if versions.satisfies(version, f">={tested or 0}"))
    return next(enough, allowed[-1])


def wheels(version: str) -> tuple[str, ...]:
    """The requirements to try, in order, for the headers of a version."""
    known = [wheel for each, wheel in _DOWNLOADS.items() if matches(each, version)]
    return tuple(known or (f"{name}=={version}.*" for name in _PROJECTS))


def search_path(python: Interpreter) -> Iterator[Path]:
    for name in ("cudnn", "cudnn_jit"):
        yield from (Path(site, "nvidia", name, "include") for site in python.path)
    prefixes = [os.environ.get(name) for name in ("CONDA_PREFIX", *cuda.VARIABLES)]
    for prefix in filter(None, (python.prefix, *prefixes, *cuda.SYSTEM_PREFIXES)):
        yield from cuda.include_folders(prefix, python)


def locate(python: Interpreter, settings: Settings, frontend: str, tested: str | None) -> Headers:
    """A variable wins, then `cudnn-headers`, then what is installed."""
    for variable in ("CUDNN_INCLUDE_PATH", "CUDNN_PATH"):
        if prefix := os.environ.get(variable):
            found = next(filter(None, map(inspect, cuda.include_folders(prefix, python))), None)
            if found is None:
                raise ToolchainError(
                    f"{variable} is {prefix}, which holds no cudnn.h with its cudnn_version.h",
                    f"Correct {variable}, or unset it to have the headers found or downloaded.",
                )
            return found
    for found in filter(None, map(inspect, search_path(python))):
        if matches(found.version, settings.cudnn_headers or found.version):
            return Headers(settings.cudnn_headers or found.version, found.folder)
    return Headers(to_download(settings, frontend, tested), None)


def inspect(folder: Path) -> Headers | None:
    if not all(os.path.isfile(folder / name) for name in ("cudnn.h", "cudnn_version.h")):
        return None
    text = (folder / "cudnn_version.h").read_text("utf-8", "replace")
    parts = [
        re.search(rf"#\s*define\s+CUDNN_{part}\s+(\d+)", text)
        for part in ("MAJOR", "MINOR", "PATCHLEVEL")
    ]
    numbers = [match[1] for match in parts if match]
    return Headers(".".join(numbers), folder.absolute()) if len(numbers) == 3 else None
