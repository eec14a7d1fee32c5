"""Find the edits that someone made by hand to the other packages of a site."""

import os
from collections.abc import Iterator
from pathlib import Path

from cudnn_vendor._records import DISTRIBUTION

from .._system import disk, interpreter
from . import old_copy


def edited_files(site: Path) -> list[str]:
    """Return the files that hold what no installed wheel has for them."""
    # Several wheels may list one file, and then the last that was installed wins.
    recorded: dict[str, set[str]] = {}
    written_later: set[str] = set()
    for distribution in interpreter.distributions_in(site):
        if distribution.name == DISTRIBUTION:
            continue
        listed = old_copy.listed_if_readable(distribution.metadata)
        hashes = {name: digest for name, digest in listed.items() if digest}
        for name, digest in hashes.items():
            recorded.setdefault(name, set()).add(digest)
        if hashes:
            written_later.update(_written_since(distribution.metadata, list(hashes)))

    return sorted(
        name for name in written_later if disk.sha256(site / name) not in recorded[name]
    )


def _written_since(metadata: Path, names: list[str]) -> Iterator[str]:
    """Yield the files that were written after a distribution was installed.

    Only these are read, since a site with torch holds many gigabytes.
    """
    installed_at = (metadata / "RECORD").stat().st_mtime
    for name in names:
        path = f"{metadata.parent}/{name}"
        if name.endswith(".pyc") or not os.path.isfile(path):
            continue
        if os.path.getmtime(path) >= installed_at:
            yield name
