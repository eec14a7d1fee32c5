"""Lend out cuDNN handles, each to one user at a time.

A handle is never destroyed, since at exit the driver may be gone first.
"""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from ._backend import LIBCUDA
from ._cuda import current_device, on_device, require_runtime
from ._errors import guarded
from ._gates import check_needs
from ._libraries import find_library
from ._memory import FailureMemory
from ._needs import ANY_BACKEND
from ._session import FrameworkFile, checked_session, is_fake


class _Pool(NamedTuple):
    """The idle handles of one `cudnn` module, in one process, on one device."""

    cudnn: Any  # Holding the module keeps its id from being used again.
    idle: list[Any]


class _ThreadLoan:  # pylint: disable=too-few-public-methods
    """A handle that one thread keeps. It goes back to its pool when the thread ends."""

    def __init__(self, pool: _Pool, cudnn_handle: Any) -> None:
        self.pool = pool
        self.cudnn_handle = cudnn_handle

    def __del__(self) -> None:
        self.pool.idle.append(self.cudnn_handle)


class _ThreadState(threading.local):  # pylint: disable=too-few-public-methods
    def __init__(self) -> None:
        self.loans: dict[tuple[int, int, int], _ThreadLoan] = {}


_pools: dict[tuple[int, int, int], _Pool] = {}
_this_thread = _ThreadState()


@contextmanager
def borrowed_handle(file: FrameworkFile, device: Any, stream: Any) -> Iterator[Any]:
    """Take a handle from the pool for one block."""
    index = _device_index(device)
    cudnn = checked_session(file).cudnn
    pool, cudnn_handle = _take_handle(file, cudnn, index)
    try:
        _bind_stream(cudnn, cudnn_handle, stream)
        yield cudnn_handle
    finally:
        pool.idle.append(cudnn_handle)


def handle_of_thread(file: FrameworkFile, device: Any, stream: Any) -> Any:
    """Return the handle that this thread keeps for a device."""
    index = _device_index(device)
    cudnn = checked_session(file).cudnn
    key = _pool_key(cudnn, index)
    loan = _this_thread.loans.get(key)
    if loan is None:
        loan = _ThreadLoan(*_take_handle(file, cudnn, index))
        _this_thread.loans[key] = loan
    _bind_stream(cudnn, loan.cudnn_handle, stream)
    return loan.cudnn_handle


def _pool_key(cudnn: Any, device: int) -> tuple[int, int, int]:
    """The process is part of the key, so a forked child gets none of its parent's."""
    return id(cudnn), os.getpid(), device


def _take_handle(file: FrameworkFile, cudnn: Any, device: int) -> tuple[_Pool, Any]:
    pool = _pools.setdefault(_pool_key(cudnn, device), _Pool(cudnn, []))
    try:
        return pool, pool.idle.pop()
    except IndexError:
        pass
    return pool, guarded(_create_handle, file, device)


def _create_handle(file: FrameworkFile, device: int) -> Any:
    session = check_needs(file, ANY_BACKEND, FailureMemory())
    if not session.is_compiled and not find_library(LIBCUDA):
        return session.cudnn.create_handle()  # A stub does without a driver.
    if is_fake(session.cudnn):
        return session.cudnn.create_handle()  # The fake never touches one.
    with on_device(device):
        if session.is_compiled:
            require_runtime()
        return session.cudnn.create_handle()


def _device_index(device: Any) -> int:
    """Read an index, a `torch.device` or "cuda:1". "cuda" and None mean the current."""
    if isinstance(device, int):
        return device
    if isinstance(device, str):
        kind, _, index = device.partition(":")
    else:
        kind = getattr(device, "type", "cuda")
        index = getattr(device, "index", device)
    if kind != "cuda":
        raise ValueError(f"{device!r} is not a CUDA device")
    return current_device() if index in (None, "") else int(index)


def _bind_stream(cudnn: Any, cudnn_handle: Any, stream: Any) -> None:
    pointer = stream if isinstance(stream, int) else _stream_pointer(stream)
    # Setting the stream is slow. It is read each time, since a user may have set it.
    if cudnn.get_stream(cudnn_handle) != pointer:
        cudnn.set_stream(cudnn_handle, pointer)


def _stream_pointer(stream: Any) -> int:
    if stream is None:
        return 0
    if hasattr(stream, "cuda_stream"):  # torch
        return int(stream.cuda_stream)
    if hasattr(stream, "__cuda_stream__"):  # NVIDIA's protocol
        _protocol_version, pointer = stream.__cuda_stream__()
        return int(pointer)
    return int(stream)
