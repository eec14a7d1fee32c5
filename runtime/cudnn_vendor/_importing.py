"""Import the chosen copy as `cudnn`, without letting a damaged one kill the process.

The shim has no lock of its own. Python's import lock lets one thread do the import.
"""

import importlib.util
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.machinery import ModuleSpec
from pathlib import Path
from typing import Any

from ._backend import (
    LIBCUDNN,
    is_backend_loaded,
    load_backend,
    refuse_truncated_backend,
)
from ._checkouts import compiled_module_in
from ._copies import Copy
from ._errors import Failure, FrontendUnavailableError
from ._libraries import (
    find_library,
    libraries_in_wheels,
    loaded_library,
    refuse_truncated,
)
from ._pins import Pin
from ._remedies import backend_remedy, frontend_remedy
from ._shadows import shadow_remedy
from ._versions import satisfies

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
