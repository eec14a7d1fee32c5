"""The patch queue: read the patches, and apply them in order to a tree in memory."""

from __future__ import annotations

import os
import re
from typing import Any, NamedTuple

from cudnn_vendor import _defects, _project, _records

from .._settings import Settings
from .._system.errors import SourceError, bullets, failing_as, suggest
from . import trees, unified

_REMAKE = (
    "Make it again with `git diff` inside the frontend's checkout, or with `diff -u` of two copies "
    "of the installed `cudnn` folder."
)
_TOP_FOLDERS = ("include", "python", "cmake", "cudnn", *trees.UNUSED_FOLDERS)


class Patch(NamedTuple):
    name: str
    sha256: str
    fixes: tuple[str, ...]
    changes: tuple[unified.Change, ...]

    def record(self) -> dict[str, Any]:
        return {"name": self.name, "sha256": self.sha256, "fixes": list(self.fixes)}

    def native_files(self) -> list[str]:
        names = (name for change in self.changes for name in change[:2] if name)
        return sorted({name for name in names if not trees.is_python(name)})


def load(settings: Settings) -> tuple[Patch, ...]:
    patches = []
    for name in settings.patches:
        with failing_as(SourceError, "Correct the `patches` setting."):
            data, digest = _records.read_patch(_project.resolve(str(settings.root), name))
        patches.append(parse(os.path.basename(name) if os.path.isabs(name) else name, data, digest))
    return tuple(patches)


def parse(name: str, data: bytes, digest: str) -> Patch:
    data = _decode_mail(data)
    try:
        changes = [_locate(change) for change in unified.parse(data)]
    except ValueError as error:
        raise SourceError(f"the patch {name} cannot be used: {error}", _REMAKE) from None
    if not changes:
        raise SourceError(f"the patch {name} holds no unified diff", _REMAKE)
    # An upstream commit often brings tests and samples along. They are not part of a build.
    changes = [change for change in changes if trees.is_input(change.new or change.old or "")]
    for change in changes:
        if change.kind == "unsupported":
            raise SourceError(
                f"the patch {name} changes {change.new or change.old}, a binary file or a link",
                "Patches can change only text. Commit this change to a fork of the frontend.",
            )
    declared = re.findall(rb"(?im)^(?:# *)?Fixes-Defect:(.*)$", data)
    fixes = tuple(b" ".join(declared).decode("utf-8", "replace").replace(",", " ").split())
    for defect in fixes:
        if defect not in _defects.DEFECTS:
            raise SourceError(
                f"the patch {name} says that it fixes `{defect}`, which is not a known defect",
                suggest(defect, _defects.DEFECTS),
            )
    return Patch(name, digest, fixes, tuple(changes))


def _decode_mail(data: bytes) -> bytes:
    head = data.partition(b"\n\n")[0]
    encoded = rb"(?im)^Content-(Transfer-Encoding: *(quoted-printable|base64)|Type: *multipart)"
    if not re.search(encoded, head):
        return data
    from email import message_from_bytes

    bodies = (part.get_payload(decode=True) for part in message_from_bytes(data).walk())
    return _records.clean(b"\n".join(body for body in bodies if isinstance(body, bytes)))


def _locate(change: unified.Change) -> unified.Change:
    old, new = (name and _relative(name) for name in change[:2])
    if old and new and change.kind == "edit":  # `diff -u x.orig x` names one file twice
        old = new = old if new.startswith(old) or not trees.is_input(new) else new
    return change._replace(old=old, new=new)


def _relative(name: str) -> str:
    """Drop what comes before the checkout's top: a/ and b/, or the folders that diff was given."""
    parts = [part for part in name.split("/") if part not in ("", ".")]
    if name.startswith("/") or ".." in parts or "\0" in name or not parts:
        raise ValueError(f"the path {name!r} leads outside the frontend")
    top = next((at for at, part in enumerate(parts[:-1]) if part in _TOP_FOLDERS), None)
    if parts[0] in ("a", "b") and len(parts) > 1 and not {"3rdparty", "cudnn-frontend"} & {*parts}:
        top = 1  # git's own prefixes are certain
    parts = parts[-1:] if top is None else parts[top:]
    return "/".join(["python", *parts] if parts[0] == "cudnn" else parts)  # made in site-packages


def apply(files: trees.Files, patches: tuple[Patch, ...]) -> trees.Files:
    """Return the patched tree, or name every patch that cannot be applied."""
    problems = []
    for patch in patches:
        try:
            patched = _apply(files, patch.changes)
        except ValueError as error:
            problems.append(_explain(files, patch, error))
            continue
        if patched == files:
            problems.append(f"{patch.name} changes no file that is built: remove it from `patches`")
        files = patched
    if problems:
        raise SourceError(
            "the patches do not fit this frontend:" + bullets(problems),
            "Update them, or the `patches` setting, and run the command again.",
        )
    return files


def _explain(files: trees.Files, patch: Patch, error: ValueError) -> str:
    try:
        _apply(files, tuple(change.reversed() for change in reversed(patch.changes)))
    except ValueError:
        return f"{patch.name} does not apply: {error}"
    names = ", ".join(dict.fromkeys(str(change.new or change.old) for change in patch.changes))
    return f"{patch.name} is already in {names}: upstream has it, so remove it from `patches`"


def _apply(original: trees.Files, changes: tuple[unified.Change, ...]) -> trees.Files:
    files = dict(original)
    for old, new, hunks, kind in changes:
        if old is not None and old not in files:
            raise ValueError(f"{old} does not exist")
        if new is not None and new != old:
            taken = (name for name in files if f"{name}/".startswith(f"{new}/"))
            if any(taken) or any(new.startswith(f"{name}/") for name in files):
                raise ValueError(f"{new} already exists")
        try:
            data = unified.apply(files[old] if old else b"", hunks)
        except ValueError as error:
            raise ValueError(f"{old or new}: {error}") from None
        if old and kind != "copy":
            del files[old]
        if new:
            files[new] = data
        elif data:
            raise ValueError(f"{old} has other content than the patch deletes")
    return files
