"""Say what is happening. The library logs; the command and the hooks show a console on stderr."""

import logging
import os
import re
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TextIO

_HEARTBEAT_SECONDS = 30  # CI services kill jobs that stay silent
_COLOURS = {
    "ok": 32,
    "note": 36,
    "warning": 33,
    "not-run": 33,
    "problem": 31,
    "error": 31,
}


def redact(text: str) -> str:
    """Hide the credentials that a URL can hold: its user part and its query."""
    if "://" not in text:
        return text
    text = re.sub(r"(?<=://)[^/\s]+@", "****@", text)
    return re.sub(r"(://[^\s?'\"]{0,2000}\?)[^\s'\"]+", r"\1****", text)


def safe(text: str) -> str:
    """Text that is fit for a terminal or a log: no credentials, and no control characters."""
    return "".join(
        c if c.isprintable() or c in "\n\t" else ascii(c)[1:-1] for c in redact(text)
    )


def coloured(word: str, stream: TextIO) -> str:
    """A status word, in its colour if the stream is a terminal and NO_COLOR is not set."""
    if not _is_terminal(stream) or os.environ.get("NO_COLOR"):
        return word
    return f"\033[1;{_COLOURS[word]}m{word}\033[0m"


def _is_terminal(stream: TextIO) -> bool:
    return stream.isatty() and os.environ.get("TERM") != "dumb"


class Console:
    """Progress is a live line on a terminal, and plain lines anywhere else."""

    def __init__(self, level: int) -> None:
        self.level, self.line_open, self.next_beat = level, False, _HEARTBEAT_SECONDS

    def log(self, level: int, text: str) -> None:
        if level >= self.level:
            self.clear()
            self.next_beat = _HEARTBEAT_SECONDS
            prefix = (
                coloured("warning", sys.stderr) + ": "
                if level >= logging.WARNING
                else ""
            )
            print(prefix + text, file=sys.stderr, flush=True)

    def tick(self, text: str, seconds: float) -> None:
        line = f"{int(seconds) // 60}:{int(seconds) % 60:02} {text}"
        if _is_terminal(sys.stderr):
            width = os.get_terminal_size(sys.stderr.fileno()).columns or 80
            print(f"\r\033[K{line[: width - 1]}", end="", file=sys.stderr, flush=True)
            self.line_open = True
        elif seconds >= self.next_beat:
            self.next_beat = int(seconds) + _HEARTBEAT_SECONDS
            print(f"  {line}", file=sys.stderr, flush=True)

    def clear(self) -> None:
        if self.line_open:
            print("\r\033[K", end="", file=sys.stderr, flush=True)
            self.line_open = False


_console: ContextVar[Console | None] = ContextVar("console", default=None)
_step: ContextVar[tuple[str, float] | None] = ContextVar("step", default=None)


@contextmanager
def on_console(level: int = logging.INFO) -> Iterator[None]:
    token = _console.set(console := Console(level))
    try:
        yield
    finally:
        console.clear()
        _console.reset(token)


def _say(level: int, text: str) -> None:
    (_console.get() or logging.getLogger("cudnn_vendor_build")).log(level, safe(text))


def detail(text: str) -> None:
    """Say something that only -v shows."""
    _say(logging.DEBUG, text)


def note(text: str) -> None:
    _say(logging.INFO, text)


def warn(text: str) -> None:
    _say(logging.WARNING, text)


def tick(progress: str = "") -> None:
    """Show that the current step is still running."""
    console, current = _console.get(), _step.get()
    if console and current and console.level <= logging.INFO:
        console.tick(
            safe(f"{current[0]} {progress}".strip()), time.monotonic() - current[1]
        )


@contextmanager
def step(title: str) -> Iterator[None]:
    """Announce a slow step, and time it."""
    start = time.monotonic()
    token = _step.set((title, start))
    note(f"{title}...")
    try:
        yield
    finally:
        _step.reset(token)
    note(f"{title}: done in {time.monotonic() - start:.1f} s")
