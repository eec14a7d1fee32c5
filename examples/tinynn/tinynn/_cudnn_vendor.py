# SPDX-License-Identifier: MIT
# Copyright (c) 2026 The cudnn-vendor contributors
# This is the shim of cudnn-vendor 0.4.0, as `cudnn-vendor init --shim` writes it.
"""Import the cuDNN frontend that this framework pins, and ask what it can do.

    frontend = Frontend(__file__)
    cudnn = frontend.import_cudnn_frontend()  # or an error that names the remedy
    if frontend.supports(backend=">=9.12", symbols=["Graph"]):  # never raises
        ...

The words used here:

    frontend  NVIDIA's Python package `cudnn`, from nvidia-cudnn-frontend
    backend   cuDNN itself, the shared libraries under the frontend
    pin       the frontend that this framework expects
    copy      one `cudnn` package on disk
    build     what a copy was made from: its version, source and patches
    part      one of the libraries that the backend consists of
    gate      a question that answers False, with a reason, instead of raising

Each section uses only those above it, so the public API is at the end.
To follow an import, read `_start_session`. To follow a gate, read `check_needs`.

It needs Linux, Python 3.10 and `packaging`.
It reads these variables:

    CUDNN_VENDOR_MISMATCH  error, warn or ignore: what to do if a copy is not the pin
    CUDNN_VENDOR_ROOT      the only folder in which to look for a project or a record
    CUDNN_PATH             where cuDNN is installed

Importing this file has no side effect. Calling it has these:

  - Any call may import `cudnn`. For a build inside the project, that adds a finder
    to `sys.meta_path`, which is idle afterwards.
  - If the frontend has found no libcudnn, one is loaded with RTLD_GLOBAL.
  - If two CUDA runtimes are visible and one is in use, CUDNN_FRONTEND_CUDART_LIB_NAME
    is set to that one, and children inherit it. To prevent this, set it yourself.
  - A backend gate has cuDNN load its engines, as the first graph would.
  - Making a handle loads a CUDA runtime, and retains the device's primary context.
"""

# pylint: disable=line-too-long,too-many-lines

import base64
import csv
import ctypes
import hashlib
import importlib.util
import inspect
import json
import logging
import operator
import os
import re
import shlex
import shutil
import stat
import struct
import sys
import threading
import time
import traceback
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from copy import copy as shallow_copy
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache, lru_cache, partial
from importlib.machinery import EXTENSION_SUFFIXES, ModuleSpec, PathFinder
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeAlias, TypeVar

from packaging.specifiers import SpecifierSet
from packaging.version import Version

# --------------------------------------------------------------------------------------
# The pin
#
# `cudnn-vendor pin` keeps this up to date. An empty one pins nothing.
#
# version, commit  what the framework is built and tested with
# source           a digest of that frontend's source files, if it is built from source
# patches          the framework's fixes to it
# release          whether it is a release, before patching
# accept           other releases that the framework's users may have
# requirement      what an error tells them to install
# checkout         where the frontend's submodule is, if not in the usual place
# --------------------------------------------------------------------------------------

PIN: dict[str, Any] = {
    "format": 1,
    "version": "1.23.0",
    "commit": None,
    "source": None,
    "patches": [],
    "release": True,
    "requirement": "nvidia-cudnn-frontend>=1.23",
    "accept": ">=1.23",
}


# --------------------------------------------------------------------------------------
# Errors
#
# What the shim raises, and what it logs.
# --------------------------------------------------------------------------------------

Result = TypeVar("Result")  # what some work returns, if it does not fail

CACHE_SIZE = 4096  # the most messages, failures or answers that any one cache holds


class Failure(Enum):
    """The kinds of failure, so that no code has to read a message."""

    MALFORMED = auto()  # an argument makes no sense
    RECORD = auto()  # the pin, or another record, cannot be read
    NOT_INSTALLED = auto()
    NOT_READY = auto()  # the frontend is in the middle of being imported
    BROKEN = auto()
    MISMATCH = auto()
    NO_SUCH_NAME = auto()
    UNMET = auto()  # the frontend works, but lacks what was asked for
    DEFECT = auto()
    BACKEND = auto()
    CUBLAS = auto()
    ZLIB = auto()
    CUDA = auto()


class FrontendUnavailableError(ImportError, RuntimeError):
    """The frontend, or something that was asked of it, cannot be used."""

    def __init__(
        self, cause: str, remedy: str = "", kind: Failure = Failure.BROKEN
    ) -> None:
        super().__init__(describe_failure(cause, remedy))
        self.cause = cause
        self.remedy = remedy
        self.kind = kind


class VersionMismatchError(FrontendUnavailableError):
    """The frontend is not the one that was pinned, or compiled against."""


def describe_failure(cause: str, remedy: str) -> str:
    """Join a cause and its remedy into one message."""
    return f"{cause}. {remedy}" if remedy else cause


def guarded(work: Callable[..., Result], *arguments: object) -> Result:
    """Call `work`, and turn whatever it raises into a `FrontendUnavailableError`."""
    try:
        return work(*arguments)
    except FrontendUnavailableError:
        raise
    except Exception as error:
        cause = f"the cuDNN frontend is unusable: {error!r}"
        raise FrontendUnavailableError(cause) from error


@lru_cache(CACHE_SIZE)
def log_once(level: int, message: str) -> None:
    """Log a message, unless it has been logged already."""
    with suppress(Exception):  # A faulty log handler must not make a gate raise.
        logging.getLogger("cudnn_vendor").log(level, "%s", message)


def warn_once(message: str) -> None:
    """Log a warning, unless it has been logged already."""
    log_once(logging.WARNING, message)


# --------------------------------------------------------------------------------------
# Versions
#
# Read versions in each of the ways that callers write them, and compare them.
# --------------------------------------------------------------------------------------

VersionLike: TypeAlias = str | Version | tuple[int, ...] | int

_VERSION_ASSIGNMENT = re.compile(
    r"""
    ^__version__\b [^=\n]* =  # the name, and perhaps an annotation
    [ (]* ["']+               # the start of a string
    (\d[\w.+!-]*)             # the version
    """,
    re.MULTILINE | re.VERBOSE,
)


def as_version(value: object) -> Version:
    """Read a string, a `Version`, a tuple or cuDNN's integer. Drop any local part."""
    if isinstance(value, str) and re.fullmatch(r"\d{4,}", value):
        value = int(value)
    if isinstance(value, int) and value >= 1000:
        value = _split_encoded(value)
    if isinstance(value, tuple) and all(isinstance(item, int) for item in value):
        value = ".".join(map(str, value))
    if isinstance(value, (str, Version)):
        return Version(Version(str(value)).public)
    raise ValueError(
        f'{value!r} is not a version; write it as a string, such as "1.23"'
    )


def _split_encoded(number: int) -> tuple[int, int, int]:
    """Turn 91200 into (9, 12, 0). cuDNN 8 had a digit less: 8907 is (8, 9, 7)."""
    major, rest = divmod(number, 1000 if number < 10000 else 10000)
    minor, patch = divmod(rest, 100)
    return major, minor, patch


def encode_version(version: object) -> int:
    """Return the integer that the C++ headers use: 12300 for 1.23.0."""
    parsed = as_version(version)
    return parsed.major * 10000 + parsed.minor * 100 + parsed.micro


@lru_cache(CACHE_SIZE)
def satisfies(version: str, specifier: str) -> bool:
    """Return whether a version, which may be a pre-release, meets a specifier."""
    return SpecifierSet(specifier).contains(as_version(version), prereleases=True)


def version_in_source(source: str) -> str | None:
    """Find the `__version__` of a module without running it."""
    match = _VERSION_ASSIGNMENT.search(source)
    return match[1] if match else None


# --------------------------------------------------------------------------------------
# Records
#
# Read the JSON records that cudnn-vendor writes: pins, and what builds are made of.
# --------------------------------------------------------------------------------------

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


# --------------------------------------------------------------------------------------
# Comparing builds
#
# Decide whether a copy of the frontend is the pinned one.
# --------------------------------------------------------------------------------------


class Match(Enum):
    """How well a copy matches the pin."""

    SAME = auto()
    ACCEPTED = auto()  # not the pin, but in the range that the framework accepts
    OTHER_BUILD = auto()  # the pinned version and patches, but not only those
    MISMATCH = auto()  # another version, or without the pin's patches


class Comparison(NamedTuple):
    """The result of `compare`. The reason completes the sentence "The copy ..."."""

    match: Match
    reason: str = ""


def compare(
    copy: Build, pin: Build, accept: str | None = None, *, in_project: bool = True
) -> Comparison:
    """Compare a copy with the pin. Commits and digests count only if both have one.

    `in_project` is False for a user, who has installed the framework.
    """
    if reason := _version_or_patch_difference(copy, pin):
        match = Match.MISMATCH
    elif reason := _source_difference(copy, pin) or _patch_order_difference(copy, pin):
        match = Match.OTHER_BUILD
    else:
        return Comparison(Match.SAME)

    if in_project and match is Match.OTHER_BUILD and _is_custom(copy):
        # This is a developer's outdated build, which `accept` is not meant to hide.
        return Comparison(match, reason)
    if accept and satisfies(copy.version, accept):
        return Comparison(Match.ACCEPTED, f"{reason}, but `accept` allows {accept}")
    return Comparison(match, reason)


def patches_only_in(build: Build, other: Build | None) -> str:
    """Name the patches that `build` has and `other` lacks."""
    theirs = {patch.sha256 for patch in other.patches} if other else set()
    names = [patch.name for patch in build.patches if patch.sha256 not in theirs]
    return ", ".join(name if name.isprintable() else repr(name) for name in names)


def _is_custom(copy: Build) -> bool:
    """Return whether a copy is anything but a published wheel."""
    return bool(copy.source or copy.patches or copy.release is False)


def _version_or_patch_difference(copy: Build, pin: Build) -> str | None:
    if as_version(copy.version) != as_version(pin.version):
        return f"is not the pinned {pin.version}"
    if missing := patches_only_in(pin, copy):
        return f"lacks patches of the pin: {missing}"
    return None


def _source_difference(copy: Build, pin: Build) -> str | None:
    if copy.commit and pin.commit and copy.commit != pin.commit:
        return f"was built from commit {copy.commit:.12}, not {pin.commit:.12}"
    if copy.edited and copy.source != pin.source:
        return "was built from uncommitted edits"
    if not copy.source or not pin.source:
        return _release_difference(copy, pin)
    if copy.source != pin.source:
        return "was built from other source files than the pin"
    return None


def _release_difference(copy: Build, pin: Build) -> str | None:
    """With a digest missing, all that can be compared is whether each is a release."""
    is_published = copy.release is True and not copy.source
    if is_published and pin.release is False:
        return "is a release, and the pin is not"
    # A copy that has no digest and is no release was not built by cudnn-vendor.
    if copy.release is False and (pin.release is True or not copy.source):
        return "is not provably a build of the pinned source"
    return None


def _patch_order_difference(copy: Build, pin: Build) -> str | None:
    applied = [patch.sha256 for patch in copy.patches]
    pinned = [patch.sha256 for patch in pin.patches]
    if applied != pinned:
        return "has more patches than the pin, or has them in another order"
    return None


# --------------------------------------------------------------------------------------
# Known defects
#
# The known defects of the frontend's releases.
# --------------------------------------------------------------------------------------


class Defect(NamedTuple):
    """A defect, and the conditions under which it shows."""

    id: str
    releases: str
    effect: str
    remedy: str
    backends: str | None = None  # It shows only on these backends.
    cudnn_headers: str | None = None  # It shows only if compiled against these.
    in_published_wheels: bool = True  # whether NVIDIA compiled against such headers


NEEDS_NEW_BACKEND = Defect(
    id="needs-backend-9.22",
    releases="==1.23.0",
    effect="it builds no graph on a backend before 9.22",
    remedy='use backend 9.22 or later, or compile with `cudnn-headers = "9.21"`',
    backends="<9.22",
    cudnn_headers=">=9.22",
    in_published_wheels=False,
)

DEFECTS = (
    Defect(
        id="experimental-recursion",
        releases=">=1.22.0,<=1.30.0",
        effect="reading cudnn.experimental raises RecursionError",
        remedy="use frontend 1.31.0 or later",
    ),
    Defect(
        id="workspace-alloc-ignored",
        releases=">=1.15.0,<=1.30.0",
        effect="Graph(workspace_alloc=False) allocates anyway",
        remedy="use frontend 1.31.0 or later",
    ),
    Defect(
        id="probe-aborts-planning",
        releases=">=1.27.0,<=1.30.0",
        effect="an engine's device probe raises, so no other plan is tried",
        remedy="use frontend 1.31.0 or later",
    ),
    Defect(
        id="teardown-use-after-free",
        releases="==1.31.0",
        effect="a process that captured a CUDA graph can crash at exit",
        remedy="use frontend 1.32.0 or later",
    ),
    Defect(
        id="replay-after-free",
        releases="<=1.30.0",
        effect="a CUDA graph crashes once the graph that it captured is freed",
        remedy="use frontend 1.31.0 or later",
    ),
    Defect(
        id="cudart-13-only",
        releases="==1.19.0",
        effect="no CUDA 12 runtime is found",
        remedy="use a frontend later than 1.19.0",
    ),
    NEEDS_NEW_BACKEND,
    Defect(
        id="backward-needs-9.22",
        releases=">=1.24.0,<=1.26.0",
        effect="sdpa_backward builds no graph",
        remedy="use frontend 1.27.0 or later, or backend 9.22 or later",
        backends="<9.22",
        cudnn_headers=">=9.22",
    ),
    Defect(
        id="stats-layout-refused",
        releases="==1.28.0",
        effect="sdpa refuses statistics that are not packed as BHS",
        remedy="use frontend 1.29.0 or later, or backend 9.26 or later",
        backends="<9.26",
    ),
    Defect(
        id="override-shape-needs-9.21",
        releases=">=1.23.0,<=1.35.1",
        effect="is_override_shape_enabled builds no graph",
        remedy="use backend 9.21 or later, or compile against older `cudnn-headers`",
        backends="<9.21",
        cudnn_headers=">=9.21",
    ),
)
DEFECT_IDS = tuple(defect.id for defect in DEFECTS)


