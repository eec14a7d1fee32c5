"""The ways in which a file can ask for a version of the frontend.

Files are searched as text. One rule then serves them all, and an edit keeps their
layout. Each pattern is verbose, and its group `value` is the version that is asked for.
"""

import re
from enum import Enum
from typing import NamedTuple

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from .._system import versions
from . import text_search
from .text_search import Line

FRONTEND_NAME = r"(?<![\w/.-])nvidia[-_.]cudnn[-_.]frontend(?![\w-])"
EXTRAS = r"(?:\[[^\]\n]*\])?"
SPACE = r"[ \t]*"

_CLAUSE = rf"(?:===?|[<>]=?|[!~]=){SPACE}v?\d[\w.*+!-]*"  # such as >=1.23
_REPOSITORY = r"cudnn[-_]frontend(?:\.git)?"


class Spelling(Enum):
    """One way to ask for a version. Its value is the pattern that finds it."""

    # nvidia-cudnn-frontend[cutedsl] >=1.23, <2
    REQUIREMENT = rf"""
        {FRONTEND_NAME} {SPACE} {EXTRAS} {SPACE}
        \(? {SPACE}                                   # Parentheses are optional.
        (?P<value> {_CLAUSE} (?: {SPACE} , {SPACE} {_CLAUSE} )* )
    """

    # "nvidia-cudnn-frontend"
    BARE_NAME = rf"""
        (?: ^{SPACE} | ["'] )                         # It starts a line or a string.
        {FRONTEND_NAME} {EXTRAS}
        (?P<value>) {SPACE}                           # There is no specifier.
        (?: ;                                         # A marker follows,
          | \r?$                                      # or the line ends,
          | ["'] (?! {SPACE} = )                      # or a string that is no key.
        )
    """

    # nvidia-cudnn-frontend=1.23
    CONDA = rf"{FRONTEND_NAME} = (?P<value> \d[\d.*]* )"

    # nvidia-cudnn-frontend = "^1.23", as Poetry, Pipenv and pixi write it
    TABLE = rf"""
        (?: ^[ \t"']* {FRONTEND_NAME} ["']? {SPACE} = {SPACE}      # a key,
            (?: \{{ [^}}\n]* \bversion {SPACE} = {SPACE} )?        # maybe of a table
          | ^\[ [\w.-]* \.nvidia-cudnn-frontend \]                 # or a header,
            [^\[]*? ^version {SPACE} = {SPACE}                     # and a key below
        )
        ["'] (?P<value> [^"'\n]+ ) ["']
    """

    # nvidia_cudnn_frontend-1.23.0-cp312-...whl
    WHEEL = r"nvidia_cudnn_frontend- (?P<value> \d[\w.+%]* ) -(?:cp|py)"

    # https://github.com/NVIDIA/cudnn-frontend/archive/refs/tags/v1.23.0.tar.gz
    URL = rf"""
        {_REPOSITORY}
        (?: @                                         # pip's form of a git URL
          | /archive/ (?:refs/\w+/)? | /tarball/      # GitHub's downloads
        )
        (?P<value> [\w.-]+ )
    """

    # GIT_REPOSITORY https://github.com/NVIDIA/cudnn-frontend GIT_TAG v1.23.0
    GIT_TAG = rf"""
        {_REPOSITORY} ["']? [\s,]+
        (?: GIT_TAG \s+                               # CMake
          | (?:tag|rev|branch) \s* = \s*              # TOML and Bazel
        )
        ["']? (?P<value> [\w.-]+ )
    """


class Occurrence(NamedTuple):
    """A place in a text where one of the spellings is used."""

    spelling: Spelling
    match: re.Match[str]

    @property
    def value(self) -> str:
        """What is asked for, as it is written."""
        return self.match["value"]

    @property
    def span(self) -> tuple[int, int]:
        """Where the value starts and ends in the text."""
        return self.match.span("value")

    @property
    def line(self) -> Line:
        """The line on which it ends."""
        return text_search.line_of(self.match)

    @property
    def reference(self) -> str | None:
        """The tag, branch or commit that it names, if it points at the repository."""
        if self.spelling not in (Spelling.URL, Spelling.GIT_TAG):
            return None
        return self.value.removesuffix(".tar.gz").removesuffix(".zip")

    @property
    def specifier(self) -> str | None:
        """What is asked for as a standard specifier, if it can be put as one."""
        text = _in_standard_form(self)
        if text is None:
            return None
        try:
            return str(SpecifierSet(text))
        except InvalidSpecifier:
            return None


def occurrences(text: str, *spellings: Spelling) -> list[Occurrence]:
    """Return each use of some spellings in a text, one spelling after another."""
    return [
        Occurrence(spelling, match)
        for spelling in spellings
        for match in text_search.outside_comments(spelling.value, text)
    ]


def names_frontend(requirement: str) -> bool:
    """Return whether a requirement is for the frontend."""
    return bool(re.match(rf"\s*{FRONTEND_NAME}", requirement, re.IGNORECASE))


def _in_standard_form(occurrence: Occurrence) -> str | None:
    value = occurrence.value
    if occurrence.reference is not None:
        return _of_reference(occurrence.reference)
    if occurrence.spelling is Spelling.CONDA:
        return f"=={value.rstrip('.*')}.*"
    if value.startswith("^"):
        return _of_poetry_range(value.removeprefix("^"), fixed_numbers=1)
    if value.startswith("~") and not value.startswith("~="):
        return _of_poetry_range(value.removeprefix("~"), fixed_numbers=2)
    if value[:1].isdigit():
        # In a wheel's URL, the plus of a local version is escaped.
        return "==" + value.replace("%2B", "+").replace("%2b", "+")
    return value


def _of_reference(reference: str) -> str | None:
    """Return the specifier for a release's tag, and None for a branch or a commit."""
    if "." in reference and versions.is_valid(reference):
        return f"=={reference}"
    return None


def _of_poetry_range(lowest: str, fixed_numbers: int) -> str:
    """Return the range from a version on, in which its first numbers stay the same."""
    series = ".".join(lowest.split(".")[:fixed_numbers])
    return f">={lowest},=={series}.*"
