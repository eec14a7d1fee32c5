"""The class that a framework uses. A gate is a method that never raises."""

import operator
import os
import sys
from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from packaging.version import Version

from ._backend import backend_satisfies
from ._cache_key import digest_of_files
from ._checkouts import DEFAULT_CHECKOUT, version_of_checkout
from ._choice import usable_own_build
from ._copies import copy_of_module
from ._dsl import declared_dsl, dsl_of_state
from ._errors import guarded, log_once
from ._gates import backend_version_of, check_needs, gate_memory, why_not
from ._handles import borrowed_handle, handle_of_thread
from ._memory import FailureMemory
from ._mismatches import enforce, objection_of_cpp, objection_of_pin
from ._needs import (
    Names,
    Needs,
    Specifiers,
    needs_any_frontend,
    needs_backend_from,
    needs_frontend_from,
    needs_of_arguments,
    needs_symbol,
)
from ._parameters import known_overloads
from ._report import defects_in_use, or_none, report_on
from ._session import (
    FrameworkFile,
    checked_session,
    is_fake,
    last_pins,
    pin_for,
    sessions,
)
from ._symbols import split_name
from ._versions import VersionLike, encode_version

_NO_DEFAULT = object()


@dataclass(frozen=True)
class Verdict:
    """The answer of `supports`. It is truthy, or else falsy with a `reason`."""

    reason: str = ""

    def __bool__(self) -> bool:
        return self.reason == ""


_SUPPORTED = Verdict()


