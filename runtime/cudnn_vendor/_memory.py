"""Spare a gate that runs in a loop from repeating slow work that has just failed.

A failure is forgotten once anything is imported or installed.
A caller adds to its key whatever else could mend it, from a `state_of_` function.
"""

import os
import sys
from collections.abc import Callable, Hashable
from copy import copy as shallow_copy
from pathlib import Path

from ._errors import CACHE_SIZE, Failure, FrontendUnavailableError, Result

# Another thread can end the first, and a test's `setattr` the second.
_NEVER_REMEMBERED = (Failure.NOT_READY, Failure.NO_SUCH_NAME)


def modified_ns(path: str | Path) -> int | None:
    """Return when a file or a folder last changed, or None if it is not there."""
    try:
        return os.stat(path).st_mtime_ns
    except OSError:
        return None


def state_of_sys_path() -> tuple[tuple[str, int | None], ...]:
    """Return a value that changes whenever a package is installed or removed."""
    return tuple((str(folder), modified_ns(folder or ".")) for folder in sys.path)


def _state_of_process() -> int:
    """Return a number that changes when anything is imported, stubbed or installed."""
    modules = tuple(map(id, sys.modules.copy().values()))
    return hash((modules, state_of_sys_path()))


class FailureMemory:
    """The recent failures of slow work."""

    def __init__(self) -> None:
        self._failures: dict[Hashable, tuple[int, FrontendUnavailableError]] = {}

    def attempt(self, key: Hashable, work: Callable[[], Result]) -> Result:
        """Call `work`. If it is known to fail, raise that failure again instead."""
        if known := self._failures.get(key):
            state, failure = known
            if state == _state_of_process():
                raise shallow_copy(failure)
            self._failures.pop(key, None)
        try:
            return work()
        except FrontendUnavailableError as error:
            if error.kind not in _NEVER_REMEMBERED:
                self._remember(key, error)
            raise

    def clear(self) -> None:
        """Forget every failure."""
        self._failures.clear()

    def _remember(self, key: Hashable, error: FrontendUnavailableError) -> None:
        if len(self._failures) >= CACHE_SIZE:
            self.clear()
        # A copy has no traceback, which would keep the caller's tensors alive.
        self._failures[key] = (_state_of_process(), shallow_copy(error))
