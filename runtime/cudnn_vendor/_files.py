"""Read text files as people really save them, within limits."""

import hashlib
import os

TEXT_LIMIT = 4 << 20
PATCH_LIMIT = 32 << 20


class UnreadableError(Exception):
    """A file cannot be used. The message names it and says why."""


def clean(data: bytes) -> bytes:
    """Undo what editors and `core.autocrlf` do to text. Binary data is returned as it is."""
    if (b"\r" in data or data.startswith(b"\xef\xbb\xbf")) and b"\0" not in data:
        return data.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n")
    return data


def read_bytes(path: str | os.PathLike[str], limit: int = TEXT_LIMIT) -> bytes:
    """Read a text file as UTF-8 bytes with LF line ends, however it was saved."""
    if not os.path.isfile(path):  # opening a pipe would block for ever
        raise UnreadableError(f"{path} is missing, or is not a file")
    try:
        with open(path, "rb") as file:
            if os.fstat(file.fileno()).st_size > limit:
                raise UnreadableError(
                    f"{path} is larger than the limit of {limit >> 20} MiB"
                )
            data = file.read()
        if data.startswith((b"\xff\xfe", b"\xfe\xff")):  # what PowerShell's `>` writes
            data = data.decode("utf-16").encode()
    except (OSError, UnicodeError) as error:
        raise UnreadableError(f"{path} cannot be read: {error}") from error
    return clean(data)


def read_text(path: str | os.PathLike[str]) -> str:
    return read_bytes(path).decode("utf-8", "surrogateescape")


def as_patch(data: bytes) -> bytes:
    return clean(data).rstrip(b"\r\n") + b"\n"


def read_patch(path: str | os.PathLike[str]) -> tuple[bytes, str]:
    """Return a patch's text and the digest that identifies it."""
    data = as_patch(read_bytes(path, PATCH_LIMIT))
    return data, hashlib.sha256(data).hexdigest()
