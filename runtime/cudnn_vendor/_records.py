"""Read the JSON records that cudnn-vendor writes: pins, and what builds are made of."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from ._errors import Failure, FrontendUnavailableError

DISTRIBUTION = "nvidia-cudnn-frontend"
FORMAT = 1  # the newest format of record that can be read

LOCK = "cudnn-frontend.lock"  # at the top of a project
BUILD_RECORD = "cudnn-frontend.json"  # in a framework's package: its pin when built
PROVENANCE = "cudnn-vendor.json"  # in a `cudnn` package that cudnn-vendor built


class PatchRecord(NamedTuple):
    """One patch, which is known by the hash of its content."""

    name: str
    sha256: str
    fixes: tuple[str, ...]  # the ids of known defects


class Build(NamedTuple):
    """What a frontend is made from. A fact that is not known is None."""

    version: str
    commit: str | None = None
    source: str | None = None  # the digest of the source files, before patching
    patches: tuple[PatchRecord, ...] = ()
    release: bool | None = None  # whether that source is a release
    edited: bool | None = None  # whether it had uncommitted edits
    cudnn_headers: str | None = None  # the cuDNN that it was compiled against


@contextmanager
def reading_record(path: Path) -> Iterator[dict[str, Any]]:
    """Give a record's fields to a block, and report a faulty one by the file's name."""
    try:
        fields = json.loads(path.read_bytes())
        if fields["format"] > FORMAT:
            raise FrontendUnavailableError(
                f"{path} has format {fields['format']}, "
                f"and this cudnn-vendor reads up to {FORMAT}",
                "Upgrade cudnn-vendor, and any copy of its shim.",
                Failure.RECORD,
            )
        yield fields
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise FrontendUnavailableError(
            f"{path} cannot be read as a record",
            "Restore it, or reinstall.",
            Failure.RECORD,
        ) from error


def build_in(fields: dict[str, Any]) -> Build:
    """Return the build that a lock, a build record or a provenance file describes."""
    patches = [
        PatchRecord(patch["name"], patch["sha256"], tuple(patch["fixes"]))
        for patch in fields.get("patches", ())
    ]
    return Build(
        version=fields["version"],
        commit=fields.get("commit"),
        source=fields.get("source"),
        patches=tuple(patches),
        release=fields.get("release"),
        edited=fields.get("edited"),
        cudnn_headers=fields.get("module", {}).get("cudnn"),
    )


def build_of_provenance(fields: dict[str, Any]) -> Build:
    """Return the build that a provenance file describes."""
    build = build_in(fields)
    if build.release is None and not build.source:
        return build._replace(release=True)  # It was made from a published wheel.
    return build
