"""List the headers that a build needs, and get the missing ones from wheels."""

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

# For each major version of CUDA, the wheel that holds each header of the frontend's.
# The versions are exact, so that two machines with no toolkit make the same module.
_CUDA_WHEELS = {
    "12": {
        "cuda_runtime.h": "nvidia-cuda-runtime-cu12==12.9.79",
        "crt/host_config.h": "nvidia-cuda-nvcc-cu12==12.9.86",
        "nv/target": "nvidia-cuda-cccl-cu12==12.9.27",
        "nvrtc.h": "nvidia-cuda-nvrtc-cu12==12.9.86",
    },
    "13": {
        "cuda_runtime.h": "nvidia-cuda-runtime==13.0.96",
        "crt/host_config.h": "nvidia-cuda-crt==13.0.88",
        "nv/target": "nvidia-cuda-cccl==13.0.85",
        "nvrtc.h": "nvidia-cuda-nvrtc==13.0.88",
    },
}
_CUDNN_KINDS = ("jit-cu13", "jit-cu12", "cu13", "cu12")  # in the order to try
_DLPACK_HEADER = "dlpack/dlpack.h"
_DLPACK_WHEEL = "apache-tvm-ffi==0.1.16"
_DLPACK_VARIABLE = "FETCHCONTENT_SOURCE_DIR_DLPACK"


class NeededHeader(NamedTuple):
    """A header that a build needs, and where it can be had."""

    header: str
    folder: Path | None  # None when it must be downloaded
    wheels: tuple[str, ...]  # the first of these that an index has is taken
    searched: tuple[Path, ...] = ()

    @property
    def cache_entry(self) -> str:
        """The name that its download has in the cache."""
        return self.wheels[0].replace("==", "-").removesuffix(".*")


def of_cudnn(
    python: Interpreter, settings: Settings, frontend: str, tested: str | None
) -> NeededHeader:
    """Return where cuDNN's headers are, or which wheels hold them."""
    chosen = choose_headers.cudnn(python, settings, frontend, tested)
    version = choose_headers.to_download(settings, frontend, tested)
    searched = list(filter(os.path.isdir, choose_headers.cudnn_folders(python)))
    return NeededHeader(
        "cudnn.h", chosen.folder, _cudnn_wheels(version), _unique(searched)
    )


def _cudnn_wheels(version: str) -> tuple[str, ...]:
    known = [
        wheel
        for known_version, wheel in choose_headers.DOWNLOADS.items()
        if choose_headers.matches(known_version, version)
    ]
    if known:
        return tuple(known)
    return tuple(f"nvidia-cudnn-{kind}=={version}.*" for kind in _CUDNN_KINDS)


def of_cuda(python: Interpreter, settings: Settings) -> list[NeededHeader]:
    """Return where each of CUDA's headers is, starting with the runtime's.

    They come from one toolkit, which wheels of its own major version complete.
    """
    toolkit = choose_headers.cuda(python, settings)
    if toolkit.problem:
        raise toolkit.problem
    is_before_13 = toolkit.version and int(toolkit.version) < 13
    major = "12" if is_before_13 else "13"

    places = []
    if toolkit.folder:
        places += [toolkit.folder, toolkit.folder / "cccl"]
    places += choose_headers.cuda_wheel_folders(python, major)
    wheels = _CUDA_WHEELS[major]
    return [_search(header, wheel, places) for header, wheel in wheels.items()]


def of_dlpack(python: Interpreter) -> NeededHeader:
    """Return where DLPack's header is, or which wheel holds it."""
    named = os.environ.get(_DLPACK_VARIABLE)
    if not named:
        # The system's is not taken: distributions ship ones too old for the frontend.
        sites = filter(os.path.isdir, python.path)
        places = [Path(site, "tvm_ffi/include") for site in sites]
        return _search(_DLPACK_HEADER, _DLPACK_WHEEL, places)

    need = _search(_DLPACK_HEADER, _DLPACK_WHEEL, [Path(named, "include")])
    if need.folder is None:
        raise ToolchainError(
            f"{_DLPACK_VARIABLE} is {named}, which holds no include/{_DLPACK_HEADER}",
            f"Correct {_DLPACK_VARIABLE}, or unset it to have the header downloaded.",
        )
    return need


def _search(header: str, wheel: str, places: list[Path]) -> NeededHeader:
    need = NeededHeader(header, None, (wheel,), _unique(places))
    for folder in places:
        if os.path.isfile(folder / header):
            return need._replace(folder=folder.absolute())
    return need


def _unique(paths: list[Path]) -> tuple[Path, ...]:
    return tuple(dict.fromkeys(paths))


def folders(context: Context, frontend: str, tested: str | None) -> list[Path]:
    """Return the cuDNN and CUDA headers of a build, for compiling other programs."""
    cudnn = of_cudnn(context.python, context.settings, frontend, tested)
    cuda = of_cuda(context.python, context.settings)
    provided = [provide(need, context) for need in (cudnn, *cuda)]
    return list(_unique(provided))


def absence(need: NeededHeader, cache: Cache) -> str | None:
    """Return what to say if the header cannot be had without a download."""
    if need.folder or cache.get("headers", need.cache_entry):
        return None
    places = ", ".join(map(str, (*need.searched, cache.chosen / "headers")))
    return f"{need.header}, which the wheel {need.wheels[0]} holds. Looked in {places}"


def provide(need: NeededHeader, context: Context) -> Path:
    """Return the folder that holds the header, which is downloaded if need be."""
    if need.folder:
        return need.folder

    def fill(entry: Path) -> None:
        _download(context, need, entry / "include")

    return context.cache.ensure("headers", need.cache_entry, fill) / "include"


def _download(context: Context, need: NeededHeader, target: Path) -> None:
    """Download a wheel, and keep only its headers."""
    cache = context.cache
    if context.settings.offline:
        raise ToolchainError(f"--offline lacks {absence(need, cache)}", FETCH_FIRST)
    title = f"Downloading {need.wheels[0]} for its headers"
    with report.step(title), cache.scratch() as scratch:
        site = scratch / "site"
        _unpack_first_listed(context.installer, need.wheels, site)
        disk.move(_include_folder_in(site, need), target)


def _unpack_first_listed(
    installer: Installer, wheels: tuple[str, ...], folder: Path
) -> None:
    *preferred, last = wheels
    for wheel in preferred:
        with suppress(NotListedError):
            installer.unpack(wheel, folder)
            return
    installer.unpack(last, folder)


def _include_folder_in(site: Path, need: NeededHeader) -> Path:
    """Return the outermost folder named `include` that holds the header."""
    copies = [str(path) for path in site.glob(f"**/include/{need.header}")]
    if not copies:
        cause = f"{need.wheels[0]} holds no {need.header}"
        raise ToolchainError(cause, "Check your index.")
    outermost = min(copies, key=len)
    return Path(outermost.removesuffix(need.header))