@lru_cache(CACHE_SIZE)
def defects_of(build: Build, backend: str | None = None) -> tuple[Defect, ...]:
    """Return the defects that a build shows on a backend, and does not patch."""
    fixed = {name for patch in build.patches for name in patch.fixes}
    return tuple(
        defect
        for defect in DEFECTS
        if defect.id not in fixed and _shows(defect, build, backend)
    )


def _shows(defect: Defect, build: Build, backend: str | None) -> bool:
    if not satisfies(build.version, defect.releases):
        return False
    if defect.backends and not (backend and satisfies(backend, defect.backends)):
        return False
    if defect.cudnn_headers is None:
        return True
    if build.cudnn_headers is None:
        return defect.in_published_wheels  # A build that does not say is taken for one.
    return satisfies(build.cudnn_headers, defect.cudnn_headers)


# --------------------------------------------------------------------------------------
# Remembering failures
#
# Spare a gate that runs in a loop from repeating slow work that has just failed.
#
# A failure is forgotten once anything is imported or installed.
# A caller adds to its key whatever else could mend it, from a `state_of_` function.
# --------------------------------------------------------------------------------------

# Another thread can end the first, and a test's `setattr` the second.
_NEVER_REMEMBERED = (Failure.NOT_READY, Failure.NO_SUCH_NAME)


def modified_ns(path: str | Path) -> int | None:
    """Return when a file or a folder last changed, or None if it is not there."""
    try:
        return os.stat(path).st_mtime_ns
    except OSError:
        return None


def state_of_sys_path() -> tuple[tuple[str, int | None], ...]:
    """Return a value that changes whenever a package is installed or removed."""
    return tuple((str(folder), modified_ns(folder or ".")) for folder in sys.path)


def _state_of_process() -> int:
    """Return a number that changes when anything is imported, stubbed or installed."""
    modules = tuple(map(id, sys.modules.copy().values()))
    return hash((modules, state_of_sys_path()))


class FailureMemory:
    """The recent failures of slow work."""

    def __init__(self) -> None:
        self._failures: dict[Hashable, tuple[int, FrontendUnavailableError]] = {}

    def attempt(self, key: Hashable, work: Callable[[], Result]) -> Result:
        """Call `work`. If it is known to fail, raise that failure again instead."""
        if known := self._failures.get(key):
            state, failure = known
            if state == _state_of_process():
                raise shallow_copy(failure)
            self._failures.pop(key, None)
        try:
            return work()
        except FrontendUnavailableError as error:
            if error.kind not in _NEVER_REMEMBERED:
                self._remember(key, error)
            raise

    def clear(self) -> None:
        """Forget every failure."""
        self._failures.clear()

    def _remember(self, key: Hashable, error: FrontendUnavailableError) -> None:
        if len(self._failures) >= CACHE_SIZE:
            self.clear()
        # A copy has no traceback, which would keep the caller's tensors alive.
        self._failures[key] = (_state_of_process(), shallow_copy(error))


# --------------------------------------------------------------------------------------
# Shared libraries
#
# Ask the dynamic loader about shared libraries. Nothing here loads one.
# --------------------------------------------------------------------------------------

# Requests of dlinfo(3), from <dlfcn.h>.
_RTLD_DI_LINKMAP = 2
_RTLD_DI_SERINFO = 4
_RTLD_DI_SERINFOSIZE = 5

LOADER_CACHE = Path("/etc/ld.so.cache")
_ELF_HEADER = struct.Struct("<40xQ")  # up to e_shoff, where the section table starts


class _LinkMap(ctypes.Structure):  # pylint: disable=too-few-public-methods
    """The start of `struct link_map`, from <link.h>."""

    _fields_ = (("l_addr", ctypes.c_size_t), ("l_name", ctypes.c_char_p))


class _SearchInfo(ctypes.Structure):  # pylint: disable=too-few-public-methods
    """The start of `Dl_serinfo`, from <dlfcn.h>. The folders follow it."""

    _fields_ = (("dls_size", ctypes.c_size_t), ("dls_cnt", ctypes.c_uint))


class _SearchFolder(ctypes.Structure):  # pylint: disable=too-few-public-methods
    """`Dl_serpath`, from <dlfcn.h>."""

    _fields_ = (("dls_name", ctypes.c_char_p), ("dls_flags", ctypes.c_uint))


def loaded_library(name: str) -> ctypes.CDLL | None:
    """Return a library if this process has loaded it already."""
    try:
        return ctypes.CDLL(name, os.RTLD_NOLOAD)
    except OSError:
        return None


def path_of_loaded(name: str) -> Path | None:
    """Return the file that a library was loaded from, if it is loaded."""
    library = loaded_library(name)
    if library is None:
        return None
    link_map = ctypes.POINTER(_LinkMap)()
    _dlinfo(library, _RTLD_DI_LINKMAP, ctypes.byref(link_map))
    return Path(os.fsdecode(link_map.contents.l_name))


def find_library(name: str, needed_by: str | None = None) -> Path | None:
    """Return the file that this program, or a loaded library, would get for a name."""
    if loaded := path_of_loaded(name):
        return loaded
    requester = loaded_library(needed_by) if needed_by else None
    folders = _search_folders(requester or ctypes.CDLL(None))
    candidates = [folder / name for folder in folders] + _in_loader_cache(name)
    return next(filter(os.path.isfile, candidates), None)


def libraries_in_wheels(name: str) -> list[Path]:
    """Return the files of a name in NVIDIA's wheels on `sys.path`."""
    return glob_sys_path(f"nvidia/*/lib/{name}")


def glob_sys_path(pattern: str) -> list[Path]:
    """Return what matches a pattern in each folder of `sys.path`, in that order."""
    return [path for site in sys.path for path in sorted(Path(site).glob(pattern))]


def mapped_files(prefix: str) -> list[str]:
    """List the files in this process's memory whose names start with `prefix`.

    The kernel adds " (deleted)" to a file that has been removed or replaced.
    The list is empty where /proc is not mounted.
    """
    paths = []
    with suppress(OSError):
        for line in os.fsdecode(Path("/proc/self/maps").read_bytes()).splitlines():
            path = line.split(maxsplit=5)[-1]
            if os.path.basename(path).startswith(prefix) and path not in paths:
                paths.append(path)
    return paths


def refuse_truncated(library: Path, remedy: str, kind: Failure) -> None:
    """Raise if a library has been cut short. Loading it would kill the process."""
    if not library.is_file():
        return
    with library.open("rb") as file:
        header = file.read(_ELF_HEADER.size)
    if len(header) == _ELF_HEADER.size:
        (section_table,) = _ELF_HEADER.unpack(header)
        if section_table < library.stat().st_size:
            return
    raise FrontendUnavailableError(f"{library} is truncated", remedy, kind)


def _dlinfo(library: ctypes.CDLL, request: int, result: object) -> None:
    # Despite its underscore, `_handle` is a documented attribute.
    pointer = ctypes.c_void_p(library._handle)  # pylint: disable=protected-access
    if ctypes.CDLL("libdl.so.2").dlinfo(pointer, request, result) != 0:
        raise OSError(f"dlinfo failed for {library}")


def _search_folders(library: ctypes.CDLL) -> list[Path]:
    """Return where the loader looks on a library's behalf: its RPATH, and so on."""
    sizes = _SearchInfo()
    _dlinfo(library, _RTLD_DI_SERINFOSIZE, ctypes.byref(sizes))
    # The second request wants a buffer of that size, which starts with the sizes.
    buffer = ctypes.create_string_buffer(bytes(sizes), sizes.dls_size)
    _dlinfo(library, _RTLD_DI_SERINFO, buffer)
    folders = (_SearchFolder * sizes.dls_cnt).from_buffer(buffer, ctypes.sizeof(sizes))
    return [Path(os.fsdecode(folder.dls_name)) for folder in folders]


def _in_loader_cache(name: str) -> list[Path]:
    """Return the files of a name among the C strings of ldconfig's cache."""
    if not LOADER_CACHE.is_file():
        return []
    strings = os.fsdecode(LOADER_CACHE.read_bytes()).split("\0")
    return [Path(string) for string in strings if string.endswith(f"/{name}")]


# --------------------------------------------------------------------------------------
# Checkouts
#
# A project's checkout of the frontend, and the builds that it keeps for itself.
# --------------------------------------------------------------------------------------

# These are relative to the top of a project.
DEFAULT_CHECKOUT = "3rdparty/cudnn-frontend"
UV_PROJECT = "3rdparty/cudnn-frontend-wheel"  # written by `cudnn-vendor init --uv`
PRIVATE = ".cudnn-vendor"  # holds one private build for each Python ABI

# These are relative to the top of a checkout.
CHECKOUT_PACKAGE = "python/cudnn"
CHECKOUT_INIT = "python/cudnn/__init__.py"
CHECKOUT_VERSION_HEADER = "include/cudnn_frontend_version.h"
CHECKOUT_FILES = ("pyproject.toml", CHECKOUT_INIT, CHECKOUT_VERSION_HEADER)

_HEADER_ENDINGS = (".h", ".hpp", ".cuh", ".inl")
_SOURCE_ENDINGS = (".c", ".cc", ".cpp", ".cu", ".cmake", "CMakeLists.txt")


def is_checkout(folder: str | Path) -> bool:
    """Return whether a folder holds the frontend's source."""
    return all(os.path.isfile(Path(folder, name)) for name in CHECKOUT_FILES)


def version_of_checkout(checkout: Path) -> str:
    """Read the version from a checkout's package."""
    path = checkout / CHECKOUT_INIT
    version = version_in_source(path.read_text("utf-8-sig", "replace"))
    if version is None:
        raise FrontendUnavailableError(
            f"{path} has no valid __version__", "Restore it.", Failure.RECORD
        )
    return version


def compiled_module_in(package: Path) -> Path:
    """Return where a `cudnn` package has its compiled module for this Python."""
    return package / f"_compiled_module{EXTENSION_SUFFIXES[0]}"


def private_package(root: Path) -> Path:
    """Return where `install --private` puts the package for this Python."""
    abi = EXTENSION_SUFFIXES[0].removeprefix(".").removesuffix(".so")
    return root / PRIVATE / abi / "cudnn"


def newer_native_source(
    checkout: Path, built_ns: int, more_inputs: tuple[str, ...] = ()
) -> Path | None:
    """Return a source of the compiled module that is newer than it, if any."""
    inputs = [checkout / name for name in ("CMakeLists.txt", *more_inputs)]
    for top in ("include", "python", "cmake"):
        for folder, subfolders, names in os.walk(checkout / top):
            if Path(folder) == checkout / CHECKOUT_PACKAGE:
                subfolders.clear()  # The C++ in there is compiled at run time.
                continue
            for name in names:
                if name.endswith(_HEADER_ENDINGS + _SOURCE_ENDINGS):
                    inputs.append(Path(folder, name))
    return next((path for path in inputs if (modified_ns(path) or 0) > built_ns), None)


# --------------------------------------------------------------------------------------
# Copies of the frontend
#
# Learn from its files what one installed `cudnn` package is.
# --------------------------------------------------------------------------------------

EDITABLE = "cudnn-vendor-editable.json"  # in the package, after `install --editable`
EDIT_RECORD = ".cudnn-frontend.json"  # in the folder where a patch is being edited

Origin: TypeAlias = Literal["imported", "private", "in-place", "environment"]


class EditableSource(NamedTuple):
    """The folder whose Python files an editable install runs."""

    folder: Path
    built_ns: int  # when the compiled module was built from that folder
    more_inputs: tuple[str, ...]  # files of the package that went into the module


class Copy(NamedTuple):
    """One `cudnn` package."""

    origin: Origin
    folder: Path | None  # A test's stub has none.
    build: Build
    provenance: dict[str, Any] | None = None  # kept whole, for `info()` to show
    editable: EditableSource | None = None
    overwritten: Path | None = None  # a file that shows its provenance to be outdated

    def __str__(self) -> str:
        if self.folder:
            return f"cuDNN frontend {self.build.version} at {self.folder}"
        return f"cuDNN frontend {self.build.version}"


def copy_in_files(origin: Origin, init_file: Path) -> Copy:
    """Describe a package that has not been imported."""
    version = version_in_source(init_file.read_text("utf-8-sig", "replace"))
    if version is None:
        raise _not_the_frontend(init_file)
    return _with_provenance(origin, init_file.parent, version)


def copy_of_module(cudnn: object) -> Copy:
    """Describe a module that has been imported, or a stub that stands in for it."""
    # An editable install has its source as `__file__`, and its own place beside that.
    file = vars(cudnn).get("__installed_file__") or vars(cudnn).get("__file__")
    version = str(getattr(cudnn, "__version__", ""))
    if not version[:1].isdigit():
        raise _not_the_frontend(file or getattr(cudnn, "__path__", cudnn))
    if not file:
        return Copy("imported", None, Build(version, release=True))
    folder = Path(file).parent
    origin: Origin = "private" if PRIVATE in folder.parts else "imported"
    return _with_provenance(origin, folder, version)


