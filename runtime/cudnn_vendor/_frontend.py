"""The shim's functions, bound to one framework's pin.

A repeated call is one dictionary lookup. Everything else is imported on a first call, in its
`lock`, which keeps `import cudnn_vendor` close to free.
"""

from __future__ import annotations

import os

from ._lock import lock
from ._outcomes import NO_PACKAGING, FrontendUnavailableError, Verdict, describe, fresh

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection, Mapping, Sequence
    from contextlib import AbstractContextManager
    from typing import Any, TypeVar

    from packaging.version import Version

    F = TypeVar("F", bound=Callable[..., Any])
    VersionLike = str | Version | tuple[int, ...] | int
    Specifiers = str | Sequence[str] | None
    Names = str | Collection[str]
    Parameters = Mapping[str, Names] | None

NO_DEFAULT: Any = object()
_YES = Verdict()
_UNHASHABLE = (list, set)
memos: dict[str | None, dict[Any, Any]] = {}  # by owner, so that all of them can be reset
_parsed: dict[str, Version] = {}


def _constant(gate: F) -> F:
    """Do what `torch.compiler.assume_constant_result` does, without importing torch.

    It marks only functions that return a bool or a string: Dynamo mishandles other constants.
    """
    gate._dynamo_marked_constant = True  # type: ignore[attr-defined]
    return gate


