"""Lend out cuDNN handles: a pool for each device, and one user at a time for each handle.

Handles are never destroyed. At exit the driver may be gone before Python's finalisers run.
"""

from __future__ import annotations

import ctypes
import operator
import threading
from collections.abc import Callable
from functools import partial
from typing import Any

from . import _backend, _driver, _native
from ._outcomes import FrontendUnavailableError, describe
from ._state import FirstCall, state

Entry = tuple[Any, Callable[[], int]]  # a handle, and a function that reads its stream


class Pool:
    def __init__(self, cudnn: Any, device: int) -> None:
        self.cudnn = cudnn
        self.device = device
        self.abandon()

    def abandon(self) -> None:
        """After a fork. A handle that is in use then goes back to a list that nobody reads."""
        self.idle: list[Entry] = []
        self.threads = threading.local()

    def take(self) -> Entry:
        try:
            return self.idle.pop()
        except IndexError:
            pass
        if state.faked:
            handle = self.cudnn.create_handle()
            return handle, partial(self.cudnn.get_stream, handle)
        # From 1.28.0, create_handle() imports.
        with FirstCall(), _driver.relaxed_capture(), _driver.on_device(self.device):
            _backend.load_runtime()
            try:
                handle = self.cudnn.create_handle()
            except Exception as error:
                raise FrontendUnavailableError(
                    f"cuDNN could not make a handle on device {self.device}: {describe(error)}. "
                    "Check that the backend suits the driver, with `cudnn-vendor doctor --gpu`."
                ) from error
        return handle, _stream_reader(self.cudnn, handle)

    def lend(self, stream: Any) -> Loan:
        loan = Loan()
        loan.terms = [(self, stream if type(stream) is int else _pointer(stream))]
        return loan

    def of_thread(self, stream: Any) -> Any:
        """The handle that this thread keeps until it ends, bound to `stream`."""
        try:
            handle, current_stream = self.threads.kept.entry
        except AttributeError:
            handle, current_stream = entry = self.take()
            self.threads.kept = _Kept(entry, self.idle)
        if type(stream) is not int:
            stream = _pointer(stream)
        if current_stream() != stream:
            self.cudnn.set_stream(handle, stream)
        return handle


class _Kept:
    """Gives a thread's handle back to the pool when the thread's locals are freed."""

    def __init__(self, entry: Entry, idle: list[Entry]) -> None:
        self.entry, self.idle = entry, idle

    def __del__(self) -> None:
        self.idle.append(self.entry)


def _stream_reader(cudnn: Any, handle: Any) -> Callable[[], int]:
    libraries = _native.mapped("libcudnn.so")
    if type(handle) is not int or len(libraries) != 1:
        return partial(cudnn.get_stream, handle)
    # Where handles are ints, get_stream() formats an error text on every call, which takes a
    # fifth as long as a whole dispatch. So the backend is asked directly.
    get, stream = ctypes.PyDLL(libraries[0]).cudnnGetStream, ctypes.c_void_p()
    raw, into = ctypes.c_void_p(handle), ctypes.byref(stream)
    return lambda: -1 if get(raw, into) else stream.value or 0


class Loan:
    """A context manager for one use of a handle. It runs on every dispatch, so it is bare."""

    __slots__ = ("entry", "idle", "terms")
    terms: list[tuple[Pool, int]]

    def __enter__(self) -> Any:
        try:
            pool, stream = self.terms.pop()
        except IndexError:
            raise RuntimeError("call handle() again for each `with` block") from None
        self.idle = idle = pool.idle
        handle, current_stream = self.entry = pool.take()
        # Setting a stream costs several driver calls. It is read each time, and not remembered,
        # because the last borrower may have changed it.
        if current_stream() != stream:
            try:
                pool.cudnn.set_stream(handle, stream)
            except BaseException:
                idle.append(self.entry)
                raise
        return handle

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        self.idle.append(self.entry)


def device_index(device: Any) -> int:
    """Accept an index, a `torch.device`, "cuda" or "cuda:1", or None for the current device."""
    kind, index = "cuda", device
    if isinstance(device, str):
        kind, _, digits = device.partition(":")
        index = int(digits) if digits else None
    elif hasattr(device, "type"):
        kind, index = device.type, device.index
    if kind != "cuda":
        raise ValueError(f"{device!r} is not a CUDA device")
    if index is None:
        return 0 if state.faked else _driver.current_device()
    return operator.index(index)


def _pointer(stream: Any) -> int:
    if stream is None:
        return 0
    pointer: int | None = getattr(stream, "cuda_stream", None)
    if pointer is not None:
        return pointer
    if hasattr(stream, "__cuda_stream__"):
        return int(stream.__cuda_stream__()[1])
    return operator.index(stream)