def build_of_editable(recorded: Build, source: Path, *, is_pinned: bool) -> Build:
    """Return what an editable install runs, given whether `source` is the pin's."""
    if (source / EDIT_RECORD).is_file():
        with reading_record(source / EDIT_RECORD) as fields:
            return build_in(fields)._replace(version=recorded.version)
    if is_pinned:
        # It runs that checkout as it is now, whatever it was built from.
        return Build(recorded.version, patches=recorded.patches)
    return recorded


def sha256_of(file: Path) -> str:
    """Return the hash of a file's content."""
    return hashlib.sha256(file.read_bytes()).hexdigest()


def _not_the_frontend(what: object) -> FrontendUnavailableError:
    return FrontendUnavailableError(
        f"`import cudnn` gives {what}, which is not the cuDNN frontend",
        "Rename or remove it.",
    )


def _with_provenance(origin: Origin, folder: Path, version: str) -> Copy:
    """Describe a package. With no valid provenance, it is a published release."""
    published = Copy(origin, folder, Build(version, release=True))
    if not (folder / PROVENANCE).is_file():
        return published
    with reading_record(folder / PROVENANCE) as fields:
        build = build_of_provenance(fields)
        if as_version(build.version) != as_version(version):
            return published
        editable = _editable_source(folder, fields)
        if not editable and (file := _overwritten_file(folder, fields)):
            return published._replace(overwritten=file)
    return Copy(origin, folder, build._replace(version=version), fields, editable)


def _editable_source(folder: Path, provenance: dict[str, Any]) -> EditableSource | None:
    if not (folder / EDITABLE).is_file():
        return None
    # The record outlives the install if a wheel is copied over its `__init__.py`.
    if EDITABLE.encode() not in (folder / "__init__.py").read_bytes():
        return None
    inputs = tuple(file["name"] for file in provenance["module"].get("read", ()))
    with reading_record(folder / EDITABLE) as fields:
        return EditableSource(Path(fields["folder"]), fields["built_ns"], inputs)


def _overwritten_file(folder: Path, provenance: dict[str, Any]) -> Path | None:
    """Return a file that shows that another wheel has been copied over this build."""
    site = folder.parent
    if not (folder / "__init__.py").is_file():
        return None  # A frozen program keeps its Python files in an archive.
    if "own_files" not in provenance:
        # The only sign left is the other wheel's metadata. Ours has a "+" in its name.
        metadata = site.glob("nvidia_cudnn_frontend-*.dist-info")
        return next((path for path in metadata if "+" not in path.name), None)
    for file in provenance["own_files"]:
        path = Path(site, file["name"])
        found = sha256_of(path) if path.is_file() else None
        if found != file["sha256"]:
            return path
    return None


# --------------------------------------------------------------------------------------
# Where a pin may be
#
# Decide in which folders a pin may be looked for.
# --------------------------------------------------------------------------------------


def folders_above(start: Path) -> Iterator[Path]:
    """Yield a folder and its parents, as far as they can belong to the same project."""
    for folder in (start, *start.parents):
        if folder.name in ("site-packages", "dist-packages"):
            return
        if not folder.is_dir() or is_checkout(folder):
            continue
        if _is_shared(folder):
            _warn_of_ignored_pin(folder)
            return
        yield folder
        if (folder / ".git").exists():
            return


def _is_shared(folder: Path) -> bool:
    """Return whether a folder is a shared one like /tmp, where anyone may leave a pin.

    A folder that anyone can write to counts as shared, with one exception.
    CI runners clone under `umask 0000`, which leaves a whole project open in that way.
    So the parents are searched for the top of such a project.
    """
    if not _is_world_writable(folder):
        return False
    for parent in (folder, *folder.parents):
        status = parent.stat()
        if not _is_world_writable(parent):
            return not _holds_open_project(parent)
        if status.st_mode & stat.S_ISVTX:  # the sticky bit, which marks /tmp
            return True
        if status.st_uid not in (0, os.geteuid()):
            return True
        if (parent / ".git").exists():
            is_owners_clone = (parent / ".git").lstat().st_uid == status.st_uid
            return not is_owners_clone
    return True


def _holds_open_project(closed: Path) -> bool:
    """Return whether a closed folder is the top of a project whose files are open.

    Docker's COPY makes one: it keeps the files' modes, and usually leaves `.git` out.
    Only the folder's owner can have put either of these two entries there.
    """
    return (closed / ".git").exists() or _is_world_writable(closed / "pyproject.toml")


def _is_world_writable(path: Path) -> bool:
    return path.exists() and bool(path.stat().st_mode & stat.S_IWOTH)


def _warn_of_ignored_pin(folder: Path) -> None:
    signs = (BUILD_RECORD, LOCK, DEFAULT_CHECKOUT, PRIVATE)
    if any(os.path.exists(folder / name) for name in signs):
        warn_once(
            f"the cuDNN frontend pin in {folder} is ignored, "
            "as anyone can write to that folder. "
            "Run `chmod o-w` on it, or name it in CUDNN_VENDOR_ROOT."
        )


# --------------------------------------------------------------------------------------
# Pins
#
# Which frontend a framework expects.
# --------------------------------------------------------------------------------------


class Pin(NamedTuple):
    """The expected frontend, and the project that expects it."""

    build: Build | None = None  # With None, any frontend will do.
    accept: str | None = None  # the range of other releases that will do
    requirement: str | None = None  # what to install
    place: str | None = None  # the file or the folder that says all this

    # These are set only when the framework runs from its own source.
    root: Path | None = None  # the top of the project
    checkout: Path | None = None  # the frontend's submodule, which may be empty
    source_moved: bool = False  # It has changed since `cudnn-vendor pin` last ran.

    # The users whose builds in the project may be run. With None, anyone's may.
    trusted_users: frozenset[int] | None = None

    @property
    def has_source(self) -> bool:
        """Whether the project has a checkout of the frontend, and it is not empty."""
        return self.checkout is not None and is_checkout(self.checkout)


def pin_in(fields: dict[str, Any], place: str) -> Pin:
    """Return a build record's pin. One with no requirement pins nothing."""
    if not fields.get("requirement"):
        return Pin(place=place)
    return Pin(build_in(fields), fields.get("accept"), fields["requirement"], place)


def recorded_pin(folder: Path) -> Pin:
    """Return the pin that a build recorded in a framework's package."""
    path = folder / BUILD_RECORD
    with reading_record(path) as fields:
        return pin_in(fields, str(path))


# --------------------------------------------------------------------------------------
# Finding the pin
#
# Combine `PIN` with what lies around the framework.
# --------------------------------------------------------------------------------------


def find_pin(folders: list[Path]) -> Pin:
    """Return the pin, given the folders to look in, nearest first."""
    pin = pin_in(PIN, __file__)
    for folder in folders:
        # A build may have been told to use another frontend, so its record wins.
        if (folder / BUILD_RECORD).is_file():
            pin = recorded_pin(folder)
            break
    for folder in folders:
        if (folder / LOCK).exists() or (folder / PRIVATE).exists():
            return _in_project(pin, folder)
    return pin


def _in_project(pin: Pin, root: Path) -> Pin:
    """Add the project and its checkout to a pin. A checkout that has moved wins."""
    checkout = root / PIN.get("checkout", DEFAULT_CHECKOUT)
    pin = pin._replace(root=root)
    if "checkout" in PIN or checkout.is_dir():
        pin = pin._replace(checkout=checkout)
    if not pin.build or not pin.has_source:
        return pin
    version = version_of_checkout(checkout)
    if as_version(version) == as_version(pin.build.version):
        return pin
    moved = Build(version, patches=pin.build.patches)
    return pin._replace(build=moved, place=str(checkout), source_moved=True)


# --------------------------------------------------------------------------------------
# Remedies
#
# Word the commands that an error tells its reader to run.
# --------------------------------------------------------------------------------------


def pip_remedy(requirement: str, *, reinstall: bool = False) -> str:
    """Say how to install a requirement, with uv if uv made this environment."""
    environment = Path(sys.prefix)
    project = environment.parent
    settings = environment / "pyvenv.cfg"
    on_uv = settings.is_file() and b"\nuv = " in settings.read_bytes()
    command = "uv pip install" if on_uv else "pip install"
    if reinstall:
        command += " --force-reinstall --no-deps"
    elif on_uv and environment.name == ".venv" and (project / "uv.lock").is_file():
        # `uv sync` would remove a package that is not in that lock.
        command = f"uv add --project {shlex.quote(str(project))}"
    return f"Run `{command} '{requirement}'`."


def backend_remedy() -> str:
    """Say how to install cuDNN, or how to repair the wheel of it that is installed."""
    if installed := glob_sys_path("nvidia_cudnn_*cu1?-*.dist-info"):
        name, _, version = installed[0].stem.partition("-")
        return pip_remedy(f"{name.replace('_', '-')}=={version}", reinstall=True)
    return pip_remedy("nvidia-cudnn-cu13") + " For CUDA 12, it is nvidia-cudnn-cu12."


def frontend_remedy(pin: Pin, faulty: Copy | None = None) -> str:
    """Say how to install the pinned frontend, perhaps in place of a faulty copy."""
    remedy = _project_remedy(pin, faulty) or _user_remedy(pin, faulty)
    lost = patches_only_in(faulty.build, pin.build) if faulty else ""
    if faulty and lost and not faulty.editable:
        remedy += f" That loses the installed build's patches: {lost}."
    return remedy


def _user_remedy(pin: Pin, faulty: Copy | None) -> str:
    """Return the remedy for someone who has installed the framework."""
    requirement = pin.requirement or DISTRIBUTION
    if faulty and not pin.requirement:
        requirement += f"=={faulty.build.version}"
    if "+" in requirement:  # a local version
        return (
            f"Install {requirement}. "
            "It is not on PyPI: the framework's authors ship that wheel."
        )
    return pip_remedy(requirement, reinstall=faulty is not None)


def _project_remedy(pin: Pin, faulty: Copy | None) -> str | None:
    """Return the remedy for the framework's developers, if pip is not enough."""
    if not pin.root or not pin.build:
        return None
    on_uv = (pin.root / UV_PROJECT).is_dir()
    flags = []
    if faulty and faulty.editable:
        flags.append("--editable")
    elif pin.checkout and not pin.has_source and not on_uv:
        flags.append("--prebuilt" if pin.build.release else "--init")
    if faulty and faulty.origin in ("private", "in-place"):
        flags.append("--private")
    if on_uv and not flags:
        return f"Run `uv sync --reinstall-package {DISTRIBUTION}` in {pin.root}."

    arguments = ["install", *flags, "--python", sys.executable]
    search_path = os.pathsep.join([f"{sys.prefix}/bin", *os.get_exec_path()])
    if tool := shutil.which("cudnn-vendor", path=search_path):
        return f"Run `{shlex.join([tool, *arguments])}` in {pin.root}."
    if flags or pin.build.patches or not pin.build.release:
        command = shlex.join(["cudnn-vendor", *arguments])
        return f"Install cudnn-vendor, and run `{command}` in {pin.root}."
    return None


# --------------------------------------------------------------------------------------
# Mismatches
#
# Raise, warn or say nothing when a copy is not the expected one.
# --------------------------------------------------------------------------------------

POLICY_VARIABLE = "CUDNN_VENDOR_MISMATCH"


class Objection(NamedTuple):
    """What is wrong with a copy. One that is not fatal is only a warning."""

    cause: str
    remedy: str
    fatal: bool = False

    def __str__(self) -> str:
        return describe_failure(self.cause, self.remedy)


def enforce(objection: Objection | None) -> None:
    """Raise or log an objection, as the user's policy or else its gravity says."""
    policy = os.environ.get(POLICY_VARIABLE, "").strip().lower()
    if objection is None or policy == "ignore":
        return
    # An error is logged too, since a caller's `except ImportError` would hide it.
    warn_once(str(objection))
    if policy == "error" or (objection.fatal and policy != "warn"):
        raise VersionMismatchError(objection.cause, objection.remedy, Failure.MISMATCH)


def objection_of_pin(pin: Pin, copy: Copy) -> Objection | None:
    """Return what a pin has against a copy, if anything."""
    if pin.build is None:
        return None
    objection = _not_the_pin(pin, pin.build, copy)
    if pin.source_moved:
        return _with_moved_source(objection, pin, copy)
    return objection or _stale_editable(pin, copy)


def objection_of_cpp(copy: Copy, cpp_version: object) -> Objection | None:
    """Object if the framework's C++ was compiled against another version."""
    if encode_version(copy.build.version) == encode_version(cpp_version):
        return None
    compiled = as_version(cpp_version)
    install = frontend_remedy(Pin(requirement=f"{DISTRIBUTION}=={compiled}"), copy)
    return Objection(
        f"Python/C++ version mismatch: {copy} is not the {compiled} "
        "that C++ was compiled against",
        f"Rebuild that code. Or: {install}",
        fatal=True,
    )


def _not_the_pin(pin: Pin, pinned: Build, copy: Copy) -> Objection | None:
    build = _what_runs(pin, pinned, copy)
    match, reason = compare(build, pinned, pin.accept, in_project=pin.root is not None)
    if match is Match.SAME:
        return None
    if match is Match.ACCEPTED:
        # Users may have any release in the range. Developers should have the patches.
        missing = patches_only_in(pinned, build)
        if pin.root is None or not missing:
            return None
        reason = f"lacks patches of the pin: {missing}"

    cause = f"{copy} does not match {pin.place}: it {reason}"
    if copy.overwritten:
        cause += f". Its build has been overwritten, as {copy.overwritten} shows"
    if copy.origin == "imported" and pin.root and private_package(pin.root).is_dir():
        cause += ". It was imported before the project's own build could be"
    remedy = frontend_remedy(pin, copy)
    if match is Match.OTHER_BUILD and pin.root and build.edited:
        remedy += " Or, to make the edits the pin, run `cudnn-vendor pin`."
    return Objection(cause, remedy, fatal=match is Match.MISMATCH)


