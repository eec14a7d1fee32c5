"""Our typed records, put to the shim's one comparison and its table of defects."""

from typing import NamedTuple

from cudnn_vendor import _core
from cudnn_vendor._core import Record

from . import formats
from .formats import PatchRecord, Provenance


class Comparison(NamedTuple):
    result: str  # same, accepted, mismatch or different
    reason: str  # it reads on from the copy's name


def of_copy(version: str, built: Provenance | None) -> Record:
    return _core.Copy("", None, version, formats.plain(built)).record


def compare(copy: Record, pin: Record, *, installed: bool = False) -> Comparison:
    return Comparison(*_core.compare(copy, pin, installed))


def loss(copy: Record, pin: Record) -> str:
    """What must follow any advice to replace a copy."""
    names = _core.patches_beyond(copy, pin)
    return f" That loses the installed build's patches: {names}." if names else ""


def defects(
    version: str,
    patches: tuple[PatchRecord, ...] = (),
    headers: str | None = None,
    backend: str | None = None,
) -> dict[str, dict[str, str]]:
    """A version's defects, less those that patches fix. With no `headers`, it is as published."""
    copy = {"version": version, "patches": formats.plain(patches), "module": {"cudnn": headers}}
    return _core.defects_of(copy, backend)
