"""Take the comments out of a text, and find the line of a place in it."""

import bisect
import re
from typing import NamedTuple

# Only this many characters of a line are kept, for messages.
_LONGEST_LINE = 200

_STRING_OR_COMMENT = r"""
      \\.                           # An escaped character starts nothing.
    | " (?: \\. | [^"\\\n] )* "     # Nor does a hash in double quotes,
    | ' [^'\n]* '                   # or in single ones.
    | (?<!\S) (?P<comment> \# .* )  # A comment starts a word, and ends the line.
"""
_BRACKET_COMMENT = r"""
    (?P<bracket>
        \#\[ (?P<equals> =* ) \[    # It opens with #[[, or #[=[, and so on.
        [\s\S]*?
        (?: \](?P=equals)\] | \Z )  # It closes in the same way, or with the file.
    )
"""
_IN_SHELL = re.compile(_STRING_OR_COMMENT, re.VERBOSE)
_IN_CMAKE = re.compile(f"{_BRACKET_COMMENT} | {_STRING_OR_COMMENT}", re.VERBOSE)


class Line(NamedTuple):
    """A line of a file. The first has the number 1."""

    number: int
    text: str


class Lines:
    """The lines of a text, each of which can be found quickly."""

    def __init__(self, text: str) -> None:
        self._lines = [line.strip() for line in text.split("\n")]
        self._ends = [newline.start() for newline in re.finditer("\n", text)]

    def numbered(self, number: int) -> Line:
        """Return the line that has a number."""
        return Line(number, self._lines[number - 1][:_LONGEST_LINE])

    def at(self, position: int) -> Line:
        """Return the line that holds a position in the text."""
        return self.numbered(bisect.bisect_left(self._ends, position) + 1)


def without_comments(text: str) -> str:
    """Return a text without its shell-style comments. Each line keeps its number."""
    return _IN_SHELL.sub(_unless_comment, text)


def without_cmake_comments(text: str) -> str:
    """Return CMake code without its comments. Each line keeps its number."""
    return _IN_CMAKE.sub(_unless_comment, text)


def _unless_comment(match: re.Match[str]) -> str:
    if match.lastgroup in ("comment", "bracket"):
        return "\n" * match[0].count("\n")
    return match[0]
