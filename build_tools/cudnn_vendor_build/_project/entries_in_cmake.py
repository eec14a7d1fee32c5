"""Find what CMake code downloads or installs."""

import re
from collections.abc import Iterator
from itertools import pairwise

from . import entries, entries_in_shell, text_search
from .entries import Entry

_COMMAND = re.compile(
    r"""
    \b (?P<name> \w+ ) [ \t]* \(
    (?P<arguments>
        (?: \\.                        # an escaped character,
          | " (?: \\[\s\S] | [^"\\] )* "   # a string,
          | [^()"\\]                   # or anything else but a parenthesis
        )*
    )
    \)
    """,
    re.VERBOSE,
)
_ARGUMENT = re.compile(r'"[^"]*"|[^\s"]+')
# These commands only show, describe or compare their arguments.
_TAKE_TEXT = ("message", "project", "option", "if", "elseif")


def in_code(text: str) -> Iterator[Entry]:
    """Yield the entries of a CMakeLists.txt or a .cmake file."""
    for command in _COMMAND.finditer(text_search.without_cmake_comments(text)):
        if command["name"].lower() in _TAKE_TEXT:
            continue
        words = [word.strip('"') for word in _ARGUMENT.findall(command["arguments"])]
        yield from _downloads_in(words)
        if "COMMAND" in words:
            yield from entries_in_shell.in_command(words[words.index("COMMAND") :])


def _downloads_in(words: list[str]) -> Iterator[Entry]:
    """Yield the repository or the URLs among a command's arguments, in any order."""
    value_of_keyword = dict(pairwise(words))
    repository = value_of_keyword.get("GIT_REPOSITORY", "")
    # CPM takes a repository on GitHub by its name alone.
    if on_github := value_of_keyword.get("GITHUB_REPOSITORY"):
        repository = f"https://github.com/{on_github}"
    tag = value_of_keyword.get("GIT_TAG")

    if entries.is_traced(repository) and tag:
        yield entries.of_repository(repository, tag)
    elif entries.is_traced(repository):
        yield Entry(repository)
    else:
        for word in words:
            if "://" in word and " " not in word and entries.is_traced(word):
                yield Entry(word)
