"""Read text files as people really save them, within limits."""

import codecs
import hashlib
import os

_MIB = 1 << 20
TEXT_LIMIT = 4 * _MIB
PATCH_LIMIT = 32 * _MIB


class UnreadableError(Exception):
    """A file cannot be used. The message names it and says why."""


def read_text(path: str | os.PathLike[str]) -> str:
    """Read a text file. Bytes that are not UTF-8 survive being written back."""
    return read_bytes(path).decode("utf-8", "surrogateescape")


def read_bytes(path: str | os.PathLike[str], limit: int = TEXT_LIMIT) -> bytes:
    """Read a text file as UTF-8 bytes with LF line ends, however it was saved."""
    # Opening a pipe would block for ever.
    if not os.path.isfile(path):
        raise UnreadableError(f"{path} is missing, or is not a file")
    try:
        data = _read_within(path, limit)
        # PowerShell's `>` writes UTF-16.
        if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            data = data.decode("utf-16").encode()
    except (OSError, UnicodeError) as error:
        raise UnreadableError(f"{path} cannot be read: {error}") from error
    return clean(data)


def _read_within(path: str | os.PathLike[str], limit: int) -> bytes:
    with open(path, "rb") as file:
        if os.fstat(file.fileno()).st_size > limit:
            raise UnreadableError(
                f"{path} is larger than the limit of {limit // _MIB} MiB"
            )
        return file.read()


def clean(data: bytes) -> bytes:
    """Undo what editors and `core.autocrlf` do to text. Binary data stays as it is."""
    # Most files need nothing, and this is the quickest way to see that.
    if b"\r" not in data and not data.startswith(codecs.BOM_UTF8):
        return data
    is_binary = b"\0" in data
    if is_binary:
        return data
    return data.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n")


def read_patch(path: str | os.PathLike[str]) -> tuple[bytes, str]:
    """Return a patch's text and the digest that identifies it."""
    data = as_patch(read_bytes(path, PATCH_LIMIT))
    return data, hashlib.sha256(data).hexdigest()


def as_patch(data: bytes) -> bytes:
    """Return a patch in the form that is hashed: clean, with one newline at its end."""
    return clean(data).rstrip(b"\r\n") + b"\n"
