"""Read a patch file: its changes to a build, its description, and what it fixes."""

import email
import os
import re
from collections.abc import Mapping
from typing import NamedTuple

from cudnn_vendor import _files
from cudnn_vendor._defects import DEFECT_IDS
from cudnn_vendor._records import PatchRecord
from cudnn_vendor._settings import absolute_path

from .._formats import unified_diff
from .._formats.unified_diff import FileChange
from .._settings import Settings
from .._system import process
from .._system.errors import COMMAND, SourceError, failing_as, suggest
from . import patch_paths, trees

_REMAKE = "Make it again with `git diff`."

_FIXES_LINE = re.compile(rb"(?im)^(?:# *)?Fixes-Defect:(.*)$")
_START_OF_DIFF = re.compile(
    rb"""
      ^diff[ ]                  # git's, or that of `diff -r`
    | ^Index:[ ]                # quilt's or Subversion's
    | ^---[ ].*\n \+\+\+[ ]     # the bare names of a file's two sides
    """,
    re.MULTILINE | re.VERBOSE,
)
_ENCODED_MAIL_HEADER = re.compile(
    rb"""
      ^Content-Transfer-Encoding:[ ]*(quoted-printable|base64)  # an encoded body
    | ^Content-Type:[ ]*multipart                               # attachments
    """,
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)


class Patch(NamedTuple):
    """A patch, with only its changes to build inputs, by their path in a checkout."""

    record: PatchRecord
    changes: tuple[FileChange, ...]
    description: bytes = b""
    # This is the text of its other changes, such as those to tests and samples.
    unused_text: bytes = b""

    def files(self) -> list[str]:
        """Return the files that it reads or writes."""
        names = set()
        for change in self.changes:
            names.update(files_of(change))
        return sorted(names)

    def is_within_package(self) -> bool:
        """Return whether it changes only the package, and so needs no compiler."""
        return all(trees.in_package(name) for name in self.files())

    def is_within_wheel(self) -> bool:
        """Return whether a wheel's files are enough to apply it."""
        return all(trees.in_wheel(name) for name in self.files())


def load(settings: Settings, planned: Mapping[str, bytes]) -> tuple[Patch, ...]:
    """Return the project's patches, in order.

    Those that are `planned` are taken from there, and not from their files.
    """
    patches = []
    for entry in settings.patches:
        if entry in planned:
            data = _files.as_patch(planned[entry])
        else:
            remedy = f"Correct the `patches` setting, or run `{drop_command(entry)}`."
            with failing_as(SourceError, remedy):
                data, _ = _files.read_patch(absolute_path(settings.root, entry))
        name = os.path.basename(entry) if os.path.isabs(entry) else entry
        try:
            patches.append(parse(name, data, checkout_path(settings)))
        except SourceError as error:
            # No other `patch` command can read a queue that has such a file.
            raise SourceError(
                error.cause,
                f"{error.remedy} Then run `{COMMAND} pin`. "
                f"Or give it up: `{drop_command(entry)}`.",
            ) from None
    return tuple(patches)


def parse(name: str, data: bytes, checkout: str = ".") -> Patch:
    """Read a patch. One that was made in the project has `checkout` in its paths."""
    text = _decoded_if_mail(data)
    changes = _changes_in(name, text, checkout)
    # An upstream commit often brings tests and samples along, which no build uses.
    relevant = [change for change in changes if _affects_build(change)]
    to_build = tuple(_as_seen_by_build(name, change) for change in relevant)
    unused_text = _text_of_unused(changes, text)

    fixes = _defects_fixed(name, text)
    record = PatchRecord(name=name, sha256=trees.sha256(data), fixes=fixes)
    return Patch(record, to_build, _description(text, unused_text), unused_text)


def drop_command(name: str) -> str:
    """Return the command that drops a patch, for a message."""
    return f"{COMMAND} patch drop {process.pasteable([name])}"


