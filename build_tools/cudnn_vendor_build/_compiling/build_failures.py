"""Read a failed build's output: its first error, a remedy, and any clash of names."""

import os
import re
from typing import NamedTuple


class _KnownCause(NamedTuple):
    signs: tuple[str, ...]  # patterns, of which the output matches one
    remedy: str


class _SourceLine(NamedTuple):
    file: str
    number: str


_KNOWN_CAUSES = (
    _KnownCause(
        signs=(
            "Killed signal terminated",
            "out of memory",
            "virtual memory exhausted",
            "unable to execute command: Killed",
            "^Killed",
        ),
        remedy="The compiler was killed, most likely for want of memory. Each job "
        "needs about 3 GB: pass a lower --jobs, or raise the container's limit.",
    ),
    _KnownCause(
        signs=(
            "No space left on device",
            "Disk quota exceeded",
            "File size limit exceeded",
            "File too large",
        ),
        remedy="The disk is full. Free some space (`cudnn-vendor cache prune --all`), "
        "or move `cache-dir`.",
    ),
    _KnownCause(
        signs=("No usable temporary directory",),
        remedy="No space left, or no permission, in any temporary folder. "
        "Free some space, or set TMPDIR.",
    ),
    _KnownCause(
        signs=(r"\[-Werror",),
        remedy="A warning was fatal. The `fast` profile lets warnings pass.",
    ),
    _KnownCause(
        signs=("Failed to clone", "Could not resolve host"),
        remedy="This tree downloads something that we do not supply. Give it a route, "
        "or set CMake's FETCHCONTENT_SOURCE_DIR_<NAME> in a toolchain file.",
    ),
)
_USUAL_REMEDY = (
    "If you edited or patched the frontend, fix that. Otherwise try --profile upstream."
)

_ERROR = re.compile(
    r"""
      \berror:[ ]               # the compiler
    | ^CMake[ ]Error            # CMake
    | undefined[ ]reference     # the linker
    | multiple[ ]definition     # the linker
    | ^\w+Error:[ ]             # Python
    """,
    re.VERBOSE,
)
_DIAGNOSTIC = re.compile(
    r"""
    (?P<file>.+?) : (?P<number>\d+)
    (?: :\d+ )?                         # the column
    :[ ] (?:fatal[ ]error|error|note)   # how serious it is
    :[ ]
    """,
    re.VERBOSE,
)
_FAILED_BATCH = re.compile(
    r"""
    ^(?: FAILED:                # ninja's report of a failed command,
       | g?make\S*:[ ]\*\*\* )  # or make's
    .* unity_(batch\d+)_        # the file that CMake wrote for the batch
    """,
    re.VERBOSE | re.MULTILINE,
)
_CLASH_WORDS = ("redefinition", "redeclar", "conflicting", "is ambiguous")
_SOURCE_SUFFIXES = (".cpp", ".cc", ".cxx")
_LINES_SHOWN = 8
_COLUMNS_SHOWN = 400


def excerpt(output: str) -> str:
    """Return the start of the first error, indented for an error message."""
    lines = _first_error(output)[:_LINES_SHOWN]
    return "".join(f"\n  | {line[:_COLUMNS_SHOWN]}" for line in lines)


def remedy(output: str) -> str:
    """Return the remedy for the likely cause of a failure."""
    for cause in _KNOWN_CAUSES:
        if any(re.search(sign, output, re.MULTILINE) for sign in cause.signs):
            return cause.remedy
    return _USUAL_REMEDY


def unity_clash(output: str) -> set[str]:
    """Return the source files whose names clash, or nothing for an ordinary error.

    If the error names no source file, return the names of the failed batches.
    """
    error = _first_error(output)
    places = _places_in(error)
    sources = {place.file for place in places if place.file.endswith(_SOURCE_SUFFIXES)}
    # An ordinary error lies in one source file.
    if len(sources) < 2 and not _is_clash_in_headers(error, places):
        return set()
    if sources:
        return {os.path.basename(source) for source in sources}
    return set(_FAILED_BATCH.findall(output))


def _is_clash_in_headers(error: list[str], places: list[_SourceLine]) -> bool:
    """Return whether a name is declared in two files, or by one line read twice."""
    if not places or not any(word in error[0] for word in _CLASH_WORDS):
        return False
    is_read_twice = places.count(places[0]) > 1
    files = {place.file for place in places}
    return is_read_twice or len(files) > 1


def _places_in(error: list[str]) -> list[_SourceLine]:
    places = []
    for line in error:
        if match := _DIAGNOSTIC.match(line):
            places.append(_SourceLine(match["file"], match["number"]))
    return places


def _first_error(output: str) -> list[str]:
    """Return the first error and what follows it, up to the next one."""
    lines = output.splitlines()
    starts = _error_starts(lines)
    if not starts:
        return lines[-_LINES_SHOWN:]
    end = starts[1] if len(starts) > 1 else len(lines)
    return lines[starts[0] : end]


def _error_starts(lines: list[str]) -> list[int]:
    starts = [index for index, line in enumerate(lines) if _ERROR.search(line)]
    if starts:
        return starts
    # ninja prints "FAILED:", then the command, and then what the command printed.
    return [index + 2 for index, line in enumerate(lines) if line.startswith("FAILED:")]
