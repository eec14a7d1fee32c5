"""Make a Python process of a command under `run` take the candidates.

A copy of this file lies in the run's folder, beside a link to each candidate. It leaves
marks there, from which the tool learns what the command used. Every Python that the
command starts imports it, so it imports little, and also runs on an old Python.
"""

from __future__ import annotations

import atexit
import os
import site
import sys
import time
from importlib.machinery import (
    EXTENSION_SUFFIXES,
    ModuleSpec,
    PathFinder,
    SourceFileLoader,
)

TYPE_CHECKING = False  # `typing` is slow to import.
if TYPE_CHECKING:
    from collections.abc import Iterator
    from types import ModuleType
    from typing import Any

# These are the parts of a candidate. Each names a link in the run's folder.
FRONTEND = "frontend"
BACKEND = "backend"
DSL = "dsl"

# A mark is the file MARKS/PART.KIND, and these are the kinds.
MARKS = "marks"
USED = "used"  # A process imported the part, or looked at it.
LOADED = "loaded"  # An import of it succeeded.
BROKEN = "broken"  # An import of it raised. The mark holds the error.
OTHER_PYTHON = "other-python"  # The mark holds a Python that it was not built for.
OTHER_COPY = "other-copy"  # The mark holds the file that a process had in its place.
OVERRULED = "overruled"  # The same, where no command could have had the candidate.

# These are the other contents of the run's folder.
OVERLAY = "overlay"  # the virtual environment that lies over the user's
ENVIRONMENT = "environment"  # a link to the user's
SITES = "sites"  # numbered links to its site-packages folders
OTHER_SITES = "other-sites"  # links that ask the tool to watch another environment
ON_PYTHONPATH = "path"  # the folder of this file, and of a `sitecustomize`

BACKEND_LIBRARIES = "nvidia/cudnn/lib"
DSL_FOLDER = "nvidia_cutlass_dsl"
PACKAGES = {FRONTEND: "cudnn", DSL: "cutlass"}

POLL_SECONDS = 0.02

_SECONDS_TO_WAIT = 2
_LIBCUDNN = "libcudnn.so.9"
# The names of a part's distributions start with one of these.
_DISTRIBUTIONS = {
    FRONTEND: ("nvidia_cudnn_frontend",),
    BACKEND: ("nvidia_cudnn_cu", "nvidia_cudnn_jit_cu"),
    DSL: (DSL_FOLDER,),
}
_ROOT = os.path.dirname(os.path.dirname(os.path.realpath(__file__)))

# This gives the folder of each part that is being tried, once steering has begun.
_folders: dict[str, str] = {}
_has_begun = False
# These are the site-packages of a Python that is not the overlay's, until it tells.
_unwatched_sites: list[str] = []


def from_overlay() -> None:
    """Steer the overlay's Python, whose .pth file calls this even under -E or -I."""
    if _has_begun:  # Python may read a .pth file twice.
        return
    _begin()
    _add_the_environment()
    _steer()
    if FRONTEND not in _folders:
        sys.meta_path.insert(0, _InstalledFrontend())


def from_pythonpath() -> None:
    """Steer any other Python, whose `sitecustomize` calls this."""
    if not _has_begun:
        _restart_in_overlay()
        _unwatched_sites.extend(filter(os.path.isdir, site.getsitepackages()))
        _begin()
        _steer()
    _run_their_sitecustomize()


def check_backend() -> None:
    """Load what usually brings a cuDNN of its own, and mark one that wins."""
    for name in ("torch", "cudnn"):
        try:
            __import__(name)
        except Exception:  # That is for the command to find.
            continue
    for path in _other_backend_files():
        _mark(BACKEND, OVERRULED, path)


