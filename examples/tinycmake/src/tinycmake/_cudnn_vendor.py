# SPDX-License-Identifier: MIT
# Copyright (c) 2026 The cudnn-vendor contributors
# This is the shim of cudnn-vendor 0.4.0, from its runtime/cudnn_vendor/_core.py.
"""Import the cuDNN frontend that this framework pins, and ask what it can do."""
# ruff: noqa: BLE001, E501, PLE0604, RUF100
# pylint: disable=broad-except,consider-using-with,missing-function-docstring,wrong-import-order

import ctypes
import hashlib
import importlib.util
import inspect
import json
import logging
import os
import re
import shutil
import sys
import threading
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache, partial
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path
from types import SimpleNamespace
from typing import Any, TypeAlias, cast

from packaging.specifiers import SpecifierSet
from packaging.version import Version

Record = Mapping[str, Any]  # a pin, or a build's provenance, as its JSON has it
Names = str | Collection[str] | None
VersionLike: TypeAlias = str | Version | tuple[int, ...] | int

PIN: Record = {
    "format": 1,
    "version": "1.35.1",
    "commit": None,
    "source": None,
    "patches": [],
    "release": True,
    "requirement": "nvidia-cudnn-frontend>=1.30",
    "accept": ">=1.30",
}

DISTRIBUTION, DSL = "nvidia-cudnn-frontend", "nvidia-cutlass-dsl"
LOCK, BUILD_RECORD = (
    "cudnn-frontend.lock",
    "cudnn-frontend.json",
)  # in a project; in its package
PROVENANCE = "cudnn-vendor.json"  # in a `cudnn` package that cudnn-vendor built
PRIVATE = (
    ".cudnn-vendor"  # a project's folder for its own builds, one for each Python ABI
)
CUDART_VARIABLE = "CUDNN_FRONTEND_CUDART_LIB_NAME"
BACKEND, GRAPH = (
    "libcudnn.so.9",
    "libcudnn_graph.so.9",
)  # a dispatcher, and its first part
PARTS = (
    "engines_precompiled",
    "engines_runtime_compiled",
    "engines_tensor_ir",
    "heuristic",
)
RUNTIMES, WHEELS = ("libcudart.so.13", "libcudart.so.12"), "nvidia/*/lib/"
LIMIT = 4096  # of remembered answers, and of logged messages
# The id; the releases, backends and cuDNN headers that it takes; and its effect.
_DEFECTS = """
experimental-recursion|>=1.22.0,<=1.30.0|||reading cudnn.experimental raises RecursionError
workspace-alloc-ignored|>=1.15.0,<=1.30.0|||Graph(workspace_alloc=False) allocates anyway
probe-aborts-planning|>=1.27.0,<=1.30.0|||an engine's device probe raises, so no other plan is tried
teardown-use-after-free|==1.31.0|||a process that captured a CUDA graph can crash at exit
replay-after-free|<=1.30.0|||a CUDA graph crashes once the graph that it captured is freed
cudart-13-only|==1.19.0|||no CUDA 12 runtime is found
needs-backend-9.22|==1.23.0|<9.22|>=9.22|it builds no graph on a backend before 9.22
backward-needs-9.22|>=1.24.0,<=1.26.0|<9.22|>=9.22|sdpa_backward builds no graph
stats-layout-refused|==1.28.0|<9.26||sdpa refuses statistics that are not packed as BHS
override-shape-needs-9.21|>=1.23.0,<=1.35.1|<9.21|>=9.21|is_override_shape_enabled builds no graph
"""
DEFECTS = {
    row[0]: row[1:]
    for row in (line.split("|") for line in _DEFECTS.strip().split("\n"))
}
NEEDS_NEW_BACKEND = "needs-backend-9.22"  # the one that no published wheel has
VERSION_LITERAL = r"""(?m)^__version__\b[^=\n]*=[ (]*["']+(\d[\w.+!-]*)"""
_DOTTED, _NO_DEFAULT = r"\w+(\.\w+)*", object()
_NOT_YET = "the cuDNN frontend is still being imported"
_DRIVER_ERRORS = {
    3: "CUDA cannot be used in a child that was forked after its parent used it. Use `spawn`.",
    34: "no NVIDIA driver: libcuda is a toolkit's link-time stub. Take it off LD_LIBRARY_PATH.",
    100: "no CUDA device is visible. Check `nvidia-smi` and CUDA_VISIBLE_DEVICES.",
    101: "there is no CUDA device with that index. Check CUDA_VISIBLE_DEVICES.",
}

memos: dict[
    object, dict[object, Any]
] = {}  # for each file: its pin, its module and its answers
_modules: dict[str, Any] = {}  # what importing the frontend added to sys.modules
_idle: dict[
    tuple[int, int], list[Any]
] = {}  # handles. None is destroyed: the driver may go first
_driver = cache(partial(ctypes.CDLL, "libcuda.so.1"))
_loans, _lock = threading.local(), threading.RLock()
# A child that is forked inside an import hangs, so a fork waits. The child gets no handle of ours.
os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release)
for _step in (_lock.release, _idle.clear, lambda: vars(_loans).clear()):
    os.register_at_fork(after_in_child=_step)


class FrontendUnavailableError(ImportError):
    """The frontend, or something asked of it, cannot be used. The message says why."""


class VersionMismatchError(FrontendUnavailableError, RuntimeError):
    """The frontend is not the one that was pinned or compiled against."""


@dataclass(frozen=True)
class Verdict:
    """A gate's answer: truthy when usable, and otherwise falsy with a `reason`."""

    reason: str = ""

    def __bool__(self) -> bool:
        return self.reason == ""


