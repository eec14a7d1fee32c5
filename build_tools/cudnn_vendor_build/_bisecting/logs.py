"""Read the command's output from a run's log, which may be too large to hold."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

from .._runs.results import Run
from .._system import process, report

# A longer line is searched in pieces, each of which starts with the end of the last.
_PIECE_BYTES = 1 << 20
_OVERLAP_BYTES = 1 << 12
_END_BYTES = 1 << 16


def first_match(run: Run, command: list[str], pattern: re.Pattern[str]) -> str | None:
    """Return the first line of the output that matches, if any does."""
    with _output(run, command) as file:
        overlap = b""
        while piece := file.readline(_PIECE_BYTES):
            line = _decoded(overlap + piece).rstrip("\r\n")
            if pattern.search(line):
                return line
            overlap = b"" if piece.endswith(b"\n") else piece[-_OVERLAP_BYTES:]
    return None


def last_lines(run: Run, command: list[str]) -> list[str]:
    """Return the lines near the end of the output that are not blank."""
    with _output(run, command) as file:
        size = os.fstat(file.fileno()).st_size
        file.seek(max(file.tell(), size - _END_BYTES))
        lines = _decoded(file.read()).splitlines()
    return [line.strip() for line in lines if line.strip()]


@contextmanager
def _output(run: Run, command: list[str]) -> Iterator[BinaryIO]:
    """Open a log after its heading, which quotes the command and is no output."""
    heading = report.redact(f"$ {process.pasteable(command)}\n")
    expected = heading.encode("utf-8", "replace")
    with open(run.log or os.devnull, "rb") as file:
        if file.read(len(expected)) != expected:
            file.seek(0)
        yield file


def _decoded(data: bytes) -> str:
    return data.decode("utf-8", "replace")
