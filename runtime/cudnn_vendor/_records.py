"""The files that the tool writes and the shim reads. docs/formats.md describes each field.

A field with a default may be absent, and is left out when it holds that default.
"""

from __future__ import annotations

import os

from ._value import Value

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Literal, TypeVar

    V = TypeVar("V", bound=Value)

FORMAT = 1
TEXT_LIMIT = 4 << 20
PATCH_LIMIT = 32 << 20

LOCK = "cudnn-frontend.lock"
PROVENANCE = "cudnn-vendor.json"  # inside the `cudnn` package of a wheel that we made
EDITABLE = "cudnn-vendor-editable.json"  # beside it, after `install --editable`
EDIT_RECORD = ".cudnn-frontend.json"  # a build record of what a patch's edit folder holds
BUILD_RECORD = "cudnn-frontend.json"  # inside a framework's package


class PatchRecord(Value):
    name: str
    sha256: str
    fixes: tuple[str, ...]


class FileHash(Value):
    name: str
    sha256: str


class Lock(Value):
    version: str
    commit: str | None
    release: bool
    source: str | None
    native: str | None
    patches: tuple[PatchRecord, ...]
    wheels: tuple[FileHash, ...]
    accept: str | None = None
    revision: str | None = None
    release_commit: str | None = None
    release_source: str | None = None


class BuildRecord(Value):
    version: str
    commit: str | None
    source: str | None
    patches: tuple[PatchRecord, ...]
    release: bool
    requirement: str | None
    accept: str | None = None


class Module(Value):
    """Where a wheel's compiled module came from, and what it needs."""

    origin: Literal["compiled", "published"]
    wheel: str | None = None
    sha256: str | None = None
    key: str | None = None
    inputs: dict[str, str] | None = None
    split: Literal["upstream", "merged", "merged-lto", "apart"] | None = None
    compiler: str | None = None
    cudnn: str | None = None
    cuda: str | None = None
    tools: dict[str, str] | None = None
    glibc: str | None = None
    libstdcxx: str | None = None
    cudnn_tested: str | None = None
    read: tuple[FileHash, ...] = ()
    generated: tuple[str, ...] = ()
    data_names: str | None = None


class Provenance(Value):
    version: str
    commit: str | None
    source: str | None
    patches: tuple[PatchRecord, ...]
    edited: bool | None
    key: str
    module: Module
    release: bool | None = None
    release_commit: str | None = None
    release_source: str | None = None


class Editable(Value):
    folder: str  # laid out as a checkout
    built_ns: int  # when the module's sources were read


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


def read(kind: type[V], path: str | os.PathLike[str]) -> V:
    return parse(kind, read_bytes(path), path)


def parse(kind: type[V], data: bytes, where: object) -> V:
    """Read a numbered JSON record. Fields that `kind` does not have are ignored."""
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
    kinds = {each.__name__: each for each in Value.__subclasses__()}
    plain = {"str": str, "int": int, "bool": bool, "dict": dict, "Literal": str}

    def decode(value: Any, annotation: str, field: str) -> Any:
        if value is None and annotation.endswith(" | None"):
            return None
        name, _, inner = annotation.removesuffix(" | None").partition("[")
        if name in kinds and type(value) is dict:
            found = {
                key: decode(value.get(key, ...), of_field, f"{field}.{key}")
                for key, of_field in kinds[name].FIELDS.items()
                if key in value or key not in kinds[name].DEFAULTS
            }
            return kinds[name](**found)
        if name == "tuple" and type(value) is list:
            return tuple(decode(item, inner.partition(",")[0], field) for item in value)
        if type(value) is not plain.get(name):
            raise UnreadableError(f"{where} has a missing or malformed `{field[1:]}`")
        return value

    parsed: V = decode(record, kind.__name__, "")
    return parsed