def _what_runs(pin: Pin, pinned: Build, copy: Copy) -> Build:
    """Return a copy's build, allowing for one that runs a checkout's files."""
    if copy.editable:
        source = copy.editable.folder
        is_pinned = pin.root is None or source == pin.checkout
        return build_of_editable(copy.build, source, is_pinned=is_pinned)
    if pin.checkout and copy.folder == pin.checkout / CHECKOUT_PACKAGE:
        # It was built in place. Patches are never applied to the checkout itself.
        return pinned._replace(version=copy.build.version, patches=())
    return copy.build


def _with_moved_source(objection: Objection | None, pin: Pin, copy: Copy) -> Objection:
    """Say that the frontend's source has left the lock, beside any other objection."""
    go_back = "restore the `revision` setting"
    if pin.checkout:
        go_back = "run `git submodule update --checkout`"
    moved = "The frontend's source is not the one in the lock"
    choice = f"To go back to the lock, {go_back}. To move it, run `cudnn-vendor pin`."
    if objection:
        return objection._replace(remedy=f"{objection.remedy} {moved}. {choice}")
    return Objection(f"{moved}, and {copy} is in use", choice)


def _stale_editable(pin: Pin, copy: Copy) -> Objection | None:
    source = copy.editable
    if source is None:
        return None
    newer = newer_native_source(source.folder, source.built_ns, source.more_inputs)
    if newer is None:
        return None
    cause = f"{copy} is stale: {newer} has changed"
    return Objection(cause, frontend_remedy(pin, copy))


# --------------------------------------------------------------------------------------
# Choosing a copy
#
# Choose which copy of the frontend to import, from the files alone.
# --------------------------------------------------------------------------------------


class OwnBuild(NamedTuple):
    """A build inside the project, and why it cannot be used, if it cannot."""

    origin: Origin
    folder: Path
    fault: str | None


def choose_copy(pin: Pin) -> Copy | None:
    """Return the project's own build if it has one, and else the environment's copy.

    Return None if only an import can tell what the copy is, as in a frozen program.
    """
    if own := usable_own_build(pin):
        return own
    spec = importlib.util.find_spec("cudnn")
    if spec and spec.origin:
        init_file = Path(spec.origin)
        if init_file.suffix == ".py" and init_file.is_file():
            return copy_in_files("environment", init_file)
        return None

    cause = f"the cuDNN frontend is not installed for {sys.executable}"
    ignored = passed_over(pin)
    if spec:  # Python takes any folder named `cudnn` for an empty package.
        folders = spec.submodule_search_locations or []
        ignored += [f"{folder} is a bare folder" for folder in folders]
    for line in ignored:
        cause += f". Passed over: {line}"
    raise FrontendUnavailableError(cause, frontend_remedy(pin), Failure.NOT_INSTALLED)


def usable_own_build(pin: Pin) -> Copy | None:
    """Return the first build inside the project that can be used."""
    for build in _own_builds(pin):
        if not build.fault:
            return copy_in_files(build.origin, build.folder / "__init__.py")
    return None


def passed_over(pin: Pin) -> list[str]:
    """Say of each build inside the project that cannot be used why that is."""
    return [build.fault for build in _own_builds(pin) if build.fault]


def state_of_own_builds(pin: Pin) -> tuple[int | None, ...]:
    """Return a value that changes whenever the project gets a new build of its own."""
    paths = []
    if pin.root:
        paths.append(private_package(pin.root))
    if pin.checkout:
        paths.append(compiled_module_in(pin.checkout / CHECKOUT_PACKAGE))
    return tuple(map(modified_ns, paths))


def _own_builds(pin: Pin) -> Iterator[OwnBuild]:
    """Yield the private builds, and then the checkout if it was built in place."""
    if pin.root:
        for folder in sorted(pin.root.glob(f"{PRIVATE}/[!.]*/cudnn")):
            if folder == private_package(pin.root):
                yield OwnBuild("private", folder, _ownership_fault(pin, folder))
            else:
                fault = f"the private build {folder.parent} is for another Python"
                yield OwnBuild("private", folder, fault)
    if pin.checkout:
        folder = pin.checkout / CHECKOUT_PACKAGE
        if compiled_module_in(folder).is_file():
            yield OwnBuild("in-place", folder, _in_place_fault(pin, pin.checkout))


def _in_place_fault(pin: Pin, checkout: Path) -> str | None:
    module = compiled_module_in(checkout / CHECKOUT_PACKAGE)
    if pin.build and pin.build.patches:
        return f"{module} was built in place, so without the project's patches"
    if newer := newer_native_source(checkout, module.stat().st_mtime_ns):
        return f"{module} is stale: it was built before {newer} changed"
    return _ownership_fault(pin, module.parent)


def _ownership_fault(pin: Pin, folder: Path) -> str | None:
    """Refuse a build that another user could have planted for us to run."""
    owners = {folder.lstat().st_uid, folder.parent.lstat().st_uid}
    if pin.trusted_users is None or owners <= pin.trusted_users:
        return None
    fault = f"{folder} belongs to another user"
    warn_once(f"{fault}. To run it, set CUDNN_VENDOR_ROOT.")
    return fault


# --------------------------------------------------------------------------------------
# Stray files
#
# Name the stray file behind a failed import, such as a user's own `cuda.py`.
# --------------------------------------------------------------------------------------

# The frontend imports these packages, so a lone file of such a name is a stray.
_IMPORTED_PACKAGES = ("cuda", "cutlass", "torch", "tvm_ffi")


def shadow_remedy(error: BaseException) -> str:
    """Return a sentence for each file that hides a module involved in an error."""
    sentences = []
    for name in sorted({*_IMPORTED_PACKAGES, *_packages_involved_in(error)}):
        spec = PathFinder.find_spec(name)
        if spec is None or not spec.origin or spec.submodule_search_locations:
            continue
        if name in _IMPORTED_PACKAGES or _count_on_sys_path(name) > 1:
            sentences.append(f"{spec.origin} shadows `{name}`: rename or remove it.")
    return " ".join(sentences)


def _count_on_sys_path(name: str) -> int:
    paths = {os.path.realpath(os.path.join(folder, name)) for folder in sys.path}
    return sum(os.path.isdir(path) or os.path.isfile(f"{path}.py") for path in paths)


def _packages_involved_in(error: BaseException) -> set[str]:
    """Return the packages that an error and its causes name, or were raised in."""
    chain = [error]
    while chain[-1].__cause__ and chain[-1].__cause__ not in chain:
        chain.append(chain[-1].__cause__)

    modules = []
    for link in chain:
        if isinstance(link, ImportError):
            modules.append(link.name)
        if isinstance(link, AttributeError):
            modules.append(getattr(link.obj, "__name__", None))
        for frame, _ in traceback.walk_tb(link.__traceback__):
            if frame.f_code.co_name == "<module>":
                modules.append(frame.f_globals.get("__name__"))
    return {module.partition(".")[0] for module in modules if isinstance(module, str)}


# --------------------------------------------------------------------------------------
# The backend
#
# The backend is cuDNN itself: libcudnn, and the parts that it loads on first use.
# --------------------------------------------------------------------------------------

LIBCUDNN = "libcudnn.so.9"  # a dispatcher, which does none of the work itself
GRAPH_PART = (
    "libcudnn_graph.so.9"  # The dispatcher loads this, and this loads the rest.
)
PRECOMPILED_PART = "libcudnn_engines_precompiled.so.9"
RUNTIME_COMPILED_PART = "libcudnn_engines_runtime_compiled.so.9"
ENGINE_PARTS = (
    PRECOMPILED_PART,
    RUNTIME_COMPILED_PART,
    "libcudnn_engines_tensor_ir.so.9",
    "libcudnn_heuristic.so.9",
)
LIBCUDA = "libcuda.so.1"  # the driver

# From cudnn_graph.h.
_CUDNN_BACKEND_TENSOR_DESCRIPTOR = 17
_CUDNN_STATUS_BAD_PARAM = range(2000, 3000)


def is_backend_loaded() -> bool:
    """Return whether this process has loaded a cuDNN."""
    return any(map(loaded_library, (LIBCUDNN, "libcudnn.so.8")))


def load_backend() -> None:
    """Load cuDNN from where the frontend does not look, unless one is loaded."""
    if is_backend_loaded():
        return
    candidates = libraries_in_wheels(LIBCUDNN)
    if prefix := os.environ.get("CUDNN_PATH"):
        candidates = [*Path(prefix).glob(f"lib*/{LIBCUDNN}"), *candidates]
    if installed_since := find_library(LIBCUDNN):
        candidates.append(installed_since)
    for path in candidates:
        with suppress(OSError, FrontendUnavailableError):
            refuse_truncated_backend(path)
            ctypes.CDLL(str(path), os.RTLD_GLOBAL)
            return


def refuse_truncated_backend(library: Path) -> None:
    """Raise if one of cuDNN's libraries has been cut short."""
    refuse_truncated(library, backend_remedy(), Failure.BACKEND)


def state_of_libraries() -> tuple[object, ...]:
    """Return a value that changes when a library that a gate may lack arrives."""
    names = (LIBCUDNN, "libcublasLt.so.12", "libcublasLt.so.13")
    loaded = [loaded_library(name) is not None for name in names]
    folders = os.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep)
    if prefix := os.environ.get("CUDNN_PATH"):
        folders += [f"{prefix}/lib", f"{prefix}/lib64"]
    return *loaded, modified_ns(LOADER_CACHE), *map(modified_ns, folders)


def require_backend_loaded() -> None:
    """Raise unless cuDNN can be asked for its version."""
    load_backend()
    if not is_backend_loaded():
        raise _backend_failure("no cuDNN backend is installed")
    if not loaded_library(LIBCUDNN):
        return  # cuDNN 8 has other parts.
    # Without these two, it aborts the process.
    graph_part = find_library(GRAPH_PART, needed_by=LIBCUDNN)
    if graph_part is None:
        raise _backend_failure(f"cuDNN lacks {GRAPH_PART}")
    refuse_truncated_backend(graph_part)
    if not find_library("libz.so.1", needed_by=LIBCUDNN):
        remedy = "Install your system's zlib package."
        raise FrontendUnavailableError("cuDNN lacks libz.so.1", remedy, Failure.ZLIB)


def require_backend_working() -> None:
    """Raise unless cuDNN has all that a graph needs. This leaves CUDA uninitialised."""
    library = loaded_library(LIBCUDNN)
    if library is None or not loaded_library(GRAPH_PART):
        # Asking cuDNN 9 for its version has loaded that part, so this is cuDNN 8.
        return
    parts = {name: find_library(name, needed_by=GRAPH_PART) for name in ENGINE_PARTS}
    for path in filter(None, parts.values()):
        refuse_truncated_backend(path)

    # Which parts are optional depends on the release, so cuDNN itself is asked.
    if not _parts_load(library) and not _lacks_only_the_driver(parts):
        if absent := [name for name, path in parts.items() if path is None]:
            cause = f"cuDNN lacks {' or '.join(absent)}"
        else:
            cause = "cuDNN's parts do not fit together"
        raise _backend_failure(cause, "`cudnn-vendor doctor` says more.")

    # cuBLAS is only looked for, since loading it is slow.
    cublas = f"libcublasLt.so.{cuda_major_of_backend()}"
    if parts[PRECOMPILED_PART] and not find_library(cublas, needed_by=GRAPH_PART):
        raise FrontendUnavailableError(
            f"cuDNN needs {cublas}, and finds none",
            "Install that cuBLAS, or your CUDA's cuDNN: "
            "nvidia-cudnn-cu13 or nvidia-cudnn-cu12.",
            Failure.CUBLAS,
        )


def cuda_major_of_backend() -> int | None:
    """Return which CUDA the loaded cuDNN was built for, such as 13."""
    library = loaded_library(LIBCUDNN)
    return library.cudnnGetCudartVersion() // 1000 if library else None


@lru_cache(CACHE_SIZE)
def backend_satisfies(version: str, specifier: str) -> bool:
    """Return whether the backend meets a specifier, which may have a fourth number.

    cuDNN reports 9.24.0 where its wheel says 9.24.0.43.
    A backend from no wheel is taken to have the fourth number that is asked for.
    """
    for clause in SpecifierSet(specifier):
        numbers = clause.version.removesuffix(".*").split(".")
        compared = version
        if len(numbers) > 3:
            compared = _version_of_wheel(version) or f"{version}.{numbers[3]}"
        if not satisfies(compared, str(clause)):
            return False
    return True


def _version_of_wheel(version: str) -> str | None:
    """Return the version of the wheel that the loaded cuDNN came in, if any."""
    path = path_of_loaded(LIBCUDNN)
    if path is None:
        return None
    site = Path(os.path.abspath(path / "../../../.."))  # SITE/nvidia/cudnn/lib/FILE
    metadata = next(site.glob(f"nvidia_cudnn_*-{version}.*.dist-info"), None)
    return metadata.stem.partition("-")[2] if metadata else None


def _backend_failure(cause: str, hint: str = "") -> FrontendUnavailableError:
    remedy = f"{backend_remedy()} {hint}".strip()
    return FrontendUnavailableError(cause, remedy, Failure.BACKEND)


def _parts_load(library: ctypes.CDLL) -> bool:
    """Return whether cuDNN can load its parts.

    Asked to finalize an empty tensor, it first loads them, and then refuses the tensor.
    """
    tensor = ctypes.c_void_p()
    kind = _CUDNN_BACKEND_TENSOR_DESCRIPTOR
    if library.cudnnBackendCreateDescriptor(kind, ctypes.byref(tensor)) != 0:
        return False
    status = library.cudnnBackendFinalize(tensor)
    library.cudnnBackendDestroyDescriptor(tensor)
    return status in _CUDNN_STATUS_BAD_PARAM


