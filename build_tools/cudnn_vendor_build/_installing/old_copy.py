"""The copy that an install replaces, and which of its files no wheel explains.

A wheel explains a file if its RECORD lists that name with that content. Such a file can
be had again. So can bytecode. Any other may be someone's only copy, and so may all of a
frontend that someone built by other means, since its wheel and its source may be gone.
"""

import csv
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from cudnn_vendor import _files
from cudnn_vendor._records import DISTRIBUTION, PROVENANCE

from .._cache.digests import Digests
from .._system import disk, interpreter, versions
from . import inspection

# A site's `include` is shared with other distributions. These are the frontend's.
_HEADERS = ("include/cudnn_frontend*", "include/cudnn_backend_base.h")


class OldCopy(NamedTuple):
    """What is known of the frontend's files in a site. Names are relative to that."""

    site: Path
    # This is the version in its metadata, or None if no RECORD is that of the package.
    version: str | None
    # Each name in a RECORD has its SHA-256, or several if installs lie over each other.
    recorded: dict[str, set[str]]
    # This is True if it is neither a published wheel nor a build of ours.
    is_users_build: bool

    @property
    def has_true_record(self) -> bool:
        """Whether one RECORD can be trusted to list all of the package's files."""
        return self.version is not None


def read(site: Path, other_metadata: Iterable[Path]) -> OldCopy:
    """Read the RECORDs in a site, and those in some .dist-info folders elsewhere."""
    frontends = inspection.frontends_in(site)
    folders = [frontend.metadata for frontend in frontends]
    folders += site.glob(inspection.PIP_LEFTOVER)
    folders += other_metadata

    recorded: dict[str, set[str]] = {}
    for folder in folders:
        for name, digest in listed_if_readable(folder).items():
            recorded.setdefault(name, set()).add(digest)
    return OldCopy(
        site=site,
        version=_recorded_version(site, frontends),
        recorded=recorded,
        is_users_build=any(_is_users_build(site, frontend) for frontend in frontends),
    )


def files(old: OldCopy) -> set[str]:
    """Return the files that RECORDs list, and the headers that they may have missed."""
    names = set(old.recorded)
    if not old.has_true_record:
        headers = [path for pattern in _HEADERS for path in old.site.glob(pattern)]
        found = set(_files_under(old.site, headers))
        if found:
            names |= found - files_of_other_distributions(old.site)
    return names


def unexplained(
    old: OldCopy, paths: Iterable[Path], new: Mapping[str, str], digests: Digests
) -> list[str]:
    """Return the files under some paths that neither an old wheel nor the new explains.

    A user's build, or a copy that no RECORD describes, is returned whole, so that it
    can be put back.
    """
    names = []
    for name in _files_under(old.site, paths):
        if _is_made_by_installing(name):
            continue
        if old.is_users_build:
            names.append(name)
            continue
        known = set(old.recorded.get(_name_before_pip_moved_it(name, old), ()))
        if old.has_true_record and name in new:
            known.add(new[name])
        if not known or _digest(old.site, name, digests) not in known:
            names.append(name)
    return sorted(names)


def files_of_other_distributions(site: Path) -> set[str]:
    """Return every file that a site's other distributions list."""
    names: set[str] = set()
    for distribution in interpreter.distributions_in(site):
        if distribution.name != DISTRIBUTION:
            names.update(listed_if_readable(distribution.metadata))
    return names


def listed_if_readable(metadata: Path) -> dict[str, str]:
    """Return the files of a RECORD with their hashes, or none if it is damaged."""
    try:
        return inspection.listed_files(metadata)
    except (_files.UnreadableError, ValueError, csv.Error):
        return {}


def _is_users_build(site: Path, frontend: interpreter.Distribution) -> bool:
    listed = listed_if_readable(frontend.metadata)
    # With no RECORD there is no telling, and none of its files is explained anyway.
    if not listed or f"cudnn/{PROVENANCE}" in listed:
        return False
    installed = inspection.Installed(frontend.version, site, frontend.metadata, listed)
    return not inspection.looks_published(installed, pin=None)


def _recorded_version(
    site: Path, frontends: list[interpreter.Distribution]
) -> str | None:
    """Return the version of the one distribution, if its RECORD is the package's."""
    if len(frontends) != 1:
        return None
    frontend = frontends[0]
    if inspection.INIT not in listed_if_readable(frontend.metadata):
        return None
    try:
        of_package = versions.in_source(_files.read_text(site / inspection.INIT))
    except _files.UnreadableError:
        of_package = None
    is_another_release = of_package and not versions.same(of_package, frontend.version)
    return None if is_another_release else frontend.version


def _files_under(site: Path, paths: Iterable[Path]) -> Iterator[str]:
    """Yield the name of each file and link at or below some paths."""
    for path in paths:
        name = os.path.relpath(path, site)
        if os.path.islink(path) or os.path.isfile(path):
            yield name
        elif os.path.isdir(path):
            yield from _files_in(str(path), name)


def _files_in(folder: str, name: str) -> Iterator[str]:
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_symlink() or entry.is_file():
                yield f"{name}/{entry.name}"
            elif entry.is_dir():
                yield from _files_in(entry.path, f"{name}/{entry.name}")


def _is_made_by_installing(name: str) -> bool:
    """Return whether a file is bytecode, or a RECORD, which has no hash of itself."""
    if "/__pycache__/" in name and name.endswith(".pyc"):
        return True
    return name.endswith(".dist-info/RECORD")


def _name_before_pip_moved_it(name: str, old: OldCopy) -> str:
    """Return the recorded name of a file in a folder such as `~udnn`."""
    folder, _, rest = name.partition("/")
    if not folder.startswith("~"):
        return name
    # pip overwrites the start of the folder's name with these characters.
    end_of_folder = folder.lstrip("-~.=%0123456789")
    for recorded in old.recorded:
        if recorded.endswith(f"{end_of_folder}/{rest}"):
            return recorded
    return name


def _digest(site: Path, name: str, digests: Digests) -> str | None:
    """Return the SHA-256 of a file, or None for a link that leads to none."""
    path = os.path.normpath(f"{site}/{name}")
    if not os.path.isfile(path):
        return None
    if name.startswith("../"):
        return disk.sha256(path)
    return digests.get(name)
