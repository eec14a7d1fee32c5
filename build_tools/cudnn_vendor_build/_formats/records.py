"""The files that the tool writes and the shim reads.

docs/formats.md describes each field. A field with a default may be absent, and is
left out when it holds that default.

The records are decoded here because an idle install reads them, and the libraries
that could do it take too long to import.
"""

import json
import os
from functools import cache
from types import NoneType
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

Record = TypeVar("Record", bound=tuple[Any, ...])

# This stands for a value that is not there, since None is a value.
_ABSENT = object()
_annotations_of = cache(get_type_hints)


class FileHash(NamedTuple):
    """A file's name, and the digest of its content."""

    name: str
    sha256: str


class Lock(NamedTuple):
    """What the project's lock says of the pin."""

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
    """The pin, as a framework's package carries it for the shim."""

    version: str
    commit: str | None
    source: str | None
    patches: tuple[PatchRecord, ...]
    release: bool
    requirement: str | None
    accept: str | None = None
    checkout: str | None = None


class CompiledModule(NamedTuple):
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
    """What a wheel of ours says that it was built from."""

    version: str
    commit: str | None
    source: str | None
    patches: tuple[PatchRecord, ...]
    edited: bool | None
    key: str
    module: CompiledModule
    release: bool | None = None
    release_commit: str | None = None
    release_source: str | None = None
    own_files: tuple[OwnFile, ...] | None = None


class Editable(NamedTuple):
    """Where an editable install finds its Python files."""

    folder: str  # laid out as a checkout
    built_ns: int  # when the module's sources were read
    native: str | None = None  # their digest


def to_bytes(record: tuple[Any, ...]) -> bytes:
    """Return a record as JSON with a format number, as all our files are written."""
    document = {"format": FORMAT, **as_json_data(record)}
    return json.dumps(document, indent=2).encode() + b"\n"


def as_json_data(value: Any) -> Any:
    """Return a record as JSON data, without the fields that hold their default."""
    if _is_record_type(type(value)):
        return {
            name: as_json_data(field)
            for name, field in value._asdict().items()
            if field != value._field_defaults.get(name, _ABSENT)
        }
    if isinstance(value, tuple):
        return [as_json_data(item) for item in value]
    return value


def read(kind: type[Record], path: str | os.PathLike[str]) -> Record:
    """Read a record from a file."""
    return parse(kind, _files.read_bytes(path), path)


def parse(kind: type[Record], data: bytes, where: object) -> Record:
    """Read a record from JSON. Fields that `kind` does not have are ignored."""
    try:
        document = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise UnreadableError(f"{where} is not valid JSON: {error}") from error
    _check_format(document, where)
    try:
        record: Record = _decode_record(document, kind, path=())
    except _MalformedFieldError as error:
        raise UnreadableError(f"{where} has a missing or malformed `{error}`") from None
    return record


def _check_format(document: object, where: object) -> None:
    number = document.get("format") if isinstance(document, dict) else None
    # `isinstance` would take True for a number.
    if type(number) is not int or number < 1:
        raise UnreadableError(f"{where} has no format number")
    if number > FORMAT:
        raise NewerFormatError(
            f"{where} has format {number}, "
            f"and this cudnn-vendor reads up to {FORMAT}. "
            "Upgrade cudnn-vendor, and any copy of its shim"
        )


class _MalformedFieldError(Exception):
    """A field is absent or has the wrong type. The message is its dotted name."""


def _decode_record(document: dict[str, Any], kind: Any, path: tuple[str, ...]) -> Any:
    """Make a record of a JSON object. `path` names the fields that lead to it."""
    fields = {}
    for name, annotation in _annotations_of(kind).items():
        if name in document or name not in kind._field_defaults:
            value = document.get(name, _ABSENT)
            fields[name] = _decode(value, annotation, (*path, name))
    return kind(**fields)


def _decode(value: Any, annotation: Any, path: tuple[str, ...]) -> Any:
    """Check a JSON value against a field's annotation, and convert it."""
    if type(value) is annotation:  # Most fields are plain strings.
        return value
    if NoneType in get_args(annotation):
        if value is None:
            return None
        # The annotation is `X | None`, and the value must be an X.
        annotation = get_args(annotation)[0]

    if type(value) is not _json_type_of(annotation):
        raise _MalformedFieldError(".".join(path))
    if _is_record_type(annotation):
        return _decode_record(value, annotation, path)
    if get_origin(annotation) is tuple:
        item_annotation = get_args(annotation)[0]
        return tuple(_decode(item, item_annotation, path) for item in value)
    return value


def _json_type_of(annotation: Any) -> Any:
    """Return the type that `json` gives to a valid value of a field."""
    if _is_record_type(annotation):
        return dict
    origin = get_origin(annotation)
    if origin is tuple:
        return list
    if origin is Literal:
        # Any word is taken, so that a later release can add one.
        return str
    return origin or annotation


def _is_record_type(kind: object) -> bool:
    return hasattr(kind, "_fields")