def _lacks_only_the_driver(parts: dict[str, Path | None]) -> bool:
    """Return whether the parts failed to load only because there is no driver.

    The small nvidia-cudnn-jit wheels have no precompiled part.
    Some of them link the driver, and a gate does not ask for a GPU.
    Loading the part again is how to learn why it failed.
    """
    engines = parts[RUNTIME_COMPILED_PART]
    if engines is None or parts[PRECOMPILED_PART]:
        return False
    try:
        ctypes.CDLL(str(engines))
    except OSError as error:
        return LIBCUDA in str(error)  # The loader gives no error code.
    return False


# --------------------------------------------------------------------------------------
# CUDA
#
# The CUDA runtime and the driver. The driver is called through ctypes, not torch.
# --------------------------------------------------------------------------------------

CUDA_RUNTIMES = ("libcudart.so.13", "libcudart.so.12")
RUNTIME_VARIABLE = "CUDNN_FRONTEND_CUDART_LIB_NAME"  # The frontend reads this.

# From cuda.h.
_CU_STREAM_CAPTURE_MODE_RELAXED = 2
_DRIVER_ERRORS = {
    3: (  # CUDA_ERROR_NOT_INITIALIZED
        "CUDA cannot be used in a child that was forked after its parent used it",
        "Use `spawn`.",
    ),
    34: (  # CUDA_ERROR_STUB_LIBRARY
        "no NVIDIA driver: libcuda is a toolkit's link-time stub",
        "Take it off LD_LIBRARY_PATH.",
    ),
    100: (  # CUDA_ERROR_NO_DEVICE
        "no CUDA device is visible",
        "Check `nvidia-smi` and CUDA_VISIBLE_DEVICES.",
    ),
    101: (  # CUDA_ERROR_INVALID_DEVICE
        "there is no CUDA device with that index",
        "Check CUDA_VISIBLE_DEVICES.",
    ),
}


def steer_to_loaded_runtime() -> None:
    """Tell the frontend which CUDA runtime is in use, if it can see two.

    Left alone, it takes CUDA 12 even in a process that uses 13.
    """
    if os.environ.get(RUNTIME_VARIABLE):
        return
    loaded = [path for path in map(path_of_loaded, CUDA_RUNTIMES) if path]
    if len(loaded) == 1 and all(map(find_library, CUDA_RUNTIMES)):
        os.environ[RUNTIME_VARIABLE] = str(loaded[0])


def require_runtime() -> None:
    """See that the frontend will find a CUDA runtime, if need be from a wheel."""
    if os.environ.get(RUNTIME_VARIABLE) or any(map(find_library, CUDA_RUNTIMES)):
        steer_to_loaded_runtime()
        return
    major = cuda_major_of_backend() or 13
    for name in (f"libcudart.so.{major}", *CUDA_RUNTIMES):
        if found := libraries_in_wheels(name):
            ctypes.CDLL(str(found[0]))
            return
    # NVIDIA dropped the suffix with CUDA 13.
    wheel = "nvidia-cuda-runtime" if major >= 13 else f"nvidia-cuda-runtime-cu{major}"
    raise FrontendUnavailableError(
        "no CUDA runtime was found", pip_remedy(wheel), Failure.CUDA
    )


def call_driver(function: str, *arguments: object) -> None:
    """Call a function of the CUDA driver, and raise if it fails."""
    status = _driver().cuInit(0)
    if status == 0:
        status = getattr(_driver(), function)(*arguments)
    if status != 0:
        unknown = (f"{function} failed with CUDA error {status}", "")
        cause, remedy = _DRIVER_ERRORS.get(status, unknown)
        raise FrontendUnavailableError(cause, remedy, Failure.CUDA)


def current_device() -> int:
    """Return this thread's device. As in the CUDA runtime, it is 0 until one is set."""
    device = ctypes.c_int(0)
    with suppress(FrontendUnavailableError):
        _driver().cuCtxGetDevice(ctypes.byref(device))
    return device.value


@contextmanager
def on_device(index: int) -> Iterator[None]:
    """Make a device current, and allow allocations even during a CUDA graph capture."""
    device = ctypes.c_int()
    call_driver("cuDeviceGet", ctypes.byref(device), index)
    # The context is never released, since its handles live as long as the process.
    context = ctypes.c_void_p()
    call_driver("cuDevicePrimaryCtxRetain", ctypes.byref(context), device)
    with ExitStack() as undo:
        call_driver("cuCtxPushCurrent_v2", context)
        undo.callback(call_driver, "cuCtxPopCurrent_v2", ctypes.byref(context))
        # An exchange leaves the previous mode in its argument, so a second restores it.
        mode = ctypes.byref(ctypes.c_int(_CU_STREAM_CAPTURE_MODE_RELAXED))
        call_driver("cuThreadExchangeStreamCaptureMode", mode)
        undo.callback(call_driver, "cuThreadExchangeStreamCaptureMode", mode)
        yield


@cache
def _driver() -> ctypes.CDLL:
    try:
        return ctypes.CDLL(LIBCUDA)
    except OSError as error:
        raise FrontendUnavailableError(
            "no NVIDIA driver was found",
            "A container needs `--gpus all`.",
            Failure.CUDA,
        ) from error


# --------------------------------------------------------------------------------------
# Importing
#
# Import the chosen copy as `cudnn`, without letting a damaged one kill the process.
#
# The shim has no lock of its own. Python's import lock lets one thread do the import.
# --------------------------------------------------------------------------------------

COMPILED_MODULE = "cudnn._compiled_module"

_importing_pids: list[int] = []  # one entry for each thread that is inside the import


class _FolderFinder:
    """Finds `cudnn` in one folder. Adding to `sys.path` would expose its neighbours."""

    def __init__(self) -> None:
        self._folder: Path | None = None

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        """Answer the import system, as an entry of `sys.meta_path`."""
        folder = self._folder
        if name != "cudnn" or folder is None:
            return None
        return importlib.util.spec_from_file_location(name, folder / "__init__.py")

    @contextmanager
    def preferring(self, copy: Copy | None) -> Iterator[None]:
        """Have `import cudnn` find a copy in one block, if it is the project's."""
        if copy is None or copy.origin == "environment":
            yield
            return
        # It is never taken out, since another thread may be going through the list.
        if sys.meta_path[0] is not self:
            sys.meta_path.insert(0, self)
        self._folder = copy.folder
        try:
            yield
        finally:
            self._folder = None


_finder = _FolderFinder()


def import_copy(pin: Pin, copy: Copy | None) -> Any:
    """Import a copy and return the module. With None, do a plain import."""
    if any(pid != os.getpid() for pid in _importing_pids):
        # The thread that holds the import lock is not in this process.
        raise FrontendUnavailableError(
            "this process was forked while the cuDNN frontend was being imported",
            "Import it before you fork, or use `spawn`.",
            Failure.NOT_READY,
        )
    if copy and copy.folder:
        _prepare_import(pin, copy, copy.folder)

    _importing_pids.append(os.getpid())
    try:
        with _finder.preferring(copy):
            cudnn = __import__("cudnn")
    except (Exception, SystemExit) as error:
        cause = f"{copy or 'the cuDNN frontend'} is broken: {error!r}"
        raise FrontendUnavailableError(cause, _repair(pin, copy, error)) from error
    finally:
        _importing_pids.pop()

    if sys.modules.get("cudnn") is not cudnn:
        cause = "the cuDNN frontend failed to import in another thread"
        raise FrontendUnavailableError(cause, kind=Failure.NOT_READY)
    # Where waiting would deadlock, Python returns a module that is not finished.
    if getattr(vars(cudnn).get("__spec__"), "_initializing", False):
        cause = "the cuDNN frontend is still being imported"
        raise FrontendUnavailableError(cause, kind=Failure.NOT_READY)
    return cudnn


def _prepare_import(pin: Pin, copy: Copy, folder: Path) -> None:
    """Raise where the import would crash, and load what it cannot do without."""
    module = compiled_module_in(folder)
    refuse_truncated(module, frontend_remedy(pin, copy), Failure.BROKEN)
    backends = libraries_in_wheels(LIBCUDNN)
    if backends and not is_backend_loaded():
        # The frontend loads this one as it is imported.
        refuse_truncated_backend(backends[0])

    # From 1.32.0 the module is built with nanobind, which aborts on a second import.
    if satisfies(copy.build.version, ">=1.32") and _was_dropped(module):
        raise FrontendUnavailableError(
            f"{copy} has left sys.modules, and importing it again would abort",
            "Import it before anything patches sys.modules.",
        )
    if satisfies(copy.build.version, "<1.15") and not find_library(LIBCUDNN):
        load_backend()  # These releases do not import without a backend.


def _was_dropped(module: Path) -> bool:
    """Return whether the compiled module was imported, and then left `sys.modules`."""
    is_loaded = loaded_library(str(module)) is not None
    return (
        is_loaded and "cudnn" not in sys.modules and COMPILED_MODULE not in sys.modules
    )


def _repair(pin: Pin, copy: Copy | None, error: BaseException) -> str:
    """Return the remedy for an import that failed."""
    if remedy := shadow_remedy(error):
        return remedy
    if "libcudnn" in str(error):  # The loader gives no error code.
        return backend_remedy()
    return frontend_remedy(pin, copy)


# --------------------------------------------------------------------------------------
# Symbols
#
# Look up a dotted name in the frontend. Many names import something when read.
# --------------------------------------------------------------------------------------

_ABSENT = object()


def split_name(name: str) -> list[str]:
    """Split a dotted name, which may start with `cudnn.`."""
    return name.removeprefix("cudnn.").split(".")


def look_up(cudnn: Any, name: str, memory: FailureMemory) -> Any:
    """Return the value that a dotted name has now."""
    value = cudnn
    for attribute in split_name(name):
        if attribute in getattr(value, "__dict__", ()):
            value = getattr(value, attribute)
        else:
            load = partial(_load_attribute, cudnn, name, value, attribute)
            value = memory.attempt((name, id(value)), load)
    return value


def _load_attribute(cudnn: Any, name: str, holder: Any, attribute: str) -> Any:
    subject = f"cuDNN frontend {cudnn.__version__}"
    try:
        value = _attribute_or_submodule(holder, attribute)
    except (Exception, SystemExit) as error:
        # The frontend's own hint often blames the wrong package, so its cause is shown.
        cause = f"`{name}` of {subject} failed to load: {(error.__cause__ or error)!r}"
        remedy = shadow_remedy(error)
        raise FrontendUnavailableError(cause, remedy, Failure.UNMET) from error
    if value is _ABSENT:
        cause = f"{subject} has no `{name}`"
        raise FrontendUnavailableError(cause, kind=Failure.NO_SUCH_NAME)
    return value


def _attribute_or_submodule(holder: Any, attribute: str) -> Any:
    try:
        return getattr(holder, attribute)
    except RecursionError:
        pass  # `cudnn.experimental` recurses, and can still be imported.
    except AttributeError as error:
        if error.name not in (None, attribute):
            raise  # It was raised by something that the name imports.
    if not hasattr(holder, "__path__"):
        return _ABSENT
    full_name = f"{holder.__name__}.{attribute}"
    if full_name not in sys.modules and not importlib.util.find_spec(full_name):
        return _ABSENT
    submodule = importlib.import_module(full_name)
    # Python does this only on the first import, and the package may be newer than that.
    setattr(holder, attribute, submodule)
    return submodule


# --------------------------------------------------------------------------------------
# Parameters
#
# Find which parameters a function of the frontend takes.
# --------------------------------------------------------------------------------------

# A comma inside any of these does not end a parameter.
_INNERMOST_GROUP = re.compile(
    r"""
    '[^']*' | "[^"]*"              # a string
    | \( [^()]* \) | \[ [^][]* \]  # a tuple, a list, or the arguments of a type
    | \{ [^{}]* \} | < [^<>]* >    # a dict, or the repr of an object
    """,
    re.VERBOSE,
)

_COLUMNS_OF_RESULTS = ("outputs", "reinfer")  # These name no parameters.

# For each dotted name: the function that was last seen there, and its overloads.
known_overloads: dict[str, tuple[object, list[set[str]]]] = {}


def require_parameters(
    cudnn: Any, name: str, value: Any, wanted: tuple[str, ...]
) -> None:
    """Raise unless one overload of a function or a class takes all of `wanted`."""
    function = vars(value).get("__init__", value) if inspect.isclass(value) else value
    last_seen, overloads = known_overloads.get(name, (None, []))
    if not overloads or last_seen is not function:
        overloads = _overloads_of_symbol(cudnn, name, function)
        known_overloads[name] = (function, overloads)

    missing = min((set(wanted) - overload for overload in overloads), key=len)
    if missing:
        cause = f"`{name}` has no parameter {', '.join(sorted(missing))}"
        if any("**kwargs" in overload for overload in overloads):
            cause += ". It takes **kwargs, but may ignore what it does not know"
        raise FrontendUnavailableError(cause, kind=Failure.UNMET)


def _overloads_of_symbol(cudnn: Any, name: str, function: Any) -> list[set[str]]:
    try:
        overloads = _overloads(function)
    except (TypeError, ValueError) as error:
        cause = f"the parameters of `{name}` cannot be read: {error}"
        raise FrontendUnavailableError(cause, kind=Failure.UNMET) from error
    *holders, method = split_name(name)
    if holders[-1:] == ["pygraph"] and "**kwargs" in overloads[0]:
        return _overloads_of_graph_method(cudnn, method, function, overloads[0])
    return overloads


