"""Guess from a failure's output which of the changed files hold its fix."""

import re
from collections import Counter
from typing import NamedTuple

from .._analysis.changed_files import ChangedFiles

_WORDS_IN_PHRASE = 3
_MOST_FILES = 5
# A file may hold fewer of a message's terms than this by chance.
_TERMS_BEYOND_CHANCE = 3

# Source code breaks a long message into several strings, so punctuation is left out.
_WORD = r"\w+"
_NAME_IN_CODE = r"""(?x)
      \w+_\w+              # snake_case
    | \w*[a-z][A-Z]\w*     # CamelCase
"""
# This starts the line, and says only what kind of failure it is.
_EXCEPTION_CLASS = r"^(E\s+)?[\w.]*(Error|Exception):"


class Suspects(NamedTuple):
    """Some changed files, the likeliest first, and what points to them."""

    paths: list[str]
    clue: str


def among(changed: ChangedFiles, message: str, output: list[str]) -> Suspects | None:
    """Return the files that hold a failure's words, or else that its output names.

    A message that Python itself wrote is in no file, but it comes with a traceback.
    """
    counts = _terms_held(changed, message)
    most = max(counts.values(), default=0)
    if most < _TERMS_BEYOND_CHANCE and (path := _last_named(changed, output)):
        return Suspects([path], "the failure's traceback ends in")
    paths = [path for path, count in counts.most_common() if 2 * count > most]
    if not paths:
        return None
    return Suspects(paths[:_MOST_FILES], "the words of the failure's message are in")


def _terms_held(changed: ChangedFiles, message: str) -> Counter[str]:
    """Count the terms of a message that each file holds, and few others do."""
    texts = {path: _words_of(path, changed[path]) for path in sorted(changed)}
    counts: Counter[str] = Counter()
    for term in sorted(_terms(message)):
        holders = [path for path, text in texts.items() if f" {term} " in text]
        if len(holders) <= _MOST_FILES:
            counts.update(holders)
    return counts


def _terms(message: str) -> set[str]:
    """Return a message's phrases, and its single words that look like names in code."""
    words = re.findall(_WORD, re.sub(_EXCEPTION_CLASS, "", message))
    phrases = {
        " ".join(words[start : start + _WORDS_IN_PHRASE])
        for start in range(len(words) - _WORDS_IN_PHRASE + 1)
    }
    names = {word for word in words if re.fullmatch(_NAME_IN_CODE, word)}
    quoted = re.findall(r"'([\w.]+)'", message)
    return phrases | names | {name.replace(".", " ") for name in quoted}


def _words_of(path: str, contents: tuple[bytes | None, bytes | None]) -> str:
    """Return the words of a file's path and of both its versions, between spaces."""
    texts = [path, *(data.decode("utf-8", "replace") for data in contents if data)]
    words = re.findall(_WORD, " ".join(texts))
    return f" {' '.join(words)} "


def _last_named(changed: ChangedFiles, output: list[str]) -> str | None:
    """Return the changed file that the output names last, by its path in a wheel."""
    for line in reversed(output):
        for path in changed:
            if f"/{path.removeprefix('python/')}" in line:
                return path
    return None
