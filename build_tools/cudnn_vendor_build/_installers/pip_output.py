"""Read what pip prints about its indexes: their files, and their failures."""

import json
import re
from typing import NamedTuple

from packaging.utils import InvalidWheelFilename, parse_wheel_filename
from packaging.version import InvalidVersion, Version

from .._system.errors import ToolchainError
from .interface import LOGIN_REMEDY, REMEDY, File

NOTHING_MATCHES = "No matching distribution"
# pip says this of a wheel that it has downloaded.
OTHER_PYTHON = "requires a different Python"

_PAGE_ASKED_FOR = "Fetching project page"
_PAGE_FAILED = r"Could not fetch URL .*"
_NOT_FOUND = "404 Client Error"
_FORBIDDEN = "403 Client Error"
_UNAUTHORIZED = r".*401 Client Error.*"
# On a 401, pip asks who the user is, unless it has `no-input`. Its input is empty.
_LOGIN_PROMPT = r"User for (\S+): "


class Link(NamedTuple):
    """A file that an index lists, as run_pip.py prints it."""

    filename: str
    sha256: str
    is_yanked: bool
    # pip judges the tags, the Requires-Python that the index states, and the date.
    is_accepted: bool
    requires_python: str

    def as_file(self) -> File:
        """Return what we keep of any installer's files."""
        return File(self.filename, self.sha256, requires_python=self.requires_python)


def wheels_by_version(output: str, name: str) -> dict[Version, list[Link]]:
    """Return a project's wheels. Those with a local version are nobody's releases."""
    wheels: dict[Version, list[Link]] = {}
    for line in re.findall(r"(?m)^link: (.*)", output):
        link = Link(**json.loads(line))
        try:
            project, version, _build, _tags = parse_wheel_filename(link.filename)
        except (InvalidWheelFilename, InvalidVersion):
            continue
        if project == name and not version.local:
            wheels.setdefault(version, []).append(link)
    return wheels


def check_login(output: str) -> None:
    """Raise if an index answered 401."""
    if prompt := re.search(_LOGIN_PROMPT, output):
        cause = f"the index at {prompt[1]} refused pip's login (401)"
        raise ToolchainError(cause, LOGIN_REMEDY)
    if failure := re.search(_UNAUTHORIZED, output):
        cause = f"an index refused pip's login:{_quoted(failure[0])}"
        raise ToolchainError(cause, LOGIN_REMEDY)


def check_pages(output: str) -> None:
    """Raise if an index failed, since pip passes over it as if it were empty.

    PyTorch's index answers 403 for a name that it lacks. So that counts as a failure
    only when every index gives it.
    """
    failures = re.findall(_PAGE_FAILED, output)
    for failure in failures:
        if _NOT_FOUND not in failure and _FORBIDDEN not in failure:
            cause = f"pip could not read an index:{_quoted(failure)}"
            raise ToolchainError(cause, REMEDY)
    forbidden = [failure for failure in failures if _FORBIDDEN in failure]
    if forbidden and len(forbidden) == output.count(_PAGE_ASKED_FOR):
        cause = f"every index refused pip's request:{_quoted(forbidden[0])}"
        raise ToolchainError(cause, LOGIN_REMEDY)


def _quoted(line: str) -> str:
    return f"\n  | {line.strip():.400}"
