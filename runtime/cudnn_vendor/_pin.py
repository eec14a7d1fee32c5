"""Which frontend a file's framework expects."""

from __future__ import annotations

import os

from . import _git, _identity, _project, _records, _versions
from ._identity import Identity
from ._outcomes import FrontendUnavailableError
from ._state import state
from ._value import Value

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

_FLAGS = {"private": " --private", "in-place": " --private", "editable": " --editable"}


class Pin(Value):
    """What is expected. With no `identity`, nothing is."""

    identity: Identity | None = None
    place: str | None = None  # the file or folder that says so
    accept: str | None = None
    requirement: str | None = None  # of an installed framework
    root: str | None = None  # of a project
    checkout: str | None = None  # filled or not
    filled: bool = False
    caller: str | None = None  # whose owner may own a build; None to allow any owner

    def remedy(self, origin: str = "environment", over: str | None = None) -> str:
        """The command that installs what is pinned, `over` a faulty copy of some version."""
        if not self.root or not self.identity:
            requirement = self.requirement or _project.DISTRIBUTION
            if over and not self.identity:
                requirement += f"=={over}"
            # pip would otherwise say that the requirement is already satisfied.
            force = "" if over is None else "--force-reinstall --no-deps "
            if "+" in requirement:  # no index has it
                command = f"pip install {force}--find-links WHEELHOUSE '{requirement}'"
                return f"Install it from your framework's wheelhouse with `{command}`."
            return f"Install it with `pip install {force}'{requirement}'`."
        flags = _FLAGS.get(origin, "")
        if not flags and os.path.isdir(f"{self.root}/{_project.UV_PROJECT}"):
            return f"Run `uv sync --reinstall-package {_project.DISTRIBUTION}` in {self.root}."
        if self.checkout and not self.filled:
            flags += " --prebuilt" if self.identity.release else " --init"
        return f"Run `{_project.COMMAND} install{flags}` in {self.root}."


def find(owner: str | None) -> Pin:
    """The pin of the framework that owns a file; with no file, of the working folder."""
    try:
        if override := os.environ.get("CUDNN_VENDOR_ROOT"):
            if not os.path.isdir(override):
                raise ValueError(f"CUDNN_VENDOR_ROOT is {override}, which is not a folder")
            return _first([os.path.realpath(override)])
        start = os.path.realpath(owner or os.getcwd())
        folders = _project.upward(start if os.path.isdir(start) else os.path.dirname(start))
        return _first(folders).replace(caller=start)
    except FileNotFoundError:  # the working folder was deleted
        return Pin()
    except (_records.UnreadableError, ValueError) as error:
        raise FrontendUnavailableError(f"cannot read the cuDNN frontend pin: {error}") from error


def _first(folders: Iterable[str]) -> Pin:
    """The nearest record or project. A project that lists a folder wins over its record."""
    recorded = None
    for folder in folders:
        if not recorded and os.path.isfile(f"{folder}/{_records.BUILD_RECORD}"):
            recorded = folder
        elif _project.pins_frontend(folder):
            table = _project.settings_table(folder)
            listed = _project.path_list(_setting(table, "record-in")) if recorded else []
            if recorded in (None, *(os.path.realpath(f"{folder}/{name}") for name in listed)):
                return _of_project(folder, table)
            break
    return of_record(f"{recorded}/{_records.BUILD_RECORD}") if recorded else Pin()


def of_record(path: str) -> Pin:
    record = _records.read(_records.BuildRecord, path)
    if record.requirement is None:  # built with delivery = "none"
        return Pin()
    identity = _identity.of_pin(record)
    return Pin(identity=identity, place=path, accept=record.accept, requirement=record.requirement)


def _setting(table: dict[str, object], key: str) -> object:
    return os.environ.get(_project.variable(key)) or table.get(key, "")


def _of_project(root: str, table: dict[str, object]) -> Pin:
    patches = tuple(
        _records.PatchRecord(
            name=name, sha256=_records.read_patch(_project.resolve(root, name))[1], fixes=()
        )
        for name in _project.path_list(_setting(table, "patches"))
    )
    version, revision = _setting(table, "version"), _setting(table, "revision")
    checkout = _project.source_folder(root, str(_setting(table, "source")))
    pin = Pin(root=root, accept=str(_setting(table, "accept")) or None)
    if version and not checkout:
        identity = Identity(version=_versions.as_text(version), patches=patches, release=True)
        return pin.replace(identity=identity, place=f"{root}/pyproject.toml")
    path = f"{root}/{_records.LOCK}"
    if checkout and _project.is_checkout(checkout):
        identity = _of_checkout(checkout, path).replace(patches=patches)
        return pin.replace(identity=identity, place=checkout, checkout=checkout, filled=True)
    if not os.path.isfile(path):
        if revision:
            state.warn(
                f"{root} has no lock, so `revision` is not checked. Run `{_project.COMMAND} pin`."
            )
        return pin
    lock = _records.read(_records.Lock, path)
    moved = lock.revision != (revision or None)
    identity = _identity.of_pin(lock).replace(patches=patches, off_lock=moved)
    checkout = None if revision else checkout or f"{root}/{_project.DEFAULT_SOURCE}"
    return pin.replace(identity=identity, place=path, checkout=checkout)


def _of_checkout(checkout: str, lock_path: str) -> Identity:
    """The shim never hashes a tree. It takes the digest from the lock, if that is the same pin."""
    package = f"{checkout}/{_project.CHECKOUT_FILES[1]}"
    version, commit = _versions.in_source(_records.read_text(package)), _git.head(checkout)
    if version is None:
        raise ValueError(f"{package} has no valid __version__")
    try:
        lock = _records.read(_records.Lock, lock_path)
    except _records.UnreadableError:
        return Identity(version=version, commit=commit)
    moved = bool(commit and lock.commit and commit != lock.commit)
    if moved or not _versions.same(version, lock.version):
        return Identity(version=version, commit=commit, off_lock=True)
    return _identity.of_pin(lock).replace(version=version, commit=commit or lock.commit)