def _begin() -> None:
    global _has_begun
    _has_begun = True
    for part in _DISTRIBUTIONS:
        if os.path.islink(f"{_ROOT}/{part}"):
            _folders[part] = os.readlink(f"{_ROOT}/{part}")
    if FRONTEND in _folders:
        sys.path.insert(0, _folders[FRONTEND])
        # A shim then sees no pin, and `headers` sees the candidate.
        os.environ["CUDNN_VENDOR_ROOT"] = _ROOT


def _add_the_environment() -> None:
    """Give the overlay's Python all the packages of the user's environment."""
    site.PREFIXES.append(os.readlink(f"{_ROOT}/{ENVIRONMENT}"))
    given_already = set(sys.path)
    for number in sorted(os.listdir(f"{_ROOT}/{SITES}"), key=int):
        folder = os.readlink(f"{_ROOT}/{SITES}/{number}")
        # The .pth file of one folder may have added another.
        if folder in given_already or folder not in sys.path:
            site.addsitedir(folder)


def _restart_in_overlay() -> None:
    """Have the environment's own Python start again as the overlay's.

    Its children then get the candidates too, through `sys.executable`.
    """
    # A program that embeds Python has no such arguments.
    arguments = getattr(sys, "orig_argv", None)
    if not arguments:
        return
    python = f"{_ROOT}/{OVERLAY}/bin/python"
    is_same_program = os.path.realpath(sys.executable) == os.path.realpath(python)
    if is_same_program and os.path.samefile(sys.prefix, f"{_ROOT}/{ENVIRONMENT}"):
        os.execv(python, [python, *arguments[1:]])


def _run_their_sitecustomize() -> None:
    """Run the `sitecustomize` that ours hides."""
    ours = os.path.basename(__file__)
    folders = [each for each in sys.path if not os.path.isfile(f"{each}/{ours}")]
    spec = PathFinder.find_spec("sitecustomize", folders)
    if spec and spec.loader:
        from importlib.util import module_from_spec

        module = sys.modules[spec.name] = module_from_spec(spec)
        spec.loader.exec_module(module)


def _steer() -> None:
    _stop_if_overruled()
    others = [entry for entry in sys.path if entry not in _folders.values()]
    sys.path[:] = [*_folders.values(), *others]
    if DSL in _folders:
        _replace_dsl()
    if BACKEND in _folders:
        _replace_backend()
    sys.meta_path.insert(0, _Finder())
    _hide_other_distributions()
    atexit.register(_mark_what_is_loaded)


def _stop_if_overruled() -> None:
    """End the process if a .pth file has imported another copy already."""
    for part in PACKAGES:
        path = _other_copy_of(part)
        if path:
            _mark(part, OVERRULED, path)
            os._exit(1)


def _replace_dsl() -> None:
    """Undo what the installed DSL's .pth file did, and run the candidate's."""
    sys.path[:] = [entry for entry in sys.path if DSL_FOLDER not in entry.split("/")]
    sys.modules.pop(DSL_FOLDER, None)
    site.addsitedir(_folders[DSL])
    # As a namespace package, it would take in the installed one's files.
    sys.modules.pop(DSL_FOLDER, None)


def _replace_backend() -> None:
    """Redirect torch and older frontends, which open cuDNN by its whole path."""
    import ctypes

    libraries = f"{_folders[BACKEND]}/{BACKEND_LIBRARIES}"
    load = ctypes.CDLL.__init__

    def load_candidate(self: Any, name: Any, *arguments: Any, **named: Any) -> None:
        ours = os.path.join(libraries, os.path.basename(str(name)))
        is_ours = os.path.isfile(ours)
        load(self, ours if is_ours else name, *arguments, **named)
        if is_ours:
            _mark(BACKEND, USED)

    if _LIBCUDNN not in os.environ.get("LD_PRELOAD", ""):
        # Our parent has dropped the variables. This copy has cuBLAS beside it.
        beside_cublas = f"{_ROOT}/{OVERLAY}/site/{BACKEND_LIBRARIES}/{_LIBCUDNN}"
        if os.path.isfile(beside_cublas):
            ctypes.CDLL(beside_cublas, os.RTLD_GLOBAL)
    ctypes.CDLL.__init__ = load_candidate  # type: ignore[method-assign]