def _insist(condition: object, reason: str) -> None:
    if not condition:
        raise FrontendUnavailableError(reason)


@lru_cache(LIMIT)
def log_once(message: str, level: int = logging.WARNING) -> None:
    with suppress(Exception):  # a faulty handler must not make a gate raise
        logging.getLogger("cudnn_vendor").log(level, "%s", message)


def _pip_install(requirement: str, again: bool = False) -> str:
    settings = Path(sys.prefix, "pyvenv.cfg")
    prefix = "uv " if settings.is_file() and b"\nuv = " in settings.read_bytes() else ""
    options = "--force-reinstall --no-deps " * again + "-f WHEELHOUSE " * (
        "+" in requirement
    )
    return f"Run `{prefix}pip install {options}'{requirement}'`."


def as_version(value: object) -> Version:
    """Read a string, a `Version`, a tuple or cuDNN's integer, and drop any local part."""
    if isinstance(value, int) and value >= 1000:
        scale = 1000 if value < 10000 else 10000  # cuDNN 8 used four digits
        value = (value // scale, value % scale // 100, value % 100)
    if isinstance(value, tuple) and all(isinstance(part, int) for part in value):
        value = ".".join(map(str, value))
    if isinstance(value, (str, Version)):
        return Version(Version(str(value)).public)
    raise ValueError(
        f'{value!r} is not a version; write it as a string, such as "1.23"'
    )


def satisfies(version: object, specifier: str) -> bool:
    return SpecifierSet(specifier).contains(as_version(version), prereleases=True)


def read_record(path: Path) -> Record:
    with suppress(OSError, ValueError, LookupError, TypeError):
        record: Record = json.loads(path.read_bytes())
        newer = f"{path} has format {record['format']}, and this cudnn-vendor reads up to 1."
        _insist(
            record["format"] == 1,
            f"{newer} Upgrade cudnn-vendor, and any copy of its shim.",
        )
        return record
    raise FrontendUnavailableError(
        f"{path} cannot be read as a record. Restore it, or reinstall."
    )


def patches_beyond(one: Record, other: Record) -> str:
    theirs = {patch["sha256"] for patch in other.get("patches", ())}
    names = ", ".join(
        p["name"] for p in one.get("patches", ()) if p["sha256"] not in theirs
    )
    return repr(names)[1:-1]  # with control characters escaped


def compare(copy: Record, pin: Record, installed: bool = False) -> tuple[str, str]:
    """Whether a copy is the pin (same, accepted, mismatch or different), and the reason.

    A fact that either side lacks never differs. An `installed` framework accepts patched copies.
    """
    ours, theirs, release = copy.get("source"), pin.get("source"), copy.get("release")
    commit, pinned = copy.get("commit") or "", pin.get("commit") or ""
    have, wanted = (
        [each["sha256"] for each in side.get("patches", ())] for side in (copy, pin)
    )
    other_version = as_version(copy["version"]) != as_version(pin["version"])
    unproven = release is False and (not ours or (pin.get("release") and not theirs))
    differences = {
        f"is not the pinned {pin['version']}": other_version,
        f"lacks patches of the pin: {patches_beyond(pin, copy)}": set(wanted)
        - set(have),
        f"was built from commit {commit:.12}, not {pinned:.12}": ""
        != commit
        != pinned
        != "",
        "was built from uncommitted edits": copy.get("edited") and ours != theirs,
        "was built from other source files than the pin": ours
        and theirs not in (ours, None),
        "is a release, and the pin is not": not ours
        and release
        and pin.get("release") is False,
        "is not provably a build of the pinned source": unproven,
        "has more patches than the pin, or has them in another order": have != wanted,
    }
    if not (reason := next((text for text, holds in differences.items() if holds), "")):
        return "same", ""
    eligible = installed or other_version or not (ours or have or unproven)
    if (
        eligible
        and (accept := pin.get("accept"))
        and satisfies(copy["version"], accept)
    ):
        return "accepted", f"{reason}, but `accept` allows {accept}"
    return "mismatch" if other_version or set(wanted) - set(
        have
    ) else "different", reason


def defects_of(copy: Record, backend: object = None) -> dict[str, dict[str, str]]:
    """A copy's defects on a backend, less those that its patches fix."""
    fixed = {name for patch in copy.get("patches", ()) for name in patch["fixes"]}
    ours, found = copy.get("module", {}).get("cudnn"), {}
    for name, (releases, backends, headers, effect) in DEFECTS.items():
        built_so = satisfies(ours, headers) if ours else name != NEEDS_NEW_BACKEND
        shows = name == NEEDS_NEW_BACKEND or satisfies(backend or "99", backends)
        if (
            satisfies(copy["version"], releases)
            and built_so
            and shows
            and name not in fixed
        ):
            ways = {
                "a frontend": releases,
                "a backend": backends,
                "`cudnn-headers`": headers,
            }
            remedy = "use " + ", or ".join(
                f"{it} outside {bad}" for it, bad in ways.items() if bad
            )
            found[name] = {
                "id": name,
                "releases": releases,
                "effect": effect,
                "remedy": remedy,
            }
    return found


@dataclass(frozen=True)
class Copy:
    """One `cudnn` package."""

    origin: str  # imported, private, in-place or environment
    folder: Path | None
    version: str
    provenance: Record | None = None

    def __str__(self) -> str:
        return f"cuDNN frontend {self.version}" + (
            f" at {self.folder}" if self.folder else ""
        )

    @property
    def record(self) -> Record:
        built = (
            self.provenance or {}
        )  # with none, it is taken for the published release
        return {
            "release": None if built.get("source") else True,
            **built,
            "version": self.version,
        }

    def declared_dsl(self) -> str:
        """The versions of the CuTe DSL that its metadata asks for, in an extra or not."""
        files = (
            self.folder.parent.glob("*_cudnn_frontend-*/METADATA")
            if self.folder
            else ()
        )
        text = "".join(at.read_text("latin-1") for at in files)
        return ",".join(
            re.findall(rf"(?m)^Requires-Dist: {DSL}(?:\[.*?\])?([<>=!~][^;\n]*)", text)
        )

    @classmethod
    def at(cls, origin: str, file: Any, module: object = None) -> "Copy":
        """The package whose __init__.py is `file`, and that may be imported as `module`."""
        found = (
            []
            if module
            else re.findall(VERSION_LITERAL, Path(file).read_text("latin-1"))
        )
        version = str(getattr(module, "__version__", "".join(found[:1])))
        stray = (
            f"`import cudnn` gives {file or getattr(module, '__path__', module)}, which"
        )
        _insist(
            version[:1].isdigit(),
            f"{stray} is not the cuDNN frontend. Rename or remove it.",
        )
        folder = Path(file).parent if file else None
        if folder and (path := folder / PROVENANCE).is_file():
            # The record outlives its build when a published wheel is unpacked over it.
            others = (
                at
                for at in folder.parent.glob("*_cudnn_frontend-*")
                if "+" not in at.name
            )
            replaced = any(at.stat().st_mtime >= path.stat().st_mtime for at in others)
            built = read_record(path)
            if not replaced and as_version(built["version"]) == as_version(version):
                return cls(origin, folder, version, built)
        return cls(origin, folder, version)

    @classmethod
    def of(cls, module: object) -> "Copy":
        # An editable install gives its source as __file__, and its own place under this name.
        file = vars(module).get("__installed_file__") or vars(module).get("__file__")
        return cls.at(
            "private" if f"/{PRIVATE}/" in str(file) else "imported", file, module
        )


def upward(start: Path) -> Iterator[Path]:
    """A folder and its parents, up to site-packages or the top of the framework's repository."""
    for folder in (start, *start.parents):
        if folder.name in ("site-packages", "dist-packages"):
            return
        yield folder
        if (folder / ".git").exists() and not (folder / "python/cudnn").exists():
            return


@dataclass(frozen=True)
class Pin:
    """Which frontend is expected, and where to look for it. With no `record`, any will do."""

    record: Record = field(default_factory=dict)
    place: str | None = None  # the file that says so
    root: Path | None = None  # the project, in a source checkout
    owner: int | None = (
        None  # who may own a build, besides root and us; with None, anyone
    )

    def own_builds(self) -> list[tuple[str, Path]]:
        abi = EXTENSION_SUFFIXES[0].removesuffix(".so").lstrip(".")
        return [("private", self.root / PRIVATE / abi / "cudnn")] if self.root else []

    def choose(self) -> Copy:
        """The copy to import, from the files alone: the project's own, or the environment's."""
        for origin, folder in (
            build for build in self.own_builds() if build[1].is_dir()
        ):
            owners = {folder.lstat().st_uid, folder.parent.lstat().st_uid}
            if self.owner is None or owners <= {0, os.geteuid(), self.owner}:
                return Copy.at(origin, folder / "__init__.py")
            # In a shared parent folder, another user could plant a build for us to run.
            log_once(
                f"{folder} belongs to another user. To run it, set CUDNN_VENDOR_ROOT."
            )
        if (spec := importlib.util.find_spec("cudnn")) and spec.origin:
            return Copy.at("environment", spec.origin)
        absent = f"the cuDNN frontend is not installed for {sys.executable}"
        raise FrontendUnavailableError(f"{absent}. {self.remedy()}")

    def load(self, copy: Copy) -> None:
        folder = Path(copy.folder or "")
        for path in folder.glob(f"_compiled_module{EXTENSION_SUFFIXES[0]}"):
            _refuse_truncated(self.remedy(copy), path)
            gone = "cudnn._compiled_module" not in sys.modules and satisfies(
                copy.version, ">=1.32"
            )
            again = gone and str(path.resolve()) in mapped(path.name)
            _insist(
                not again,
                f"{copy} has left sys.modules, and importing it again would abort",
            )
        _refuse_truncated(backend_remedy(), *in_sites(WHEELS + BACKEND)[:1])
        if copy.origin != "environment":
            spec = importlib.util.spec_from_file_location(
                "cudnn", folder / "__init__.py"
            )
            sys.meta_path.insert(
                0, SimpleNamespace(find_spec=lambda n, *_: {"cudnn": spec}.get(n))
            )
        try:
            importlib.import_module("cudnn")
        except (Exception, SystemExit) as error:
            advice = backend_remedy() if "libcudnn" in str(error) else self.remedy(copy)
            raise FrontendUnavailableError(
                f"{copy} is broken: {error!r}. {advice}"
            ) from error

    def objection(self, copy: Copy, record: Record | None = None) -> tuple[str, str]:
        """What is wrong with a copy, if anything, and whether that is an error or a warning."""
        result, reason = compare(
            record or copy.record, self.record or copy.record, not self.root
        )
        fits = result == "same" or (result == "accepted" and not self.root)
        if fits or not self.record or hasattr(sys.modules.get("cudnn"), "__fake__"):
            return "", "warn"
        hidden = copy.origin == "imported" and any(
            at.is_dir() for _, at in self.own_builds()
        )
        early = " It was imported before the project's own build could be." * hidden
        text = f"{copy} does not match {self.place}: it {reason}.{early} {self.remedy(copy)}"
        return text, "error" if result == "mismatch" else "warn"

    def remedy(self, over: Copy | None = None, flags: str = "") -> str:
        """The command that installs the pin, perhaps `over` a faulty copy."""
        same = DISTRIBUTION + (f"=={over.version}" if over else "")
        advice = _pip_install(self.record.get("requirement", same), again=bool(over))
        flags += " --private" if over and over.origin in ("private", "in-place") else ""
        tool = shutil.which(
            "cudnn-vendor", path=f"{sys.prefix}/bin:{os.environ.get('PATH')}"
        )
        if (
            self.root
            and not flags
            and (self.root / "3rdparty/cudnn-frontend-wheel").is_dir()
        ):
            advice = f"Run `uv sync --reinstall-package {DISTRIBUTION}` in {self.root}."
        elif self.root and self.record and (tool or flags or "+" in advice):
            run = (
                f"Run `{tool}"
                if tool
                else "Install cudnn-vendor, and run `cudnn-vendor"
            )
            advice = (
                f"{run} install{flags} --python '{sys.executable}'` in {self.root}."
            )
        lost = over and patches_beyond(over.record, self.record)
        return advice + (
            f" That loses the installed build's patches: {lost}." if lost else ""
        )


def _enforce(problem: str, default: str = "error") -> None:
    policy = os.environ.get("CUDNN_VENDOR_MISMATCH", "").strip().lower()
    policy = policy if policy in ("error", "warn", "ignore") else default
    if problem and policy == "error":
        raise VersionMismatchError(problem)
    if problem and policy == "warn":
        log_once(problem)


def mapped(prefix: str) -> list[str]:
    """The libraries in this process whose names start with `prefix`."""
    maps = os.fsdecode(Path("/proc/self/maps").read_bytes())
    return list(
        dict.fromkeys(re.findall(rf"(?m) (/.*/{re.escape(prefix)}[^/\n]*)$", maps))
    )


def locate(name: str, user: str | None = None) -> Path | None:
    """The library that this program, or the loaded library `user`, would get. It loads nothing."""
    handle, folders = ctypes.CDLL(user)._handle, ctypes.create_string_buffer(1 << 20)
    for request in (5, 4):  # RTLD_DI_SERINFOSIZE, then RTLD_DI_SERINFO
        ctypes.CDLL("libdl.so.2").dlinfo(ctypes.c_void_p(handle), request, folders)
    searched = os.fsdecode(folders.raw.rstrip(b"\0")).split("\0")
    cached = (
        os.fsdecode(at.read_bytes()).split("\0")
        for at in Path("/etc").glob("ld.so.cache")
    )
    paths = [*mapped(name), *(f"{at}/{name}" for at in searched if at)]
    paths += [at for strings in cached for at in strings if at.endswith(f"/{name}")]
    return next(map(Path, filter(os.path.isfile, paths)), None)


def in_sites(pattern: str) -> list[Path]:
    return [at for site in sys.path for at in sorted(Path(site).glob(pattern))]


def _refuse_truncated(remedy: str, *libraries: Path) -> None:
    for library in libraries:
        with library.open("rb") as file:  # loading it would kill the process
            sections = int.from_bytes(file.read(48).ljust(48, b"\xff")[40:], "little")
        _insist(sections < library.stat().st_size, f"{library} is truncated. {remedy}")


def backend_remedy() -> str:
    for found in in_sites("nvidia_cudnn_*cu1?-*"):
        return _pip_install(found.stem.replace("-", "==").replace("_", "-"), again=True)
    return _pip_install("nvidia-cudnn-cu13") + " For CUDA 12, it is nvidia-cudnn-cu12."


def prepare_libraries() -> None:
    """Load a libcudnn that the frontend does not look for, and steer it to the loaded runtime."""
    prefix = Path(os.environ.get("CUDNN_PATH") or os.devnull)
    for path in [*prefix.glob(f"lib*/{BACKEND}"), *in_sites(WHEELS + BACKEND)]:
        with suppress(OSError):
            if not mapped("libcudnn.so"):
                ctypes.CDLL(str(path), os.RTLD_GLOBAL)
    # With two runtimes in sight, the frontend takes CUDA 12 even in a process that uses 13.
    loaded = mapped("libcudart.so.")
    if (
        len(loaded) == 1
        and not os.environ.get(CUDART_VARIABLE)
        and all(map(locate, RUNTIMES))
    ):
        os.environ[CUDART_VARIABLE] = loaded[0]


@cache
def _try_backend() -> None:
    """Have cuDNN load its parts, as the first graph would. That leaves CUDA uninitialised."""
    parts = {name: locate(f"libcudnn_{name}.so.9", GRAPH) for name in PARTS}
    _refuse_truncated(backend_remedy(), *filter(None, parts.values()))
    library, tensor = ctypes.CDLL(BACKEND), ctypes.c_void_p()
    library.cudnnBackendCreateDescriptor(17, ctypes.byref(tensor))
    loads = library.cudnnBackendFinalize(tensor) != 1008  # SUBLIBRARY_LOADING_FAILED
    library.cudnnBackendDestroyDescriptor(tensor)
    # A JIT wheel has no precompiled engines, so needs no cuBLAS. Its one part links the driver.
    jit, absent = (
        not parts[PARTS[0]],
        [f"libcudnn_{it}.so.9" for it in parts if not parts[it]],
    )
    cause = (
        f"cuDNN lacks {' or '.join(absent)}"
        if absent
        else "cuDNN's parts do not fit together"
    )
    excused = jit and parts[PARTS[1]] and not locate("libcuda.so.1")
    _insist(
        loads or excused, f"{cause}. `cudnn-vendor doctor` says why. {backend_remedy()}"
    )
    blas = f"libcublasLt.so.{library.cudnnGetCudartVersion() // 1000}"
    advice = "Install that cuBLAS, or your CUDA's cuDNN: nvidia-cudnn-cu13 or nvidia-cudnn-cu12."
    _insist(jit or locate(blas, GRAPH), f"cuDNN needs {blas}, and finds none. {advice}")


def _signatures(value: Any) -> list[set[str]]:
    """The parameters of each overload. A compiled function has them only in its docstring."""
    function = vars(value).get("__init__", value) if inspect.isclass(value) else value
    name, found = re.escape(getattr(function, "__name__", "")), list[set[str]]()
    text = "" if hasattr(function, "__code__") else function.__doc__ or ""
    nested = r"""'[^']*'|"[^"]*"|\([^()]*\)|\[[^\[\]]*\]|\{[^{}]*\}|<[^<>]*>"""  # holds commas
    for listed in re.findall(rf"(?m)^(?:\d+\. )?{name}\((.*)\) -> ", text):
        while re.search(nested, listed):
            listed = re.sub(nested, "", listed)
        found.append(set(re.findall(r"(?:^|, )(\*{0,2}\w+)(?=:|=|,|$)", listed)))
    declared = () if found else inspect.signature(value).parameters.values()
    return found or [{re.split("[:=]", str(each))[0] for each in declared}]


def _symbol(cudnn: Any, name: str, parameters: list[str]) -> Any:
    """A dotted name's value, which must take some parameters. `**kwargs` proves none."""
    value = cudnn
    try:
        for part in name.removeprefix("cudnn.").split("."):
            try:
                value = getattr(value, part)
            except (AttributeError, RecursionError):
                if not hasattr(value, "__path__"):
                    raise
                # Either a submodule that nothing has imported, or `experimental`, which recurses.
                value = importlib.import_module(f"{value.__name__}.{part}")
        signatures = _signatures(value) if parameters else [set()]
    except Exception as error:  # the frontend's own hint often blames the wrong package
        cause = f"`{name}` of cuDNN frontend {cudnn.__version__} failed to load"
        raise FrontendUnavailableError(
            f"{cause}: {error.__cause__ or error!r}."
        ) from error
    # Later releases make pygraph's methods from tables, and hand **kwargs to the compiled ones.
    if "**kwargs" in signatures[0] and (method := re.search(r"pygraph\.(\w+)$", name)):
        with suppress(AttributeError, TypeError):
            known = inspect.getclosurevars(value).nonlocals
            rows = {**known.get("spec", known), "outputs": (), "reinfer": ()}.values()
            signatures[0].update(
                each for row in rows if isinstance(row, tuple) for each in row
            )
            compiled = getattr(cudnn._compiled_module.backend_graph, method[1], None)
            inner = (
                cudnn.pygraph.execute
                if method[1] == "execute_plan_at_index"
                else compiled
            )
            signatures = [signatures[0] | names for names in _signatures(inner)]
    missing = min((sorted({*parameters} - names) for names in signatures), key=len)
    _insist(
        not missing,
        f"`{name}` has no parameter {', '.join(missing)}; **kwargs proves none",
    )
    return value


def _strings(value: Any, form: str) -> list[str]:
    """A gate's argument as a list of strings, which must match `form`."""
    given = value if isinstance(value, (list, tuple, set, frozenset)) else [value]
    items = [
        str.__str__(each) if isinstance(each, str) else str(each) for each in given
    ]
    if value is not None and not all(re.fullmatch(form, each) for each in items):
        raise ValueError(
            f'{value!r} is not a specifier such as ">=9.12", a name or a defect'
        )
    return [] if value is None else items


def _specifiers(value: Any) -> list[str]:
    """cuDNN's integers are spelled out: `<91400` is `<9.14.0`."""
    given = _strings(value if value is None else value or "", r"\s*[<>=!~].*")
    spell = partial(
        re.sub, r"(?<![\w.])\d{4,}\b", lambda number: str(as_version(int(number[0])))
    )
    return [str(SpecifierSet(spell(each))) for each in given]


def _insist_on(subject: object, version: object, specifiers: list[str]) -> None:
    met = not specifiers or any(satisfies(version, each) for each in specifiers)
    _insist(met, f"{subject} does not satisfy {' or '.join(specifiers)}")


def _dsl_version() -> str | None:
    return next(
        (at.stem.split("-")[1] for at in in_sites("nvidia_cutlass_dsl-*-info")), None
    )


@cache
def content_of(folder: Path) -> str:
    files = sorted(
        at for at in folder.rglob("*") if at.suffix != ".pyc" and at.is_file()
    )
    hashes = [
        (at.relative_to(folder), hashlib.sha256(at.read_bytes()).digest())
        for at in files
    ]
    return hashlib.sha256(ascii(hashes).encode()).hexdigest()


def cuda(function: str, *arguments: object) -> None:
    """Call the CUDA driver, and raise if that fails."""
    _insist(
        locate("libcuda.so.1"),
        "no NVIDIA driver was found. A container needs `--gpus all`.",
    )
    status = _driver().cuInit(0) or getattr(_driver(), function)(*arguments)
    _insist(
        not status,
        _DRIVER_ERRORS.get(status, f"{function} failed with CUDA error {status}"),
    )


@contextmanager
def on_device(index: int) -> Iterator[None]:
    """Make a device current, and let this thread allocate even while a CUDA graph is captured."""
    device, context, relaxed = ctypes.c_int(), ctypes.c_void_p(), ctypes.c_int(2)
    cuda("cuDeviceGet", ctypes.byref(device), index)
    cuda(
        "cuDevicePrimaryCtxRetain", ctypes.byref(context), device
    )  # for as long as the process
    cuda("cuCtxPushCurrent_v2", context)
    cuda("cuThreadExchangeStreamCaptureMode", ctypes.byref(relaxed))
    try:
        yield
    finally:
        cuda("cuThreadExchangeStreamCaptureMode", ctypes.byref(relaxed))
        cuda("cuCtxPopCurrent_v2", ctypes.byref(context))


def _device_index(device: Any) -> int:
    """Accept an index, a `torch.device`, "cuda:1", or "cuda" or None for the current device."""
    kind, index = getattr(device, "type", "cuda"), getattr(device, "index", device)
    if isinstance(device, str):
        kind, _, index = device.partition(":")
    if kind != "cuda":
        raise ValueError(f"{device!r} is not a CUDA device")
    if index not in (None, ""):
        return int(index)
    current = ctypes.c_int()  # as in the CUDA runtime, it is 0 until one is set
    with suppress(OSError):
        _driver().cuCtxGetDevice(ctypes.byref(current))
    return current.value


class _Loan:
    """One user's hold on a handle, which goes back to the pool when the loan is dropped."""

    def __init__(self, frontend: "Frontend", device: int) -> None:
        self.cudnn = frontend.import_cudnn_frontend()
        idle = _idle.setdefault((id(self.cudnn), device), [])
        try:
            self.entry = idle.pop()
        except IndexError:
            self.entry = attempt(self._create, frontend.require(backend=">=0"), device)
        self.give_back = partial(idle.append, self.entry)

    def _create(self, cudnn: Any, device: int) -> tuple[Any, Callable[[], int]]:
        """A handle, and a function that reads its stream."""
        real = not hasattr(cudnn, "__fake__")
        with on_device(device) if real else nullcontext():
            if (
                real
                and not os.environ.get(CUDART_VARIABLE)
                and not any(map(locate, RUNTIMES))
            ):
                found = [path for name in RUNTIMES for path in in_sites(WHEELS + name)]
                _insist(
                    found,
                    f"no CUDA runtime was found. {_pip_install('nvidia-cuda-runtime')}",
                )
                ctypes.CDLL(str(found[0]))
            prepare_libraries()
            made, stream = cudnn.create_handle(), ctypes.c_void_p()
        if (
            not real
            or not isinstance(made, int)
            or len(libraries := mapped("libcudnn.so")) != 1
        ):
            return made, lambda: cudnn.get_stream(made)
        # Where handles are ints, get_stream() takes a fifth of a dispatch, so the backend is asked.
        get, into = ctypes.PyDLL(libraries[0]).cudnnGetStream, ctypes.byref(stream)
        raw = ctypes.c_void_p.from_param(made)
        return made, lambda: -1 if get(raw, into) else stream.value or 0

    def __del__(self) -> None:
        getattr(
            self, "give_back", object
        )()  # there is none if creating the handle failed

    def bound_to(self, stream: Any) -> Any:
        if not isinstance(stream, int):
            protocol = getattr(stream, "__cuda_stream__", lambda: (0, int(stream or 0)))
            stream = (
                stream.cuda_stream if hasattr(stream, "cuda_stream") else protocol()[1]
            )
        if (
            self.entry[1]() != stream
        ):  # setting it is slow, and its last user may have changed it
            self.cudnn.set_stream(self.entry[0], stream)
        return self.entry[0]


def attempt(work: Callable[..., Any], *arguments: Any, **named: Any) -> Any:
    """Do what is not yet remembered. Any failure becomes ours."""
    held = _lock.acquire(
        timeout=2
    )  # its holder may be waiting for a module that we are importing
    try:
        # Something may have emptied sys.modules, and a second import aborts from 1.32.0.
        sys.modules.update(
            {name: _modules[name] for name in _modules.keys() - sys.modules.keys()}
        )
        return work(*arguments, **named)
    except FrontendUnavailableError:
        raise
    except Exception as error:
        raise FrontendUnavailableError(
            f"the cuDNN frontend is unusable: {error!r}"
        ) from error
    finally:
        if held:
            _lock.release()


class Frontend:
    """The frontend, as pinned by the framework that owns `file`. Write `Frontend(__file__)`."""

    def __init__(self, file: str | os.PathLike[str] | None = None) -> None:
        self._file, self._memo = file, memos.setdefault((type(self), file), {})

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._file,)

    def import_cudnn_frontend(self) -> Any:
        """Return the `cudnn` module, checked against the pin."""
        return self._memo.get("cudnn") or attempt(self._load, [])

    def cudnn_frontend_version(self, cudnn: Any = None) -> Version:
        """The version of the frontend that imports, or of a given module."""
        return Version(
            attempt(Copy.of, cudnn).version if cudnn else self.require().__version__
        )

    def cudnn_backend_version(self) -> Version:
        """The version of the libcudnn that the frontend uses. It needs no GPU."""
        return self._memo.get("backend") or cast(Version, attempt(self._ask_backend))

    def is_cudnn_frontend_available(self) -> bool:
        """Whether the frontend imports and matches the pin. Never raises."""
        return not self._why_not()

    def cudnn_frontend_version_at_least(self, version: VersionLike) -> bool:
        """Whether a usable frontend has at least this version. Never raises."""
        return self._at_least(version, False)

    def cudnn_backend_version_at_least(self, version: VersionLike) -> bool:
        """Whether a usable backend has at least this version. Never raises."""
        return self._at_least(version, True)

    def supports(
        self,
        frontend: Names = None,
        backend: Names = None,
        symbols: Names = (),
        parameters: Mapping[str, Names] | None = None,
        without_defects: Names | bool = (),
        dsl: Names | bool = None,
    ) -> Verdict:
        """Whether all of this is usable, and why not. A list of specifiers means any of them."""
        reason = self._why_not(
            frontend, backend, symbols, parameters, without_defects, dsl
        )
        return Verdict(reason) if reason else _YES

    def require(self, *needs: Any, **named: Any) -> Any:
        """Return the `cudnn` module if `supports` says True, and raise its reason if not."""
        if not self.supports(*needs, **named):
            attempt(self._check, *needs, **named)
        return self.import_cudnn_frontend()

    def get_symbol(self, name: str, default: Any = _NO_DEFAULT) -> Any:
        """Return a dotted name of the frontend. Given a default, never raises."""
        if default is _NO_DEFAULT:
            self.require(symbols=[name])
        return (
            default
            if self._why_not(None, None, [name])
            else self._memo[f"symbol {name}"]
        )

    def check_cudnn_frontend_version_match(
        self, cudnn: Any, cpp_version: VersionLike
    ) -> int:
        """Return `cudnn`'s encoded version. Raise unless your C++ was compiled with that one."""
        copy, encode = attempt(Copy.of, cudnn), self.encode_cudnn_frontend_version
        if encode(copy.version) != attempt(encode, cpp_version):
            remedy = Pin(
                {"requirement": f"{DISTRIBUTION}=={as_version(cpp_version)}"}
            ).remedy(copy)
            cause = f"{copy} is not the {as_version(cpp_version)} that C++ was compiled against"
            _enforce(
                f"Python/C++ version mismatch: {cause}. Rebuild that code. Or: {remedy}"
            )
        return encode(copy.version)

    def check_cudnn_frontend_vendored_version_match(self, cudnn: Any) -> None:
        """Raise unless a `cudnn` that you imported yourself matches the pin."""
        _enforce(*attempt(attempt(self._pin).objection, attempt(Copy.of, cudnn)))

    @staticmethod
    def encode_cudnn_frontend_version(version: VersionLike) -> int:
        """The integer that the C++ header uses: 12300 for 1.23.0."""
        number = as_version(version)
        return number.major * 10000 + number.minor * 100 + number.micro

    @contextmanager
    def handle(self, device: Any, stream: Any) -> Iterator[Any]:
        """Borrow a cuDNN handle of `device`, bound to `stream`, for one `with` block."""
        loan = _Loan(self, _device_index(device))
        yield loan.bound_to(stream)

    def get_handle(self, device: Any, stream: Any) -> Any:
        """This thread's cuDNN handle of `device`, bound to `stream`."""
        index = device if isinstance(device, int) else _device_index(device)
        loans: dict[Any, _Loan] = _loans.__dict__
        if index not in loans or loans[index].cudnn is not self._memo.get("cudnn"):
            loans[index] = _Loan(self, index)
        return loans[index].bound_to(stream)

    def known_defects(self) -> list[dict[str, str]]:
        """The chosen copy's defects, each with id, releases, effect and remedy. Never raises."""
        with suppress(Exception):
            self.cudnn_backend_version()
        copy = self._copy()
        return (
            list(defects_of(copy.record, self._memo.get("backend")).values())
            if copy
            else []
        )

    def info(self) -> dict[str, Any]:
        """The pin, the chosen copy and the backend, as JSON-ready data. Never raises."""
        reason, backend_reason, copy = (
            self._why_not(),
            self._why_not(None, ">=0"),
            self._copy(),
        )
        pin, backend = self._memo.get("pin", Pin()), self._memo.get("backend")
        pinned = {
            name: pin.record.get(name) for name in ("version", "commit", "accept")
        }
        names = [patch["name"] for patch in pin.record.get("patches", ())]
        content = copy and (content_of(copy.folder) if copy.folder else copy.version)
        return {
            "available": not reason,
            "reason": reason or None,
            "pin": {**pinned, "place": pin.place, "patches": names}
            if pin.record
            else None,
            "version": copy and copy.version,
            "path": copy and copy.folder and str(copy.folder),
            "origin": copy and copy.origin,
            "editable": None,
            "provenance": copy and copy.provenance,
            "warning": (copy and not reason and pin.objection(copy)[0]) or None,
            "passed_over": [],
            "backend_version": backend and str(backend),
            "backend_reason": backend_reason or None,
            "backend_paths": mapped("libcudnn.so"),
            "cuda_runtime_paths": mapped("libcudart.so"),
            "known_defects": [each["id"] for each in self.known_defects()],
            "cache_key": f"{content!s:.32}-{backend}-{_dsl_version()}",
        }

    def _find_pin(self, folders: list[Path]) -> Pin:
        """A record that the build wrote wins over `PIN`. One with no requirement pins nothing."""
        root = next(
            (at for at in folders if (at / PRIVATE).exists() or (at / LOCK).exists()),
            None,
        )
        path = next(filter(Path.is_file, (at / BUILD_RECORD for at in folders)), None)
        record = read_record(path) if path else PIN
        return Pin(
            record if record.get("requirement") else {}, str(path or __file__), root
        )

    def _pin(self) -> Pin:
        if not (pin := self._memo.get("pin")):
            root = os.environ.get("CUDNN_VENDOR_ROOT")
            _insist(
                os.path.isdir(root or "/"),
                f"CUDNN_VENDOR_ROOT is {root}, which is no folder",
            )
            start = Path(root or self._file or "").resolve()
            pin = self._find_pin([start] if root else list(upward(start)))
            owner = None if root else start.stat().st_uid if start.exists() else 0
            pin = self._memo["pin"] = replace(pin, owner=owner)
        return pin

    def _copy(self) -> Copy | None:
        """The copy in use or about to be, whether or not it is the pin."""
        with suppress(Exception):
            if "cudnn" in sys.modules:
                return self._memo.get("copy") or Copy.of(sys.modules["cudnn"])
            return self._pin().choose()
        return None

    def _load(self, specifiers: list[str]) -> Any:
        """Import the frontend, unless its files show that it fails the pin or the specifiers."""
        pin, copy = self._pin(), None
        if "cudnn" not in sys.modules:
            _enforce(*pin.objection(copy := pin.choose()))
            _insist_on(copy, copy.version, specifiers)
            pin.load(copy)
        cudnn = __import__(
            "cudnn"
        )  # waits for a thread that imports it, unless that waits for us
        _insist(
            not getattr(vars(cudnn).get("__spec__"), "_initializing", False), _NOT_YET
        )
        _enforce(*pin.objection(copy := copy or Copy.of(cudnn)))
        if hasattr(cudnn, "_compiled_module"):
            _modules.update(
                it for it in list(sys.modules.items()) if re.match(r"cudnn\b", it[0])
            )
            prepare_libraries()
        self._memo.clear()  # every answer was False, perhaps for a reason that is now gone
        self._memo.update({"pin": pin, "copy": copy, "cudnn": cudnn})
        return cudnn

    def _ask_backend(self) -> Any:
        if hasattr(cudnn := self.require(), "_compiled_module"):
            _insist(
                mapped("libcudnn.so"),
                f"no cuDNN backend is installed. {backend_remedy()}",
            )
            for name in (
                (GRAPH, "libz.so.1") if mapped(BACKEND) else ()
            ):  # it aborts without these
                _insist(
                    path := locate(name, BACKEND),
                    f"cuDNN lacks {name}. {backend_remedy()}",
                )
                _refuse_truncated(backend_remedy(), cast(Path, path))
        return self._memo.setdefault("backend", as_version(cudnn.backend_version()))

    def _at_least(self, version: Any, of_backend: bool) -> bool:
        key = (of_backend, version) if type(version) in (str, int) else None
        if key and key in self._memo:
            return not self._memo[key]
        with suppress(Exception):
            return not self._why_not(
                *[None] * of_backend, f">={as_version(version)}", key=key
            )
        return not self._why_not("what is not a version", key=key)

    def _why_not(self, *needs: Any, key: object = None) -> str:
        try:
            if (key := key or repr(needs)) in self._memo:
                return str(self._memo[key])
            reason = attempt(self._check, *needs) or ""
        except Exception as error:
            reason = str(error) or repr(error)
            loud = isinstance(error, VersionMismatchError) or reason.startswith(
                "malformed"
            )
            log_once(reason, logging.WARNING if loud else logging.INFO)
        if reason != _NOT_YET and len(self._memo) < LIMIT:
            self._memo[key] = reason
        return reason

    def _check(self, *needs: Any, **named: Any) -> None:
        """Raise unless all that `supports` was asked for is usable."""
        (
            asked := inspect.signature(self.supports).bind(*needs, **named)
        ).apply_defaults()
        frontend, backend, symbols, parameters, defects, dsl = asked.args
        try:
            frontends, backends = _specifiers(frontend), _specifiers(backend)
            dsls = [] if isinstance(dsl, bool) else _specifiers(dsl)
            takes = {
                name: _strings(each, r"\w+")
                for name, each in (parameters or {}).items()
            }
            names = _strings(symbols, _DOTTED) + _strings([*takes], _DOTTED)
            ids = (
                [*DEFECTS]
                if defects is True
                else _strings(defects or None, "|".join(DEFECTS))
            )
        except Exception as error:
            raise FrontendUnavailableError(
                f"malformed argument to a gate: {error}"
            ) from error
        cudnn, copy = (
            self._memo.get("cudnn") or self._load(frontends),
            self._memo["copy"],
        )
        _insist_on(copy, copy.version, frontends)
        if backends:
            _insist_on(
                f"cuDNN backend {(found := self.cudnn_backend_version())}",
                found,
                backends,
            )
            ids += [NEEDS_NEW_BACKEND] if satisfies(found, "<9.22") else []
            if hasattr(cudnn, "_compiled_module") and mapped(GRAPH):
                _try_backend()
        if dsl:
            dsls, have = dsls or [copy.declared_dsl()], _dsl_version()
            _insist(have, f"{DSL} is not installed. {_pip_install(DSL + dsls[0])}")
            _insist_on(f"{DSL} {have}", have, dsls)
        for each in (
            self.known_defects() if defects else defects_of(copy.record).values()
        ):
            text = f"{copy} has the defect {each['id']}: {each['effect']}; {each['remedy']}"
            _insist(each["id"] not in ids, text)
        for name in names:
            self._memo[f"symbol {name}"] = _symbol(cudnn, name, takes.get(name, []))


# What torch.compiler.assume_constant_result does, so that a gate causes no graph break.
for _name in ("_why_not", "_at_least"):
    vars(getattr(Frontend, _name))["_dynamo_marked_constant"] = True
vars(Frontend.require)["__wrapped__"] = Frontend.supports  # it takes the same arguments
_YES = Verdict()
# Each method is also a function of this module.
FUNCTIONS = [name for name in vars(Frontend) if not name.startswith("_")]
globals().update({name: getattr(Frontend(__file__), name) for name in FUNCTIONS})
__all__ = [
    "Frontend",
    "FrontendUnavailableError",
    "Verdict",
    "VersionMismatchError",
    *FUNCTIONS,
]


def __getattr__(name: str) -> Any:  # so that type checkers accept those functions
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