def checkout_path(settings: Settings) -> str:
    """Return the path from the project to its checkout, or "." if it has none."""
    return os.path.relpath(settings.source or settings.root, settings.root)


def files_of(change: FileChange) -> list[str]:
    """Return the old and the new name of a change's file, where it has them."""
    return [name for name in (change.old, change.new) if name]


def _decoded_if_mail(data: bytes) -> bytes:
    headers, _, _ = data.partition(b"\n\n")
    if not _ENCODED_MAIL_HEADER.search(headers):
        return data
    bodies = []
    for part in email.message_from_bytes(data).walk():
        body = part.get_payload(decode=True)
        if isinstance(body, bytes):
            bodies.append(body)
    return _files.clean(b"\n".join(bodies))


def _changes_in(patch: str, text: bytes, checkout: str) -> list[FileChange]:
    try:
        changes = patch_paths.in_checkout(unified_diff.parse(text), checkout)
    except ValueError as error:
        cause = f"the patch {patch} cannot be used: {error}"
        raise SourceError(cause, _REMAKE) from None
    if not changes:
        raise SourceError(f"the patch {patch} holds no unified diff", _REMAKE)
    return changes


def _text_of_unused(changes: list[FileChange], text: bytes) -> bytes:
    """Return the lines of the changes that do not affect a build."""
    lines = text.removesuffix(b"\n").split(b"\n")
    starts = [change.line for change in changes]
    ends = [*starts[1:], len(lines)]
    unused = []
    for change, end in zip(changes, ends, strict=True):
        if not _affects_build(change):
            unused += lines[change.line : end]
    return b"".join(line + b"\n" for line in unused)


def _is_input(name: str | None) -> bool:
    return bool(name and trees.is_input(name))


def _affects_build(change: FileChange) -> bool:
    if change.kind == "copy":  # The old file stays as it is.
        return _is_input(change.new)
    return _is_input(change.old) or _is_input(change.new)


def _as_seen_by_build(patch: str, change: FileChange) -> FileChange:
    """Return what a change does to the build inputs, or refuse it if we cannot."""
    if change.kind == "omitted":
        raise SourceError(
            f"the patch {patch} leaves out {change.new}, "
            "which only one of the two folders had",
            "Make it again with -N, as in `diff -ruN`.",
        )
    if change.new and not _is_input(change.new):  # The file moves out of the build.
        return FileChange(change.old, None, kind="rename", commit=change.commit)
    if change.kind == "unsupported":
        raise SourceError(
            f"the patch {patch} changes {change.new or change.old}, "
            "a binary file or a link",
            "Patches can change only text. Commit this change to a fork, "
            "and pin that commit in place of the patch.",
        )
    if change.old and not _is_input(change.old):
        raise SourceError(
            f"the patch {patch} takes {change.new} from {change.old}, "
            "which a build does not have",
            "Make it again with `git diff --no-renames`.",
        )
    return change


def _defects_fixed(patch: str, text: bytes) -> tuple[str, ...]:
    defects = []
    for value in _FIXES_LINE.findall(text):
        defects += value.decode("utf-8", "replace").replace(",", " ").split()
    for defect in defects:
        if defect not in DEFECT_IDS:
            raise SourceError(
                f"the patch {patch} says that it fixes `{defect}`, "
                "which is not a known defect",
                suggest(defect, DEFECT_IDS),
            )
    return tuple(defects)


def _description(text: bytes, unused_text: bytes) -> bytes:
    """Return the text before the first diff, with the `Fixes-Defect` lines.

    Such a line may stand in a later commit of the same file. One in `unused_text` is
    left out, since that is kept too.
    """
    description = _START_OF_DIFF.split(text, maxsplit=1)[0]
    kept = _FIXES_LINE.findall(description + unused_text)
    for value in _FIXES_LINE.findall(text):
        if value not in kept:
            description += b"Fixes-Defect:" + value + b"\n"
    return description
