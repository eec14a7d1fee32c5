"""Say what is happening. The library logs; the CLI and the hooks put a console in its place."""

from __future__ import annotations

import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

DEBUG, INFO, WARNING = 10, 20, 30


class Reporter:
    def say(self, level: int, text: str) -> None:
        import logging

        logging.getLogger("cudnn_vendor_build").log(level, "%s", text)

    def tick(self, text: str, seconds: float) -> None:
        """A long step is still running."""


_reporter: ContextVar[Reporter | None] = ContextVar("reporter", default=None)
_step: ContextVar[tuple[str, float] | None] = ContextVar("step", default=None)


def redact(text: str) -> str:
    """Hide the credentials that a URL can hold: its user part and its query."""
    if "://" not in text:
        return text
    text = re.sub(r"(?<=://)[^/\s]+@", "****@", text)
    return re.sub(r"(://[^\s?'\"]{0,2000}\?)[^\s'\"]+", r"\1****", text)


def safe(text: str) -> str:
    """Text that is fit for a terminal or a log: no credentials, and no control characters."""
    return "".join(c if c.isprintable() or c in "\n\t" else ascii(c)[1:-1] for c in redact(text))


@contextmanager
def reporting_to(reporter: Reporter) -> Iterator[None]:
    token = _reporter.set(reporter)
    try:
        yield
    finally:
        _reporter.reset(token)


def _say(level: int, text: str) -> None:
    (_reporter.get() or Reporter()).say(level, safe(text))


def detail(text: str) -> None:
    """Say something that only -v shows."""
    _say(DEBUG, text)


def note(text: str) -> None:
    _say(INFO, text)


def warn(text: str) -> None:
    _say(WARNING, text)


def tick(progress: str = "") -> None:
    """Show that the current step is still running."""
    reporter, current = _reporter.get(), _step.get()
    if reporter and current:
        reporter.tick(safe(f"{current[0]} {progress}".strip()), time.monotonic() - current[1])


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
