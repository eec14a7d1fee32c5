"""One lock around every first call, so that threads take turns and a fork waits.

It covers the shim's own lazy imports too: a child that is forked in the middle of any import
hangs when it asks for that module.
"""

import _thread
import os
import sys

from ._outcomes import FrontendUnavailableError

_FORK_WAIT_SECONDS = 60


class NotNowError(FrontendUnavailableError):
    """The frontend's import is waiting for the caller. The answer holds only for now."""


class _FirstCallLock:
    def __init__(self) -> None:
        self.lock = _thread.RLock()
        self.holder = 0  # the last thread to have taken the lock
        self.forker = 0  # the thread that holds it for a fork
        self.stranded = False
        self.ahead_of_logging = False
        self._watch_forks()

    def __enter__(self) -> None:
        if self.stranded:
            raise FrontendUnavailableError(
                "this process was forked while another thread was importing the cuDNN frontend. "
                "Import it before forking, or start processes with `spawn`."
            )
        while not self.lock.acquire(timeout=0.2):
            if _waits_for_our_import(self.holder):
                raise NotNowError("the cuDNN frontend is still being imported, by another thread")
        self.holder = _thread.get_ident()
        # Later hooks run first. Ours must wait before logging's takes a lock that the import needs.
        if not self.ahead_of_logging and "logging" in sys.modules:
            self.ahead_of_logging = True
            self._watch_forks()

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        self.lock.release()

    def _watch_forks(self) -> None:
        os.register_at_fork(before=self._hold, after_in_parent=self._free, after_in_child=self._go)

    def _hold(self) -> None:
        ident = _thread.get_ident()
        if self.forker != ident and self.lock.acquire(timeout=_FORK_WAIT_SECONDS):
            self.forker = ident

    def _free(self) -> None:
        if self.forker == _thread.get_ident():
            self.forker = 0
            self.lock.release()

    def _go(self) -> None:
        self._free()
        if self.lock.acquire(blocking=False):
            self.lock.release()
        else:
            self.stranded = True


def _waits_for_our_import(thread: int) -> bool:
    """Python breaks deadlocks between imports, but cannot see one that runs through our lock."""
    frame = sys._current_frames().get(thread)
    lock = frame.f_locals.get("self") if frame and frame.f_code.co_name == "acquire" else None
    return type(lock).__name__ == "_ModuleLock" and getattr(lock, "owner", 0) == _thread.get_ident()


lock = _FirstCallLock()
