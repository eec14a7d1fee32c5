"""Read a project's own text files.

Those of the frontend, of an environment or of another project are left out.
"""

import os
import re
from collections.abc import Iterator
from enum import Enum
from functools import cache
from pathlib import Path
from typing import NamedTuple

from cudnn_vendor import _files
from cudnn_vendor._checkouts import PRIVATE
from cudnn_vendor._records import LOCK
from cudnn_vendor._settings import pins_frontend

from .._settings import Settings
from .._system import git

_FOREIGN_FOLDERS = {".git", "node_modules", "site-packages", "__pycache__", PRIVATE}
# A folder that holds one of these is another project, an environment or a build tree.
_SIGNS_OF_A_FOREIGN_FOLDER = (
    ".git",
    "pyvenv.cfg",
    "conda-meta",
    "CMakeCache.txt",
    "manifest.json",
    LOCK,
)
# These are taken to be ignored, where git cannot say what is.
_USUALLY_IGNORED = {"build", "dist"}

_GENERATED = re.compile(
    r".*\.(lock|patch|diff)|cudnn-frontend\.json|_cudnn_vendor(\.py)?"
)


class Format(Enum):
    """A kind of file that can install something. Its value matches such a file's path.

    The first that matches counts. In any other file, a requirement is prose or a test.
    """

    CMAKE = r"(.*/)?CMakeLists\.txt|.*\.cmake"
    BAZEL = r".*\.(bzl|bazel)|(.*/)?WORKSPACE"
    PYTHON = r"(.*/)?(build_tools/.*|setup)\.py"
    TOML = r"(.*/)?((pyproject|uv|pixi)\.toml|Pipfile)"
    INI = r"(.*/)?(setup\.cfg|tox\.ini)"
    CONDA = r"(.*/)?environment[^/]*\.ya?ml"
    # These are the files of CI.
    YAML = r"\.(github|ci)/.*\.ya?ml|\.gitlab-ci\.yml"
    # These are lists of requirements, for pip or uv.
    LIST = r".*(requirements|constraints|overrides).*\.(txt|in)"
    SHELL = r"""(?x)
          .*\.(sh|dockerfile)                         # a script,
        | (.*/)? [^/]*(Docker|Container)file[^/]*     # or an image's recipe,
          (?<!\.md) (?<!\.rst)                        # but no page about one
    """


class ProjectFile(NamedTuple):
    """One of the project's text files."""

    path: Path
    # This is relative to the project's root.
    name: Path
    text: str
    # Outside a repository, no file is untracked.
    is_untracked: bool = False

    @property
    def format(self) -> Format | None:
        """Its format, if it is a kind of file that can install something."""
        for candidate in Format:
            if re.fullmatch(candidate.value, str(self.name)):
                return candidate
        return None


def mentioning_cudnn(settings: Settings) -> list[ProjectFile]:
    """Read the project's files, and return those that mention cuDNN."""
    root = settings.root
    untracked = _listed_by_git(root, "--others", "--exclude-standard")
    paths = _listed_by_git(root, "--cached") | untracked
    found = []
    for path in _own_among(paths or set(_walk(root)), settings):
        try:
            text = with_plain_line_ends(_files.read_text(path))
        except _files.UnreadableError:
            continue
        is_binary = "\0" in text
        if not is_binary and "cudnn" in text.lower():
            found.append(
                ProjectFile(path, path.relative_to(root), text, path in untracked)
            )
    return found


def with_plain_line_ends(text: str) -> str:
    """Return a text with LF at each line's end. To pip, a lone CR ends a line too."""
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _own_among(paths: set[Path], settings: Settings) -> Iterator[Path]:
    """Yield, in order, the files that are neither foreign nor generated."""

    @cache
    def is_own(folder: Path) -> bool:
        if folder == settings.root:
            return True
        if folder == settings.source or not is_own(folder.parent):
            return False
        return not _is_foreign(folder)

    for path in sorted(paths):
        if is_own(path.parent) and not _GENERATED.fullmatch(path.name):
            yield path


def _listed_by_git(root: Path, *options: str) -> set[Path]:
    """Return the files that `git ls-files` lists, or none outside a repository."""
    listing = git.answer(root, "ls-files", "-z", *options)
    if not listing:
        return set()
    return {root / name for name in listing.split("\0") if name}


def _walk(root: Path) -> Iterator[Path]:
    for folder, subfolders, names in os.walk(root):
        subfolders[:] = [
            name
            for name in subfolders
            if name not in _USUALLY_IGNORED and not _is_foreign(Path(folder, name))
        ]
        for name in names:
            yield Path(folder, name)


def _is_foreign(folder: Path) -> bool:
    if folder.name in _FOREIGN_FOLDERS or _GENERATED.fullmatch(folder.name):
        return True
    if folder.is_symlink():
        return True
    if any(os.path.exists(folder / name) for name in _SIGNS_OF_A_FOREIGN_FOLDER):
        return True
    try:
        return pins_frontend(str(folder))
    except _files.UnreadableError:
        # Its pyproject.toml may be a template, which pins nothing.
        return False
