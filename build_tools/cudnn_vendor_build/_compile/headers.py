"""Find the CUDA and DLPack headers, and complete what is there from its makers' wheels."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from .._store import pip, wheelfile
from .._store.cache import Cache
from .._system import disk, report
from .._system.errors import ToolchainError, failing_as
from .._system.interpreter import Interpreter
from . import cudnn

# For each header that the frontend needs, the wheels of CUDA 12 and of CUDA 13 that hold it.
# Exact versions, so that two machines with no toolkit make the same module.
_CUDA = {
    "cuda_runtime.h": ("nvidia-cuda-runtime-cu12==12.9.79", "nvidia-cuda-runtime==13.0.96"),
    "crt/host_config.h": ("nvidia-cuda-nvcc-cu12==12.9.86", "nvidia-cuda-crt==13.0.88"),
    "nv/target": ("nvidia-cuda-cccl-cu12==12.9.27", "nvidia-cuda-cccl==13.0.85"),
    "nvrtc.h": ("nvidia-cuda-nvrtc-cu12==12.9.86", "nvidia-cuda-nvrtc==13.0.88"),
}
_WHEEL_FOLDERS = {
    12: ("cuda_runtime", "cuda_nvcc", "cuda_cccl", "cuda_nvrtc"),
    13: ("cu13",),
}
_DLPACK = "apache-tvm-ffi==0.1.16"
_DLPACK_VARIABLE = "FETCHCONTENT_SOURCE_DIR_DLPACK"


class Need(NamedTuple):
    header: str
    folder: Path | None  # None when it must come from `wheel`
    wheel: str
    searched: tuple[Path, ...] = ()


def _need(header: str, wheel: str, folders: list[Path]) -> Need:
    found = next((folder for folder in folders if os.path.isfile(folder / header)), None)
    return Need(header, found and found.absolute(), wheel, tuple(dict.fromkeys(folders)))


def _in_wheels(python: Interpreter, major: int) -> list[Path]:
    sites = [Path(site) for site in python.path if site.endswith("-packages")] or [
        Path(python.site)
    ]
    return [site / "nvidia" / name / "include" for site in sites for name in _WHEEL_FOLDERS[major]]


def _toolkits(python: Interpreter) -> Iterator[Path]:
    for variable in cudnn.CUDA_VARIABLES:
        if prefix := os.environ.get(variable):
            folders = cudnn.include_folders(prefix, python)
            if not any(os.path.isfile(folder / "cuda_runtime.h") for folder in folders):
                raise ToolchainError(
                    f"{variable} is {prefix}, which holds no cuda_runtime.h",
                    f"Correct {variable}, or unset it to have the headers found or downloaded.",
                )
            yield from folders
    yield from _in_wheels(python, 13) + _in_wheels(python, 12)
    from cuda.pathfinder import find_nvidia_header_directory

    try:
        found = find_nvidia_header_directory("cudart")
    except (RuntimeError, OSError) as error:  # its probe runs in a child, which can fail
        report.detail(f"cuda-pathfinder failed: {error}")
        found = None
    if found:
        yield Path(found)


def cuda_version(folder: Path) -> str | None:
    try:
        text = (folder / "cuda_runtime_api.h").read_text("utf-8", "replace")
    except OSError:
        return None
    match = re.search(r"#\s*define\s+CUDART_VERSION\s+(\d+)", text)
    return f"{int(match[1]) // 1000}.{int(match[1]) % 1000 // 10}" if match else None


def cuda(python: Interpreter) -> list[Need]:
    """One toolkit, completed from wheels of its own major version. The runtime's need is first."""
    searched, version = [], None
    for folder in _toolkits(python):
        searched.append(folder)
        if os.path.isfile(folder / "cuda_runtime.h") and (version := cuda_version(folder)):
            break
    if version:
        major = 13 if int(version.partition(".")[0]) >= 13 else 12
        searched = [searched[-1], searched[-1] / "cccl", *_in_wheels(python, major)]
    else:
        major = 12 if "nvidia-cudnn-cu12" in python.versions() else 13
        searched = _in_wheels(python, major)
    return [_need(header, wheels[major - 12], searched) for header, wheels in _CUDA.items()]


def dlpack(python: Interpreter) -> Need:
    if explicit := os.environ.get(_DLPACK_VARIABLE):
        need = _need("dlpack/dlpack.h", _DLPACK, [Path(explicit, "include")])
        if need.folder is None:
            raise ToolchainError(
                f"{_DLPACK_VARIABLE} is {explicit}, which holds no include/dlpack/dlpack.h",
                f"Correct {_DLPACK_VARIABLE}, or unset it to have the header downloaded.",
            )
        return need
    # Not the system's: distributions ship versions too old for the frontend.
    sites = (site for site in python.path if os.path.isdir(site))
    return _need("dlpack/dlpack.h", _DLPACK, [Path(site, "tvm_ffi/include") for site in sites])


def _item(need: Need) -> str:
    return need.wheel.replace("==", "-")


def is_at_hand(need: Need, cache: Cache) -> bool:
    return bool(need.folder or cache.get("headers", _item(need)))


def missing(need: Need, cache: Cache) -> str:
    places = ", ".join(map(str, (*need.searched, cache.root / "headers")))
    return f"{need.header}, which the wheel {need.wheel} holds. Looked in {places}"


def provide(need: Need, cache: Cache, python: Interpreter) -> Path:
    """The folder that holds the header. Of a wheel, only the headers are kept."""

    def fill(folder: Path) -> None:
        with report.step(f"Downloading {need.wheel} for its headers"), cache.scratch() as scratch:
            with failing_as(ToolchainError, "Check pip's index, and run the command again."):
                files = wheelfile.read(pip.download(cache, python, need.wheel, scratch), "include/")
            anchors = [name for name in files if name.endswith(f"/include/{need.header}")]
            if not anchors:
                raise ToolchainError(f"{need.wheel} holds no {need.header}", "Check pip's index.")
            top = min(anchors, key=len).removesuffix(need.header)
            kept = {name[len(top) :]: data for name, data in files.items() if name.startswith(top)}
            disk.write_tree(folder / "include", kept)

    return need.folder or cache.ensure("headers", _item(need), fill) / "include"
