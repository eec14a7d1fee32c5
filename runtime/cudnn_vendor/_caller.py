"""The module-level functions. Each is a method of `Frontend`, for the file that calls it."""

from __future__ import annotations

from sys import _getframe

from ._frontend import Frontend
from ._state import state

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from contextlib import AbstractContextManager
    from typing import Any, Concatenate, ParamSpec, TypeVar

    from ._frontend import Names, Parameters, Specifiers, VersionLike
    from ._outcomes import Verdict

    P = ParamSpec("P")
    R = TypeVar("R")


def of_caller() -> Frontend:
    """The `Frontend` of the file that called our caller."""
    try:
        file = _getframe(2).f_globals.get("__file__")
        return state.callers[file]
    except (KeyError, TypeError):
        pass
    except ValueError:  # called straight from C, as a thread's or an atexit function is
        file = None
    key = file if isinstance(file, str) else None
    return state.callers.setdefault(key, Frontend(None if not key or key.startswith("<") else key))


def as_function(method: Callable[Concatenate[Frontend, P], R]) -> Callable[P, R]:
    def function(*arguments: P.args, **keywords: P.kwargs) -> R:
        return method(of_caller(), *arguments, **keywords)

    function.__name__ = function.__qualname__ = method.__name__
    function.__module__, function.__doc__ = str(__package__), method.__doc__
    vars(function)["__wrapped__"] = method.__get__(Frontend)  # its signature, without `self`
    return function


# These run on every dispatch. Passing on *arguments and **keywords would double their cost.


def cudnn_frontend_version_at_least(version: VersionLike) -> bool:
    """Whether a usable frontend has at least this version. Never raises."""
    return of_caller()._at_least("frontend", version)


def cudnn_backend_version_at_least(version: VersionLike) -> bool:
    """Whether a usable backend has at least this version. Never raises."""
    return of_caller()._at_least("backend", version)


def supports(
    frontend: Specifiers = None,
    backend: Specifiers = None,
    symbols: Names = (),
    parameters: Parameters = None,
    without_defects: Names | bool = (),
) -> Verdict:
    """Whether all of this is usable, and why not. Never raises. See `Frontend.supports`."""
    return of_caller().supports(frontend, backend, symbols, parameters, without_defects)


def handle(device: Any, stream: Any) -> AbstractContextManager[Any]:
    """Borrow a cuDNN handle of `device`, bound to `stream`, for one `with` block."""
    return of_caller().handle(device, stream)


def get_handle(device: Any, stream: Any) -> Any:
    """This thread's cuDNN handle of `device`, bound to `stream`."""
    return of_caller().get_handle(device, stream)