def _overloads(function: Any) -> list[set[str]]:
    """Return the names of each overload's parameters, with any `*` or `**`."""
    if not hasattr(function, "__code__") and (found := _in_docstring(function)):
        return found
    parameters = inspect.signature(function).parameters.values()
    return [{_name_of_parameter(str(parameter)) for parameter in parameters}]


def _in_docstring(function: Any) -> list[set[str]]:
    """Return a compiled function's overloads, from lines like `1. f(a: int) -> int`."""
    name = re.escape(getattr(function, "__name__", ""))
    signature_line = rf"(?m)^(?:\d+\. )?{name}\((.*)\) -> "
    overloads = []
    for listed in re.findall(signature_line, function.__doc__ or ""):
        flat = listed
        while _INNERMOST_GROUP.search(flat):
            flat = _INNERMOST_GROUP.sub("", flat)
        overloads.append({_name_of_parameter(text) for text in flat.split(", ")})
    return overloads


def _name_of_parameter(text: str) -> str:
    """Turn `scale: float = 1.0` into `scale`."""
    return re.split("[:=]", text)[0].strip()


def _overloads_of_graph_method(
    cudnn: Any, method: str, function: Any, declared: set[str]
) -> list[set[str]]:
    """Return the overloads of a method of `pygraph` that forwards `**kwargs`.

    From 1.27.0, those are made from a table, and wrap the compiled methods.
    """
    own = declared | _parameters_in_table(function)
    with suppress(AttributeError, TypeError, ValueError):  # It may forward to nothing.
        if method == "execute_plan_at_index":
            target = cudnn.pygraph.execute
        else:
            compiled = cudnn._compiled_module  # pylint: disable=protected-access
            target = getattr(compiled.backend_graph, method)
        return [own | forwarded for forwarded in _overloads(target)]
    return [own]


def _parameters_in_table(function: Any) -> set[str]:
    """Return the keywords that a generated method of `pygraph` handles itself.

    The frontend lists them nowhere but in the method's closure, as a dict like
    `{"inputs": ("q", "k"), "attrs": ("scale",), "outputs": ("O",)}`.
    The tests of cudnn-vendor compare the result with real releases.
    """
    if not inspect.isfunction(function):
        return set()
    closure = inspect.getclosurevars(function).nonlocals
    row = closure.get("spec", closure)  # Some methods hold the columns one by one.
    names: set[str] = set()
    for column, cell in row.items():
        if isinstance(cell, tuple) and column not in _COLUMNS_OF_RESULTS:
            names.update(item for item in cell if isinstance(item, str))
    return names


# --------------------------------------------------------------------------------------
# The CuTe DSL
#
# The CuTe DSL, which many of the frontend's kernels are written in.
#
# Its own distribution holds no code. That is in others, which can have other versions.
# --------------------------------------------------------------------------------------

DSL = "nvidia-cutlass-dsl"


class InstalledDsl(NamedTuple):
    """The DSL's version, and each way in which its code is not that version's."""

    version: str
    faults: tuple[str, ...]
    requirement: str  # Installing this mends the faults.


class _Dependency(NamedTuple):
    name: str
    specifier: str
    optional: bool


class _Metadata(NamedTuple):
    version: str
    requires: list[_Dependency]


def require_dsl(specifiers: tuple[str, ...]) -> None:
    """Raise unless the DSL is whole, and meets one of the specifiers."""
    dsl = installed_dsl()
    if dsl is None:
        remedy = pip_remedy(DSL + specifiers[0])
        raise FrontendUnavailableError(f"{DSL} is not installed", remedy, Failure.UNMET)
    if dsl.faults:
        remedy = pip_remedy(dsl.requirement)
        raise FrontendUnavailableError("; ".join(dsl.faults), remedy, Failure.UNMET)
    if not any(satisfies(dsl.version, specifier) for specifier in specifiers):
        cause = f"{DSL} {dsl.version} does not satisfy {' or '.join(specifiers)}"
        raise FrontendUnavailableError(cause, kind=Failure.UNMET)


def installed_dsl() -> InstalledDsl | None:
    """Describe the DSL that this process would import."""
    return dsl_of_state(state_of_sys_path())


@lru_cache(1)
def dsl_of_state(state: tuple[tuple[str, int | None], ...]) -> InstalledDsl | None:
    """Describe the DSL, once for each state of `sys.path`."""
    return dsl_in([folder for folder, _ in state])


def dsl_in(sites: list[str]) -> InstalledDsl | None:
    """Describe the DSL in some folders, if there is one."""
    metadata = _read_metadata(DSL, sites)
    if metadata is None:
        return None
    extra = "[cu13]" if _read_metadata(f"{DSL}-libs-cu13", sites) else ""
    faults = _faults_of_code(DSL, metadata, sites)
    requirement = f"{DSL}{extra}=={metadata.version}"
    return InstalledDsl(metadata.version, tuple(faults), requirement)


@lru_cache(CACHE_SIZE)
def declared_dsl(package: Path | None) -> str:
    """Return the versions of the DSL that a frontend asks for, in an extra or not."""
    metadata = _read_metadata(DISTRIBUTION, [str(package.parent)]) if package else None
    requires = metadata.requires if metadata else []
    specifiers = [needed.specifier for needed in requires if needed.name == DSL]
    return ",".join(filter(None, specifiers))


def _faults_of_code(name: str, metadata: _Metadata, sites: list[str]) -> list[str]:
    """Check the distributions that hold the code, and those that they require."""
    wanted = [each for each in metadata.requires if each.name.startswith(f"{DSL}-libs")]
    present = {each.name: _read_metadata(each.name, sites) for each in wanted}
    # There is one for each CUDA, and any of those will do.
    has_one_for_cuda = any(present[key] for key in present if _is_for_one_cuda(key))

    faults = []
    for needed in wanted:
        found = present[needed.name]
        need = f"{name} {metadata.version} needs {needed.name}{needed.specifier}"
        if found is None:
            replaced = _is_for_one_cuda(needed.name) and has_one_for_cuda
            if not needed.optional and not replaced:
                faults.append(f"{need}, which is not installed")
        elif not satisfies(found.version, needed.specifier):
            faults.append(f"{need}, and {found.version} is installed")
        elif name == DSL:
            faults += _faults_of_code(needed.name, found, sites)
    return faults


def _is_for_one_cuda(name: str) -> bool:
    return re.search(r"-cu\d+$", name) is not None


def _read_metadata(name: str, sites: list[str]) -> _Metadata | None:
    # These take longer to import than all the rest of a first gate.
    # pylint: disable=import-outside-toplevel
    from importlib.metadata import distributions

    from packaging.requirements import Requirement

    for found in distributions(name=name, path=sites):
        if found.read_text("METADATA"):  # An upgrade can leave an empty folder behind.
            requires = [
                _Dependency(each.name, str(each.specifier), each.marker is not None)
                for each in map(Requirement, found.requires or ())
            ]
            return _Metadata(found.version, requires)
    return None


# --------------------------------------------------------------------------------------
# Arguments
#
# Check the arguments of a gate, and put them in one form.
# --------------------------------------------------------------------------------------

Names: TypeAlias = str | Collection[str] | None
Specifiers: TypeAlias = SpecifierSet | Names

_ENCODED_VERSION = re.compile(r"(?<![\w.])\d{4,}\b")  # such as the number in "<91400"


class Needs(NamedTuple):
    """What a gate was asked for. Of several specifiers, any one will do."""

    frontend: tuple[str, ...] = ()
    backend: tuple[str, ...] = ()
    symbols: tuple[str, ...] = ()
    parameters: tuple[tuple[str, tuple[str, ...]], ...] = ()
    without_defects: tuple[str, ...] = ()
    dsl: tuple[str, ...] | bool = False  # True asks for what the frontend declares.


ANY_BACKEND = Needs(backend=(">=0",))


def needs_of_arguments(  # pylint: disable=too-many-arguments,too-many-positional-arguments
    frontend: Specifiers,
    backend: Specifiers,
    symbols: Names,
    parameters: Mapping[str, Names] | None,
    without_defects: Names | bool,
    dsl: Specifiers | bool,
) -> Needs:
    """Read the arguments of `supports` or `require`."""
    try:
        return Needs(
            _specifiers(frontend),
            _specifiers(backend),
            _names(symbols),
            _parameters_by_name(parameters),
            _defect_ids(without_defects),
            dsl if isinstance(dsl, bool) else _specifiers(dsl),
        )
    except Exception as error:
        raise _malformed(error) from error


def needs_any_frontend() -> Needs:
    """Ask only for a frontend that imports, and matches the pin."""
    return Needs()


def needs_frontend_from(version: object) -> Needs:
    """Ask for a frontend of at least this version."""
    return _needs_from("frontend", version)


def needs_backend_from(version: object) -> Needs:
    """Ask for a backend of at least this version."""
    return _needs_from("backend", version)


def needs_symbol(name: str) -> Needs:
    """Ask for one dotted name."""
    return needs_of_arguments(None, None, [name], None, None, False)


def _malformed(error: Exception) -> FrontendUnavailableError:
    cause = f"malformed argument to a gate: {error}"
    return FrontendUnavailableError(cause, kind=Failure.MALFORMED)


def _needs_from(subject: str, version: object) -> Needs:
    try:
        # Only these can be cached: the tuple (9.0, 12) would pass for (9, 12).
        if not isinstance(version, (str, int)):
            version = str(as_version(version))
        return _needs_from_simple_version(subject, version)
    except Exception as error:
        raise _malformed(error) from error


@lru_cache(CACHE_SIZE)
def _needs_from_simple_version(subject: str, version: str | int) -> Needs:
    floor = as_version(_text(version) if isinstance(version, str) else version)
    specifiers = (f">={floor}",)
    return (
        Needs(backend=specifiers)
        if subject == "backend"
        else Needs(frontend=specifiers)
    )


def _text(value: object) -> str:
    """Return a string's own characters. `str()` would give an enum member's name."""
    return "".join(value) if isinstance(value, str) else str(value)


def _items(value: object) -> Collection[object]:
    """Return what a collection holds. Anything else is one item."""
    if isinstance(value, (list, tuple)):  # This test is far quicker than the next.
        return value
    if isinstance(value, (str, bytes, SpecifierSet)) or not isinstance(
        value, Collection
    ):
        return (value,)
    return value


def _specifiers(value: object) -> tuple[str, ...]:
    if value is None:
        return ()
    specifiers = tuple(map(_specifier, _items(value)))
    if not specifiers:
        raise ValueError("an empty list of specifiers admits no version")
    return specifiers


@lru_cache(CACHE_SIZE, typed=True)
def _specifier(value: object) -> str:
    """Check a specifier, and spell out cuDNN's integers: `<91400` is `<9.14.0`."""
    text = _text(value)
    if not text.lstrip().startswith(("<", ">", "=", "!", "~")):
        raise ValueError(f'{value!r} is not a specifier, such as ">=9.12"')
    if "+" in text:
        raise ValueError(f"{value!r} has a local version, which a gate cannot see")
    text = _ENCODED_VERSION.sub(lambda number: str(as_version(int(number[0]))), text)
    return str(SpecifierSet(text))


def _names(value: object) -> tuple[str, ...]:
    if value is None:
        return ()
    return tuple(map(_name, _items(value)))


@lru_cache(CACHE_SIZE, typed=True)
def _name(value: object) -> str:
    if not isinstance(value, str) or not re.fullmatch(r"\w+(\.\w+)*", value):
        raise ValueError(f'{value!r} is not a name, such as "pygraph.sdpa"')
    return _text(value)


def _parameters_by_name(
    parameters: Mapping[str, Names] | None,
) -> tuple[tuple[str, tuple[str, ...]], ...]:
    if not parameters:
        return ()
    return tuple((_name(name), _names(wanted)) for name, wanted in parameters.items())


def _defect_ids(value: object) -> tuple[str, ...]:
    if value is True:
        return DEFECT_IDS
    if not value:
        return ()
    ids = tuple(map(_text, _items(value)))
    for name in ids:
        if name not in DEFECT_IDS:
            raise ValueError(f"{name!r} is not the id of a known defect")
    return ids


# --------------------------------------------------------------------------------------
# Sessions
#
# Find the pin, choose a copy, check it and import it, once for each framework.
# --------------------------------------------------------------------------------------

# A file of the framework, from which its pin is found. None means the working folder.
FrameworkFile: TypeAlias = str | None


@dataclass(eq=False)
class Session:
    """A `cudnn` module that has been checked against one framework's pin."""

    cudnn: Any
    copy: Copy
    is_compiled: bool  # A test's stub is not, and needs none of NVIDIA's libraries.

    # Once true, these stay true.
    backend_answers: bool = False
    backend_works: bool = False


sessions: dict[FrameworkFile, Session] = {}
last_pins: dict[FrameworkFile, Pin] = {}


def checked_session(file: FrameworkFile) -> Session:
    """Return a framework's session, or raise why it cannot have one."""
    if session := current_session(file):  # the fast path, for every dispatch
        return session
    return guarded(session_for, file, FailureMemory())


def session_for(
    file: FrameworkFile, memory: FailureMemory, specifiers: tuple[str, ...] = ()
) -> Session:
    """Return a framework's session. Start one if `cudnn` is new, or was swapped.

    A copy whose files show that it meets none of the specifiers is not imported.
    """
    session = current_session(file)
    if session is None:
        if os.name != "posix":
            raise FrontendUnavailableError(f"this shim needs Linux, not {sys.platform}")
        key = (file, specifiers, _state_of_choice(file))
        session = memory.attempt(key, partial(_start_session, file, specifiers))
        sessions[file] = session
    return session


def current_session(file: FrameworkFile) -> Session | None:
    """Return a framework's session if `cudnn` is still the module that it checked."""
    session = sessions.get(file)
    if session is None or sys.modules.get("cudnn") is not session.cudnn:
        return None
    if getattr(session.cudnn, "__version__", None) != session.copy.build.version:
        return None  # A test has patched the version.
    return session


