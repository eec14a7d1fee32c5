"""Get libcudnn and the CUDA runtime loaded, and find out in advance when that would be fatal."""

from __future__ import annotations

import os
import sys

from . import _native, _versions
from ._outcomes import FrontendUnavailableError, describe

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

_INSTALL_RUNTIME = "Run `pip install nvidia-cuda-runtime`, or its -cu12 for CUDA 12."
CUDART_VARIABLE = "CUDNN_FRONTEND_CUDART_LIB_NAME"
_WHEELS = ("nvidia/cudnn/lib", "nvidia/cudnn_jit/lib")
_RUNTIMES = {"libcudart.so.13": "nvidia/cu13/lib", "libcudart.so.12": "nvidia/cuda_runtime/lib"}


def _sites() -> list[str]:
    return [entry for entry in sys.path if entry and isinstance(entry, str)]


def remedy() -> str:
    """How to get a backend. If one is listed as installed, a plain `pip install` does nothing."""
    for site in filter(os.path.isdir, _sites()):
        for folder in os.listdir(site):
            if folder.startswith(("nvidia_cudnn_cu", "nvidia_cudnn_jit_cu")) and "-" in folder:
                name, _, version = folder.removesuffix(".dist-info").partition("-")
                requirement = f"{name.replace('_', '-')}=={version}"
                return f"Run `pip install --force-reinstall --no-deps '{requirement}'`."
    return "Run `pip install nvidia-cudnn-cu13`, or nvidia-cudnn-cu12 for CUDA 12."


def _first(folders: Iterable[str]) -> str | None:
    names = ("libcudnn.so.9", "libcudnn.so.8", "libcudnn.so")
    paths = (f"{folder}/{name}" for folder in folders if folder for name in names)
    return next(filter(os.path.isfile, paths), None)


def _in_wheels(sites: list[str]) -> str | None:
    return _first(f"{site}/{wheel}" for wheel in _WHEELS for site in sites)


def _frontends_choice(version: str) -> str | None:
    """The library that the frontend finds by its own search."""
    import sysconfig

    explicit = _first(os.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep))
    wheel = _in_wheels([sysconfig.get_path("purelib")])
    if _versions.satisfies(version, ">=1.34"):
        wheel = wheel or _in_wheels(_sites())
    return (explicit or wheel) if _versions.satisfies(version, ">=1.24") else (wheel or explicit)


def _missed() -> str | None:
    """A library that the frontend does not look for."""
    prefix = os.environ.get("CUDNN_PATH")
    return _first([f"{prefix}/lib", f"{prefix}/lib64"] if prefix else []) or _in_wheels(_sites())


def _refuse_truncated(path: str) -> None:
    if _native.is_truncated(path):
        raise FrontendUnavailableError(f"cuDNN is broken: {path} is truncated. {remedy()}")


def _open(path: str, mode: int = os.RTLD_LOCAL) -> None:
    import ctypes

    _refuse_truncated(path)
    ctypes.CDLL(path, mode)


def prepare(version: str) -> None:
    """Before the import: check the library that it will load, or load one that it would miss."""
    if chosen := _frontends_choice(version):
        _refuse_truncated(chosen)
    elif not _native.mapped("libcudnn.so") and (missed := _missed()):
        try:
            _open(missed)  # the frontend then asks for it by name, and gets this one
        except (OSError, FrontendUnavailableError):
            pass  # the frontend still imports; version() meets the error again, and reports it


def version(cudnn: Any) -> str:
    """The backend's version. It needs no GPU, and starts neither the driver nor the runtime."""
    try:
        if "cudnn._compiled_module" in sys.modules and hasattr(cudnn, "__file__"):
            _check_libraries()
        return _versions.as_text(cudnn.backend_version())
    except FrontendUnavailableError:
        raise
    except Exception as error:
        raise FrontendUnavailableError(
            f"the cuDNN backend is broken: {describe(error)}. {remedy()}"
        ) from error


def _check_libraries() -> None:
    if not _native.mapped("libcudnn.so"):
        missed = _missed()
        if missed is None:
            raise FrontendUnavailableError(f"no cuDNN backend (libcudnn) is installed. {remedy()}")
        # Someone else imported the frontend first. Its null library handle means the global scope.
        _open(missed, os.RTLD_GLOBAL)
    if _native.mapped("libcudnn_graph.so"):
        return
    # libcudnn 9 is a dispatcher, which aborts when it cannot load this part.
    for library in _native.mapped("libcudnn.so.9"):
        beside = f"{os.path.dirname(library)}/libcudnn_graph.so.9"
        try:
            _open(beside if os.path.exists(beside) else os.path.basename(beside))
        except OSError as error:
            raise FrontendUnavailableError(
                f"the cuDNN backend is broken: {library} cannot load its libcudnn_graph "
                f"({error}). {remedy()}"
            ) from error


def visible_runtimes() -> list[str]:
    """The names of the CUDA runtimes that the frontend would get by asking for each."""
    import _ctypes

    found = []
    for name in _RUNTIMES:
        try:
            _ctypes.dlclose(_ctypes.dlopen(name, os.RTLD_LAZY))
        except OSError:
            continue
        found.append(name)
    return found


def steer_runtime() -> None:
    """With two runtimes in sight, the frontend takes CUDA 12 even in a process that uses 13."""
    if not os.environ.get(CUDART_VARIABLE):
        loaded = _native.mapped("libcudart.so.")
        if len(loaded) == 1 and len(visible_runtimes()) > 1:
            os.environ[CUDART_VARIABLE] = loaded[0]


def wheel_runtime() -> str | None:
    """A CUDA runtime from NVIDIA's wheels, where the loader does not look."""
    paths = (f"{site}/{folder}/{name}" for name, folder in _RUNTIMES.items() for site in _sites())
    return next(filter(os.path.isfile, paths), None)


def load_runtime() -> None:
    """Make sure that the frontend will find a CUDA runtime, and the right one."""
    if not os.environ.get(CUDART_VARIABLE) and not visible_runtimes():
        path = wheel_runtime()
        if path is None:
            raise FrontendUnavailableError(
                f"no CUDA runtime (libcudart) was found. {_INSTALL_RUNTIME}"
            )
        _open(path)
    steer_runtime()
