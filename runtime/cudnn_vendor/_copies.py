"""Choose which copy of the frontend to import, from the files alone."""

from __future__ import annotations

import _imp
import os
import sys

from . import _project, _records, _versions
from ._outcomes import FrontendUnavailableError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from typing import Any

    from ._pin import Pin

SUFFIXES = _imp.extension_suffixes()


class Copy:
    """One `cudnn` package. `origin` is imported, private, in-place or environment."""

    def __init__(self, origin: str, folder: str | None, version: str) -> None:
        self.origin = origin
        self.folder = folder
        self.version = version
        self.provenance = _provenance(folder, version) if folder else None

    def patches(self) -> dict[str, Any]:
        return {patch["sha256"]: patch for patch in (self.provenance or {}).get("patches", ())}

    def __str__(self) -> str:
        return f"cuDNN frontend {self.version}" + (f" at {self.folder}" if self.folder else "")


def _provenance(folder: str, version: str) -> dict[str, Any] | None:
    path = f"{folder}/{_records.PROVENANCE}"
    if not os.path.isfile(path):
        return None
    try:
        record = _records.read_record(path)
        # A record outlives its build when another wheel is unpacked over it.
        return record if _versions.same(version, record["version"]) else None
    except (_records.UnreadableError, ValueError) as error:
        raise FrontendUnavailableError(f"the installed frontend is unusable: {error}") from error


def extension(folder: str) -> str | None:
    """The compiled module in a package folder that this interpreter would load."""
    paths = (f"{folder}/_compiled_module{suffix}" for suffix in SUFFIXES)
    return next(filter(os.path.isfile, paths), None)


def of_module(module: object) -> Copy:
    file = getattr(module, "__file__", None)
    file = file if isinstance(file, str) else None
    version = getattr(module, "__version__", None)
    if not isinstance(version, str) or not _versions.is_valid(version):
        paths = getattr(module, "__dict__", {}).get("__path__", ())
        raise _shadowing_module(file or next(iter(paths), "the object in sys.modules['cudnn']"))
    origin = "imported"
    if file and f"/{_project.PRIVATE}/" in file:
        origin = "private"
    return Copy(origin, os.path.dirname(file) if file else None, version)


def choose(pin: Pin, passed_over: list[str]) -> Copy:
    """Take the first usable copy, adding a line to `passed_over` for each that is not."""
    for origin, find in (("private", _private), ("in-place", _in_place)):
        if folder := find(pin, passed_over):
            return _of_folder(origin, folder, pin)
    spec = find_spec("cudnn")
    if spec is None:
        others = "".join(f" Passed over: {line}." for line in passed_over)
        raise FrontendUnavailableError(
            f"the cuDNN frontend is not installed for {sys.executable}. {pin.remedy()}{others}"
        )
    folders = list(spec.submodule_search_locations or ())
    if not folders:
        raise _shadowing_module(str(spec.origin))
    if not spec.has_location:
        raise FrontendUnavailableError(
            f"the cuDNN frontend is not installed: {folders[0]} is a bare folder, and not the "
            f"frontend. {pin.remedy()}"
        )
    return _of_folder("environment", folders[0], pin)


def find_spec(name: str) -> ModuleSpec | None:
    """Like `importlib.util.find_spec`, which is slow to import and answers from `sys.modules`."""
    for finder in list(sys.meta_path):
        if hasattr(finder, "find_spec") and (spec := finder.find_spec(name, None)):
            return spec
    return None


def _private(pin: Pin, passed_over: list[str]) -> str | None:
    if not pin.root or not os.path.isdir(f"{pin.root}/{_project.PRIVATE}"):
        return None
    folder = _project.private_folder(pin.root, SUFFIXES[0])
    if os.path.isdir(f"{folder}/cudnn"):
        return f"{folder}/cudnn"
    parent, ours = os.path.split(folder)
    passed_over.extend(
        f"the private build {parent}/{name} is for another Python than this {ours}"
        for name in sorted(os.listdir(parent))
        if not name.startswith(".")
    )
    return None


def _in_place(pin: Pin, passed_over: list[str]) -> str | None:
    if not pin.checkout:
        return None
    folder = f"{pin.checkout}/python/cudnn"
    module = f"{folder}/_compiled_module{SUFFIXES[0]}"
    if not os.path.isfile(module):
        return None
    header = f"{pin.checkout}/{_project.CHECKOUT_FILES[-1]}"
    if pin.patches:
        passed_over.append(f"{module} was built in place, so without the project's patches")
    elif os.path.getmtime(module) < os.path.getmtime(header):
        passed_over.append(f"{module} was built before the checkout moved to {pin.version}")
    else:
        return folder
    return None


def _of_folder(origin: str, folder: str, pin: Pin) -> Copy:
    try:
        version = _versions.in_package(folder)
    except _records.UnreadableError:
        version = None
    compiled = extension(folder)
    if version and compiled:
        return Copy(origin, folder, version)
    if not version and not compiled and origin == "environment":
        raise _shadowing_module(f"{folder}/__init__.py")
    lacks = "a compiled module for this Python" if version else "a readable __version__"
    raise FrontendUnavailableError(
        f"the cuDNN frontend at {folder} is broken: it lacks {lacks}. "
        + pin.remedy(origin, version or "")
    )


def _shadowing_module(place: str) -> FrontendUnavailableError:
    return FrontendUnavailableError(
        f"`import cudnn` gives {place}, which is not the cuDNN frontend. Rename or remove it."
    )