def pin_for(file: FrameworkFile) -> Pin:
    """Return a framework's pin, as of the last attempt to start a session."""
    return last_pins.get(file) or _read_pin(file)


def _read_pin(file: FrameworkFile) -> Pin:
    if root := os.environ.get("CUDNN_VENDOR_ROOT"):
        if not os.path.isdir(root):
            raise FrontendUnavailableError(
                f"CUDNN_VENDOR_ROOT is {root}, which is no folder",
                "Correct it, or unset it.",
                Failure.RECORD,
            )
        return find_pin([Path(root).resolve()])

    start = Path(file or ".").resolve()
    trusted_users = {0, os.geteuid()}
    if start.exists():
        trusted_users.add(start.stat().st_uid)
    pin = find_pin(list(folders_above(start)))
    return pin._replace(trusted_users=frozenset(trusted_users))


def require_version(copy: Copy, specifiers: tuple[str, ...]) -> None:
    """Raise unless a copy meets one of the specifiers, or there are none."""
    for specifier in specifiers:
        if satisfies(copy.build.version, specifier):
            return
    if specifiers:
        cause = f"{copy} does not satisfy {' or '.join(specifiers)}"
        raise FrontendUnavailableError(cause, kind=Failure.UNMET)


def is_fake(cudnn: object) -> bool:
    """Return whether this is `cudnn_vendor.testing`'s fake, which no pin applies to."""
    return "__fake__" in vars(cudnn)


def _state_of_choice(file: FrameworkFile) -> tuple[object, ...]:
    """Return what can mend a failed start, other than an import or an install."""
    return (
        str(getattr(sys.modules.get("cudnn"), "__version__", None)),
        os.environ.get(POLICY_VARIABLE),
        os.environ.get("CUDNN_VENDOR_ROOT"),
        state_of_own_builds(last_pins.get(file, Pin())),
        state_of_libraries(),
    )


def _start_session(file: FrameworkFile, specifiers: tuple[str, ...]) -> Session:
    """Import `cudnn`, and check it. One that is imported already is never swapped."""
    pin = last_pins[file] = _read_pin(file)
    chosen = None  # It stays None where only the module itself can be checked.
    if "cudnn" not in sys.modules:
        chosen = choose_copy(pin)
    if chosen:
        enforce(objection_of_pin(pin, chosen))
        require_version(chosen, specifiers)
    cudnn = import_copy(pin, chosen)

    copy = copy_of_module(cudnn)
    # Another thread may have imported another copy first.
    if chosen and chosen.folder == copy.folder:
        copy = copy._replace(origin=chosen.origin)
    elif not is_fake(cudnn):
        enforce(objection_of_pin(pin, copy))

    is_compiled = copy.folder is not None and COMPILED_MODULE in sys.modules
    if is_compiled:
        load_backend()
        steer_to_loaded_runtime()
    return Session(cudnn, copy, is_compiled)


# --------------------------------------------------------------------------------------
# Gates
#
# Check what a caller needs. `check_needs` raises, and `why_not` gives the reason.
# --------------------------------------------------------------------------------------

# Gates share this. A function that raises uses a new one, so its traceback is real.
gate_memory = FailureMemory()


def why_not(
    file: FrameworkFile, read_needs: Callable[..., Needs], *arguments: object
) -> str:
    """Return why the needs in a gate's arguments are not met, or "" if they are."""
    try:
        needs = read_needs(*arguments)
        guarded(check_needs, file, needs, gate_memory)
    except FrontendUnavailableError as error:
        is_mistake = error.kind in (Failure.MALFORMED, Failure.MISMATCH)
        log_once(logging.WARNING if is_mistake else logging.INFO, str(error))
        return str(error)
    return ""


# This is what `torch.compiler.assume_constant_result` does, without importing torch.
# torch.compile then calls the function as it traces, and a gate causes no graph break.
# The compiled graph keeps the answer that it was traced with.
# The tests of cudnn-vendor check this against torch 2.11.
# pylint: disable-next=protected-access
why_not._dynamo_marked_constant = True  # type: ignore[attr-defined]


def check_needs(file: FrameworkFile, needs: Needs, memory: FailureMemory) -> Session:
    """Return the framework's session, or raise at the first need that is not met."""
    session = session_for(file, memory, needs.frontend)
    require_version(session.copy, needs.frontend)
    if needs.backend:
        _require_backend(session, needs.backend, memory)
    if needs.dsl is True:
        require_dsl((declared_dsl(session.copy.folder),))
    elif needs.dsl:
        require_dsl(needs.dsl)
    if needs.without_defects:
        backend = backend_version_or_none(session, memory)
        for defect in defects_of(session.copy.build, backend):
            if defect.id in needs.without_defects:
                raise _defect_failure(session, defect)
    for name in needs.symbols:
        look_up(session.cudnn, name, memory)
    for name, wanted in needs.parameters:
        value = look_up(session.cudnn, name, memory)
        if wanted:
            require_parameters(session.cudnn, name, value, wanted)
    return session


def backend_version_of(session: Session, memory: FailureMemory) -> str:
    """Ask the frontend for the backend's version, once that is known to be safe."""
    if not session.backend_answers and _uses_real_backend(session):
        memory.attempt(("backend", state_of_libraries()), require_backend_loaded)
        session.backend_answers = True
    return _dotted_version(session.cudnn.backend_version())


def backend_version_or_none(session: Session, memory: FailureMemory) -> str | None:
    """Return the backend's version, or None if it has none to give."""
    with suppress(FrontendUnavailableError):
        return guarded(backend_version_of, session, memory)
    return None


def _require_backend(
    session: Session, specifiers: tuple[str, ...], memory: FailureMemory
) -> None:
    version = backend_version_of(session, memory)
    if not any(backend_satisfies(version, specifier) for specifier in specifiers):
        cause = f"cuDNN backend {version} does not satisfy {' or '.join(specifiers)}"
        raise FrontendUnavailableError(cause, kind=Failure.UNMET)
    if not session.backend_works and _uses_real_backend(session):
        memory.attempt(("parts", state_of_libraries()), require_backend_working)
        session.backend_works = True
    if NEEDS_NEW_BACKEND in defects_of(session.copy.build, version):
        raise _defect_failure(session, NEEDS_NEW_BACKEND)


def _uses_real_backend(session: Session) -> bool:
    """Return False where a test has stubbed the frontend, or its `backend_version`."""
    module = getattr(session.cudnn.backend_version, "__module__", None) or "cudnn"
    return session.is_compiled and module.partition(".")[0] == "cudnn"


@lru_cache(CACHE_SIZE)
def _dotted_version(encoded: int) -> str:
    return str(as_version(encoded))


def _defect_failure(session: Session, defect: Defect) -> FrontendUnavailableError:
    return FrontendUnavailableError(
        f"{session.copy} has the defect {defect.id}: {defect.effect}",
        f"To avoid it, {defect.remedy}.",
        Failure.DEFECT,
    )


# --------------------------------------------------------------------------------------
# Handles
#
# Lend out cuDNN handles, each to one user at a time.
#
# A handle is never destroyed, since at exit the driver may be gone first.
# --------------------------------------------------------------------------------------


class _Pool(NamedTuple):
    """The idle handles of one `cudnn` module, in one process, on one device."""

    cudnn: Any  # Holding the module keeps its id from being used again.
    idle: list[Any]


class _ThreadLoan:  # pylint: disable=too-few-public-methods
    """A handle that one thread keeps. It goes back to its pool when the thread ends."""

    def __init__(self, pool: _Pool, cudnn_handle: Any) -> None:
        self.pool = pool
        self.cudnn_handle = cudnn_handle

    def __del__(self) -> None:
        self.pool.idle.append(self.cudnn_handle)


class _ThreadState(threading.local):  # pylint: disable=too-few-public-methods
    def __init__(self) -> None:
        self.loans: dict[tuple[int, int, int], _ThreadLoan] = {}


_pools: dict[tuple[int, int, int], _Pool] = {}
_this_thread = _ThreadState()


@contextmanager
def borrowed_handle(file: FrameworkFile, device: Any, stream: Any) -> Iterator[Any]:
    """Take a handle from the pool for one block."""
    index = _device_index(device)
    cudnn = checked_session(file).cudnn
    pool, cudnn_handle = _take_handle(file, cudnn, index)
    try:
        _bind_stream(cudnn, cudnn_handle, stream)
        yield cudnn_handle
    finally:
        pool.idle.append(cudnn_handle)


def handle_of_thread(file: FrameworkFile, device: Any, stream: Any) -> Any:
    """Return the handle that this thread keeps for a device."""
    index = _device_index(device)
    cudnn = checked_session(file).cudnn
    key = _pool_key(cudnn, index)
    loan = _this_thread.loans.get(key)
    if loan is None:
        loan = _ThreadLoan(*_take_handle(file, cudnn, index))
        _this_thread.loans[key] = loan
    _bind_stream(cudnn, loan.cudnn_handle, stream)
    return loan.cudnn_handle


def _pool_key(cudnn: Any, device: int) -> tuple[int, int, int]:
    """The process is part of the key, so a forked child gets none of its parent's."""
    return id(cudnn), os.getpid(), device


def _take_handle(file: FrameworkFile, cudnn: Any, device: int) -> tuple[_Pool, Any]:
    pool = _pools.setdefault(_pool_key(cudnn, device), _Pool(cudnn, []))
    try:
        return pool, pool.idle.pop()
    except IndexError:
        pass
    return pool, guarded(_create_handle, file, device)


def _create_handle(file: FrameworkFile, device: int) -> Any:
    session = check_needs(file, ANY_BACKEND, FailureMemory())
    if not session.is_compiled and not find_library(LIBCUDA):
        return session.cudnn.create_handle()  # A stub does without a driver.
    if is_fake(session.cudnn):
        return session.cudnn.create_handle()  # The fake never touches one.
    with on_device(device):
        if session.is_compiled:
            require_runtime()
        return session.cudnn.create_handle()


def _device_index(device: Any) -> int:
    """Read an index, a `torch.device` or "cuda:1". "cuda" and None mean the current."""
    if isinstance(device, int):
        return device
    if isinstance(device, str):
        kind, _, index = device.partition(":")
    else:
        kind = getattr(device, "type", "cuda")
        index = getattr(device, "index", device)
    if kind != "cuda":
        raise ValueError(f"{device!r} is not a CUDA device")
    return current_device() if index in (None, "") else int(index)


def _bind_stream(cudnn: Any, cudnn_handle: Any, stream: Any) -> None:
    pointer = stream if isinstance(stream, int) else _stream_pointer(stream)
    # Setting the stream is slow. It is read each time, since a user may have set it.
    if cudnn.get_stream(cudnn_handle) != pointer:
        cudnn.set_stream(cudnn_handle, pointer)


def _stream_pointer(stream: Any) -> int:
    if stream is None:
        return 0
    if hasattr(stream, "cuda_stream"):  # torch
        return int(stream.cuda_stream)
    if hasattr(stream, "__cuda_stream__"):  # NVIDIA's protocol
        _protocol_version, pointer = stream.__cuda_stream__()
        return int(pointer)
    return int(stream)


# --------------------------------------------------------------------------------------
# The cache key
#
# Make a key for a cache of compiled kernels, from the frontend's content.
# --------------------------------------------------------------------------------------

_SHIM_IMPORTED_NS = time.time_ns()


def cache_key(copy: Copy | None, backend: str | None) -> str:
    """Return a key that changes with the frontend's files, the backend and the DSL."""
    dsl = installed_dsl()
    facts: list[object] = [dsl.faults if dsl else None]
    if copy:
        facts += [copy.build.version, *_content_of_copy(copy)]
    digest = hashlib.sha256(ascii(facts).encode()).hexdigest()
    return f"{digest:.32}-{backend}-{dsl.version if dsl else None}"


def _content_of_copy(copy: Copy) -> list[object]:
    if copy.folder is None:
        return []
    packages = [copy.folder]
    if copy.editable:
        packages.append(copy.editable.folder / CHECKOUT_PACKAGE)

    content: list[object] = []
    for package in packages:
        files = _files_of_package(package)
        content.append(digest_of_files(package, files))
        if _was_replaced(copy, package) or _was_edited(files):
            # This process may run other code than is on disk, so it shares no key.
            content.append((os.getpid(), _SHIM_IMPORTED_NS))
    return content


def _files_of_package(package: Path) -> tuple[tuple[str, int], ...]:
    """List each file with its time, leaving out what Python and editors put there."""
    files = []
    for folder, subfolders, names in os.walk(package):
        subfolders[:] = [name for name in subfolders if name != "__pycache__"]
        for name in names:
            path = os.path.join(folder, name)
            if not name.startswith(".") and ".pyc" not in name and os.path.isfile(path):
                files.append((path, modified_ns(path) or 0))
    return tuple(sorted(files))


@lru_cache(CACHE_SIZE)
def digest_of_files(package: Path, files: tuple[tuple[str, int], ...]) -> str:
    """Hash some files' names and content. Their times only expire the cache."""
    digest = hashlib.sha256()
    for path, _ in files:
        name = os.path.relpath(path, package)
        try:
            content = sha256_of(Path(path))
        except OSError:
            content = _hash_when_installed(package, name)
        if content:
            digest.update(os.fsencode(f"{name}\0{content}\0"))
    return digest.hexdigest()


def _hash_when_installed(package: Path, name: str) -> str:
    """Return the hash that the installer recorded for a file, or "" for none."""
    for record in package.parent.glob("nvidia_cudnn_frontend-*.dist-info/RECORD"):
        for row in csv.reader(record.read_text("utf-8").splitlines()):
            if row and row[0] == f"cudnn/{name}":
                encoded = row[1].removeprefix("sha256=")
                return base64.urlsafe_b64decode(f"{encoded}==").hex()
    return ""


