"""Read requirements as people write them: one by one, or in a file for pip or uv."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from packaging.requirements import InvalidRequirement, Requirement

from cudnn_vendor import _files

_COMMENT = re.compile(r"(^|\s)#.*")
_OTHER_FILE = re.compile(r"(?:--requirement|--constraint|-r|-c)[ =]*(.+)")


class Listed(NamedTuple):
    """A requirement, and the file that has its line."""

    file: Path
    requirement: Requirement


def parsed(lines: Iterable[object]) -> list[Requirement]:
    """Return those of some values that are requirements."""
    found = []
    for line in lines:
        if not isinstance(line, str):
            continue
        try:
            found.append(Requirement(line))
        except InvalidRequirement:
            continue
    return found


def read(path: Path) -> list[Listed]:
    """Return the requirements in a file and in those that it names, if it is there."""
    found = []
    seen = set()
    waiting = [path]
    while waiting:
        file = waiting.pop()
        real_path = os.path.realpath(file)
        if real_path in seen:
            continue
        seen.add(real_path)
        for line in _lines_of(file):
            if other := _OTHER_FILE.fullmatch(line):
                waiting.append(file.parent / other[1].strip("\"'"))
            else:
                without_options = line.partition(" --")[0]
                for requirement in parsed([without_options]):
                    found.append(Listed(file, requirement))
    return found


def without_comment(line: str) -> str:
    """Return a line without its comment, and without the space around it."""
    return _COMMENT.sub("", line).strip()


def path_of(location: str, folder: Path) -> Path:
    """Return the file that a setting names, by a file: URL or from a folder."""
    if location.startswith("file://"):
        return Path(unquote(location.removeprefix("file://")))
    return folder / os.path.expanduser(location)


def _lines_of(path: Path) -> list[str]:
    try:
        text = _files.read_text(path)
    except _files.UnreadableError:
        return []
    joined = text.replace("\\\n", " ")
    return [without_comment(line) for line in joined.splitlines()]
