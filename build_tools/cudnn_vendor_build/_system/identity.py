"""Our typed records, in the form that the shim's comparison and its table of defects take."""

from cudnn_vendor import _core
from cudnn_vendor._core import Record

from . import formats
from .formats import PatchRecord, Provenance


def of_copy(version: str, built: Provenance | None) -> Record:
    return _core.Copy("", None, version, formats.plain(built)).record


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
    copy = {
        "version": version,
        "patches": formats.plain(patches),
        "module": {"cudnn": headers},
    }
    return _core.defects_of(copy, backend)