class Frontend:
    """The frontend, as pinned by the framework that owns `file`.

    Write `Frontend(__file__)`. With no file, the search starts in the working folder.
    """

    def __init__(self, file: str | os.PathLike[str] | None = None) -> None:
        self._file: FrameworkFile = None if file is None else os.fspath(file)

    def import_cudnn_frontend(self) -> Any:
        """Return the `cudnn` module, checked against the pin."""
        return checked_session(self._file).cudnn

    def is_cudnn_frontend_available(self) -> bool:
        """Return whether the frontend imports and matches the pin. Never raises."""
        return not why_not(self._file, needs_any_frontend)

    def cudnn_frontend_version(self, cudnn: Any = None) -> Version:
        """Return the version of the frontend that imports, or of a given module."""
        if cudnn is None:
            return Version(checked_session(self._file).copy.build.version)
        return Version(guarded(copy_of_module, cudnn).build.version)

    def cudnn_backend_version(self) -> Version:
        """Return the version of the cuDNN that the frontend uses. It needs no GPU."""
        session = checked_session(self._file)
        return Version(guarded(backend_version_of, session, FailureMemory()))

    def cudnn_frontend_version_at_least(self, version: VersionLike) -> bool:
        """Return whether a usable frontend has at least this version. Never raises."""
        return not why_not(self._file, needs_frontend_from, _as_constant(version))

    def cudnn_backend_version_at_least(self, version: VersionLike) -> bool:
        """Return whether a usable backend has at least this version. Never raises."""
        return not why_not(self._file, needs_backend_from, _as_constant(version))

    def supports(  # pylint: disable=too-many-arguments,too-many-positional-arguments
        self,
        frontend: Specifiers = None,
        backend: Specifiers = None,
        symbols: Names = (),
        parameters: Mapping[str, Names] | None = None,
        without_defects: Names | bool = (),
        dsl: Specifiers | bool = None,
    ) -> Verdict:
        """Return whether all of this is usable, and if not, why. Never raises.

        Args:
            frontend: a specifier such as ">=1.25", or several of which any will do.
            backend: the same, for cuDNN itself.
            symbols: dotted names that must load, such as "pygraph.sdpa".
            parameters: for a dotted name, the parameters that it must take.
            without_defects: the ids of defects that it must not have, or True for all.
            dsl: a specifier for the CuTe DSL, or True for what the frontend declares.
        """
        arguments = (frontend, backend, symbols, parameters, without_defects, dsl)
        reason = why_not(self._file, needs_of_arguments, *arguments)
        return Verdict(reason) if reason else _SUPPORTED

    def require(  # pylint: disable=too-many-arguments,too-many-positional-arguments
        self,
        frontend: Specifiers = None,
        backend: Specifiers = None,
        symbols: Names = (),
        parameters: Mapping[str, Names] | None = None,
        without_defects: Names | bool = (),
        dsl: Specifiers | bool = None,
    ) -> Any:
        """Return the `cudnn` module where `supports` says True, and else raise."""
        arguments = (frontend, backend, symbols, parameters, without_defects, dsl)
        if why_not(self._file, needs_of_arguments, *arguments):
            return _check_afresh(self._file, needs_of_arguments(*arguments))
        return sys.modules["cudnn"]  # The gate has just checked this one.

    def get_symbol(self, name: str, default: Any = _NO_DEFAULT) -> Any:
        """Return a dotted name's value. Given a default, never raises."""
        if why_not(self._file, needs_symbol, name):
            if default is not _NO_DEFAULT:
                return default
            _check_afresh(self._file, needs_symbol(name))  # This raises the reason.
        return _loaded_symbol(name)

    def handle(self, device: Any, stream: Any) -> AbstractContextManager[Any]:
        """Borrow a cuDNN handle of `device`, bound to `stream`, for one block."""
        return borrowed_handle(self._file, device, stream)

    def get_handle(self, device: Any, stream: Any) -> Any:
        """Return this thread's cuDNN handle of `device`, bound to `stream`."""
        return handle_of_thread(self._file, device, stream)

    def check_cudnn_frontend_version_match(
        self, cudnn: Any, cpp_version: VersionLike
    ) -> int:
        """Return a module's encoded version, and raise if your C++ has another.

        CUDNN_VENDOR_MISMATCH can make that a warning, or silence it.
        """
        copy = guarded(copy_of_module, cudnn)
        enforce(guarded(objection_of_cpp, copy, cpp_version))
        return encode_version(copy.build.version)

    def check_cudnn_frontend_vendored_version_match(self, cudnn: Any) -> None:
        """Check a `cudnn` that you imported, as `import_cudnn_frontend` would."""
        pin = guarded(pin_for, self._file)
        copy = guarded(copy_of_module, cudnn)
        if not is_fake(cudnn):
            enforce(guarded(objection_of_pin, pin, copy))

    @staticmethod
    def encode_cudnn_frontend_version(version: VersionLike) -> int:
        """Return the integer that the C++ header uses: 12300 for 1.23.0."""
        return encode_version(version)

    def vendored_source_version(self) -> Version | None:
        """Return the version of the project's checkout, or None if it has none."""
        pin = guarded(pin_for, self._file)
        if pin.checkout and pin.has_source:
            return Version(guarded(version_of_checkout, pin.checkout))
        return None

    def vendored_python_path(self) -> Path:
        """Return the `python` folder of the checkout, which need not exist."""
        pin = guarded(pin_for, self._file)
        root = pin.root or Path(pin.place or self._file or ".").parent
        checkout = pin.checkout or root / DEFAULT_CHECKOUT
        return checkout.absolute() / "python"

    def vendored_python_package_is_built(self) -> bool:
        """Return whether the project has a usable build of its own. Never raises."""
        return bool(or_none(_has_own_build, self._file))

    def known_defects(self) -> list[dict[str, str]]:
        """Return the id, releases, effect and remedy of each defect. Never raises."""
        return [
            {
                "id": defect.id,
                "releases": defect.releases,
                "effect": defect.effect,
                "remedy": defect.remedy,
            }
            for defect in defects_in_use(self._file)
        ]

    def info(self) -> dict[str, Any]:
        """Describe the pin, the frontend and the backend, for JSON. Never raises."""
        return report_on(self._file)

    @staticmethod
    def reset() -> None:
        """Forget every answer and every pin. An imported frontend stays imported."""
        sessions.clear()
        last_pins.clear()
        gate_memory.clear()
        known_overloads.clear()
        backend_satisfies.cache_clear()
        for cached in (log_once, declared_dsl, dsl_of_state, digest_of_files):
            cached.cache_clear()


def _as_constant(version: VersionLike) -> VersionLike:
    """Have torch.compile specialise on an integer, where it would make it symbolic."""
    return operator.index(version) if isinstance(version, int) else version


def _check_afresh(file: FrameworkFile, needs: Needs) -> Any:
    """Check again what a gate has refused, so that the error has a real traceback."""
    session = guarded(check_needs, file, needs, FailureMemory())
    gate_memory.clear()  # It has passed after all, so the gate's memory is outdated.
    return session.cudnn


def _loaded_symbol(name: str) -> Any:
    """Read a name that a gate has loaded, in a way that torch.compile can trace."""
    value = sys.modules.get("cudnn")
    for attribute in split_name(name):
        value = getattr(value, attribute, None)
    return value


def _has_own_build(file: FrameworkFile) -> bool:
    pin = pin_for(file)
    copy = usable_own_build(pin)
    if copy is None:
        return False
    objection = objection_of_pin(pin, copy)
    return objection is None or not objection.fatal
