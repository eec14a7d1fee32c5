"""The rule that a plan destroys nothing which cannot be had again.

Content that git can restore may be replaced. Any other is left as it is, if the pin can
do without the change. If it cannot, a copy is kept first, and the user is told where.

An edit folder or a conflict folder needs neither. A plan replaces a file there only if
the pin and its patches give it again, or if the same plan saves it in a patch.
"""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from cudnn_vendor._checkouts import PRIVATE

from .._system import disk, git, report
from .._system.errors import first_few

_COPIES = f"{PRIVATE}/replaced"
_DIGITS_OF_FOLDER = 8
_MOST_NAMES = 5


class Dispensable(bytes):
    """New content for a file that is neither a packaging file nor one of ours."""


class Precautions(NamedTuple):
    """What keeps a plan from destroying content that git lacks."""

    left_alone: list[Path]
    # This is the old content of the files that are replaced all the same.
    kept: dict[Path, bytes]
    # The copies go here. The folder is named by their content, so none is overwritten.
    folder: Path


def precautions(root: Path, files: Mapping[Path, bytes | None]) -> Precautions:
    """Apply the rule to the files of a plan."""
    left_alone = []
    kept = {}
    for path, new in files.items():
        if is_working_file(root, path) or _is_bytecode(path) or not path.is_file():
            continue
        old = path.read_bytes()
        if old == new or git.holds(path):
            continue
        if isinstance(new, Dispensable):
            left_alone.append(path)
        else:
            kept[path] = old
    digests = {_name_of_copy(root, path): disk.sha256(path) for path in kept}
    name = disk.digest_of(digests)[:_DIGITS_OF_FOLDER]
    return Precautions(left_alone, kept, root / _COPIES / name)


def copies(root: Path, taken: Precautions) -> dict[Path, bytes]:
    """Return the copies to write."""
    return {
        taken.folder / _name_of_copy(root, path): old
        for path, old in taken.kept.items()
    }


def announce(root: Path, taken: Precautions) -> None:
    """Say which files were left, and where the old content of others is."""
    if taken.left_alone:
        report.note(
            f"Not changed, since git could not restore what is there: "
            f"{_listed(root, taken.left_alone)}. "
            "If such a file should follow the pin, edit its requirement."
        )
    if taken.kept:
        names = _listed(root, list(taken.kept))
        report.note(
            f"What was in {names} was not committed, "
            f"so a copy is kept in {taken.folder}"
        )


def is_private(root: Path, path: Path) -> bool:
    """Return whether a path is in the project's private folder, which git ignores."""
    return root / PRIVATE in path.parents


def is_working_file(root: Path, path: Path) -> bool:
    """Return whether a path is in the private folder, and is not one of the copies."""
    return is_private(root, path) and not is_copy(root, path)


def is_copy(root: Path, path: Path) -> bool:
    """Return whether a path is one of the copies that a plan has kept."""
    return root / _COPIES in path.parents


def _is_bytecode(path: Path) -> bool:
    return path.parent.name == "__pycache__"


def _name_of_copy(root: Path, path: Path) -> str:
    """Return a file's name below the folder of copies. A patch may lie anywhere."""
    if path.is_relative_to(root):
        return str(path.relative_to(root))
    return str("outside" / path.relative_to(path.anchor))


def _listed(root: Path, paths: list[Path]) -> str:
    return first_few([os.path.relpath(path, root) for path in paths], _MOST_NAMES)
