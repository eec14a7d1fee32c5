"""Choose which copy of the frontend to import, from the files alone."""

from __future__ import annotations

import _imp
import os
import sys

from . import _project, _records, _versions
from ._outcomes import FrontendUnavailableError
from ._state import state
from ._value import Value

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from typing import Literal

    from ._pin import Pin

    Origin = Literal["imported", "private", "in-place", "environment"]

SUFFIXES = _imp.extension_suffixes()


class Copy(Value):
    """One `cudnn` package."""

    origin: Origin
    folder: str | None
    version: str
    provenance: _records.Provenance | None = None
    editable: _records.Editable | None = None

    def __str__(self) -> str:
        return f"cuDNN frontend {self.version}" + (f" at {self.folder}" if self.folder else "")


def _with_records(origin: Origin, folder: str | None, version: str) -> Copy:
    copy = Copy(origin=origin, folder=folder, version=version)
    if not folder or not os.path.isfile(path := f"{folder}/{_records.PROVENANCE}"):
        return copy
    try:
        built = _records.read(_records.Provenance, path)
        if os.path.isfile(path := f"{folder}/{_records.EDITABLE}"):
            return copy.replace(provenance=built, editable=_records.read(_records.Editable, path))
    except _records.UnreadableError as error:
        raise FrontendUnavailableError(f"the installed frontend is unusable: {error}") from error
    # A record outlives its build when another wheel is unpacked over it.
    return copy.replace(provenance=built) if _versions.same(version, built.version) else copy


def extension(folder: str) -> str | None:
    """The compiled module in a package folder that this interpreter would load."""
    paths = (f"{folder}/_compiled_module{suffix}" for suffix in SUFFIXES)
    return next(filter(os.path.isfile, paths), None)


def of_module(module: object, pin: Pin | None = None) -> Copy:
    """Describe a `cudnn` that is already imported."""
    names = getattr(module, "__dict__", {})
    # An editable install gives its source as __file__, and keeps its own place under this name.
    file = names.get("__installed_file__") or getattr(module, "__file__", None)
    file = file if isinstance(file, str) else None
    version = getattr(module, "__version__", None)
    if not isinstance(version, str) or not _versions.is_valid(version):
        place = file or next(iter(names.get("__path__", ())), "the object in sys.modules['cudnn']")
        raise _shadowing_module(place)
    folder = os.path.dirname(file) if file else None
    origin: Origin = "imported"
    if state.copy and state.copy.folder == folder:
        origin = state.copy.origin
    elif pin and pin.checkout and folder == f"{pin.checkout}/python/cudnn":
        origin = "in-place"
    elif f"/{_project.PRIVATE}/" in (file or ""):
        origin = "private"
    return _with_records(origin, folder, version)


def of_project(pin: Pin, passed_over: list[str]) -> Copy | None:
    """The project's own build. A line is added to `passed_over` for each that cannot be used."""
    if (folder := _private(pin, passed_over)) and _is_trusted(folder, pin, passed_over):
        return _of_folder("private", folder, pin)
    if (folder := _in_place(pin, passed_over)) and _is_trusted(folder, pin, passed_over):
        return _of_folder("in-place", folder, pin)
    return None


def choose(pin: Pin, passed_over: list[str]) -> Copy:
    """The project's own build, or else the environment's."""
    if copy := of_project(pin, passed_over):
        return copy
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
        if not name.startswith(".") and os.path.isdir(f"{parent}/{name}/cudnn")
    )
    return None


def _in_place(pin: Pin, passed_over: list[str]) -> str | None:
    folder = f"{pin.checkout}/python/cudnn"
    module = f"{folder}/_compiled_module{SUFFIXES[0]}"
    if not pin.checkout or not pin.identity or not os.path.isfile(module):
        return None
    if pin.identity.patches:
        passed_over.append(f"{module} was built in place, so without the project's patches")
    elif newer := _project.newer_native_source(pin.checkout, os.stat(module).st_mtime_ns):
        passed_over.append(f"{module} is stale: it was built before {newer} changed")
    else:
        return folder
    return None


def _is_trusted(folder: str, pin: Pin, passed_over: list[str]) -> bool:
    """In a shared parent folder, another user could plant a build for us to run."""
    if pin.caller is None:
        return True
    allowed = {
        os.geteuid(),
        0,
        *([os.stat(pin.caller).st_uid] if os.path.exists(pin.caller) else []),
    }
    if {os.lstat(at).st_uid for at in (folder, os.path.dirname(folder))} <= allowed:
        return True
    line = f"{folder} belongs to another user; to run it, set CUDNN_VENDOR_ROOT to {pin.root}"
    passed_over.append(line)
    state.warn(f"a cuDNN frontend is passed over: {line}.")
    return False


def _of_folder(origin: Origin, folder: str, pin: Pin) -> Copy:
    try:
        version = _versions.in_source(_records.read_text(f"{folder}/__init__.py"))
    except _records.UnreadableError:
        version = None
    compiled = extension(folder)
    if version and compiled:
        return _with_records(origin, folder, version)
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
