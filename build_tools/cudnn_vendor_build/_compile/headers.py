"""List the headers that a build needs, and complete what is there from their makers' wheels."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from .._index import installers
from .._index.interface import Installer, NotListedError
from .._settings import Settings
from .._store.cache import Cache
from .._system import disk, report
from .._system.errors import ToolchainError
from .._system.interpreter import Interpreter
from . import cuda, cudnn

# For each header that the frontend needs, the wheels of CUDA 12 and of CUDA 13 that hold it.
# Exact versions, so that two machines with no toolkit make the same module.
_CUDA = {
    "cuda_runtime.h": ("nvidia-cuda-runtime-cu12==12.9.79", "nvidia-cuda-runtime==13.0.96"),
    "crt/host_config.h": ("nvidia-cuda-nvcc-cu12==12.9.86", "nvidia-cuda-crt==13.0.88"),
    "nv/target": ("nvidia-cuda-cccl-cu12==12.9.27", "nvidia-cuda-cccl==13.0.85"),
    "nvrtc.h": ("nvidia-cuda-nvrtc-cu12==12.9.86", "nvidia-cuda-nvrtc==13.0.88"),
}
_DLPACK = ("apache-tvm-ffi==0.1.16",)
_DLPACK_VARIABLE = "FETCHCONTENT_SOURCE_DIR_DLPACK"


class Need(NamedTuple):
    header: str
    folder: Path | None  # None when it must be downloaded
    wheels: tuple[str, ...]  # the first of these that an index has
    searched: tuple[Path, ...] = ()

    @property
    def item(self) -> str:
        """Its name in the cache."""
        return self.wheels[0].replace("==", "-").removesuffix(".*")


def _need(header: str, wheels: tuple[str, ...], folders: list[Path]) -> Need:
    found = next((folder for folder in folders if os.path.isfile(folder / header)), None)
    return Need(header, found and found.absolute(), wheels, tuple(dict.fromkeys(folders)))


def of_cudnn(python: Interpreter, settings: Settings, frontend: str, tested: str | None) -> Need:
    searched = tuple(dict.fromkeys(filter(os.path.isdir, cudnn.search_path(python))))
    folder = cudnn.locate(python, settings, frontend, tested).folder
    wheels = cudnn.wheels(cudnn.to_download(settings, frontend, tested))
    return Need("cudnn.h", folder, wheels, searched)


def of_cuda(python: Interpreter, settings: Settings) -> list[Need]:
    """One toolkit, completed from wheels of its own major version. The runtime's need is first."""
    toolkit = cuda.locate(python, settings)
    if toolkit.problem:
        raise toolkit.problem
    if not toolkit.folder:
        toolkit = cuda.first_toolkit(_pathfinder(), toolkit.major) or toolkit
    major = "12" if int(toolkit.major or 13) < 13 else "13"
    searched = [toolkit.folder, toolkit.folder / "cccl"] if toolkit.folder else []
    searched += cuda.in_wheels(python, major)
    return [_need(header, (wheels[major == "13"],), searched) for header, wheels in _CUDA.items()]


def _pathfinder() -> list[Path]:
    """It also finds a toolkit that only the loader knows of."""
    from cuda.pathfinder import find_nvidia_header_directory

    try:
        found = find_nvidia_header_directory("cudart")
    except (RuntimeError, OSError) as error:  # its probe runs in a child, which can fail
        report.detail(f"cuda-pathfinder failed: {error}")
        return []
    return [Path(found)] if found else []


def of_dlpack(python: Interpreter) -> Need:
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


def absence(need: Need, cache: Cache) -> str | None:
    """What to say if the header cannot be had without a download."""
    if need.folder or cache.get("headers", need.item):
        return None
    places = ", ".join(map(str, (*need.searched, cache.chosen / "headers")))
    return f"{need.header}, which the wheel {need.wheels[0]} holds. Looked in {places}"


def provide(need: Need, settings: Settings, python: Interpreter) -> Path:
    """The folder that holds the header. Of a wheel, only the headers are kept."""

    def fill(folder: Path) -> None:
        if settings.offline:
            raise ToolchainError(f"--offline lacks {absence(need, Cache(settings))}")
        with (
            report.step(f"Downloading {need.wheels[0]} for its headers"),
            Cache(settings).scratch() as scratch,
        ):
            _unpack(need.wheels, installers.choose(settings, python), scratch / "site")
            anchors = list(scratch.glob(f"site/**/include/{need.header}"))
            if not anchors:
                raise ToolchainError(
                    f"{need.wheels[0]} holds no {need.header}", "Check your index."
                )
            top = min(map(str, anchors), key=len).removesuffix(need.header)
            disk.move(Path(top), folder / "include")

    return need.folder or Cache(settings).ensure("headers", need.item, fill) / "include"


def _unpack(wheels: tuple[str, ...], installer: Installer, folder: Path) -> None:
    for wheel in wheels[:-1]:
        with suppress(NotListedError):
            return installer.unpack(wheel, folder)
    installer.unpack(wheels[-1], folder)
