"""Find the lines of a project that install or fetch the frontend, or name a version.

Each file is read by the parser of its format. A line that only has the look of a
requirement, such as the argument of `grep`, is a mention.
"""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple

from packaging.markers import Marker
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from .._settings import Settings
from .._system import own
from . import (
    entries,
    entries_in_cmake,
    entries_in_python,
    entries_in_settings,
    entries_in_shell,
    packaging_files,
    project_files,
    requirement_spellings,
    text_search,
)
from .entries import Entry
from .project_files import Format, ProjectFile
from .pyproject import Pyproject
from .requirement_spellings import Asked
from .text_search import Line

# A tag is looked for within this many characters of its repository's name.
_FURTHEST_VERSION = 1000
_MINOR_VERSIONS_OF_PYTHON = range(40)
_MACHINES = ("x86_64", "aarch64")

_ANY_NAME = re.compile(
    r"""
    (?: nvidia[-_] | (?<!\w-) )         # It is not the end of another thing's name.
    cudnn[-_ ]frontend
    (?: _(?:version|tag|ref|branch) )?  # It may be the name of a variable,
    (?! [\w-] | \( )                    # but of no other, and of no function.
    """,
    re.VERBOSE | re.IGNORECASE,
)
_ANY_VERSION = re.compile(
    r"""
    (?<![\w.])                   # It is not the end of a word or of a number,
    (?<!>) (?<!>=) (?<!>=[ ])    # nor a lower limit.
    v? ( [01]\.\d+\.\d+ )
    (?![.\d])                    # It has no fourth number.
    """,
    re.VERBOSE,
)


class Declaration(NamedTuple):
    """A line that says which version of the frontend the project wants."""

    # This is relative to the project's root.
    path: Path
    line: int
    # This is the line's text.
    entry: str
    # A mention may install nothing.
    kind: Literal["specifier", "reference", "mention"]
    # This is a specifier; a branch or a commit; or a version.
    value: str
    # This says whether the framework's users get it.
    run_time: bool = False

    @property
    def place(self) -> str:
        """The file, the line's number and its text, for a message."""
        return f"{self.path}:{self.line}: {self.entry}"


class FrontendEntry(NamedTuple):
    """An entry for the frontend, with its place in a file and what it asks for."""

    # This is the number of its tracer.
    number: int
    line: Line
    asked: Asked
    run_time: bool
    has_hashes: bool


def in_project(settings: Settings) -> Iterator[Declaration]:
    """Read the project's files, and yield their declarations."""
    return in_files(settings.root, project_files.mentioning_cudnn(settings))


def in_files(root: Path, files: list[ProjectFile]) -> Iterator[Declaration]:
    """Yield the declarations in a project's files, which are already read."""
    pyproject = Pyproject(root / "pyproject.toml")
    requires_python = str(pyproject.get("project", "requires-python") or "")
    for file in files:
        found = [] if is_stray_list(root, file) else frontend_entries(file)
        lines_with_entry = set()
        for entry in found:
            declaration = _declaration_of(entry, file)
            if declaration is None:
                continue
            lines_with_entry.add(declaration.line)
            if _can_apply(entry.asked.marker, requires_python):
                yield declaration

        for mention in _mentions_in(file):
            if mention.line not in lines_with_entry:
                yield mention


def frontend_entries(file: ProjectFile) -> list[FrontendEntry]:
    """Return the entries by which a file installs or fetches the frontend."""
    found = []
    for number, line, entry in _located_entries(file):
        asked = requirement_spellings.read(entries.untraced(entry.text))
        if asked is None:
            continue
        # A URL can take neither a range nor a local version, wherever it stands.
        run_time = entry.run_time and "://" not in entry.text
        found.append(FrontendEntry(number, line, asked, run_time, entry.has_hashes))
    return found


def bare_names_of_ours(files: list[ProjectFile]) -> Iterator[str]:
    """Yield each "file:line" where the project requires cudnn-vendor with no URL."""
    for file in files:
        for _, line, entry in _located_entries(file):
            requirement = requirement_spellings.parse(entries.untraced(entry.text))
            if requirement is None or requirement.url:
                continue
            if canonicalize_name(requirement.name) == own.NAME:
                yield f"{file.name}:{line.number}"


