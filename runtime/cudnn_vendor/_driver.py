"""The few CUDA driver calls that making a handle needs, without torch."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from ._outcomes import FrontendUnavailableError

_RELAXED_CAPTURE = 2
_NOT_INITIALIZED, _STUB_LIBRARY, _NO_DEVICE = 3, 34, 100
_START_FAILURES = {
    _NOT_INITIALIZED: "CUDA cannot be used in a child that was forked after its parent used it. "
    "Start processes with `spawn`.",
    _STUB_LIBRARY: "no NVIDIA driver: the libcuda that was found is a toolkit's link-time stub. "
    "Take its `stubs` folder out of LD_LIBRARY_PATH.",
    _NO_DEVICE: "no CUDA device is visible. Check `nvidia-smi` and CUDA_VISIBLE_DEVICES.",
}


@cache
def _library() -> ctypes.CDLL:
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError as error:
        raise FrontendUnavailableError(
            f"no NVIDIA driver was found ({error}). Install one, or start the container with "
            "`--gpus all`."
        ) from error
    if status := driver.cuInit(0):
        raise FrontendUnavailableError(
            _START_FAILURES.get(status)
            or f"the NVIDIA driver failed to start (CUDA error {status}). Check `nvidia-smi`."
        )
    return driver


os.register_at_fork(after_in_child=_library.cache_clear)


def call(function: str, *arguments: object) -> None:
    """Call a driver function, and raise if it fails."""
    if status := getattr(_library(), function)(*arguments):
        raise FrontendUnavailableError(f"{function} failed with CUDA error {status}")


def current_device() -> int:
    """The calling thread's device. As in the CUDA runtime, that is 0 until one is set."""
    device = ctypes.c_int()
    return 0 if _library().cuCtxGetDevice(ctypes.byref(device)) else device.value


@contextmanager
def on_device(index: int) -> Iterator[None]:
    """Make a device's primary context current, and then put back whichever one was."""
    count, device, context = ctypes.c_int(), ctypes.c_int(), ctypes.c_void_p()
    call("cuDeviceGetCount", ctypes.byref(count))
    if not 0 <= index < count.value:
        raise FrontendUnavailableError(
            f"there is no CUDA device {index}: {count.value} visible. Check CUDA_VISIBLE_DEVICES."
        )
    call("cuDeviceGet", ctypes.byref(device), index)
    # Never released: the handles made in this context last as long as the process.
    call("cuDevicePrimaryCtxRetain", ctypes.byref(context), device)
    call("cuCtxPushCurrent_v2", context)
    try:
        yield
    finally:
        call("cuCtxPopCurrent_v2", ctypes.byref(context))


@contextmanager
def relaxed_capture() -> Iterator[None]:
    """Let this thread allocate while a CUDA graph is captured. Otherwise that ends the capture."""
    mode = ctypes.c_int(_RELAXED_CAPTURE)
    call("cuThreadExchangeStreamCaptureMode", ctypes.byref(mode))
    try:
        yield
    finally:
        call("cuThreadExchangeStreamCaptureMode", ctypes.byref(mode))
