"""The shim's functions, bound to one framework's pin.

A repeated call is one dictionary lookup. Everything else is imported on a first call, which keeps
`import cudnn_vendor` close to free.
"""

from __future__ import annotations

import os

from ._outcomes import NO_PACKAGING, FrontendUnavailableError, Verdict, describe
from ._state import FirstCall, Memo, state

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection, Mapping, Sequence
    from contextlib import AbstractContextManager
    from pathlib import Path
    from typing import Any, Literal, TypeVar

    from packaging.version import Version

    from ._handles import Pool
    from ._pin import Pin

    F = TypeVar("F", bound=Callable[..., Any])
    VersionLike = str | Version | tuple[int, ...] | int
    Specifiers = str | Sequence[str] | None
    Names = str | Collection[str]
    Parameters = Mapping[str, Names] | None

NO_DEFAULT: Any = object()
_YES = Verdict()
_UNHASHABLE = (list, set)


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
        owner = None if file is None else os.fspath(file)
        self._memo = state.memos.setdefault(owner, Memo(owner))

    def __reduce__(self) -> tuple[type[Frontend], tuple[str | None]]:
        return Frontend, (self._memo.owner,)

    def import_cudnn_frontend(self) -> Any:
        """Return the `cudnn` module, checked against the pin."""
        if loaded := self._memo.loaded:
            return loaded[0]
        with FirstCall():
            from . import _gates

            return _gates.loaded(self._memo)[0]

    def cudnn_frontend_version(self, cudnn: Any = None) -> Version:
        """The version of the frontend that imports, or of a given module."""
        if cudnn is None:
            return _version(self.import_cudnn_frontend().__version__)
        with FirstCall():
            from . import _copies
        return _version(_copies.of_module(cudnn).version)

    def cudnn_backend_version(self) -> Version:
        """The version of the libcudnn that the frontend uses. It needs no GPU."""
        if version := self._memo.backend:
            return _version(version)
        with FirstCall():
            from . import _gates

            return _version(_gates.backend_version(self._memo))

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
        if self._why_not(frontend, backend, symbols, parameters, without_defects):
            self._raise(frontend, backend, symbols, parameters, without_defects)
        return self.import_cudnn_frontend()

    def get_symbol(self, name: str, default: Any = NO_DEFAULT) -> Any:
        """Return a dotted name of the frontend. Given a default, never raises."""
        if self._why_not(None, None, (name,), None, ()):
            if default is not NO_DEFAULT:
                return default
            self._raise(None, None, (name,))
        return self._memo.symbols.get(name, default)

    @_constant
    def _at_least(self, which: Literal["frontend", "backend"], version: object) -> bool:
        key: object = []  # cannot be hashed, so nothing is remembered unless it is replaced
        try:
            kind = type(version)  # 91200.0 equals 91200, and only one of them is a version
            key = (which, version if kind is str or kind is int else (repr(version),))
            return not self._memo.answers[key]
        except KeyboardInterrupt:
            raise
        except BaseException:
            pass
        return not self._judge(key, "at_least", which, version)

    @_constant
    def _why_not(
        self, frontend: Any, backend: Any, symbols: Any, parameters: Any, defects: Any
    ) -> str:
        key: object = []
        try:
            key = (
                tuple(frontend) if type(frontend) in _UNHASHABLE else frontend,
                tuple(backend) if type(backend) in _UNHASHABLE else backend,
                tuple(symbols) if type(symbols) in _UNHASHABLE else symbols,
                None if parameters is None else _freeze(parameters),
                tuple(defects) if type(defects) in _UNHASHABLE else defects,
                type(defects),  # 1 equals True
            )
            return self._memo.answers[key]
        except KeyboardInterrupt:
            raise
        except BaseException:
            pass
        return self._judge(key, "check", frontend, backend, symbols, parameters, defects)

    def _judge(self, key: object, gate: Literal["check", "at_least"], *needs: object) -> str:
        try:
            with FirstCall():
                from . import _gates

                return _gates.judge(self._memo, key, getattr(_gates, gate), *needs)
        except FrontendUnavailableError as error:
            return str(error)
        except Exception as error:  # nothing can be imported while the interpreter shuts down
            return f"the cuDNN frontend cannot be checked: {describe(error)}"

    def _raise(self, *needs: object) -> None:
        """Ask again, for the error itself: only its text is remembered."""
        with FirstCall():
            from . import _gates

            _gates.attempt(_gates.check, self._memo, *needs)

    def _pin(self) -> Pin:
        with FirstCall():
            from . import _gates

            return _gates.pin(self._memo)

    def check_cudnn_frontend_version_match(self, cudnn: Any, cpp_version: VersionLike) -> int:
        """Return `cudnn`'s encoded version. Raise unless your C++ was compiled with that one."""
        with FirstCall():
            from . import _copies, _gates, _policy, _versions
        copy = _copies.of_module(cudnn)
        compiled = _gates.parse(lambda: _versions.encode(cpp_version))
        if (imported := _versions.encode(copy.version)) != compiled:
            version = _versions.as_text(compiled)
            _policy.enforce(
                f"Python/C++ version mismatch: {copy} does not match the C++ code, which was "
                f"compiled against {version}. Rebuild that code, or run "
                f"`pip install 'nvidia-cudnn-frontend=={version}'`."
            )
        return imported

    def check_cudnn_frontend_vendored_version_match(self, cudnn: Any) -> None:
        """Raise unless a `cudnn` that you imported yourself matches the pin."""
        with FirstCall():
            from . import _copies, _policy
        pin = self._pin()
        _policy.enforce(*_policy.objection(pin, _copies.of_module(cudnn, pin)))

    def vendored_source_version(self) -> Version | None:
        """The version of the project's checkout, or None if it has none."""
        pin = self._pin()
        return _version(pin.identity.version) if pin.filled and pin.identity else None

    def vendored_python_path(self) -> Path:
        """The `python` folder of the project's checkout, which need not exist."""
        with FirstCall():
            from pathlib import Path

            from ._project import DEFAULT_SOURCE
        pin = self._pin()
        root = pin.root or os.path.dirname(pin.place or self._memo.owner or "")
        return Path(pin.checkout or Path(root, DEFAULT_SOURCE), "python").absolute()

    def vendored_python_package_is_built(self) -> bool:
        """Whether the project has a usable build of its own, private or in place. Never raises."""
        try:
            with FirstCall():
                from . import _copies, _gates, _policy
            copy = _gates.attempt(_copies.of_project, pin := self._pin(), [])
            return copy is not None and _gates.attempt(_policy.objection, pin, copy)[1] != "error"
        except FrontendUnavailableError:
            return False

    def handle(self, device: Any, stream: Any) -> AbstractContextManager[Any]:
        """Borrow a cuDNN handle of `device`, bound to `stream`, for one `with` block."""
        pool = self._memo.pools.get(device) if type(device) is int else None
        return (pool or self._pool(device)).lend(stream)

    def get_handle(self, device: Any, stream: Any) -> Any:
        """This thread's cuDNN handle of `device`, bound to `stream`."""
        pool = self._memo.pools.get(device) if type(device) is int else None
        return (pool or self._pool(device)).of_thread(stream)

    def _pool(self, device: Any) -> Pool:
        memo = self._memo
        if memo.device_index is None:  # an import statement on each dispatch would be too slow
            self.require(backend=">=0")
            with FirstCall():
                from . import _handles
            memo.device_index = _handles.device_index
        if (index := memo.device_index(device)) not in memo.pools:
            from ._handles import Pool

            cudnn = self.import_cudnn_frontend()
            memo.pools[index] = state.pools.setdefault((id(cudnn), index), Pool(cudnn, index))
        return memo.pools[index]

    def known_defects(self) -> list[dict[str, str]]:
        """The chosen copy's defects, each with id, releases, effect and remedy. Never raises."""
        try:
            with FirstCall():
                from . import _defects, _gates

                copy = _gates.attempt(_gates.chosen, self._memo)
                backend = _gates.known_backend(self._memo)
            defects = _gates.attempt(_defects.of_build, copy.version, copy.provenance, backend)
        except ImportError:
            return []
        return [
            {"id": name, "releases": each.releases, "effect": each.effect, "remedy": each.remedy}
            for name, each in defects.items()
        ]

    def info(self) -> dict[str, Any]:
        """The pin, the chosen copy and the backend, as JSON-ready data. Never raises."""
        reason = self.supports().reason
        backend_reason = reason or self.supports(backend=">=0").reason
        try:
            with FirstCall():
                from . import _info
        except FrontendUnavailableError:  # forked inside an import, but in none of ours
            from . import _info
        return _info.collect(self._memo, reason, backend_reason)

    @staticmethod
    def encode_cudnn_frontend_version(version: VersionLike) -> int:
        """The integer that the C++ header uses: 12300 for 1.23.0."""
        with FirstCall():
            from . import _versions
        return _versions.encode(version)


def _version(text: str) -> Version:
    if text not in state.versions:
        with FirstCall():
            try:
                from packaging.version import Version
            except ImportError as error:
                raise FrontendUnavailableError(NO_PACKAGING) from error
        state.versions[text] = Version(text)
    return state.versions[text]


def _freeze(parameters: Any) -> object:
    return tuple([(k, tuple(v) if type(v) in _UNHASHABLE else v) for k, v in parameters.items()])
