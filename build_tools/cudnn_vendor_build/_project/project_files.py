"""Read a project's own text files.

Those of the frontend, of an environment or of another project are left out.
"""

import os
import re
from collections.abc import Iterator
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
_CMAKE = re.compile(r"(.*/)?CMakeLists\.txt|.*\.cmake")
_ACTED_ON = re.compile(
    r"""
      .*\.(sh|bzl|dockerfile)                             # scripts
    | \.(github|ci)/.*\.ya?ml | \.gitlab-ci\.yml          # CI
    | .*(requirements|constraints|overrides).*\.(txt|in)  # lists for pip or uv
    | (.*/)? (                                            # and in any folder:
          build_tools/.*\.py | setup\.(py|cfg)            # the build's own code
        | (pyproject|uv|pixi)\.toml | Pipfile | tox\.ini  # settings
        | environment[^/]*\.ya?ml                         # conda's environments
        | [^/]*(Docker|Container)file[^/]*                # images,
          (?<!\.md) (?<!\.rst)                            # but no page about them
    )
    """,
    re.VERBOSE,
)
_LISTS_REQUIREMENTS = re.compile(
    r"(.*/)?(pyproject\.toml|setup\.py)|.*requirements.*\.(txt|in)"
)


class ProjectFile(NamedTuple):
    """One of the project's text files."""

    path: Path
    name: Path  # from the project's root
    text: str

    @property
    def is_cmake(self) -> bool:
        """Whether it is CMake code."""
        return bool(_CMAKE.fullmatch(str(self.name)))

    @property
    def is_acted_on(self) -> bool:
        """Whether a requirement or a URL in it surely installs something.

        In any other file, one may be prose or a test.
        """
        return self.is_cmake or bool(_ACTED_ON.fullmatch(str(self.name)))

    @property
    def lists_requirements(self) -> bool:
        """Whether it is one of the usual places for a Python project's requirements."""
        return bool(_LISTS_REQUIREMENTS.fullmatch(str(self.name)))


def mentioning_cudnn(settings: Settings) -> list[ProjectFile]:
    """Read the project's files, and return those that mention cuDNN."""
    found = []
    for path in _own_paths(settings):
        try:
            text = _files.read_text(path)
        except _files.UnreadableError:
            continue
        is_binary = "\0" in text
        if not is_binary and "cudnn" in text.lower():
            found.append(ProjectFile(path, path.relative_to(settings.root), text))
    return found


def _own_paths(settings: Settings) -> Iterator[Path]:
    """Yield each file of the project that is neither ignored nor generated."""

    @cache
    def is_own(folder: Path) -> bool:
        if folder == settings.root:
            return True
        if folder == settings.source or not is_own(folder.parent):
            return False
        return not _is_foreign(folder)

    for path in sorted(_listed_by_git(settings.root) or _walk(settings.root)):
        if is_own(path.parent) and not _GENERATED.fullmatch(path.name):
            yield path


def _listed_by_git(root: Path) -> set[Path]:
    """Return the files that git does not ignore, or none outside a repository."""
    listing = git.answer(
        root, "ls-files", "-z", "--cached", "--others", "--exclude-standard"
    )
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
        return False  # Its pyproject.toml may be a template, which pins nothing.
