"""Find the processes that a program has started, wherever they have moved."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

_ZOMBIE = b"Z"


class _Process(NamedTuple):
    pid: int
    parent: int
    session: int


def in_session(leader: int) -> set[int]:
    """Return the living processes of a session."""
    return {each.pid for each in _living() if each.session == leader}


def started_by(leader: int, variable: str) -> set[int]:
    """Return a session's processes, and also those that have left it.

    A launcher gives each worker a session of its own, so children are followed. A
    daemon has no parent either, and is known by a `variable`, as NAME=VALUE.
    """
    living = list(_living())
    found = {
        each.pid
        for each in living
        if each.session == leader or _has_variable(each.pid, variable)
    }
    while children := {each.pid for each in living if each.parent in found} - found:
        found |= children
    return found


def send(pids: set[int], number: int) -> None:
    """Send a signal to those of some processes that still exist."""
    for pid in pids:
        with suppress(OSError):
            os.kill(pid, number)


def _living() -> Iterator[_Process]:
    for name in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError, ValueError):
            # The program's name comes first, in brackets, and may hold anything.
            status = Path("/proc", name, "stat").read_bytes().rpartition(b")")[2]
            state, parent, _group, session, *_ = status.split()
            if state != _ZOMBIE:
                yield _Process(int(name), int(parent), int(session))


def _has_variable(pid: int, variable: str) -> bool:
    try:
        variables = Path(f"/proc/{pid}/environ").read_bytes()
    except OSError:
        return False
    return os.fsencode(variable) in variables.split(b"\0")
