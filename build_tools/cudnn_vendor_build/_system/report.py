"""Say what is happening.

The library logs. The command and the build hooks show a console on standard error.
"""

import logging
import os
import re
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple, TextIO

# CI services kill jobs that stay silent.
_HEARTBEAT_SECONDS = 30

# These are ANSI's codes for terminals.
_RED = 31
_GREEN = 32
_YELLOW = 33
_CYAN = 36
_ERASE_LINE = "\r\033[K"

_COLOURS = {
    "ok": _GREEN,
    "note": _CYAN,
    "warning": _YELLOW,
    "not-run": _YELLOW,
    "problem": _RED,
    "error": _RED,
}

_USER_OF_URL = r"(?<=://)[^/\s]+@"
_QUERY_OF_URL = r"""(?x)
    (://[^\s?'"]{0,2000}\?)  # the URL, up to its question mark
    [^\s'"]+                 # the query
"""


class _TimedStep(NamedTuple):
    title: str
    started: float


class Console:
    """Progress is a live line on a terminal, and plain lines anywhere else."""

    def __init__(self, level: int) -> None:
        self.level = level
        self._shows_live_line = False
        self._next_heartbeat = _HEARTBEAT_SECONDS

    def log(self, level: int, text: str) -> None:
        """Print a message, if it is important enough."""
        if level < self.level:
            return
        self.clear()
        self._next_heartbeat = _HEARTBEAT_SECONDS
        if level >= logging.WARNING:
            text = f"{coloured('warning', sys.stderr)}: {text}"
        print(text, file=sys.stderr, flush=True)

    def tick(self, text: str, seconds: float) -> None:
        """Show what is running, and for how long it has been."""
        minutes, rest = divmod(int(seconds), 60)
        line = f"{minutes}:{rest:02} {text}"
        if _is_terminal(sys.stderr):
            width = os.get_terminal_size(sys.stderr.fileno()).columns or 80
            print(_ERASE_LINE + line[: width - 1], end="", file=sys.stderr, flush=True)
            self._shows_live_line = True
        elif seconds >= self._next_heartbeat:
            self._next_heartbeat = int(seconds) + _HEARTBEAT_SECONDS
            print(f"  {line}", file=sys.stderr, flush=True)

    def clear(self) -> None:
        """Erase the live line, if there is one."""
        if self._shows_live_line:
            print(_ERASE_LINE, end="", file=sys.stderr, flush=True)
            self._shows_live_line = False


_console: ContextVar[Console | None] = ContextVar("console", default=None)
_step: ContextVar[_TimedStep | None] = ContextVar("step", default=None)


@contextmanager
def on_console(level: int = logging.INFO) -> Iterator[None]:
    """Send the block's messages to standard error, in place of the logger."""
    console = Console(level)
    token = _console.set(console)
    try:
        yield
    finally:
        console.clear()
        _console.reset(token)


def detail(text: str) -> None:
    """Say something that only -v shows."""
    _say(logging.DEBUG, text)


def note(text: str) -> None:
    """Say something that -q hides."""
    _say(logging.INFO, text)


def warn(text: str) -> None:
    """Say something that is always shown."""
    _say(logging.WARNING, text)


def _say(level: int, text: str) -> None:
    listener = _console.get() or logging.getLogger("cudnn_vendor_build")
    listener.log(level, safe(text))


@contextmanager
def step(title: str) -> Iterator[None]:
    """Announce a slow step, and time it."""
    started = time.monotonic()
    note(f"{title}...")
    with ticking(title):
        yield
    note(f"{title}: done in {time.monotonic() - started:.1f} s")


@contextmanager
def ticking(title: str) -> Iterator[None]:
    """Have `tick` show a title during the block."""
    token = _step.set(_TimedStep(title, time.monotonic()))
    try:
        yield
    finally:
        _step.reset(token)


def tick(progress: str = "") -> None:
    """Show that the current step is still running."""
    console = _console.get()
    current = _step.get()
    if console and current and console.level <= logging.INFO:
        text = f"{current.title} {progress}".strip()
        console.tick(safe(text), time.monotonic() - current.started)


def safe(text: str) -> str:
    """Return text fit for a terminal or a log: no credentials or control characters."""
    return "".join(map(_printable, redact(text)))


def _printable(character: str) -> str:
    if character.isprintable() or character in "\n\t":
        return character
    return character.encode("unicode_escape").decode()


def redact(text: str) -> str:
    """Hide the credentials that a URL can hold: its user part and its query."""
    if "://" not in text:
        return text
    text = re.sub(_USER_OF_URL, "****@", text)
    return re.sub(_QUERY_OF_URL, r"\1****", text)


def coloured(word: str, stream: TextIO) -> str:
    """Return a status word, in its colour if the stream is a terminal that wants it."""
    if not _is_terminal(stream) or os.environ.get("NO_COLOR"):
        return word
    return f"\033[1;{_COLOURS[word]}m{word}\033[0m"


def _is_terminal(stream: TextIO) -> bool:
    return stream.isatty() and os.environ.get("TERM") != "dumb"
