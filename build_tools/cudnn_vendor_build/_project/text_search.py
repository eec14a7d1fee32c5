"""Search a file of any language as text, leaving out its comments."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_START_OF_COMMENT = re.compile(r"(^|\s)#")
_CMAKE_BRACKET_COMMENT = re.compile(
    r"""
    \#\[ (=*) \[     # It opens with #[[, or #[=[, and so on.
    .*?
    (?: \]\1\] | \Z) # It closes with as many equals signs, or with the file.
    """,
    re.VERBOSE | re.DOTALL,
)


class Line(NamedTuple):
    """A line of a file."""

    number: int  # The first is 1.
    text: str


def outside_comments(pattern: str, text: str) -> Iterator[re.Match[str]]:
    """Yield a pattern's matches that do not start in a comment.

    The pattern is verbose, and ignores case. `^` and `$` match on every line.
    """
    brackets = [comment.span() for comment in _CMAKE_BRACKET_COMMENT.finditer(text)]
    for match in re.finditer(pattern, text, re.VERBOSE | re.IGNORECASE | re.MULTILINE):
        position = match.start()
        start_of_line = text.rfind("\n", 0, position) + 1
        if _START_OF_COMMENT.search(text[start_of_line:position]):
            continue
        if any(start < position < end for start, end in brackets):
            continue
        yield match


def line_of(match: re.Match[str]) -> Line:
    """Return the line on which a match ends."""
    lines_before = match.string.count("\n", 0, match.end() - 1)
    text = match.string.split("\n")[lines_before]
    return Line(lines_before + 1, text.strip())
