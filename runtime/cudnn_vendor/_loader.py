"""Import the frontend once for the process, safely across threads and fork."""

from __future__ import annotations

import _thread
import os
import sys

from . import _backend, _copies, _native, _pin, _versions
from ._outcomes import FrontendUnavailableError, describe, fresh

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from importlib.machinery import ModuleSpec
    from typing import Any, TypeVar

    T = TypeVar("T")

_FORK_WAIT_SECONDS = 60


class _State:
    def __init__(self) -> None:
        self.lock = _thread.RLock()
        self.watching_forks = False
        self.forker: int | None = None  # the thread that holds the lock for a fork
        self.stranded = False  # forked while another thread was importing
        self.importing = False
        self.failure: FrontendUnavailableError | None = None
        self.modules: dict[str, Any] = {}  # what our import added to sys.modules
        self.copy: _copies.Copy | None = None  # and where it came from
        self.faked = False


state = _State()


class ReentryError(FrontendUnavailableError):
    """A gate was called from inside the frontend's own import. The answer holds only for now."""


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
    """Run `work` while no other thread of ours imports, and while nothing forks."""
    if state.stranded:
        raise FrontendUnavailableError(
            "this process was forked while another thread was importing the cuDNN frontend. "
            "Import it before forking, or start processes with `spawn`."
        )
    if not state.watching_forks:
        # Later hooks run first. Ours must wait before logging's takes a lock that the import needs.
        import logging  # noqa: F401

        state.watching_forks = True
        os.register_at_fork(before=_hold, after_in_parent=_release, after_in_child=_restart)
    with state.lock:
        return work()


def _hold() -> None:
    ident = _thread.get_ident()
    if state.forker != ident and state.lock.acquire(timeout=_FORK_WAIT_SECONDS):
        state.forker = ident


def _release() -> None:
    if state.forker == _thread.get_ident():
        state.forker = None
        state.lock.release()


def _restart() -> None:
    if state.forker == _thread.get_ident():
        _release()
    elif state.lock.acquire(blocking=False):
        state.lock.release()
    else:
        state.stranded = True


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
        raise ReentryError("the cuDNN frontend is still being imported")
    if copy := peek(pin):
        _pin.enforce(_pin.drift(pin, copy), "warn")
        return _import(copy, pin), copy
    if "cudnn" not in sys.modules:
        if state.failure:
            raise fresh(state.failure)
        # Something emptied sys.modules. A second import would abort in nanobind builds.
        sys.modules.update(state.modules)
    if sys.modules["cudnn"] is None:
        raise FrontendUnavailableError(
            "the cuDNN frontend is blocked: sys.modules['cudnn'] is None"
        )
    module = __import__("cudnn")  # waits for a thread that is still importing it
    copy = _copies.of_module(module)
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
        _pin.enforce(_pin.drift(pin, copy), "warn")


def _import(copy: _copies.Copy, pin: _pin.Pin) -> Any:
    _refuse_fatal(copy, pin)
    _backend.prepare(copy.version)
    if copy.origin != "environment":
        _Redirect.folder = copy.folder
        if _Redirect not in sys.meta_path:  # it stays: removal could make another thread skip one
            sys.meta_path.insert(0, _Redirect)
    state.importing = True
    try:
        module = __import__("cudnn")
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        state.failure = FrontendUnavailableError(_explain(error, copy, pin))
        state.failure.__cause__ = error
        raise fresh(state.failure) from error
    finally:
        state.importing = False
    state.copy, loaded = copy, dict(sys.modules)
    state.modules = {name: loaded[name] for name in loaded if name.partition(".")[0] == "cudnn"}
    _backend.steer_runtime()
    return module


def _refuse_fatal(copy: _copies.Copy, pin: _pin.Pin) -> None:
    extension = _copies.extension(copy.folder or "") or ""
    if _native.is_truncated(extension):
        raise FrontendUnavailableError(
            f"{copy} is broken: {extension} is truncated. {pin.remedy(copy.origin)}"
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
    remedy = _shadows.blame(error) or " " + pin.remedy(copy.origin)
    return f"{copy} is installed but broken: importing it raised {cause}.{remedy}"


def forget() -> None:
    """Forget a failure and a redirection. An imported frontend stays: it cannot be reloaded."""
    state.failure = None
    _Redirect.folder = None
