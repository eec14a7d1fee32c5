"""An entry is something that a file installs or fetches: a requirement, or a URL.

A parser says what a string is for, but not where it stood. So before a file is parsed,
each name of interest in it gets a numbered tracer, which any format takes as part of
the name. The tracer in an entry then tells which of those names it holds.
"""

import itertools
import re
from typing import NamedTuple

_NAME = re.compile(r"cudnn[-_.](?:frontend|vendor)", re.IGNORECASE)
_TRACER = re.compile(r"0tracer(\d+)x")


class Entry(NamedTuple):
    """A requirement or a URL that a file acts on."""

    # This has a tracer in it.
    text: str
    # This says whether the framework's users get it.
    run_time: bool = False
    # This says whether the hashes of one version go with it.
    has_hashes: bool = False
    # This is its version or tag as written, where that may be on a later line.
    detached_version: str = ""


def traced(text: str) -> str:
    """Return a text with a tracer after each name of the frontend, and of ours."""
    numbers = itertools.count()
    return _NAME.sub(lambda name: f"{name[0]}0tracer{next(numbers)}x", text)


def untraced(text: str) -> str:
    """Return a text without its tracers."""
    return _TRACER.sub("", text)


def is_traced(text: str) -> bool:
    """Return whether a text has a tracer."""
    return number_in(text) is not None


def number_in(text: str) -> int | None:
    """Return the number of the first tracer in a text."""
    tracer = _TRACER.search(text)
    return int(tracer[1]) if tracer else None


def positions(text: str) -> list[int]:
    """Return where each tracer would go in a text, in the order of their numbers."""
    return [name.end() for name in _NAME.finditer(text)]


def of_repository(url: str, reference: str) -> Entry:
    """Return the entry for a repository at a tag, a branch or a commit."""
    return Entry(f"git+{url.rstrip('/')}@{reference}", detached_version=reference)
