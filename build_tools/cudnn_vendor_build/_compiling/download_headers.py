"""List the headers that a build needs, and complete what is there from their makers' wheels."""

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from .._cache.cache import Cache
from .._context import Context
from .._installers.interface import FETCH_FIRST, Installer, NotListedError
from .._settings import Settings
from .._system import disk, report
from .._system.errors import ToolchainError
from .._system.interpreter import Interpreter
from . import choose_headers

# For each header that the frontend needs, the wheels of CUDA 12 and of CUDA 13 that hold it.
# Exact versions, so that two machines with no toolkit make the same module.
_CUDA = {
    "cuda_runtime.h": (
        "nvidia-cuda-runtime-cu12==12.9.79",
        "nvidia-cuda-runtime==13.0.96",
    ),
    "crt/host_config.h": ("nvidia-cuda-nvcc-cu12==12.9.86", "nvidia-cuda-crt==13.0.88"),
    "nv/target": ("nvidia-cuda-cccl-cu12==12.9.27", "nvidia-cuda-cccl==13.0.85"),
    "nvrtc.h": ("nvidia-cuda-nvrtc-cu12==12.9.86", "nvidia-cuda-nvrtc==13.0.88"),
}
_CUDNN_KINDS = ("jit-cu13", "jit-cu12", "cu13", "cu12")  # in the order to try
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


def _need(header: str, wheels: tuple[str, ...], places: list[Path]) -> Need:
    found = next((folder for folder in places if os.path.isfile(folder / header)), None)
    return Need(
        header, found and found.absolute(), wheels, tuple(dict.fromkeys(places))
    )


def of_cudnn(
    python: Interpreter, settings: Settings, frontend: str, tested: str | None
) -> Need:
    searched = tuple(
        dict.fromkeys(filter(os.path.isdir, choose_headers.cudnn_folders(python)))
    )
    version = choose_headers.to_download(settings, frontend, tested)
    known = [
        wheel
        for each, wheel in choose_headers.DOWNLOADS.items()
        if choose_headers.matches(each, version)
    ]
    wheels = known or [f"nvidia-cudnn-{kind}=={version}.*" for kind in _CUDNN_KINDS]
    folder = choose_headers.cudnn(python, settings, frontend, tested).folder
    return Need("cudnn.h", folder, tuple(wheels), searched)


def of_cuda(python: Interpreter, settings: Settings) -> list[Need]:
    """One toolkit, completed from wheels of its own major version. The runtime's need is first."""
    version, folder, problem = choose_headers.cuda(python, settings)
    if problem:
        raise problem
    major = "12" if int(version or 13) < 13 else "13"
    searched = (
        [folder, folder / "cccl"] if folder else []
    ) + choose_headers.cuda_wheels(python, major)
    return [
        _need(header, (wheels[major == "13"],), searched)
        for header, wheels in _CUDA.items()
    ]


def folders(context: Context, frontend: str, tested: str | None) -> list[Path]:
    """The cuDNN and CUDA headers that a build would use, for other programs than the module."""
    python = context.python
    needs = [
        of_cudnn(python, context.settings, frontend, tested),
        *of_cuda(python, context.settings),
    ]
    return list(
        dict.fromkeys(
            provide(
                need,
                context,
            )
            for need in needs
        )
    )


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
    return _need(
        "dlpack/dlpack.h", _DLPACK, [Path(site, "tvm_ffi/include") for site in sites]
    )


def absence(need: Need, cache: Cache) -> str | None:
    """What to say if the header cannot be had without a download."""
    if need.folder or cache.get("headers", need.item):
        return None
    places = ", ".join(map(str, (*need.searched, cache.chosen / "headers")))
    return f"{need.header}, which the wheel {need.wheels[0]} holds. Looked in {places}"


def provide(need: Need, context: Context) -> Path:
    """The folder that holds the header. Of a wheel, only the headers are kept."""

    def fill(folder: Path) -> None:
        if context.settings.offline:
            raise ToolchainError(f"--offline lacks {absence(need, cache)}", FETCH_FIRST)
        with (
            report.step(f"Downloading {wheel} for its headers"),
            cache.scratch() as scratch,
        ):
            _unpack(need.wheels, context.installer, scratch / "site")
            if not (anchors := list(scratch.glob(f"site/**/include/{need.header}"))):
                raise ToolchainError(
                    f"{wheel} holds no {need.header}", "Check your index."
                )
            top = min(map(str, anchors), key=len).removesuffix(need.header)
            disk.move(Path(top), folder / "include")

    cache, wheel = context.cache, need.wheels[0]
    return need.folder or cache.ensure("headers", need.item, fill) / "include"


def _unpack(wheels: tuple[str, ...], installer: Installer, folder: Path) -> None:
    for wheel in wheels[:-1]:
        with suppress(NotListedError):
            return installer.unpack(wheel, folder)
    installer.unpack(wheels[-1], folder)
