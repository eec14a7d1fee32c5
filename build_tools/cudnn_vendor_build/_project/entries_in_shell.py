"""Find what shell commands install or fetch, in a script, a Dockerfile or CI's YAML."""

import json
import re
import shlex
from collections.abc import Iterator
from itertools import pairwise

from . import entries, text_search
from .entries import Entry

_OPERATORS = ";&|<>"
# shlex slows down on very long words, and a line of this length is data.
_LONGEST_COMMAND = 100_000

# These two also match a part of a word, as in pip3, $PIP and pip_install.
_INSTALLER = re.compile(
    r"(?<![a-z])(pipx?|uvx?|conda|(micro)?mamba|poetry|pdm|pipenv|pixi)(?![a-z])",
    re.IGNORECASE,
)
_INSTALLING_VERB = re.compile(
    r"(?<![a-z])(install|add|download|wheel|create|with)(?![a-z])", re.IGNORECASE
)
_FETCHERS = {"curl", "wget", "aria2c", "git", "ADD"}
# What follows one of these is text, even if it reads as a command.
_TAKE_TEXT = {
    *("echo", "printf", "grep", "egrep", "rg", "sed", "awk"),
    *("LABEL", "name:", "description:"),
}
_BEFORE_QUOTED_COMMAND = re.compile(
    r"""
      -[a-z]*c | eval     # as in bash -c "..."
    | [\w-]+: | -         # a key of YAML, or an item of a list
    """,
    re.VERBOSE,
)
_CONTINUATION = re.compile(r"\\[ \t]*\n\s*")
_FOLDED_YAML = re.compile(
    r"""
    ^ (?P<indent> [ ]* ) \S.* [ ]>[-+]? \n     # a line that ends with ">",
    (?P<block> (?: (?P=indent) [ ]+ \S.* \n )+ )  # and those that are indented below it
    """,
    re.VERBOSE | re.MULTILINE,
)
_LIST_OF_WORDS = re.compile(r"\s*(?:RUN|[\w-]+:)\s+(\[.*\])\s*")
_ASSIGNMENT = re.compile(r"(\w+)=(.*)", re.DOTALL)
_VARIABLE = re.compile(r"\$\{?(\w+)\}?")


def in_script(text: str) -> Iterator[Entry]:
    """Yield the entries of some lines of shell code."""
    code = _CONTINUATION.sub(" ", text_search.without_comments(text))
    # These are the variables whose values have a tracer.
    variables: dict[str, str] = {}
    for line in code.split("\n"):
        may_matter = entries.is_traced(line) or (variables and "$" in line)
        if not may_matter or len(line) > _LONGEST_COMMAND:
            continue
        for command in _commands_in(line):
            variables.update(_assignments_in(command))
            yield from in_command(_expanded(command, variables))


def in_yaml(text: str) -> Iterator[Entry]:
    """Yield the entries of the commands in a YAML file."""
    yield from in_script(_FOLDED_YAML.sub(_on_one_line, text + "\n"))


def in_command(words: list[str]) -> Iterator[Entry]:
    """Yield the entries of one command.

    Words that are not known, such as `sudo`, `RUN` or `python -m`, are passed over.
    """
    previous = ""
    for position, word in enumerate(words):
        if word in _TAKE_TEXT:
            return
        if " " in word:
            if not previous or _BEFORE_QUOTED_COMMAND.fullmatch(previous):
                yield from in_script(word)
        elif word.rpartition("/")[2] in _FETCHERS:
            yield from _fetched_by(words[position:])
            return
        # An option or an assignment may name an installer, but runs none.
        elif _INSTALLER.search(word) and "=" not in word:
            yield from _installed_by(words[position:])
            return
        previous = word


def _installed_by(words: list[str]) -> Iterator[Entry]:
    """Yield the arguments that follow an installer's verb."""
    is_installing = False
    for word in words:
        if _INSTALLING_VERB.search(word):
            is_installing = True
        if is_installing and entries.is_traced(word):
            yield Entry(word.removeprefix("--with="))
        elif " " in word and entries.is_traced(word):
            # As in `conda run sh -c "..."`.
            yield from in_script(word)


def _fetched_by(words: list[str]) -> Iterator[Entry]:
    """Yield the URLs of a download or a clone."""
    value_of_option = dict(pairwise(words))
    branch = value_of_option.get("--branch") or value_of_option.get("-b")
    for word in words:
        is_url = "://" in word or word.startswith("git@")
        if not is_url or not entries.is_traced(word):
            continue
        if "clone" in words and branch:
            yield entries.of_repository(word, branch)
        else:
            yield Entry(word)


def _commands_in(line: str) -> list[list[str]]:
    """Split a line at its operators, and each part into words."""
    if listed := _listed_words(line):
        return [listed]
    commands: list[list[str]] = [[]]
    for word in _words_of(line):
        is_operator = word and not word.strip(_OPERATORS)
        if is_operator:
            commands.append([])
        elif word.endswith(")") and "(" not in word:
            # The parenthesis closes a subshell.
            commands[-1].append(word.rstrip(")"))
        else:
            commands[-1].append(word)
    return commands


def _listed_words(line: str) -> list[str]:
    """Return the words of a command that is written as in RUN ["pip", "install"]."""
    listed = _LIST_OF_WORDS.fullmatch(line)
    if not listed:
        return []
    try:
        return [str(word) for word in json.loads(listed[1])]
    except (ValueError, RecursionError):
        return []


def _words_of(line: str) -> list[str]:
    """Split a line as the shell does. A quote may begin or end on another line."""
    for closed in (line, f'{line}"', f"{line}'"):
        lexer = shlex.shlex(closed, posix=True, punctuation_chars=_OPERATORS)
        lexer.whitespace_split = True
        # shlex would also take a hash inside a word for the start of a comment.
        lexer.commenters = ""
        try:
            return list(lexer)
        except ValueError:
            continue
    return []


def _assignments_in(command: list[str]) -> dict[str, str]:
    variables = {}
    for word in command:
        assignment = _ASSIGNMENT.fullmatch(word)
        if assignment and entries.is_traced(assignment[2]):
            variables[entries.untraced(assignment[1])] = assignment[2]
    return variables


def _expanded(command: list[str], variables: dict[str, str]) -> list[str]:
    """Return a command with the words of each known variable in its place."""
    words = []
    for word in command:
        variable = _VARIABLE.fullmatch(entries.untraced(word))
        if variable and variable[1] in variables:
            words += variables[variable[1]].split()
        else:
            words.append(word)
    return words


def _on_one_line(folded: re.Match[str]) -> str:
    block = text_search.without_comments(folded["block"])
    return block.replace("\n", " ") + "\n"
