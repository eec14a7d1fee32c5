"""The patch queue: read the patches, and apply them in order to a tree in memory."""

import os
import re
from collections.abc import Callable, Mapping
from itertools import groupby
from typing import NamedTuple

from cudnn_vendor import _files
from cudnn_vendor._defects import DEFECT_IDS
from cudnn_vendor._records import PatchRecord
from cudnn_vendor._settings import absolute_path

from .._formats import unified_diff
from .._formats.unified_diff import Change
from .._settings import Settings
from .._system.errors import COMMAND, SourceError, bullets, failing_as, suggest
from . import trees
from .trees import Tree

_REMAKE = f"Make it again with `{COMMAND} patch edit` and `patch save`, or `git diff`."
_TOP_FOLDERS = ("include", "python", "cmake", "cudnn", *trees.UNUSED_FOLDERS)


class Patch(NamedTuple):
    record: PatchRecord
    changes: tuple[Change, ...]  # to build inputs, by their path in a checkout
    description: bytes = b""

    def files(self) -> list[str]:
        return sorted({name for change in self.changes for name in change[:2] if name})


def load(settings: Settings, planned: Mapping[str, bytes]) -> tuple[Patch, ...]:
    """The project's patches, in order. Those that are `planned` are not read from their files."""
    patches = []
    for entry in settings.patches:
        with failing_as(SourceError, "Correct the `patches` setting."):
            path = absolute_path(str(settings.root), entry)
            data = (
                _files.as_patch(planned[entry])
                if entry in planned
                else _files.read_patch(path)[0]
            )
        name = os.path.basename(entry) if os.path.isabs(entry) else entry
        patches.append(parse(name, data, checkout_path(settings)))
    return tuple(patches)


def checkout_path(settings: Settings) -> str:
    return os.path.relpath(settings.source or settings.root, settings.root)


def parse(name: str, data: bytes, checkout: str = ".") -> Patch:
    """Read a patch. One that was made in the project has the `checkout` before its paths."""
    digest, data = trees.sha256(data), _decode_mail(data)
    try:
        found = unified_diff.parse(data)
        # `git diff --no-index old new` keeps the folder's name in the path of a new file.
        folders = {
            at.partition("/")[2] for change in found for at in change.prefixes or ()
        } - {""}
        folders = {
            folder for folder in folders if folder.partition("/")[0] not in _TOP_FOLDERS
        }
        located = [_locate(change, [checkout, *folders]) for change in found]
    except ValueError as error:
        raise SourceError(
            f"the patch {name} cannot be used: {error}", _REMAKE
        ) from None
    if not located:
        raise SourceError(f"the patch {name} holds no unified diff", _REMAKE)
    changes = tuple(filter(None, (_for_build(name, change) for change in located)))
    declared = re.findall(rb"(?im)^(?:# *)?Fixes-Defect:(.*)$", data)
    fixes = tuple(
        b" ".join(declared).decode("utf-8", "replace").replace(",", " ").split()
    )
    for defect in fixes:
        if defect not in DEFECT_IDS:
            raise SourceError(
                f"the patch {name} says that it fixes `{defect}`, which is not a known defect",
                suggest(defect, DEFECT_IDS),
            )
    description = re.split(
        rb"(?m)^(?:diff |Index: |--- .*\n\+\+\+ )", data, maxsplit=1
    )[0]
    for line in declared:  # one may stand in a later commit of the same file
        description += b"" if line in description else b"Fixes-Defect:" + line + b"\n"
    return Patch(
        PatchRecord(name=name, sha256=digest, fixes=fixes), changes, description
    )


def _for_build(patch: str, change: Change) -> Change | None:
    """An upstream commit often brings tests and samples along. They are not part of a build."""
    old, new = (bool(name and trees.is_input(name)) for name in change[:2])
    if not new and not (old and change.kind != "copy"):
        return None
    if change.kind == "omitted":
        raise SourceError(
            f"the patch {patch} leaves out {change.new}, which only one of the two folders had",
            "Make it again with -N, as in `diff -ruN`.",
        )
    if change.new and not new:  # moved out of the build
        return Change(change.old, None, kind="rename", commit=change.commit)
    if change.kind == "unsupported":
        raise SourceError(
            f"the patch {patch} changes {change.new or change.old}, a binary file or a link",
            "Patches can change only text. Commit this change to a fork, and pin its `revision`.",
        )
    if change.old and not old:
        raise SourceError(
            f"the patch {patch} takes {change.new} from {change.old}, which a build does not have",
            "Make it again with `git diff --no-renames`.",
        )
    return change


def _decode_mail(data: bytes) -> bytes:
    head = data.partition(b"\n\n")[0]
    encoded = rb"(?im)^Content-(Transfer-Encoding: *(quoted-printable|base64)|Type: *multipart)"
    if not re.search(encoded, head):
        return data
    from email import message_from_bytes

    bodies = (part.get_payload(decode=True) for part in message_from_bytes(data).walk())
    return _files.clean(b"\n".join(body for body in bodies if isinstance(body, bytes)))