class _Finder:
    """Finds a candidate's packages before any other.

    `sys.path` alone would lose to the working folder, and to an editable install.
    """

    def find_spec(
        self, name: str, path: Any = None, target: object = None
    ) -> ModuleSpec | None:
        """Answer the import system, as an entry of `sys.meta_path`."""
        if name == DSL_FOLDER and DSL in _folders:
            return _find_dsl_folder()
        part = _part_of_package(name.partition(".")[0])
        if part is None or part not in _folders:
            return None
        if path is None:
            return _find_package(part)
        spec = PathFinder.find_spec(name, path)
        if spec is None and _found_by_another(self, name, path):
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)
        return spec

    def find_distributions(self, context: Any = None) -> tuple[()]:
        """Notice a gate that asks `importlib.metadata` about a candidate by name."""
        part = _part_of_distribution(getattr(context, "name", None) or "")
        if part and part in _folders:
            _mark_used(part)
        return ()


class _InstalledFrontend:
    """Marks the use of the installed frontend, in a run that tries no other."""

    def find_spec(
        self, name: str, path: Any = None, target: object = None
    ) -> ModuleSpec | None:
        """Answer the import system, as an entry of `sys.meta_path`."""
        if name != PACKAGES[FRONTEND]:
            return None
        spec = _found_by_another(self, name, path)
        if spec is None or spec.origin is None:  # A bare folder has no origin.
            return None
        _mark(FRONTEND, USED)
        return _with_our_loader(spec)

    def find_distributions(self, context: Any = None) -> tuple[()]:
        """Notice a gate that asks `importlib.metadata` about it by name."""
        if _part_of_distribution(getattr(context, "name", None) or "") == FRONTEND:
            _mark(FRONTEND, USED)
        return ()


class _Loader(SourceFileLoader):
    """Marks whether a candidate loads, since a test that skips would hide that."""

    def exec_module(self, module: ModuleType) -> None:
        """Run the package's `__init__.py`."""
        part = str(_part_of_package(self.name))
        try:
            super().exec_module(module)
        except Exception as error:
            _mark(part, BROKEN, f"{type(error).__name__}: {error}")
            raise
        _mark(part, LOADED)


def _find_package(part: str) -> ModuleSpec:
    name = PACKAGES[part]
    folder = _folders[part]
    _mark_used(part)
    # The DSL's .pth file has added a folder inside the candidate's.
    inner_folders = [entry for entry in sys.path if _is_in(str(entry), part)]
    spec = PathFinder.find_spec(name, [folder, *inner_folders])
    if spec is None:
        _mark(part, BROKEN, f"{folder} holds no {name}")
        raise ModuleNotFoundError(f"No module named {name!r}", name=name)
    return _with_our_loader(spec)


def _with_our_loader(spec: ModuleSpec) -> ModuleSpec:
    if spec.origin and isinstance(spec.loader, SourceFileLoader):
        spec.loader = _Loader(spec.name, spec.origin)
    return spec


def _found_by_another(ours: object, name: str, path: Any) -> ModuleSpec | None:
    """Return what the finders after ours give for a module."""
    finders: list[Any] = sys.meta_path
    later = finders[finders.index(ours) + 1 :] if ours in finders else []
    for finder in later:
        if hasattr(finder, "find_spec"):
            spec: ModuleSpec | None = finder.find_spec(name, path)
            if spec:
                return spec
    return None


def _find_dsl_folder() -> ModuleSpec | None:
    spec = PathFinder.find_spec(DSL_FOLDER, [_folders[DSL]])
    if spec:
        spec.submodule_search_locations = [f"{_folders[DSL]}/{DSL_FOLDER}"]
    return spec


