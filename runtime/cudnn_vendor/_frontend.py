"""The core's `Frontend`, with a live pin, and the module's functions for the file that calls."""

import hashlib
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar, cast

from packaging.version import Version

from . import _core, _live, _pin, _project, _shadows
from ._core import FrontendUnavailableError, VersionLike

P = ParamSpec("P")
R = TypeVar("R")
_callers: dict[object, "Frontend"] = {}


class Frontend(_core.Frontend):
    """The frontend, as pinned by the framework that owns `file`. Write `Frontend(__file__)`.

    With no file, the pin is that of the working folder.
    """

    def vendored_source_version(self) -> Version | None:
        """The version of the project's checkout, or None if it has none."""
        pin = self._live_pin()
        return Version(pin.record["version"]) if pin.filled else None

    def vendored_python_path(self) -> Path:
        """The `python` folder of the project's checkout, which need not exist."""
        pin = self._live_pin()
        root = pin.root or os.path.dirname(pin.place or self._file or "")
        return Path(
            pin.checkout or Path(root, _project.DEFAULT_SOURCE), "python"
        ).absolute()

    def vendored_python_package_is_built(self) -> bool:
        """Whether the project has a usable build of its own, private or in place. Never raises."""
        with suppress(Exception):
            pin = self._pin()
            if any(folder.is_dir() for _, folder in pin.own_builds()):
                copy = pin.choose()
                return (
                    copy.origin != "environment" and pin.objection(copy)[1] != "error"
                )
        return False

    def info(self) -> dict[str, Any]:
        """The pin, the chosen copy and the backend, as JSON-ready data. Never raises."""
        found = super().info()
        with suppress(Exception):
            found["passed_over"] = self._live_pin().passed_over()
            if (copy := self._copy()) and (editable := _live.editable(copy)):
                content = _core.content_of(Path(editable["folder"], "python/cudnn"))
                key = hashlib.sha256(
                    f"{content} {found['cache_key']}".encode()
                ).hexdigest()
                found.update(editable=editable["folder"], cache_key=key)
        return found

    def _live_pin(self) -> _pin.LivePin:
        return cast(_pin.LivePin, _core.attempt(self._pin))

    def _find_pin(self, folders: list[Path]) -> _core.Pin:
        return _pin.find(folders, named=bool(os.environ.get("CUDNN_VENDOR_ROOT")))

    def _load(self, specifiers: list[str]) -> Any:
        with self._explaining():
            return super()._load(specifiers)

    def _check(self, *needs: Any, **named: Any) -> None:
        with self._explaining():
            super()._check(*needs, **named)

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        """Add to an error the stray files behind it, and the builds that were passed over."""
        try:
            yield
        except FrontendUnavailableError as error:
            more = _shadows.blame(error.__cause__) if error.__cause__ else ""
            if " is not installed for " in str(error):
                lines = [
                    *self._live_pin().passed_over(),
                    *_shadows.bare_folders("cudnn"),
                ]
                more = "".join(f" Passed over: {line}." for line in lines)
            error.msg = str(error).removesuffix(more) + more
            raise


def of_caller() -> Frontend:
    """The `Frontend` of the file that called our caller."""
    try:
        file = sys._getframe(2).f_globals.get("__file__")
        return _callers[file]
    except (KeyError, TypeError):
        file = file if isinstance(file, str) else None
    except ValueError:  # called straight from C, as a thread's or an atexit function is
        file = None
    return _callers.setdefault(
        file, Frontend(None if not file or file.startswith("<") else file)
    )


# These run on every dispatch. Passing on *arguments and **keywords would double their cost.
def cudnn_frontend_version_at_least(version: VersionLike) -> bool:
    """Whether a usable frontend has at least this version. Never raises."""
    return of_caller()._at_least(version, False)


def cudnn_backend_version_at_least(version: VersionLike) -> bool:
    """Whether a usable backend has at least this version. Never raises."""
    return of_caller()._at_least(version, True)


def get_handle(device: Any, stream: Any) -> Any:
    """This thread's cuDNN handle of `device`, bound to `stream`."""
    return of_caller().get_handle(device, stream)


def as_function(method: Callable[Concatenate[Frontend, P], R]) -> Callable[P, R]:
    def function(*arguments: P.args, **keywords: P.kwargs) -> R:
        return method(of_caller(), *arguments, **keywords)

    function.__name__ = function.__qualname__ = method.__name__
    function.__module__, function.__doc__ = str(__package__), method.__doc__
    vars(function)["__wrapped__"] = method.__get__(
        Frontend
    )  # its signature, without `self`
    return function
