"""Which frontend a file's framework expects, and what to do when a copy is another one."""

from __future__ import annotations

import os

from . import _git, _log, _project, _records, _versions
from ._outcomes import FrontendUnavailableError, VersionMismatchError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ._copies import Copy


class Pin:
    """What is expected. With no `version`, nothing is."""

    def __init__(
        self,
        version: str | None = None,
        place: str | None = None,
        *,
        root: str | None = None,
        checkout: str | None = None,
        record: dict[str, Any] | None = None,
        patches: dict[str, str] | None = None,
    ) -> None:
        self.version = version
        self.place = place
        self.root = root
        self.checkout = checkout
        self.record = record or {}
        self.patches = patches or {}  # digest: name

    def commit(self) -> str | None:
        return _git.head(self.checkout) if self.checkout else self.record.get("commit")

    def remedy(self, origin: str = "environment", over: str | None = None) -> str:
        """The command that installs what is pinned, `over` a faulty copy of some version."""
        if not self.root or not self.version:
            requirement = self.record.get("requirement") or _project.DISTRIBUTION
            if over and not self.version:
                requirement += f"=={over}"
            # pip would otherwise say that the requirement is already satisfied.
            force = "" if over is None else "--force-reinstall --no-deps "
            if "+" in requirement:  # no index has it
                command = f"pip install {force}--find-links WHEELHOUSE '{requirement}'"
                return f"Install it from your framework's wheelhouse with `{command}`."
            return f"Install it with `pip install {force}'{requirement}'`."
        flags = " --private" if origin in ("private", "in-place") else ""
        if self.record:  # the checkout is empty
            flags += " --prebuilt" if self.record["release"] else " --init"
        return f"Run `{_project.COMMAND} install{flags}` in {self.root}."


def find(owner: str | None) -> Pin:
    """The pin of the framework that owns a file; with no file, of the working folder."""
    try:
        if override := os.environ.get("CUDNN_VENDOR_ROOT"):
            if not os.path.isdir(override):
                raise ValueError(f"CUDNN_VENDOR_ROOT is {override}, which is not a folder")
            return _at(os.path.realpath(override)) or Pin()
        start = os.path.realpath(owner or os.getcwd())
        for folder in _project.upward(start if os.path.isdir(start) else os.path.dirname(start)):
            if pin := _at(folder):
                return pin
    except FileNotFoundError:  # the working folder was deleted
        pass
    except (_records.UnreadableError, ValueError) as error:
        raise FrontendUnavailableError(f"cannot read the cuDNN frontend pin: {error}") from error
    return Pin()


def _at(folder: str) -> Pin | None:
    path = f"{folder}/{_records.BUILD_RECORD}"
    if os.path.isfile(path):
        record = _records.read_record(path)
        if record["requirement"] is None:  # built with delivery = "none"
            return Pin()
        patches = {patch["sha256"]: patch["name"] for patch in record["patches"]}
        return Pin(record["version"], path, record=record, patches=patches)
    return of_project(folder) if _project.pins_frontend(folder) else None


def of_project(root: str) -> Pin:
    table = _project.settings_table(root)
    source, version, names = (
        os.environ.get(_project.variable(key)) or table.get(key, "")
        for key in ("source", "version", "patches")
    )
    patches = {
        _records.read_patch(_project.resolve(root, name))[1]: name
        for name in _project.path_list(names)
    }
    folder = _project.source_folder(root, str(source))
    if folder and _project.is_checkout(folder):
        found = _versions.in_package(f"{folder}/python/cudnn")
        if found is None:
            raise ValueError(f"{folder}/python/cudnn/__init__.py has no valid __version__")
        return Pin(found, folder, root=root, checkout=folder, patches=patches)
    if version and not folder:
        place = f"{root}/pyproject.toml"
        return Pin(_versions.as_text(version), place, root=root, patches=patches)
    if os.path.isfile(lock := f"{root}/{_records.LOCK}"):
        record = _records.read_record(lock)
        return Pin(record["version"], lock, root=root, record=record, patches=patches)
    return Pin(root=root)


def mismatch(pin: Pin, copy: Copy) -> str | None:
    """Why the copy is not acceptable, if it is not."""
    if pin.version is None:
        return None
    if not _versions.same(copy.version, pin.version):
        problem = f"{pin.place} pins {pin.version}"
    elif missing := [name for digest, name in pin.patches.items() if digest not in copy.patches()]:
        problem = f"it lacks patches that {pin.place} pins: {', '.join(missing)}"
    else:
        return None
    early = " It was already imported, and is never swapped." if copy.origin == "imported" else ""
    return f"{copy} does not match: {problem}.{early} {pin.remedy(copy.origin)}"


def difference(pin: Pin, copy: Copy) -> str | None:
    """How a copy of the pinned version differs from the pin all the same, if it does."""
    if pin.version is None or copy.origin == "in-place":
        return None
    wanted, built = pin.commit(), copy.provenance
    if built is None:
        if _is_release(pin, wanted):
            return None
        problem = "is not a build of the unreleased source"
    elif wanted and built["commit"] and wanted != built["commit"]:
        problem = f"was built from commit {built['commit'][:12]}, not the commit {wanted[:12]}"
    elif pin.record.get("source") and built["source"] not in (None, pin.record["source"]):
        problem = "was built from other source files than those"
    elif copy.patches().keys() - pin.patches.keys():
        problem = "has more patches than those"
    else:
        return None
    return f"{copy} {problem} pinned by {pin.place}. {pin.remedy(copy.origin, copy.version)}"


def _is_release(pin: Pin, commit: str | None) -> bool:
    """False only where a record says so. Without a lock, only git could tell."""
    record = pin.record
    if pin.checkout:
        try:
            record = _records.read_record(f"{pin.root}/{_records.LOCK}")
        except _records.UnreadableError:
            return True
        if commit and record["commit"] and commit != record["commit"]:
            return False
    return bool(record.get("release", True))


def enforce(problem: str | None, default: str = "error") -> None:
    """Raise, log or pass over a problem, as `CUDNN_VENDOR_MISMATCH` says."""
    policy = os.environ.get("CUDNN_VENDOR_MISMATCH", "").strip().lower() or default
    if policy not in ("error", "warn", "ignore"):
        _log.warning(f"CUDNN_VENDOR_MISMATCH={policy} is ignored: use error, warn or ignore")
        policy = default
    if problem and policy == "error":
        raise VersionMismatchError(problem)
    if problem and policy == "warn":
        _log.warning(problem)
