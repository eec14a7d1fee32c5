"""Everything that the shim remembers about this process, and the lock around first calls."""

from __future__ import annotations

import _thread
import os
import sys

from ._outcomes import FrontendUnavailableError, printable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from packaging.version import Version

    from ._copies import Copy
    from ._frontend import Frontend
    from ._handles import Pool
    from ._pin import Pin

LIMIT = 4096  # of remembered answers for each caller, and of logged messages
_WAIT_SECONDS = 2
_FORK_WAIT_SECONDS = 60


class Memo:
    """What is known for one calling file. It never holds a frame or a traceback."""

    def __init__(self, owner: str | None) -> None:
        self.owner = owner
        self.clear()

    def clear(self) -> None:
        self.pin: Pin | None = None
        self.loaded: tuple[Any, Copy] | None = None
        self.backend: str | None = None
        self.answers: dict[object, str] = {}  # a gate's arguments: why not, or ""
        self.symbols: dict[str, Any] = {}
        self.pools: dict[int, Pool] = {}
        self.device_index: Callable[[Any], int] | None = None


class State:
    def __init__(self) -> None:
        self.memos: dict[str | None, Memo] = {}
        self.callers: dict[str | None, Frontend] = {}
        self.versions: dict[str, Version] = {}
        self.pools: dict[tuple[int, int], Pool] = {}
        self.logged: set[str] = set()
        self.faked = False

        self.redirect: str | None = None  # the folder that `import cudnn` is sent to
        self.failure: tuple[str, BaseException] | None = None  # of the frontend's import
        self.copy: Copy | None = None  # where the frontend came from, if the import was ours
        self.modules: dict[str, Any] = {}  # what that import added to sys.modules

        self.lock = _thread.RLock()
        self.forker = 0  # the thread that holds the lock for a fork
        self.stranded = False  # this process was forked while another thread held it
        self.ahead_of_logging = False
        self._watch_forks()

    def log(self, level: int, message: str) -> None:
        """Log a message once. Below WARNING, nobody can see it until `logging` is imported."""
        if message in self.logged or (level < 30 and "logging" not in sys.modules):
            return
        if len(self.logged) >= LIMIT:
            self.logged.clear()
        self.logged.add(message)
        try:
            import logging

            logging.getLogger("cudnn_vendor").log(level, "%s", printable(message))
        except Exception:  # a faulty handler or filter must not make a gate raise
            pass

    def warn(self, message: str) -> None:
        self.log(30, message)

    def get_ahead_of_logging(self) -> None:
        """Later fork hooks run first. Ours must wait before logging's takes its own lock."""
        if not self.ahead_of_logging and "logging" in sys.modules:
            self.ahead_of_logging = True
            self._watch_forks()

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
        self.stranded = not self.lock.acquire(blocking=False)
        if not self.stranded:
            self.lock.release()
        for pool in self.pools.values():
            pool.abandon()


state = State()


class FirstCall:
    """Hold the lock around work that imports: a child that is forked inside an import hangs.

    The holder may be waiting for a module that this thread is importing. So after a short wait we
    go on without the lock, and leave the rest to Python's import locks, which detect deadlocks.
    """

    def __enter__(self) -> None:
        if state.stranded:
            raise FrontendUnavailableError(
                "this process was forked while another thread was importing the cuDNN frontend. "
                "Import it before forking, or start processes with `spawn`."
            )
        self.held = state.lock.acquire(timeout=_WAIT_SECONDS)
        state.get_ahead_of_logging()

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        if self.held:
            state.lock.release()
