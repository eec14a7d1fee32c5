"""Find the lines of a project that require the frontend, or name a version of it."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from .._settings import Settings
from . import project_files, runtime_requirements, text_search
from .project_files import ProjectFile
from .pyproject import Pyproject
from .requirement_spellings import (
    EXTRAS,
    FRONTEND_NAME,
    SPACE,
    Occurrence,
    Spelling,
    occurrences,
)

_LONGEST_MENTION = 200  # characters of its line that are kept
_PYTHONS = [f"3.{minor}" for minor in range(40)]

_ANY_NAME = r"""
    cudnn[-_ ]frontend
    (?: _(?:version|tag|ref|branch) )?  # It may be the name of a variable,
    (?! [\w-] | \( )                    # but of no other, and of no function.
"""
_ANY_VERSION = re.compile(
    r"""
    (?<![\w.])                   # It is not the end of a word or of a number,
    (?<!>) (?<!>=) (?<!>=[ ])    # nor a lower limit.
    v? ( [01]\.\d+\.\d+ )
    (?![.\d])                    # It has no fourth number.
    """,
    re.VERBOSE,
)
_PYTHON_CLAUSE = re.compile(
    r"""
    python_version [ ]* ([<>=!]=?) [ ]*
    \\?["']                      # Inside a string, the quote may be escaped.
    (\d+\.\d+)
    """,
    re.VERBOSE,
)
_OUR_BARE_NAME = rf"""
    (?: ^ | (?<!\.)["'] )                  # It starts a line, or a string.
    cudnn[-_]vendor {EXTRAS} {SPACE}
    (?: (?:[<>;]|[=!~]=) [^\n]* )?         # It may have a specifier or a marker.
    (?: ["'] {SPACE} (?:[,\]]|$) | $ )     # It ends an item of a list, or the line.
"""


class Declaration(NamedTuple):
    """A line that says which version of the frontend the project wants."""

    path: Path  # from the project's root
    line: int
    entry: str  # the line's text
    kind: Literal["specifier", "reference", "mention"]  # A mention may install nothing.
    value: str  # a specifier; a tag, a branch or a commit; or a version
    run_time: bool = False  # whether the framework's users get it

    @property
    def place(self) -> str:
        """The file, the line's number and its text, for a message."""
        return f"{self.path}:{self.line}: {self.entry}"


def in_project(settings: Settings) -> Iterator[Declaration]:
    """Read the project's files, and yield their declarations."""
    return in_files(settings.root, project_files.mentioning_cudnn(settings))


def in_files(root: Path, files: list[ProjectFile]) -> Iterator[Declaration]:
    """Yield the declarations in a project's files, which are already read."""
    pyproject = Pyproject(root / "pyproject.toml")
    requires_python = str(pyproject.get("project", "requires-python") or "")
    for file in files:
        requirements = _requirements_in(file)
        for requirement in requirements:
            if _can_apply(requirement.entry, requires_python):
                yield requirement

        lines_with_requirement = {requirement.line for requirement in requirements}
        for mention in _mentions_in(file):
            if mention.line not in lines_with_requirement:
                yield mention


def bare_names_of_ours(files: list[ProjectFile]) -> Iterator[str]:
    """Yield each "file:line" where the project requires cudnn-vendor with no URL."""
    for file in files:
        if file.lists_requirements:
            for match in text_search.outside_comments(_OUR_BARE_NAME, file.text):
                yield f"{file.name}:{text_search.line_of(match).number}"


def _requirements_in(file: ProjectFile) -> list[Declaration]:
    """Return the declarations in a file that surely install something."""
    if not file.is_acted_on:
        return []
    found = []
    for occurrence in occurrences(file.text, *Spelling):
        if declaration := _declaration_of(occurrence, file):
            found.append(declaration)
    return found


def _declaration_of(occurrence: Occurrence, file: ProjectFile) -> Declaration | None:
    run_time = runtime_requirements.is_run_time(occurrence, file.path)
    if occurrence.spelling is Spelling.BARE_NAME and not run_time:
        return None
    number, entry = occurrence.line
    specifier = occurrence.specifier
    if specifier is not None:
        return Declaration(file.name, number, entry, "specifier", specifier, run_time)
    if occurrence.reference is not None:
        return Declaration(file.name, number, entry, "reference", occurrence.reference)
    return None


def _mentions_in(file: ProjectFile) -> Iterator[Declaration]:
    """Yield the lines that have both the frontend's name and a version."""
    for match in text_search.outside_comments(_ANY_NAME, file.text):
        line = text_search.line_of(match)
        if version := _ANY_VERSION.search(line.text):
            entry = line.text[:_LONGEST_MENTION]
            yield Declaration(file.name, line.number, entry, "mention", version[1])


def _can_apply(line: str, requires_python: str) -> bool:
    """Return False if a line's marker asks only for unsupported Pythons."""
    clauses = [operator + python for operator, python in _PYTHON_CLAUSE.findall(line)]
    names = re.findall(FRONTEND_NAME, line, re.IGNORECASE)
    if not clauses or " or " in line or len(names) != 1:
        return True
    try:
        asked_for = SpecifierSet(",".join(clauses))
        supported = SpecifierSet(requires_python)
    except InvalidSpecifier:
        return True
    for python in asked_for.filter(_PYTHONS):
        # A project that needs ">=3.10.4" supports only the later releases of 3.10.
        if python in supported or f"{python}.99" in supported:
            return True
    return False
