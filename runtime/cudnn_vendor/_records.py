"""Read the small files that the tool and the shim share: text, numbered JSON records, patches."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

FORMAT = 1
TEXT_LIMIT = 4 << 20
PATCH_LIMIT = 32 << 20

LOCK = "cudnn-frontend.lock"
PROVENANCE = "cudnn-vendor.json"  # inside the `cudnn` package of a wheel that we made
BUILD_RECORD = "cudnn-frontend.json"  # inside a framework's package

# A shape is a type, a tuple of types, [shape of each item], or {required key: shape}.
_MAYBE_TEXT = (str, type(None))
_PINNED = {
    "version": str,
    "commit": _MAYBE_TEXT,
    "source": _MAYBE_TEXT,
    "patches": [{"name": str, "sha256": str, "fixes": [str]}],
}
SHAPES: dict[str, Any] = {
    LOCK: {
        **_PINNED,
        "release": bool,
        "native": _MAYBE_TEXT,
        "wheels": [{"name": str, "sha256": str}],
    },
    BUILD_RECORD: {**_PINNED, "release": bool, "requirement": _MAYBE_TEXT},
    PROVENANCE: {
        **_PINNED,
        "edited": (bool, type(None)),
        "key": str,
        "module": {"origin": str},
    },
}


class UnreadableError(Exception):
    """A file cannot be used. The message names it and says why."""


class NewerFormatError(UnreadableError):
    """A later cudnn-vendor wrote the file."""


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
                raise UnreadableError(f"{path} is larger than the limit of {limit >> 20} MiB")
            data = file.read()
        if data.startswith((b"\xff\xfe", b"\xfe\xff")):  # what PowerShell's `>` writes
            data = data.decode("utf-16").encode()
    except (OSError, UnicodeError) as error:
        raise UnreadableError(f"{path} cannot be read: {error}") from error
    return clean(data)


def read_text(path: str | os.PathLike[str]) -> str:
    return read_bytes(path).decode("utf-8", "surrogateescape")


def read_patch(path: str | os.PathLike[str]) -> tuple[bytes, str]:
    """Return a patch's text and the digest that identifies it."""
    import hashlib

    data = read_bytes(path, PATCH_LIMIT).rstrip(b"\r\n") + b"\n"
    return data, hashlib.sha256(data).hexdigest()


def read_record(path: str) -> dict[str, Any]:
    return parse_record(read_bytes(path), path, SHAPES[os.path.basename(path)])


def parse_record(data: bytes, where: str, shape: dict[str, Any]) -> dict[str, Any]:
    import json

    try:
        record = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise UnreadableError(f"{where} is not valid JSON: {error}") from error
    number = record.get("format") if isinstance(record, dict) else None
    if type(number) is not int or number < 1:
        raise UnreadableError(f"{where} has no format number")
    if number > FORMAT:
        raise NewerFormatError(
            f"{where} has format {number}, and this cudnn-vendor reads up to {FORMAT}. "
            "Upgrade cudnn-vendor, and any copy of its runtime"
        )
    _check_shape(record, shape, where, "")
    return dict(record)


def _check_shape(value: Any, shape: Any, where: str, field: str) -> None:
    if isinstance(shape, dict) and isinstance(value, dict):
        for key, inner in shape.items():
            _check_shape(value.get(key, ...), inner, where, f"{field}.{key}".lstrip("."))
    elif isinstance(shape, list) and isinstance(value, list):
        for item in value:
            _check_shape(item, shape[0], where, field)
    elif isinstance(shape, (dict, list)) or not isinstance(value, shape):
        raise UnreadableError(f"{where} has a missing or malformed `{field}`")
