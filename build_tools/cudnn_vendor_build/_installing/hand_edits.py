"""Turn what someone edited in an installed frontend into a patch.

An install must work without git, so the patch is written by `difflib`.
"""

import difflib
import io
from collections.abc import Iterator

from cudnn_vendor import _files

from .._context import Context
from .._formats.wheel_reader import Wheel
from .._pin import patch_applier, patch_files, published, trees
from .._system import disk, report, versions
from .._system.errors import CudnnVendorError, SourceError
from .old_copy import OldCopy

_DESCRIPTION = b"These edits were made by hand, in an installed frontend.\n\n"
_NO_NEWLINE = b"\n\\ No newline at end of file\n"


def as_patch(
    context: Context, old: OldCopy, kept: list[str], strays: list[str], new: Wheel
) -> bytes:
    """Return the edits among the files that were kept, as a patch. It may be empty.

    An edit may import a module that someone added, so the strays come with it.
    """
    edits = b""
    for name in kept:
        if name not in old.recorded or not _can_be_patched(name):
            continue
        after = _text_of(old, name)
        if after is None or disk.sha256(old.site / name) in old.recorded[name]:
            continue
        before = _original(context, old, name, new)
        if before is not None and before != after:
            edits += _diff(name, before, after)
    if not edits:
        return b""

    for name in strays:
        if _is_module(name) and name not in new.hashes:
            text = _text_of(old, name)
            if text is not None:
                edits += _diff(name, None, text)
    return _DESCRIPTION + edits


def fits(patch: bytes, wheel: Wheel) -> bool:
    """Return whether a patch applies to the files of a wheel."""
    try:
        parsed = patch_files.parse("the edits", _files.as_patch(patch))
        patch_applier.apply(trees.of_wheel(wheel), (parsed,))
    except SourceError:
        return False
    return True


def _in_checkout(name: str) -> str:
    return f"python/{name}" if name.startswith("cudnn/") else name


def _can_be_patched(name: str) -> bool:
    source = _in_checkout(name)
    return trees.in_wheel(source) and trees.is_input(source)


def _is_module(name: str) -> bool:
    parts = name.removesuffix(".py").split("/")
    return name.endswith(".py") and all(map(str.isidentifier, parts))


def _text_of(old: OldCopy, name: str) -> bytes | None:
    """Return an installed file as clean text, or None if it is not text."""
    try:
        text = _files.read_bytes(old.site / name)
    except _files.UnreadableError:
        return None
    return None if b"\0" in text else text


def _original(context: Context, old: OldCopy, name: str, new: Wheel) -> bytes | None:
    """Return a file's text as it was installed, if any wheel at hand has that."""
    for data in _candidates(context, old, name, new):
        if trees.sha256(data) in old.recorded[name]:
            return _files.clean(data)
    return None


def _candidates(
    context: Context, old: OldCopy, name: str, new: Wheel
) -> Iterator[bytes]:
    """Yield a file as each wheel has it that may be the old one, the cheapest first."""
    if name in new.hashes:
        yield new.read(name)
    if not old.version:
        return

    cache = context.cache
    for entry in cache.names("unpacked", f"nvidia_cudnn_frontend-{old.version}-*"):
        folder = cache.get("unpacked", entry)
        if folder and (folder / name).is_file():
            yield (folder / name).read_bytes()

    try:
        release = published.get(context, versions.public(old.version))
    except CudnnVendorError as error:
        report.note(f"No patch can be made of {name}: {error.cause}")
        return
    if name in release.hashes:
        yield release.read(name)


def _diff(name: str, before: bytes | None, after: bytes) -> bytes:
    """Return the change to one file, as git writes it. None stands for no file."""
    path = _in_checkout(name).encode()
    header = b"diff --git a/%s b/%s\n" % (path, path)
    old_path = b"a/" + path
    if before is None:
        header += b"new file mode 100644\n"
        old_path = b"/dev/null"

    # `splitlines` would also split at a lone carriage return.
    old_lines = io.BytesIO(before or b"").readlines()
    new_lines = io.BytesIO(after).readlines()
    lines = difflib.diff_bytes(
        difflib.unified_diff, old_lines, new_lines, old_path, b"b/" + path
    )
    body = [line if line.endswith(b"\n") else line + _NO_NEWLINE for line in lines]
    return header + b"".join(body)