def _locate(change: Change, folders: list[str]) -> Change:
    exact = change.prefixes is not None
    # After `git diff --no-index cudnn.orig cudnn`, a part of the path is among the prefixes.
    inner = (prefix.partition("/")[2] for prefix in reversed(change.prefixes or ()))
    top = next(
        (f"{each}/" for each in inner if each.partition("/")[0] in _TOP_FOLDERS), ""
    )
    old, new = (name and _relative(top + name, folders, exact) for name in change[:2])
    if old and new and change.kind == "edit":  # `diff -u x.orig x` names one file twice
        old = new = old if new.startswith(old) or not trees.is_input(new) else new
    return change._replace(old=old, new=new)


def _relative(name: str, folders: list[str], exact: bool) -> str:
    """The path in a checkout. git gives it `exact`ly; diff puts any folders before it."""
    parts = [part for part in name.split("/") if part not in ("", ".")]
    if name.startswith("/") or ".." in parts or "\0" in name or not parts:
        raise ValueError(f"the path {name!r} leads outside the frontend")
    if not exact and parts[0] in ("a", "b") and len(parts) > 1:
        parts, exact = parts[1:], True
    for folder in (folder.split("/") for folder in folders):
        if parts[: len(folder)] == folder and parts[len(folder) :]:
            parts, exact = parts[len(folder) :], True
    if not exact or parts[0] == "3rdparty" or "cudnn-frontend" in parts[:2]:
        top = next(
            (at for at, part in enumerate(parts[:-1]) if part in _TOP_FOLDERS), -1
        )
        parts = parts[top:]
    return "/".join(
        ["python", *parts] if parts[0] == "cudnn" else parts
    )  # made in site-packages


def apply(
    tree: Tree, patches: tuple[Patch, ...], only: Callable[[str], bool] | None = None
) -> Tree:
    """The patched tree. With `only`, other files are left out. Names every patch that fails."""
    problems = []
    for patch in patches:
        changes = tuple(
            c for c in patch.changes if not only or all(map(only, filter(None, c[:2])))
        )
        try:
            patched = apply_changes(tree, changes)
        except ValueError as error:
            problems.append(f"{patch.record.name} {_explain(tree, changes, error)}")
            continue
        if changes == patch.changes and patched.hashes == tree.hashes:
            problems.append(
                f"{patch.record.name} changes no file that is built: remove it from `patches`"
            )
        tree = patched
    if problems:
        raise SourceError(
            "the patches do not fit this frontend:" + bullets(problems),
            f"If you are moving the pin, `{COMMAND} pin NEW --refresh` rebases them. "
            "Otherwise update them, or the `patches` setting.",
        )
    return tree


def _explain(tree: Tree, changes: tuple[Change, ...], error: ValueError) -> str:
    try:
        apply_changes(tree, tuple(change.reversed() for change in reversed(changes)))
    except ValueError:
        return f"does not apply: {error}"
    names = ", ".join(
        dict.fromkeys(str(change.new or change.old) for change in changes)
    )
    return f"is already in {names}: upstream has it, so remove it from `patches`"


def apply_changes(tree: Tree, changes: tuple[Change, ...]) -> Tree:
    """Raises ValueError, naming the file, if a change does not fit."""
    for _, of_commit in groupby(changes, lambda change: change.commit):
        tree = _apply_commit(tree, list(of_commit))
    return tree


def _apply_commit(tree: Tree, changes: list[Change]) -> Tree:
    """As in git, a rename or a copy reads its file as it was before the commit, in any order."""
    result: dict[str, bytes | None] = {}
    leaving = {
        old for old, new, _, kind, *_ in changes if old != new and kind != "copy"
    }
    created = set()

    def current(name: str) -> bytes | None:
        return result[name] if name in result else trees.text(tree, name)

    for old, new, hunks, kind, *_ in changes:
        original = bool(old and kind != "edit" and old in tree)
        before = (
            b"" if old is None else trees.text(tree, old) if original else current(old)
        )
        if before is None:
            raise ValueError(f"{old} does not exist")
        if new and new != old and new not in leaving and current(new) is not None:
            raise ValueError(f"{new} already exists")
        try:
            after = unified_diff.apply(before, hunks)
        except ValueError as error:
            raise ValueError(f"{old or new}: {error}") from None
        if old and old != new and kind != "copy" and not (original and old in created):
            result[old] = None
        if new:
            result[new] = after
            created |= {new} - {old}
        elif after and kind == "edit":
            raise ValueError(f"{old} has other content than the patch deletes")
    patched = tree.changed(result)
    if created:
        folders = {
            name[: slash.start()]
            for name in patched
            for slash in re.finditer("/", name)
        }
        if both := folders & patched.keys():
            raise ValueError(f"{min(both)} already exists")
    return patched