class Frontend:
    """The frontend, as pinned by the framework that owns `file`. Write `Frontend(__file__)`.

    With no file, the pin is that of the working folder.
    """

    def __init__(self, file: str | os.PathLike[str] | None = None) -> None:
        self._owner = None if file is None else os.fspath(file)
        self._memo = memos.setdefault(self._owner, {})

    def __reduce__(self) -> tuple[type[Frontend], tuple[str | None]]:
        return Frontend, (self._owner,)

    def import_cudnn_frontend(self) -> Any:
        """Return the `cudnn` module, checked against the pin."""
        if loaded := self._memo.get("loaded"):
            return loaded[0]
        with lock:
            from . import _gates

            return _gates.loaded(self)[0]

    def cudnn_frontend_version(self) -> Version:
        """The version of the frontend that imports."""
        return _version(self.import_cudnn_frontend().__version__)

    def cudnn_backend_version(self) -> Version:
        """The version of the libcudnn that the frontend uses. It needs no GPU."""
        if version := self._memo.get("backend"):
            return _version(version)
        with lock:
            from . import _gates

            return _version(_gates.backend_version(self))

    def is_cudnn_frontend_available(self) -> bool:
        """Whether the frontend imports and matches the pin. Never raises."""
        return not self._why_not(None, None, (), None, ())

    def cudnn_frontend_version_at_least(self, version: VersionLike) -> bool:
        """Whether a usable frontend has at least this version. Never raises."""
        return self._at_least("frontend", version)

    def cudnn_backend_version_at_least(self, version: VersionLike) -> bool:
        """Whether a usable backend has at least this version. Never raises."""
        return self._at_least("backend", version)

    def supports(
        self,
        frontend: Specifiers = None,
        backend: Specifiers = None,
        symbols: Names = (),
        parameters: Parameters = None,
        without_defects: Names | bool = (),
    ) -> Verdict:
        """Whether all of this is usable, and why not. Never raises.

        `frontend` and `backend` are specifiers, where a list means any of them. `symbols` are
        dotted names. `parameters` maps a dotted name to the parameters that it must declare.
        `without_defects` lists ids from `known_defects()`; True means all.
        """
        reason = self._why_not(frontend, backend, symbols, parameters, without_defects)
        return Verdict(reason) if reason else _YES

    def require(
        self,
        frontend: Specifiers = None,
        backend: Specifiers = None,
        symbols: Names = (),
        parameters: Parameters = None,
        without_defects: Names | bool = (),
    ) -> Any:
        """Return the `cudnn` module if `supports` says True, and raise its reason if not."""
        if reason := self._why_not(frontend, backend, symbols, parameters, without_defects):
            raise self._error(reason)
        return self.import_cudnn_frontend()

    def get_symbol(self, name: str, default: Any = NO_DEFAULT) -> Any:
        """Return a dotted name of the frontend. Given a default, never raises."""
        if reason := self._why_not(None, None, (name,), None, ()):
            if default is NO_DEFAULT:
                raise self._error(reason)
            return default
        return self._memo.get(("symbol", name), default)

    @_constant
    def _at_least(self, which: str, version: object) -> bool:
        try:
            return not self._memo[which, version]
        except KeyboardInterrupt:
            raise
        except BaseException:
            pass
        return not self._judge((which, version), "at_least", which, version)

    @_constant
    def _why_not(
        self, frontend: Any, backend: Any, symbols: Any, parameters: Any, defects: Any
    ) -> str:
        key: object = []  # cannot be hashed, so nothing is remembered unless it is replaced
        try:
            key = (
                tuple(frontend) if type(frontend) in _UNHASHABLE else frontend,
                tuple(backend) if type(backend) in _UNHASHABLE else backend,
                tuple(symbols) if type(symbols) in _UNHASHABLE else symbols,
                None if parameters is None else _freeze(parameters),
                tuple(defects) if type(defects) in _UNHASHABLE else defects,
            )
            reason: str = self._memo[key]
            return reason
        except KeyboardInterrupt:
            raise
        except BaseException:
            pass
        return self._judge(key, "check", frontend, backend, symbols, parameters, defects)

    def _judge(self, key: object, check: str, *needs: object) -> str:
        try:
            with lock:
                from . import _gates

                return _gates.judge(self, key, getattr(_gates, check), *needs)
        except FrontendUnavailableError as error:
            return str(error)
        except Exception as error:  # nothing can be imported while the interpreter shuts down
            return f"the cuDNN frontend cannot be checked: {describe(error)}"

    def _error(self, reason: str) -> FrontendUnavailableError:
        return fresh(self._memo.get(("error", reason)) or FrontendUnavailableError(reason))

    def check_cudnn_frontend_version_match(self, cudnn: Any, cpp_version: VersionLike) -> None:
        """Raise unless `cudnn` has the `CUDNN_FRONTEND_VERSION` that your C++ was compiled with."""
        with lock:
            from . import _copies, _gates, _pin, _versions

        copy = _copies.of_module(cudnn)
        compiled = _gates.parse(lambda: _versions.encode(cpp_version))
        if _versions.encode(copy.version) != compiled:
            version = _versions.as_text(compiled)
            _pin.enforce(
                f"{copy} does not match the C++ code, which was compiled against {version}. "
                f"Rebuild that code, or run `pip install 'nvidia-cudnn-frontend=={version}'`."
            )

    def check_cudnn_frontend_vendored_version_match(self, cudnn: Any) -> None:
        """Raise unless a `cudnn` that you imported yourself matches the pin."""
        with lock:
            from . import _copies, _gates, _loader

            _loader.check(_gates.pin(self), _copies.of_module(cudnn))

    def handle(self, device: Any, stream: Any) -> AbstractContextManager[Any]:
        """Borrow a cuDNN handle of `device`, bound to `stream`, for one `with` block."""
        if type(device) is not int:
            device = (self._memo.get("device index") or self._prepare_handles())(device)
        pool = self._memo.get(device)
        if pool is None:
            self._prepare_handles()
            from . import _handles

            pool = self._memo[device] = _handles.pool(self.import_cudnn_frontend(), device)
        loan: AbstractContextManager[Any] = pool.lend(stream)
        return loan

    def _prepare_handles(self) -> Callable[[Any], int]:
        self.require(backend=">=0")
        with lock:
            from . import _handles
        self._memo["device index"] = _handles.device_index
        return _handles.device_index

    def known_defects(self) -> list[dict[str, str]]:
        """The chosen copy's defects, each with id, releases, effect and remedy. Never raises."""
        try:
            with lock:
                from . import _gates

                return _gates.defects(_gates.chosen(self))
        except KeyboardInterrupt:
            raise
        except BaseException:
            return []

    def info(self) -> dict[str, Any]:
        """The pin, the chosen copy and the backend, as JSON-ready data. Never raises."""
        try:
            with lock:
                from . import _info
        except FrontendUnavailableError:  # the lock is stuck, but in no import of ours
            from . import _info
        return _info.collect(self)

    @staticmethod
    def encode_cudnn_frontend_version(version: VersionLike) -> int:
        """The integer that the C++ header uses: 12300 for 1.23.0."""
        with lock:
            from . import _versions
        return _versions.encode(version)


def _version(text: str) -> Version:
    if text not in _parsed:
        with lock:
            try:
                from packaging.version import Version
            except ImportError as error:
                raise FrontendUnavailableError(NO_PACKAGING) from error
        _parsed[text] = Version(text)
    return _parsed[text]


def _freeze(parameters: Any) -> object:
    return tuple([(k, tuple(v) if type(v) in _UNHASHABLE else v) for k, v in parameters.items()])
