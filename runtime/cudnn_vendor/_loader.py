"""Import the frontend once for the process."""

from __future__ import annotations

import os
import sys

from . import _backend, _copies, _native, _pin, _versions
from ._lock import NotNowError, lock
from ._outcomes import FrontendUnavailableError, describe, fresh

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from importlib.machinery import ModuleSpec
    from typing import Any, TypeVar

    T = TypeVar("T")


class _State:
    def __init__(self) -> None:
        self.importing = False
        self.failure: FrontendUnavailableError | None = None
        self.modules: dict[str, Any] = {}  # what the frontend's import added to sys.modules
        self.copy: _copies.Copy | None = None  # where it came from, if the import was ours
        self.faked = False


state = _State()


class _Redirect:
    """Sends `import cudnn` to one folder, and leaves every other import alone."""

    folder: str | None = None

    @classmethod
    def find_spec(cls, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name != "cudnn" or cls.folder is None:
            return None
        from importlib.util import spec_from_file_location

        return spec_from_file_location(name, f"{cls.folder}/__init__.py")


def exclusively(work: Callable[[], T]) -> T:
    """Run `work`, which may import parts of the frontend, while no other thread of ours does."""
    with lock:
        # Something may have emptied sys.modules. A second import would abort in nanobind builds.
        for name, module in state.modules.items():
            sys.modules.setdefault(name, module)
        return work()


def peek(pin: _pin.Pin) -> _copies.Copy | None:
    """The copy that `load` would import, checked against the pin. None once one is imported."""
    if "cudnn" in sys.modules or state.modules or state.failure:
        return None
    copy = _copies.choose(pin, [])
    _pin.enforce(_pin.mismatch(pin, copy))
    return copy


def load(pin: _pin.Pin) -> tuple[Any, _copies.Copy]:
    """Import the frontend, or take the one that is imported, and check it against the pin."""
    return exclusively(lambda: _load(pin))


def _load(pin: _pin.Pin) -> tuple[Any, _copies.Copy]:
    if state.importing:
        raise NotNowError("the cuDNN frontend is still being imported")
    if copy := peek(pin):
        _pin.enforce(_pin.difference(pin, copy), "warn")
        return _import(copy, pin), copy
    if "cudnn" not in sys.modules and state.failure:
        raise fresh(state.failure)
    if sys.modules["cudnn"] is None:
        raise FrontendUnavailableError(
            "the cuDNN frontend is blocked: sys.modules['cudnn'] is None"
        )
    module = __import__("cudnn")  # waits for a thread that is still importing it
    copy = _copies.of_module(module)
    if getattr(module, "__dict__", {}).get("_compiled_module") and not state.modules:
        _remember_modules()
    check(pin, copy)
    _backend.steer_runtime()
    return module, copy


def check(pin: _pin.Pin, copy: _copies.Copy) -> None:
    if state.faked:
        return
    if state.copy and state.copy.folder == copy.folder:
        copy.origin = state.copy.origin
    elif pin.checkout and copy.folder == f"{pin.checkout}/python/cudnn":
        copy.origin = "in-place"
    problem = _pin.mismatch(pin, copy)
    _pin.enforce(problem)
    if not problem:
        _pin.enforce(_pin.difference(pin, copy), "warn")


def _import(copy: _copies.Copy, pin: _pin.Pin) -> Any:
    _refuse_fatal(copy, pin)
    _backend.prepare(copy.version)
    if copy.origin != "environment":
        _Redirect.folder = copy.folder
        if _Redirect not in sys.meta_path:  # it stays: removal could make another thread skip one
            sys.meta_path.insert(0, _Redirect)
    import logging  # noqa: F401  # so that the lock below puts our fork hook ahead of its own

    state.importing = True
    try:
        with lock:
            module = __import__("cudnn")
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        state.failure = FrontendUnavailableError(_explain(error, copy, pin))
        state.failure.__cause__ = error
        raise fresh(state.failure) from error
    finally:
        state.importing = False
    state.copy = copy
    _remember_modules()
    _backend.steer_runtime()
    return module


def _remember_modules() -> None:
    loaded = dict(sys.modules)
    state.modules = {name: loaded[name] for name in loaded if name.partition(".")[0] == "cudnn"}


def _refuse_fatal(copy: _copies.Copy, pin: _pin.Pin) -> None:
    extension = _copies.extension(copy.folder or "") or ""
    if _native.is_truncated(extension):
        raise FrontendUnavailableError(
            f"{copy} is broken: {extension} is truncated. {pin.remedy(copy.origin, copy.version)}"
        )
    if (
        "cudnn._compiled_module" not in sys.modules
        and "cudnn" not in sys.modules
        and _versions.satisfies(copy.version, ">=1.32")
        and os.path.realpath(extension) in _native.mapped("_compiled_module")
    ):
        raise FrontendUnavailableError(
            f"{copy} was imported and then removed from sys.modules, and importing it again would "
            "abort the process. Import it before `mock.patch.dict(sys.modules)`, or use "
            "`cudnn_vendor.testing.fake_frontend`."
        )


def _explain(error: BaseException, copy: _copies.Copy, pin: _pin.Pin) -> str:
    from . import _shadows

    cause = describe(error)
    if isinstance(error, OSError) and "libcudnn" in cause:
        return f"{copy} cannot be imported without a cuDNN backend ({cause}). {_backend.INSTALL}"
    remedy = _shadows.blame(error) or " " + pin.remedy(copy.origin, copy.version)
    return f"{copy} is installed but broken: importing it raised {cause}.{remedy}"


def forget() -> None:
    """Forget a failure and a redirection. An imported frontend stays: it cannot be reloaded."""
    state.failure = None
    _Redirect.folder = None
