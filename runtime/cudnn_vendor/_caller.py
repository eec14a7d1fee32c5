"""The module-level functions. Each is a method of `Frontend`, for the file that calls it."""

from __future__ import annotations

from sys import _getframe

from ._frontend import NO_DEFAULT, Frontend
from ._state import state

TYPE_CHECKING = False
if TYPE_CHECKING:
    from contextlib import AbstractContextManager
    from pathlib import Path
    from typing import Any

    from packaging.version import Version

    from ._frontend import Names, Parameters, Specifiers, VersionLike
    from ._outcomes import Verdict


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


def import_cudnn_frontend() -> Any:
    """Return the `cudnn` module, checked against the pin."""
    return of_caller().import_cudnn_frontend()


def cudnn_frontend_version(cudnn: Any = None) -> Version:
    """The version of the frontend that imports, or of a given module."""
    return of_caller().cudnn_frontend_version(cudnn)


def cudnn_backend_version() -> Version:
    """The version of the libcudnn that the frontend uses. It needs no GPU."""
    return of_caller().cudnn_backend_version()


def is_cudnn_frontend_available() -> bool:
    """Whether the frontend imports and matches the pin. Never raises."""
    return of_caller().is_cudnn_frontend_available()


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


def require(
    frontend: Specifiers = None,
    backend: Specifiers = None,
    symbols: Names = (),
    parameters: Parameters = None,
    without_defects: Names | bool = (),
) -> Any:
    """Return the `cudnn` module if `supports` says True, and raise its reason if not."""
    return of_caller().require(frontend, backend, symbols, parameters, without_defects)


def get_symbol(name: str, default: Any = NO_DEFAULT) -> Any:
    """Return a dotted name of the frontend. Given a default, never raises."""
    return of_caller().get_symbol(name, default)


def check_cudnn_frontend_version_match(cudnn: Any, cpp_version: VersionLike) -> int:
    """Return `cudnn`'s encoded version. Raise unless your C++ was compiled with that one."""
    return of_caller().check_cudnn_frontend_version_match(cudnn, cpp_version)


def check_cudnn_frontend_vendored_version_match(cudnn: Any) -> None:
    """Raise unless a `cudnn` that you imported yourself matches the pin."""
    of_caller().check_cudnn_frontend_vendored_version_match(cudnn)


def handle(device: Any, stream: Any) -> AbstractContextManager[Any]:
    """Borrow a cuDNN handle of `device`, bound to `stream`, for one `with` block."""
    return of_caller().handle(device, stream)


def get_handle(device: Any, stream: Any) -> Any:
    """This thread's cuDNN handle of `device`, bound to `stream`."""
    return of_caller().get_handle(device, stream)


def vendored_source_version() -> Version | None:
    """The version of the project's checkout, or None if it has none."""
    return of_caller().vendored_source_version()


def vendored_python_path() -> Path:
    """The `python` folder of the project's checkout, which need not exist."""
    return of_caller().vendored_python_path()


def vendored_python_package_is_built() -> bool:
    """Whether the project has a usable build of its own, private or in place. Never raises."""
    return of_caller().vendored_python_package_is_built()


def known_defects() -> list[dict[str, str]]:
    """The chosen copy's defects, each with id, releases, effect and remedy. Never raises."""
    return of_caller().known_defects()


def info() -> dict[str, Any]:
    """The pin, the chosen copy and the backend, as JSON-ready data. Never raises."""
    return of_caller().info()


encode_cudnn_frontend_version = Frontend.encode_cudnn_frontend_version