def _hide_other_distributions() -> None:
    """Keep the metadata of what a candidate replaces out of every listing."""
    find = getattr(PathFinder, "find_distributions", None)
    if find is None:
        return

    def find_visible(*arguments: Any, **named: Any) -> Iterator[Any]:
        for distribution in find(*arguments, **named):
            # No public name gives the folder, and reading each METADATA is slow.
            folder = str(getattr(distribution, "_path", ""))
            part = _part_of_distribution(os.path.basename(folder))
            if part is None or part not in _folders or _is_in(folder, part):
                yield distribution

    PathFinder.find_distributions = staticmethod(find_visible)  # type: ignore[method-assign]


def _part_of_package(name: str) -> str | None:
    for part, package in PACKAGES.items():
        if package == name:
            return part
    return None


def _part_of_distribution(name: str) -> str | None:
    normalised = name.lower().replace("-", "_").replace(".", "_")
    for part, prefixes in _DISTRIBUTIONS.items():
        if normalised.startswith(prefixes):
            return part
    return None


def _is_in(path: str, part: str) -> bool:
    return os.path.realpath(path).startswith(_folders[part] + "/")


def _mark_what_is_loaded() -> None:
    """Look, as the process ends, for a copy that got past the finder."""
    for part in PACKAGES:
        path = _other_copy_of(part)
        if path:
            _mark(part, OTHER_COPY, path)
    if BACKEND in _folders:
        for path in _other_backend_files():
            _mark(BACKEND, OTHER_COPY, path)


def _other_copy_of(part: str) -> str | None:
    """Return the file of a part's package, if it is imported and not the candidate."""
    if part not in _folders:
        return None
    spec = getattr(sys.modules.get(PACKAGES[part]), "__spec__", None)
    if not isinstance(spec, ModuleSpec) or not spec.origin:
        return None  # A test's stub comes from no file.
    if _is_in(spec.origin, part):
        _mark(part, USED)
        return None
    return spec.origin


def _other_backend_files() -> list[str]:
    with open("/proc/self/maps", errors="surrogateescape") as maps:
        paths = {line.split(maxsplit=5)[-1].rstrip("\n") for line in maps}
    return [
        path
        for path in sorted(paths)
        if os.path.basename(path).startswith("libcudnn") and not _is_in(path, BACKEND)
    ]


def _mark_used(part: str) -> None:
    _mark(part, USED)
    if part == FRONTEND and not _can_load_compiled_module():
        _mark(part, OTHER_PYTHON, sys.executable)
    _have_our_environment_watched()


def _have_our_environment_watched() -> None:
    """Tell the tool of our own copies, which a child that drops PYTHONPATH would get.

    It removes each link once it is watching.
    """
    deadline = time.monotonic() + _SECONDS_TO_WAIT
    while _unwatched_sites:
        link = f"{_ROOT}/{OTHER_SITES}/{os.urandom(8).hex()}"
        try:
            os.symlink(_unwatched_sites.pop(), link)
        except (OSError, IndexError):  # The run has ended, or a thread was quicker.
            return
        while os.path.islink(link) and time.monotonic() < deadline:
            time.sleep(POLL_SECONDS)


def _can_load_compiled_module() -> bool:
    package = f"{_folders[FRONTEND]}/{PACKAGES[FRONTEND]}"
    names = os.listdir(package) if os.path.isdir(package) else []
    modules = [name for name in names if name.startswith("_compiled_module.")]
    suffixes = [name[name.index(".") :] for name in modules if name.endswith(".so")]
    return not suffixes or any(suffix in EXTENSION_SUFFIXES for suffix in suffixes)


def _mark(part: str, kind: str, text: str = "") -> None:
    """Leave a mark, unless a process has left that one already."""
    try:
        with open(f"{_ROOT}/{MARKS}/{part}.{kind}", "xb") as mark:
            mark.write(text.encode(errors="replace"))
    except OSError:
        return
