"""The CUDA runtime and the driver. The driver is called through ctypes, not torch."""

import ctypes
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache

from ._backend import LIBCUDA, cuda_major_of_backend
from ._errors import Failure, FrontendUnavailableError
from ._libraries import find_library, libraries_in_wheels, path_of_loaded
from ._remedies import pip_remedy

CUDA_RUNTIMES = ("libcudart.so.13", "libcudart.so.12")
RUNTIME_VARIABLE = "CUDNN_FRONTEND_CUDART_LIB_NAME"  # The frontend reads this.

# From cuda.h.
_CU_STREAM_CAPTURE_MODE_RELAXED = 2
_DRIVER_ERRORS = {
    3: (  # CUDA_ERROR_NOT_INITIALIZED
        "CUDA cannot be used in a child that was forked after its parent used it",
        "Use `spawn`.",
    ),
    34: (  # CUDA_ERROR_STUB_LIBRARY
        "no NVIDIA driver: libcuda is a toolkit's link-time stub",
        "Take it off LD_LIBRARY_PATH.",
    ),
    100: (  # CUDA_ERROR_NO_DEVICE
        "no CUDA device is visible",
        "Check `nvidia-smi` and CUDA_VISIBLE_DEVICES.",
    ),
    101: (  # CUDA_ERROR_INVALID_DEVICE
        "there is no CUDA device with that index",
        "Check CUDA_VISIBLE_DEVICES.",
    ),
}


def steer_to_loaded_runtime() -> None:
    """Tell the frontend which CUDA runtime is in use, if it can see two.

    Left alone, it takes CUDA 12 even in a process that uses 13.
    """
    if os.environ.get(RUNTIME_VARIABLE):
        return
    loaded = [path for path in map(path_of_loaded, CUDA_RUNTIMES) if path]
    if len(loaded) == 1 and all(map(find_library, CUDA_RUNTIMES)):
        os.environ[RUNTIME_VARIABLE] = str(loaded[0])


def require_runtime() -> None:
    """See that the frontend will find a CUDA runtime, if need be from a wheel."""
    if os.environ.get(RUNTIME_VARIABLE) or any(map(find_library, CUDA_RUNTIMES)):
        steer_to_loaded_runtime()
        return
    major = cuda_major_of_backend() or 13
    for name in (f"libcudart.so.{major}", *CUDA_RUNTIMES):
        if found := libraries_in_wheels(name):
            ctypes.CDLL(str(found[0]))
            return
    # NVIDIA dropped the suffix with CUDA 13.
    wheel = "nvidia-cuda-runtime" if major >= 13 else f"nvidia-cuda-runtime-cu{major}"
    raise FrontendUnavailableError(
        "no CUDA runtime was found", pip_remedy(wheel), Failure.CUDA
    )


def call_driver(function: str, *arguments: object) -> None:
    """Call a function of the CUDA driver, and raise if it fails."""
    status = _driver().cuInit(0)
    if status == 0:
        status = getattr(_driver(), function)(*arguments)
    if status != 0:
        unknown = (f"{function} failed with CUDA error {status}", "")
        cause, remedy = _DRIVER_ERRORS.get(status, unknown)
        raise FrontendUnavailableError(cause, remedy, Failure.CUDA)


def current_device() -> int:
    """Return this thread's device. As in the CUDA runtime, it is 0 until one is set."""
    device = ctypes.c_int(0)
    with suppress(FrontendUnavailableError):
        _driver().cuCtxGetDevice(ctypes.byref(device))
    return device.value


@contextmanager
def on_device(index: int) -> Iterator[None]:
    """Make a device current, and allow allocations even during a CUDA graph capture."""
    device = ctypes.c_int()
    call_driver("cuDeviceGet", ctypes.byref(device), index)
    # The context is never released, since its handles live as long as the process.
    context = ctypes.c_void_p()
    call_driver("cuDevicePrimaryCtxRetain", ctypes.byref(context), device)
    with ExitStack() as undo:
        call_driver("cuCtxPushCurrent_v2", context)
        undo.callback(call_driver, "cuCtxPopCurrent_v2", ctypes.byref(context))
        # An exchange leaves the previous mode in its argument, so a second restores it.
        mode = ctypes.byref(ctypes.c_int(_CU_STREAM_CAPTURE_MODE_RELAXED))
        call_driver("cuThreadExchangeStreamCaptureMode", mode)
        undo.callback(call_driver, "cuThreadExchangeStreamCaptureMode", mode)
        yield


@cache
def _driver() -> ctypes.CDLL:
    try:
        return ctypes.CDLL(LIBCUDA)
    except OSError as error:
        raise FrontendUnavailableError(
            "no NVIDIA driver was found",
            "A container needs `--gpus all`.",
            Failure.CUDA,
        ) from error
