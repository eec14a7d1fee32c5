"""Read the patch that `patch add` is given: a file, or an upstream commit."""

import os
from pathlib import Path
from typing import NamedTuple

from cudnn_vendor import _files

from .. import _settings
from .._context import Context
from .._pin import checkouts, revisions
from .._pin.trees import Tree
from .._system import git
from .._system.errors import SettingsError, SourceError
from .patch_names import name_of

_LONGEST_DEFAULT_NAME = 60
_STARTS_OF_DIFF_LINES = ("diff ", "---", "+++", "@@", "Index: ")


class NewPatch(NamedTuple):
    """A patch that is not yet in the queue."""

    data: bytes
    default_name: str
    # These are the files that it was made against. Only a commit tells them.
    base: Tree | None = None


def read(context: Context, origin: str) -> NewPatch:
    """Return the patch in a file, or else that of an upstream commit."""
    if os.path.isfile(origin):
        data, _ = _files.read_patch(origin)
        return NewPatch(data, name_of(origin))
    try:
        revision = _settings.revision(origin)
    except ValueError:
        cause = f"{origin} is neither a file nor a commit"
        raise SettingsError(cause, "Check its spelling.") from None
    with revisions.repository_with(context, [revision], depth=2) as (
        repository,
        [commit],
    ):
        return _of_commit(context, repository, commit)


def _of_commit(context: Context, repository: Path, commit: str) -> NewPatch:
    parent = git.find_commit(repository, f"{commit}^")
    if not parent:
        raise SourceError(
            f"commit {commit:.12} has no parent here",
            "Fetch its history, or save it as a file.",
        )
    # The first line is the subject in a form that suits a file name.
    log_arguments = ["log", "-1", "--no-show-signature", "--format=%f%n%B", commit]
    log = git.answer(repository, *log_arguments) or ""
    subject, _, message = log.partition("\n")

    offline = context.settings.offline
    diff_arguments = ["diff-tree", "--patch", "--find-renames", parent, commit]
    diff = git.run(repository, *diff_arguments, offline=offline).data
    base = checkouts.exported(repository, parent, context.cache, offline=offline)

    name = subject[:_LONGEST_DEFAULT_NAME].lower().strip("-.")
    return NewPatch(
        data=_files.clean(_description(message, commit) + diff),
        default_name=name or commit[:12],
        base=base.tree,
    )


def _description(message: str, commit: str) -> bytes:
    """Return a commit's message, indented where it could be read as part of a diff."""
    lines = []
    for line in message.split("\n"):
        looks_like_diff = line.startswith(_STARTS_OF_DIFF_LINES)
        lines.append(f"  {line}" if looks_like_diff else line)
    text = "\n".join(lines)
    return os.fsencode(f"{text}\n\nUpstream-Commit: {commit}\n\n")
