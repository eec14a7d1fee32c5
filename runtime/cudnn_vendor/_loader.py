"""Import the frontend once for the process."""

from __future__ import annotations

import os
import sys

from . import _backend, _copies, _native, _policy, _versions
from ._outcomes import FrontendUnavailableError, NotYetError, describe
from ._state import state

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from typing import Any

    from ._copies import Copy
    from ._pin import Pin


class _Redirect:
    """Sends `import cudnn` to one folder, and leaves every other import alone."""

    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name != "cudnn" or state.redirect is None:
            return None
        from importlib.util import spec_from_file_location

        return spec_from_file_location(name, f"{state.redirect}/__init__.py")


def restore_modules() -> None:
    """Something may have emptied sys.modules. A second import would abort in nanobind builds."""
    for name, module in state.modules.items():
        sys.modules.setdefault(name, module)


def peek(pin: Pin) -> Copy | None:
    """The copy that `load` would import, checked against the pin. None once one is imported."""
    if "cudnn" in sys.modules or state.modules or state.failure:
        return None
    copy = _copies.choose(pin, [])
    _policy.enforce(*_policy.objection(pin, copy))
    return copy


def load(pin: Pin) -> tuple[Any, Copy]:
    """Import the frontend, or take the one that is imported, and check it against the pin."""
    restore_modules()
    if copy := peek(pin):
        _import(copy, pin)
    if "cudnn" not in sys.modules and state.failure:
        raise FrontendUnavailableError(state.failure[0]) from state.failure[1]
    if sys.modules["cudnn"] is None:
        raise FrontendUnavailableError(
            "the cuDNN frontend is blocked: sys.modules['cudnn'] is None"
        )
    module = __import__(
        "cudnn"
    )  # waits for a thread that is importing it, unless that waits for us
    names = getattr(module, "__dict__", {})
    if getattr(names.get("__spec__"), "_initializing", False):
        raise NotYetError("the cuDNN frontend is still being imported")
    if names.get("_compiled_module") and not state.modules:
        loaded = dict(sys.modules)
        state.modules = {key: loaded[key] for key in loaded if key.partition(".")[0] == "cudnn"}
    if copy is None or copy.editable:
        copy = _copies.of_module(module, pin)
        _policy.enforce(*_policy.objection(pin, copy))
    _backend.steer_runtime()
    return module, copy


def _import(copy: Copy, pin: Pin) -> None:
    _refuse_fatal(copy, pin)
    _backend.prepare(copy.version)
    if copy.origin != "environment":
        state.redirect = copy.folder
        if _Redirect not in sys.meta_path:  # it stays: removal could make another thread skip one
            sys.meta_path.insert(0, _Redirect)
    import logging  # noqa: F401  # the frontend would import it, and add its fork hook after ours

    state.get_ahead_of_logging()
    try:
        __import__("cudnn")
        state.copy = copy
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        state.failure = _explain(error, copy, pin), error
        link: BaseException | None = error
        while link and link.__traceback__:  # its frames lead to the caller's, and all they hold
            link.__traceback__ = link.__context__ = None
            link = link.__cause__


def _refuse_fatal(copy: Copy, pin: Pin) -> None:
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


def _explain(error: BaseException, copy: Copy, pin: Pin) -> str:
    from . import _shadows

    cause, last = describe(error), error.__traceback__
    if isinstance(error, OSError) and "libcudnn" in cause:
        return f"{copy} cannot be imported without a cuDNN backend ({cause}). {_backend.remedy()}"
    while last and last.tb_next:
        last = last.tb_next
    place = f", at {last.tb_frame.f_code.co_filename}:{last.tb_lineno}" if last else ""
    remedy = _shadows.blame(error) or " " + pin.remedy(copy.origin, copy.version)
    return f"{copy} is installed but broken: importing it raised {cause}{place}.{remedy}"