def is_stray_list(root: Path, file: ProjectFile) -> bool:
    """Return whether a file is a list that is no part of the project.

    A list installs nothing by itself, and one that git does not track is often the
    record of a past experiment.
    """
    if file.format is not Format.LIST or not file.is_untracked:
        return False
    return not packaging_files.is_own(root, file.path)


def _located_entries(file: ProjectFile) -> Iterator[tuple[int, Line, Entry]]:
    """Yield each entry of a file once, in order, with its tracer's number and line."""
    by_number: dict[int, Entry] = {}
    for entry in _parse(file):
        number = entries.number_in(entry.text)
        if number is not None:
            by_number.setdefault(number, entry)
    if not by_number:
        return

    lines = text_search.Lines(file.text)
    for number, position in enumerate(entries.positions(file.text)):
        if number in by_number:
            entry = by_number[number]
            nearby = file.text[position : position + _FURTHEST_VERSION]
            distance = max(nearby.find(entry.detached_version), 0)
            yield number, lines.at(position + distance), entry


def _parse(file: ProjectFile) -> Iterable[Entry]:
    """Return a file's entries, as the parser of its format finds them."""
    if file.format is None:
        return []
    text = entries.traced(file.text)
    match file.format:
        case Format.LIST:
            run_time = packaging_files.holds_dependencies(file.path)
            return entries_in_settings.in_list(text, run_time=run_time)
        case Format.TOML:
            return entries_in_settings.in_toml(text)
        case Format.INI:
            return entries_in_settings.in_ini(text)
        case Format.CONDA:
            return entries_in_settings.in_conda_environment(text)
        case Format.PYTHON | Format.BAZEL:
            return entries_in_python.in_code(text)
        case Format.CMAKE:
            return entries_in_cmake.in_code(text)
        case Format.YAML:
            return entries_in_shell.in_yaml(text)
        case Format.SHELL:
            return entries_in_shell.in_script(text)


def _declaration_of(entry: FrontendEntry, file: ProjectFile) -> Declaration | None:
    """Return an entry as a declaration, unless it says nothing of the version."""
    number, text = entry.line
    asked = entry.asked
    if asked.reference:
        return Declaration(file.name, number, text, "reference", asked.reference)
    # Among the dependencies, the name alone says that any version will do.
    if asked.specifier or (asked.specifier == "" and entry.run_time):
        return Declaration(
            file.name, number, text, "specifier", asked.specifier, entry.run_time
        )
    return None


def _mentions_in(file: ProjectFile) -> Iterator[Declaration]:
    """Yield the lines that have both the frontend's name and a version."""
    if file.format is Format.CMAKE:
        code = text_search.without_cmake_comments(file.text)
    else:
        code = text_search.without_comments(file.text)
    lines = text_search.Lines(file.text)
    for number, line in enumerate(code.split("\n"), start=1):
        version = _ANY_VERSION.search(line)
        if version and _ANY_NAME.search(line):
            text = lines.numbered(number).text
            yield Declaration(file.name, number, text, "mention", version[1])


@cache
def _can_apply(marker: Marker | None, requires_python: str) -> bool:
    """Return whether a marker holds on some Linux that the project supports."""
    if marker is None:
        return True
    try:
        return any(map(marker.evaluate, _environments(requires_python)))
    except (ValueError, KeyError):
        # A marker or a range that cannot be read rules nothing out.
        return True


def _environments(requires_python: str) -> Iterator[dict[str, str]]:
    """Yield the facts that a marker can ask about, for each supported Python."""
    supported = SpecifierSet(requires_python)
    for minor in _MINOR_VERSIONS_OF_PYTHON:
        # A project that needs ">=3.10.4" supports only the later releases of 3.10.
        for full_version in supported.filter([f"3.{minor}.0", f"3.{minor}.99"]):
            for machine in _MACHINES:
                yield {
                    "python_version": f"3.{minor}",
                    "python_full_version": full_version,
                    "platform_machine": machine,
                }
