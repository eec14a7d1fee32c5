"""List a project's own text files: not the frontend's, an environment's or another project's."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from cudnn_vendor import _files
from cudnn_vendor._checkouts import PRIVATE
from cudnn_vendor._records import LOCK
from cudnn_vendor._settings import pins_frontend

from .._settings import Settings
from .._system import git

_SKIPPED = {".git", "node_modules", "site-packages", "__pycache__", PRIVATE}
_UNTRACKED = {"build", "dist"}  # where git cannot say what is ignored
_NOT_OURS = (
    ".git",
    "pyvenv.cfg",
    "conda-meta",
    "CMakeCache.txt",
    "manifest.json",
    LOCK,
)
_GENERATED = r".*\.(lock|patch|diff)|cudnn-frontend\.json|_cudnn_vendor(\.py)?"


def mentioning_cudnn(settings: Settings) -> Iterator[tuple[Path, str]]:
    """Each such file that git does not ignore, with its text."""

    @cache
    def is_ours(folder: Path) -> bool:
        if folder == settings.root:
            return True
        return (
            is_ours(folder.parent)
            and folder != settings.source
            and not _is_foreign(folder)
        )

    words = ("ls-files", "-z", "--cached", "--others", "--exclude-standard")
    listed = git.answer(settings.root, *words)
    paths = {settings.root / name for name in (listed or "").split("\0") if name}
    for path in sorted(paths or _walk(settings.root)):
        with suppress(_files.UnreadableError):
            wanted = is_ours(path.parent) and not re.fullmatch(_GENERATED, path.name)
            text = _files.read_text(path) if wanted else ""
            if "\0" not in text and "cudnn" in text.lower():
                yield path, text


def _is_foreign(folder: Path) -> bool:
    if (
        folder.name in _SKIPPED
        or re.fullmatch(_GENERATED, folder.name)
        or folder.is_symlink()
    ):
        return True
    if any(os.path.exists(folder / name) for name in _NOT_OURS):
        return True
    with suppress(_files.UnreadableError):  # a template, say, which pins nothing
        return pins_frontend(str(folder))
    return False


def _walk(root: Path) -> Iterator[Path]:
    for folder, inner, names in os.walk(root):
        inner[:] = [
            n for n in inner if n not in _UNTRACKED and not _is_foreign(Path(folder, n))
        ]
        yield from (Path(folder, name) for name in names)
