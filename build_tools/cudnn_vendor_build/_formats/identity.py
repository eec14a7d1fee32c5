"""Turn the tool's records into the `Build` that the shim compares."""

from cudnn_vendor import _comparison, _records
from cudnn_vendor._defects import NEEDS_NEW_BACKEND, defects_of
from cudnn_vendor._records import Build

from . import records
from .records import BuildRecord, Lock, Provenance


def of_copy(version: str, built: Provenance | None) -> Build:
    """Return a copy's build. With no provenance, it is taken for a published one."""
    if built is None:
        return Build(version, release=True)
    build = _records.build_of_provenance(records.as_json_data(built))
    return build._replace(version=version)


def of_record(record: BuildRecord | Lock) -> Build:
    """Return the build that a record pins."""
    return _records.build_in(records.as_json_data(record))


def loss(copy: Build, pin: Build) -> str:
    """Return the warning that must follow any advice to replace a copy."""
    names = _comparison.patches_only_in(copy, pin)
    if not names:
        return ""
    return f" That loses the installed build's patches: {names}."


def needs_new_backend(build: Build) -> bool:
    """Return whether a build fails on the older backends that its users may have."""
    return NEEDS_NEW_BACKEND in defects_of(build, backend="9.0.0")
