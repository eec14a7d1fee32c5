"""Turn an edit folder, a file or an upstream commit into a place in the queue."""

import os
import re
from dataclasses import replace
from typing import NamedTuple

from cudnn_vendor import _files

from .. import _settings
from .._context import Context
from .._pin import checkouts, content, patch_files, revisions, trees
from .._pin.patch_files import Patch
from .._pin.pins import ResolvedPin
from .._pin.trees import Tree
from .._project.plans import Files
from .._system import git
from .._system.errors import SettingsError, SourceError
from . import merging
from .edit_folders import EditFolder
from .rebase import Rebase, name_of


class Place(NamedTuple):
    """A patch's place in the queue. A new patch goes last."""

    entry: str
    patch: Patch | None
    before: Tree
    after: Tree
    later: list[tuple[str, Patch]]


def checked(name: str) -> str:
    """A patch may also be named by its file."""
    name = name_of(name) if name.endswith((".patch", ".diff")) else name
    if not re.fullmatch(r"\w[\w .+-]{0,99}", name):
        raise SettingsError(
            f"{name!r} cannot name a patch", "Use letters, digits, `-`, `_` and `.`."
        )
    return name


def place_of(
    context: Context, pin: ResolvedPin, name: str, *, whole: bool = False
) -> Place:
    queue = list(zip(context.settings.patches, pin.patches, strict=True))
    found = [at for at, (entry, _) in enumerate(queue) if name_of(entry) == name]
    if len(found) > 1:
        raise SettingsError(
            f"{len(found)} patches are named {name}", "Rename one of their files."
        )
    at = found[0] if found else len(queue)
    before = patch_files.apply(
        content.pristine(context, pin, whole=whole), pin.patches[:at]
    )
    if not found:
        return Place(f"patches/{name}.patch", None, before, before, [])
    return Place(
        *queue[at], before, patch_files.apply(before, (queue[at][1],)), queue[at + 1 :]
    )


def with_edits(
    pin: ResolvedPin, folder: EditFolder, rebase: Rebase
) -> tuple[Place, Tree, Tree]:
    """The patch's place, what the folder holds, and the patch's tree with the unsaved edits."""
    now = folder.now()
    saved = folder.saved() or place_of(folder.context, pin, folder.name).after
    whole = not all(map(trees.in_wheel, saved.differing(now)))
    place = place_of(folder.context, pin, folder.name, whole=whole)
    return place, now, rebase.merge(folder.name, saved, now, place.after)


def brought_up_to_date(
    pin: ResolvedPin, folder: EditFolder
) -> tuple[ResolvedPin, Files]:
    """The pin with the last patch's unsaved edits, and the files that merge it into that folder."""
    place, seen, after = with_edits(
        pin, folder, Rebase(folder.context, ["install", "--editable"])
    )
    files = folder.updated(place.after, pin, seen, after)
    if after.differing(place.after):
        data = merging.diff(folder.context.cache, place.after, after)
        pin = replace(
            pin,
            patches=(*pin.patches, patch_files.parse(f"{folder.name} (unsaved)", data)),
        )
    return replace(
        pin, lock=pin.lock and pin.lock._replace(patches=pin.patch_records)
    ), files


def upstream(context: Context, revision: str) -> tuple[bytes, str, Tree]:
    """A commit as a patch, a name for it, and the files that it was made against."""
    try:
        revision = _settings.revision(revision)
    except ValueError:
        raise SettingsError(
            f"{revision} is neither a file nor a commit", "Check its spelling."
        ) from None
    with revisions.holding(context, [revision], depth=2) as (repository, (commit,)):
        if not (parent := git.find_commit(repository, f"{commit}^")):
            remedy = "Fetch its history, or save it as a file."
            raise SourceError(f"commit {commit:.12} has no parent here", remedy)
        log = git.answer(
            repository, "log", "-1", "--no-show-signature", "--format=%f%n%B", commit
        )
        words = ("diff-tree", "--patch", "--find-renames", parent, commit)
        diff = git.run(repository, *words, offline=context.settings.offline)
        base = checkouts.exported(
            repository, parent, context.cache, context.settings.offline
        ).tree
    slug, _, message = (log or "").partition("\n")
    # Indented, so that nothing in the message can be read as part of the diff.
    text = re.sub(r"(?m)^(?=diff |---|\+\+\+|@@|Index: )", "  ", message)
    description = os.fsencode(f"{text}\n\nUpstream-Commit: {commit}\n\n")
    return (
        _files.clean(description + diff.data),
        slug[:60].lower().strip("-.") or commit[:12],
        base,
    )
