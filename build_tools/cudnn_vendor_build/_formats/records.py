"""The files that the tool writes and the shim reads. docs/formats.md describes each field.

A field with a default may be absent, and is left out when it holds that default.
"""

import json
import os
from functools import cache
from typing import (
    Any,
    Literal,
    NamedTuple,
    TypeVar,
    get_args,
    get_origin,
    get_type_hints,
)

from cudnn_vendor import _files
from cudnn_vendor._files import UnreadableError
from cudnn_vendor._records import FORMAT, PatchRecord

from .._system.errors import NewerFormatError

V = TypeVar("V", bound=tuple[Any, ...])
_fields = cache(get_type_hints)


class FileHash(NamedTuple):
    name: str
    sha256: str


class Lock(NamedTuple):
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


class BuildRecord(NamedTuple):
    version: str
    commit: str | None
    source: str | None
    patches: tuple[PatchRecord, ...]
    release: bool
    requirement: str | None
    accept: str | None = None
    checkout: str | None = None


class Module(NamedTuple):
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


class OwnFile(NamedTuple):
    """A file of a wheel that the published wheel would overwrite with other content."""

    name: str
    sha256: str | None  # None for a file that the build leaves out


class Provenance(NamedTuple):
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
    own_files: tuple[OwnFile, ...] | None = None


class Editable(NamedTuple):
    folder: str  # laid out as a checkout
    built_ns: int  # when the module's sources were read
    native: str | None = None  # their digest


def plain(value: Any) -> Any:
    """A record as JSON data, without the fields that hold their default."""
    if hasattr(value, "_asdict"):
        fields, defaults = value._asdict().items(), value._field_defaults
        return {name: plain(it) for name, it in fields if it != defaults.get(name, ...)}
    return [plain(item) for item in value] if isinstance(value, tuple) else value


def to_bytes(record: tuple[Any, ...]) -> bytes:
    """A numbered JSON record, as every one of our formats is written."""
    return json.dumps({"format": FORMAT, **plain(record)}, indent=2).encode() + b"\n"


def read(kind: type[V], path: str | os.PathLike[str]) -> V:
    return parse(kind, _files.read_bytes(path), path)


def parse(kind: type[V], data: bytes, where: object) -> V:
    """Read a numbered JSON record. Fields that `kind` does not have are ignored."""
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
            "Upgrade cudnn-vendor, and any copy of its shim"
        )

    def decode(value: Any, of: Any, field: str) -> Any:
        if type(None) in get_args(of):
            return None if value is None else decode(value, get_args(of)[0], field)
        if hasattr(of, "_fields") and type(value) is dict:
            names = (
                name
                for name in of._fields
                if name in value or name not in of._field_defaults
            )
            kinds = _fields(of)
            return of(
                **{
                    n: decode(value.get(n, ...), kinds[n], f"{field}.{n}")
                    for n in names
                }
            )
        if get_origin(of) is tuple and type(value) is list:
            return tuple(decode(item, get_args(of)[0], field) for item in value)
        if type(value) is not (
            str if get_origin(of) is Literal else get_origin(of) or of
        ):
            raise UnreadableError(f"{where} has a missing or malformed `{field[1:]}`")
        return value

    parsed: V = decode(record, kind, "")
    return parsed
