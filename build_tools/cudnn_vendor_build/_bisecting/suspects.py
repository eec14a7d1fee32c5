"""Find the changed files that hold the words of a failure's message."""

import re
from collections import Counter

from .._analysis.changed_files import ChangedFiles

_WORDS_IN_PHRASE = 3
_MOST_FILES = 5

# Punctuation is left out, since source code breaks a long message into several strings.
_WORD = r"\w+"
_NAME_IN_CODE = r"""(?x)
      \w+_\w+              # snake_case
    | \w*[a-z][A-Z]\w*     # CamelCase
"""
# This starts the line, and says only what kind of failure it is.
_EXCEPTION_CLASS = r"^(E\s+)?[\w.]*(Error|Exception):"


def holding(message: str, changed: ChangedFiles) -> list[str]:
    """Return the paths of the files that hold most of a message, the likeliest first."""
    terms = _terms(message)
    texts = {path: _words_of(path, contents) for path, contents in changed.items()}

    scores: Counter[str] = Counter()
    for term in terms:
        holders = [path for path, text in texts.items() if f" {term} " in text]
        # A term that many files hold says little about each.
        for path in holders:
            scores[path] += len(texts) // len(holders)

    best = max(scores.values(), default=0)
    likely = [path for path, score in scores.items() if 2 * score > best]
    return sorted(likely, key=lambda path: (-scores[path], path))[:_MOST_FILES]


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
