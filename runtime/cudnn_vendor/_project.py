"""Read a pin live from a project: its settings, its lock and its submodule.

Only the installed package does this. The one file has `_embedded_search` instead.
"""

import os
from pathlib import Path

from ._checkouts import DEFAULT_CHECKOUT, is_checkout, version_of_checkout
from ._errors import Failure, FrontendUnavailableError, warn_once
from ._files import UnreadableError, read_patch
from ._git import head_commit
from ._pins import Pin, recorded_pin
from ._records import (
    BUILD_RECORD,
    DISTRIBUTION,
    LOCK,
    Build,
    PatchRecord,
    build_in,
    reading_record,
)
from ._settings import (
    absolute_path,
    checkout_folder,
    path_list,
    pins_frontend,
    settings_table,
    variable_for,
)
from ._versions import as_version


class _Project:
    """A project's folder and its settings."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._table = settings_table(root)

    def setting(self, key: str) -> object:
        """Return a setting, from its variable or else from the table."""
        return os.environ.get(variable_for(key)) or self._table.get(key, "")

    def text(self, key: str) -> str | None:
        """Return a setting that is a string."""
        return str(self.setting(key)) or None

    def writes_record_in(self, folder: Path) -> bool:
        """Return whether the `record-in` setting lists a folder."""
        names = path_list(self.setting("record-in"))
        return any((self.root / name).resolve() == folder for name in names)


def find_pin(folders: list[Path]) -> Pin:
    """Return the pin, given the folders to look in, nearest first."""
    try:
        return _nearest_pin(folders)
    except (UnreadableError, ValueError) as error:
        cause = f"cannot read the cuDNN frontend pin: {error}"
        raise FrontendUnavailableError(cause, kind=Failure.RECORD) from error


def _nearest_pin(folders: list[Path]) -> Pin:
    """Take the nearest record or project. A project wins over a record of its own."""
    recorded = None
    for folder in folders:
        if recorded is None and (folder / BUILD_RECORD).is_file():
            recorded = folder
        elif pins_frontend(folder):
            project = _Project(folder)
            if recorded is None or project.writes_record_in(recorded):
                return _with_settings(_pin_of_source(project), project)
            break
    return recorded_pin(recorded) if recorded else Pin()


def _pin_of_source(project: _Project) -> Pin:
    """Return the pin without its patches, from a version, a checkout or the lock."""
    root = project.root
    version = project.text("version")
    revision = project.text("revision")
    checkout = checkout_folder(root, project.text("source"))
    if version and not checkout:
        build = Build(str(as_version(version)), release=True)
        return Pin(build, place=str(root / "pyproject.toml"), root=root)
    if checkout and is_checkout(checkout):
        return _pin_of_checkout(root, checkout)
    if (root / LOCK).is_file():
        with reading_record(root / LOCK) as lock:
            return Pin(
                build_in(lock),
                place=str(root / LOCK),
                root=root,
                checkout=None if revision else checkout or root / DEFAULT_CHECKOUT,
                source_moved=lock.get("revision") != revision,
            )
    if revision:
        warn_once(
            f"{root} has no lock, so `revision` is not checked. Run `cudnn-vendor pin`."
        )
    return Pin(root=root)


def _pin_of_checkout(root: Path, checkout: Path) -> Pin:
    """Return a checkout's pin, with the lock's digest if that is of the same commit."""
    found = Build(version_of_checkout(checkout), head_commit(checkout))
    pin = Pin(found, place=str(checkout), root=root, checkout=checkout)
    try:
        with reading_record(root / LOCK) as lock:
            locked = build_in(lock)
    except FrontendUnavailableError:
        return pin  # A checkout needs no lock.

    if as_version(found.version) != as_version(locked.version):
        return pin._replace(source_moved=True)
    if found.commit and locked.commit and found.commit != locked.commit:
        return pin._replace(source_moved=True)
    build = locked._replace(version=found.version, commit=found.commit or locked.commit)
    return pin._replace(build=build)


def _with_settings(pin: Pin, project: _Project) -> Pin:
    """Add the patches and the accepted range to a pin."""
    if pin.build is None:
        return pin
    patches = []
    for name in path_list(project.setting("patches")):
        _, sha256 = read_patch(absolute_path(project.root, name))
        patches.append(PatchRecord(name, sha256, fixes=()))
    accept = project.text("accept")
    return pin._replace(
        build=pin.build._replace(patches=tuple(patches)),
        accept=accept,
        requirement=DISTRIBUTION + (accept or f"=={pin.build.version}"),
    )
