"""A pin that is read live from a source checkout: its settings, its lock and its submodule."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path
from typing import Any

from . import _core, _files, _git, _live, _project
from ._core import Copy, FrontendUnavailableError, Pin, Record


@dataclass(frozen=True)
class LivePin(Pin):
    checkout: Path | None = None  # filled or not
    filled: bool = False
    off_lock: bool = (
        False  # the checkout or the revision is not the one that the lock records
    )

    def own_builds(self) -> list[tuple[str, Path]]:
        usable = [folder for folder, fault in self._in_place() if not fault]
        return super().own_builds() + [("in-place", folder) for folder in usable]

    def passed_over(self) -> list[str]:
        """A line for each build in the project that cannot be used."""
        ours = [folder for _, folder in self.own_builds()]
        private = self.root.glob(f"{_core.PRIVATE}/[!.]*/cudnn") if self.root else ()
        others = (at.parent for at in sorted(private) if at not in ours)
        lines = [f"the private build {at} is for another Python" for at in others]
        trusted = {0, os.geteuid(), self.owner}
        for folder in filter(Path.is_dir, ours if self.owner is not None else ()):
            lines += [f"{folder} belongs to another user"] * (
                folder.lstat().st_uid not in trusted
            )
        return lines + [fault for _, fault in self._in_place() if fault]

    def _in_place(self) -> Iterator[tuple[Path, str]]:
        """The checkout's package if it has a module, and why that cannot be used."""
        module = Path(
            f"{self.checkout}/python/cudnn/_compiled_module{EXTENSION_SUFFIXES[0]}"
        )
        if self.checkout and self.record and module.is_file():
            newer = _live.newer_native_source(
                str(self.checkout), module.stat().st_mtime_ns
            )
            fault = (
                f"{module} is stale: it was built before {newer} changed"
                if newer
                else ""
            )
            if self.record["patches"]:
                fault = f"{module} was built in place, so without the project's patches"
            yield module.parent, fault

    def load(self, copy: Copy) -> None:
        if _core.satisfies(copy.version, "<1.15") and not _core.locate(_core.BACKEND):
            _core.prepare_libraries()  # these releases do not import without a backend
        super().load(copy)

    def objection(self, copy: Copy, record: Record | None = None) -> tuple[str, str]:
        if editable := _live.editable(copy):
            own = not self.root or Path(editable["folder"]) == self.checkout
            record = _live.record_of(copy.record, editable["folder"], own)
        elif self.checkout and copy.folder == self.checkout / "python/cudnn":
            record = {**self.record, "version": copy.version, "patches": ()}
        problem, policy = super().objection(copy, record)
        if self.off_lock and copy.folder and policy == "warn":
            problem = (
                problem or f"{copy} matches a source that is not the one in the lock."
            )
            back = (
                "Run `git submodule update --checkout`"
                if self.checkout
                else "Restore `revision`"
            )
            problem += (
                f" {back} to go back to the lock, or `cudnn-vendor pin` to move it."
            )
        elif problem and self.root and copy.record.get("edited") and policy == "warn":
            problem += " Or, to make the edits the pin, run `cudnn-vendor pin`."
        elif editable and not problem:
            read = tuple(file["name"] for file in copy.record["module"].get("read", ()))
            if newer := _live.newer_native_source(
                editable["folder"], editable["built_ns"], read
            ):
                problem = f"{copy} is stale: {newer} has changed. {self.remedy(copy)}"
        return problem, policy

    def remedy(self, over: Copy | None = None, flags: str = "") -> str:
        if over and _live.editable(over):
            return super().remedy(replace(over, provenance=None), " --editable")
        on_uv = self.root and (self.root / _project.UV_PROJECT).is_dir()
        empty = self.checkout and not self.filled and not on_uv
        flags += (
            (" --prebuilt" if self.record.get("release") else " --init")
            if empty
            else ""
        )
        return super().remedy(over, flags)


def find(folders: list[Path], named: bool) -> LivePin:
    """The nearest record or project. A project that lists a folder wins over its record."""
    recorded = None
    try:
        for folder in map(str, folders) if named else _project.searched(folders):
            if not recorded and os.path.isfile(f"{folder}/{_core.BUILD_RECORD}"):
                recorded = folder
            elif _project.pins_frontend(folder):
                table = _project.settings_table(folder)
                listed = (
                    _project.path_list(_setting(table, "record-in")) if recorded else []
                )
                if recorded in (
                    None,
                    *(os.path.realpath(f"{folder}/{name}") for name in listed),
                ):
                    return _of_project(folder, table)
                break
    except (_files.UnreadableError, ValueError) as error:
        raise FrontendUnavailableError(
            f"cannot read the cuDNN frontend pin: {error}"
        ) from error
    if not recorded:
        return LivePin()
    record = _core.read_record(path := Path(recorded, _core.BUILD_RECORD))
    return LivePin(record, str(path)) if record["requirement"] else LivePin()


def _setting(table: dict[str, object], key: str) -> object:
    return os.environ.get(_project.variable(key)) or table.get(key, "")


def _of_project(root: str, table: dict[str, object]) -> LivePin:
    version, revision = _setting(table, "version"), _setting(table, "revision")
    checkout = _project.source_folder(root, str(_setting(table, "source")))
    lock, pin = Path(root, _core.LOCK), LivePin(root=Path(root))
    record: dict[str, Any]
    if version and not checkout:
        record = {"version": str(_core.as_version(version)), "release": True}
        pin = replace(pin, place=f"{root}/pyproject.toml")
    elif checkout and _project.is_checkout(checkout):
        record, moved = _of_checkout(checkout, lock)
        pin = replace(
            pin, place=checkout, checkout=Path(checkout), filled=True, off_lock=moved
        )
    elif lock.is_file():
        record = dict(_core.read_record(lock))
        empty = (
            None if revision else Path(checkout or f"{root}/{_project.DEFAULT_SOURCE}")
        )
        moved = record.get("revision") != (revision or None)
        pin = replace(pin, place=str(lock), checkout=empty, off_lock=moved)
    else:
        if revision:
            _core.log_once(
                f"{root} has no lock, so `revision` is not checked. Run `cudnn-vendor pin`."
            )
        return pin
    record["accept"] = str(_setting(table, "accept")) or None
    record["patches"] = [
        {"name": name, "sha256": _files.read_patch(_project.resolve(root, name))[1]}
        for name in _project.path_list(_setting(table, "patches"))
    ]
    local = "+vendored" if record["patches"] or not record.get("release") else ""
    record["requirement"] = f"{_core.DISTRIBUTION}=={record['version']}{local}"
    return replace(pin, record=record)


def _of_checkout(checkout: str, lock_path: Path) -> tuple[dict[str, Any], bool]:
    """The shim never hashes a tree. It takes the digest from the lock, if that is the same pin."""
    package = f"{checkout}/{_project.CHECKOUT_FILES[1]}"
    if not (found := re.search(_core.VERSION_LITERAL, _files.read_text(package))):
        raise ValueError(f"{package} has no valid __version__")
    record = {"version": found[1], "commit": _git.head(checkout)}
    try:
        lock = _core.read_record(lock_path)
    except FrontendUnavailableError:
        return record, False
    moved = record["commit"] and lock["commit"] and record["commit"] != lock["commit"]
    if moved or _core.as_version(found[1]) != _core.as_version(lock["version"]):
        return record, True
    return {
        **lock,
        "version": found[1],
        "commit": record["commit"] or lock["commit"],
    }, False
