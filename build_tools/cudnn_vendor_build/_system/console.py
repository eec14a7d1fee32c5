"""Show progress on stderr: a live line on a terminal, and plain lines anywhere else."""

from __future__ import annotations

import os
import sys
from typing import TextIO

from . import report

_HEARTBEAT_SECONDS = 30  # CI services kill jobs that stay silent
_COLOURS = {"ok": 32, "note": 36, "warning": 33, "not-run": 33, "problem": 31, "error": 31}


def coloured(word: str, stream: TextIO) -> str:
    """A status word, in its colour if the stream is a terminal and NO_COLOR is not set."""
    if not _is_terminal(stream) or os.environ.get("NO_COLOR"):
        return word
    return f"\033[1;{_COLOURS[word]}m{word}\033[0m"


def _is_terminal(stream: TextIO) -> bool:
    return stream.isatty() and os.environ.get("TERM") != "dumb"


class Console(report.Reporter):
    def __init__(self, level: int = report.INFO) -> None:
        self.level = level
        self.live = _is_terminal(sys.stderr)
        self.line_open = False
        self.next_beat = _HEARTBEAT_SECONDS

    def say(self, level: int, text: str) -> None:
        if level >= self.level:
            self.clear()
            self.next_beat = _HEARTBEAT_SECONDS
            prefix = coloured("warning", sys.stderr) + ": " if level >= report.WARNING else ""
            print(prefix + text, file=sys.stderr, flush=True)

    def tick(self, text: str, seconds: float) -> None:
        if self.level > report.INFO:
            return
        line = f"{int(seconds) // 60}:{int(seconds) % 60:02} {text}"
        if self.live:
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