def _was_edited(files: tuple[tuple[str, int], ...]) -> bool:
    now = time.time_ns()
    return any(_SHIM_IMPORTED_NS < modified <= now for _, modified in files)


def _was_replaced(copy: Copy, package: Path) -> bool:
    """Return whether another frontend was installed after this one was imported."""
    for module in mapped_files("_compiled_module"):
        if module.endswith(" (deleted)"):
            return True
    init_file = package / "__init__.py"
    if not os.access(init_file, os.R_OK):
        return False
    source = init_file.read_text("utf-8-sig", "replace")
    return version_in_source(source) != copy.build.version


# --------------------------------------------------------------------------------------
# The report
#
# Describe the frontend and the backend, whether or not they can be used.
# --------------------------------------------------------------------------------------


def report_on(file: FrameworkFile) -> dict[str, Any]:
    """Return what `Frontend.info` returns."""
    reason = why_not(file, needs_any_frontend)
    backend_reason = why_not(file, needs_backend_from, "0")
    pin = or_none(pin_for, file) or Pin()
    copy, backend = _copy_and_backend(file)
    return {
        "available": not reason,
        "reason": reason or None,
        "warning": or_none(_warning, file, pin),
        "pin": _describe_pin(pin),
        "version": copy.build.version if copy else None,
        "path": str(copy.folder) if copy and copy.folder else None,
        "origin": copy.origin if copy else None,
        "editable": str(copy.editable.folder) if copy and copy.editable else None,
        "provenance": copy.provenance if copy else None,
        "passed_over": or_none(passed_over, pin) or [],
        "backend_version": backend,
        "backend_reason": backend_reason or None,
        "backend_paths": mapped_files("libcudnn.so"),
        "cuda_runtime_paths": mapped_files("libcudart.so"),
        "known_defects": [defect.id for defect in defects_in_use(file)],
        "cache_key": or_none(cache_key, copy, backend),
    }


def defects_in_use(file: FrameworkFile) -> tuple[Defect, ...]:
    """Return the known defects of the copy that a framework gets."""
    copy, backend = _copy_and_backend(file)
    if copy is None:
        return ()
    return or_none(defects_of, copy.build, backend) or ()


def or_none(work: Callable[..., Result], *arguments: object) -> Result | None:
    """Call `work`, and return None if it fails."""
    with suppress(FrontendUnavailableError):
        return guarded(work, *arguments)
    return None


def _copy_and_backend(file: FrameworkFile) -> tuple[Copy | None, str | None]:
    """Return the copy that is in use or was refused, and the backend's version."""
    if session := or_none(session_for, file, gate_memory):
        return session.copy, backend_version_or_none(session, gate_memory)
    if "cudnn" in sys.modules:
        return or_none(copy_of_module, sys.modules["cudnn"]), None
    return or_none(lambda: choose_copy(pin_for(file))), None


def _warning(file: FrameworkFile, pin: Pin) -> str | None:
    session = current_session(file)
    if session is None or is_fake(session.cudnn):
        return None
    objection = objection_of_pin(pin, session.copy)
    return str(objection) if objection else None


def _describe_pin(pin: Pin) -> dict[str, Any] | None:
    if pin.build is None:
        return None
    return {
        "version": pin.build.version,
        "commit": pin.build.commit,
        "accept": pin.accept,
        "place": pin.place,
        "patches": [patch.name for patch in pin.build.patches],
    }


# --------------------------------------------------------------------------------------
# Frontend
#
# The class that a framework uses. A gate is a method that never raises.
# --------------------------------------------------------------------------------------

_NO_DEFAULT = object()


@dataclass(frozen=True)
class Verdict:
    """The answer of `supports`. It is truthy, or else falsy with a `reason`."""

    reason: str = ""

    def __bool__(self) -> bool:
        return self.reason == ""


_SUPPORTED = Verdict()


class Frontend:
    """The frontend, as pinned by the framework that owns `file`.

    Write `Frontend(__file__)`. With no file, the search starts in the working folder.
    """

    def __init__(self, file: str | os.PathLike[str] | None = None) -> None:
        self._file: FrameworkFile = None if file is None else os.fspath(file)

    def import_cudnn_frontend(self) -> Any:
        """Return the `cudnn` module, checked against the pin."""
        return checked_session(self._file).cudnn

    def is_cudnn_frontend_available(self) -> bool:
        """Return whether the frontend imports and matches the pin. Never raises."""
        return not why_not(self._file, needs_any_frontend)

    def cudnn_frontend_version(self, cudnn: Any = None) -> Version:
        """Return the version of the frontend that imports, or of a given module."""
        if cudnn is None:
            return Version(checked_session(self._file).copy.build.version)
        return Version(guarded(copy_of_module, cudnn).build.version)

    def cudnn_backend_version(self) -> Version:
        """Return the version of the cuDNN that the frontend uses. It needs no GPU."""
        session = checked_session(self._file)
        return Version(guarded(backend_version_of, session, FailureMemory()))

    def cudnn_frontend_version_at_least(self, version: VersionLike) -> bool:
        """Return whether a usable frontend has at least this version. Never raises."""
        return not why_not(self._file, needs_frontend_from, _as_constant(version))

    def cudnn_backend_version_at_least(self, version: VersionLike) -> bool:
        """Return whether a usable backend has at least this version. Never raises."""
        return not why_not(self._file, needs_backend_from, _as_constant(version))

    def supports(  # pylint: disable=too-many-arguments,too-many-positional-arguments
        self,
        frontend: Specifiers = None,
        backend: Specifiers = None,
        symbols: Names = (),
        parameters: Mapping[str, Names] | None = None,
        without_defects: Names | bool = (),
        dsl: Specifiers | bool = None,
    ) -> Verdict:
        """Return whether all of this is usable, and if not, why. Never raises.

        Args:
            frontend: a specifier such as ">=1.25", or several of which any will do.
            backend: the same, for cuDNN itself.
            symbols: dotted names that must load, such as "pygraph.sdpa".
            parameters: for a dotted name, the parameters that it must take.
            without_defects: the ids of defects that it must not have, or True for all.
            dsl: a specifier for the CuTe DSL, or True for what the frontend declares.
        """
        arguments = (frontend, backend, symbols, parameters, without_defects, dsl)
        reason = why_not(self._file, needs_of_arguments, *arguments)
        return Verdict(reason) if reason else _SUPPORTED

    def require(  # pylint: disable=too-many-arguments,too-many-positional-arguments
        self,
        frontend: Specifiers = None,
        backend: Specifiers = None,
        symbols: Names = (),
        parameters: Mapping[str, Names] | None = None,
        without_defects: Names | bool = (),
        dsl: Specifiers | bool = None,
    ) -> Any:
        """Return the `cudnn` module where `supports` says True, and else raise."""
        arguments = (frontend, backend, symbols, parameters, without_defects, dsl)
        if why_not(self._file, needs_of_arguments, *arguments):
            return _check_afresh(self._file, needs_of_arguments(*arguments))
        return sys.modules["cudnn"]  # The gate has just checked this one.

    def get_symbol(self, name: str, default: Any = _NO_DEFAULT) -> Any:
        """Return a dotted name's value. Given a default, never raises."""
        if why_not(self._file, needs_symbol, name):
            if default is not _NO_DEFAULT:
                return default
            _check_afresh(self._file, needs_symbol(name))  # This raises the reason.
        return _loaded_symbol(name)

    def handle(self, device: Any, stream: Any) -> AbstractContextManager[Any]:
        """Borrow a cuDNN handle of `device`, bound to `stream`, for one block."""
        return borrowed_handle(self._file, device, stream)

    def get_handle(self, device: Any, stream: Any) -> Any:
        """Return this thread's cuDNN handle of `device`, bound to `stream`."""
        return handle_of_thread(self._file, device, stream)

    def check_cudnn_frontend_version_match(
        self, cudnn: Any, cpp_version: VersionLike
    ) -> int:
        """Return a module's encoded version, and raise if your C++ has another.

        CUDNN_VENDOR_MISMATCH can make that a warning, or silence it.
        """
        copy = guarded(copy_of_module, cudnn)
        enforce(guarded(objection_of_cpp, copy, cpp_version))
        return encode_version(copy.build.version)

    def check_cudnn_frontend_vendored_version_match(self, cudnn: Any) -> None:
        """Check a `cudnn` that you imported, as `import_cudnn_frontend` would."""
        pin = guarded(pin_for, self._file)
        copy = guarded(copy_of_module, cudnn)
        if not is_fake(cudnn):
            enforce(guarded(objection_of_pin, pin, copy))

    @staticmethod
    def encode_cudnn_frontend_version(version: VersionLike) -> int:
        """Return the integer that the C++ header uses: 12300 for 1.23.0."""
        return encode_version(version)

    def vendored_source_version(self) -> Version | None:
        """Return the version of the project's checkout, or None if it has none."""
        pin = guarded(pin_for, self._file)
        if pin.checkout and pin.has_source:
            return Version(guarded(version_of_checkout, pin.checkout))
        return None

    def vendored_python_path(self) -> Path:
        """Return the `python` folder of the checkout, which need not exist."""
        pin = guarded(pin_for, self._file)
        root = pin.root or Path(pin.place or self._file or ".").parent
        checkout = pin.checkout or root / DEFAULT_CHECKOUT
        return checkout.absolute() / "python"

    def vendored_python_package_is_built(self) -> bool:
        """Return whether the project has a usable build of its own. Never raises."""
        return bool(or_none(_has_own_build, self._file))

    def known_defects(self) -> list[dict[str, str]]:
        """Return the id, releases, effect and remedy of each defect. Never raises."""
        return [
            {
                "id": defect.id,
                "releases": defect.releases,
                "effect": defect.effect,
                "remedy": defect.remedy,
            }
            for defect in defects_in_use(self._file)
        ]

    def info(self) -> dict[str, Any]:
        """Describe the pin, the frontend and the backend, for JSON. Never raises."""
        return report_on(self._file)

    @staticmethod
    def reset() -> None:
        """Forget every answer and every pin. An imported frontend stays imported."""
        sessions.clear()
        last_pins.clear()
        gate_memory.clear()
        known_overloads.clear()
        backend_satisfies.cache_clear()
        for cached in (log_once, declared_dsl, dsl_of_state, digest_of_files):
            cached.cache_clear()


def _as_constant(version: VersionLike) -> VersionLike:
    """Have torch.compile specialise on an integer, where it would make it symbolic."""
    return operator.index(version) if isinstance(version, int) else version


def _check_afresh(file: FrameworkFile, needs: Needs) -> Any:
    """Check again what a gate has refused, so that the error has a real traceback."""
    session = guarded(check_needs, file, needs, FailureMemory())
    gate_memory.clear()  # It has passed after all, so the gate's memory is outdated.
    return session.cudnn


def _loaded_symbol(name: str) -> Any:
    """Read a name that a gate has loaded, in a way that torch.compile can trace."""
    value = sys.modules.get("cudnn")
    for attribute in split_name(name):
        value = getattr(value, attribute, None)
    return value


def _has_own_build(file: FrameworkFile) -> bool:
    pin = pin_for(file)
    copy = usable_own_build(pin)
    if copy is None:
        return False
    objection = objection_of_pin(pin, copy)
    return objection is None or not objection.fatal


# --------------------------------------------------------------------------------------
# The default Frontend
#
# The module's functions answer for the framework that holds this file.
# --------------------------------------------------------------------------------------

default_frontend = Frontend(__file__)


# --------------------------------------------------------------------------------------
# Functions
#
# Each method of `Frontend` is also a function of this module.
# --------------------------------------------------------------------------------------

__all__ = [
    "Frontend",
    "FrontendUnavailableError",
    "Verdict",
    "VersionMismatchError",
    "check_cudnn_frontend_vendored_version_match",
    "check_cudnn_frontend_version_match",
    "cudnn_backend_version",
    "cudnn_backend_version_at_least",
    "cudnn_frontend_version",
    "cudnn_frontend_version_at_least",
    "encode_cudnn_frontend_version",
    "get_handle",
    "get_symbol",
    "handle",
    "import_cudnn_frontend",
    "info",
    "is_cudnn_frontend_available",
    "known_defects",
    "require",
    "reset",
    "supports",
    "vendored_python_package_is_built",
    "vendored_python_path",
    "vendored_source_version",
]

check_cudnn_frontend_vendored_version_match = (
    default_frontend.check_cudnn_frontend_vendored_version_match
)
check_cudnn_frontend_version_match = default_frontend.check_cudnn_frontend_version_match
cudnn_backend_version = default_frontend.cudnn_backend_version
cudnn_backend_version_at_least = default_frontend.cudnn_backend_version_at_least
cudnn_frontend_version = default_frontend.cudnn_frontend_version
cudnn_frontend_version_at_least = default_frontend.cudnn_frontend_version_at_least
encode_cudnn_frontend_version = default_frontend.encode_cudnn_frontend_version
get_handle = default_frontend.get_handle
get_symbol = default_frontend.get_symbol
handle = default_frontend.handle
import_cudnn_frontend = default_frontend.import_cudnn_frontend
info = default_frontend.info
is_cudnn_frontend_available = default_frontend.is_cudnn_frontend_available
known_defects = default_frontend.known_defects
require = default_frontend.require
reset = default_frontend.reset
supports = default_frontend.supports
vendored_python_package_is_built = default_frontend.vendored_python_package_is_built
vendored_python_path = default_frontend.vendored_python_path
vendored_source_version = default_frontend.vendored_source_version
