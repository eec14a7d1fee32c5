"""Find the pin, choose a copy, check it and import it, once for each framework."""

import os
import sys
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

from ._backend import load_backend, state_of_libraries
from ._choice import choose_copy, state_of_own_builds
from ._copies import Copy, copy_of_module
from ._cuda import steer_to_loaded_runtime
from ._errors import Failure, FrontendUnavailableError, guarded
from ._folders import folders_above
from ._importing import COMPILED_MODULE, import_copy
from ._memory import FailureMemory
from ._mismatches import POLICY_VARIABLE, enforce, objection_of_pin
from ._pins import Pin
from ._project import find_pin
from ._versions import satisfies

# A file of the framework, from which its pin is found. None means the working folder.
FrameworkFile: TypeAlias = str | None


@dataclass(eq=False)
class Session:
    """A `cudnn` module that has been checked against one framework's pin."""

    cudnn: Any
    copy: Copy
    is_compiled: bool  # A test's stub is not, and needs none of NVIDIA's libraries.

    # Once true, these stay true.
    backend_answers: bool = False
    backend_works: bool = False


sessions: dict[FrameworkFile, Session] = {}
last_pins: dict[FrameworkFile, Pin] = {}


def checked_session(file: FrameworkFile) -> Session:
    """Return a framework's session, or raise why it cannot have one."""
    if session := current_session(file):  # the fast path, for every dispatch
        return session
    return guarded(session_for, file, FailureMemory())


def session_for(
    file: FrameworkFile, memory: FailureMemory, specifiers: tuple[str, ...] = ()
) -> Session:
    """Return a framework's session. Start one if `cudnn` is new, or was swapped.

    A copy whose files show that it meets none of the specifiers is not imported.
    """
    session = current_session(file)
    if session is None:
        if os.name != "posix":
            raise FrontendUnavailableError(f"this shim needs Linux, not {sys.platform}")
        key = (file, specifiers, _state_of_choice(file))
        session = memory.attempt(key, partial(_start_session, file, specifiers))
        sessions[file] = session
    return session


def current_session(file: FrameworkFile) -> Session | None:
    """Return a framework's session if `cudnn` is still the module that it checked."""
    session = sessions.get(file)
    if session is None or sys.modules.get("cudnn") is not session.cudnn:
        return None
    if getattr(session.cudnn, "__version__", None) != session.copy.build.version:
        return None  # A test has patched the version.
    return session


def pin_for(file: FrameworkFile) -> Pin:
    """Return a framework's pin, as of the last attempt to start a session."""
    return last_pins.get(file) or _read_pin(file)


def _read_pin(file: FrameworkFile) -> Pin:
    if root := os.environ.get("CUDNN_VENDOR_ROOT"):
        if not os.path.isdir(root):
            raise FrontendUnavailableError(
                f"CUDNN_VENDOR_ROOT is {root}, which is no folder",
                "Correct it, or unset it.",
                Failure.RECORD,
            )
        return find_pin([Path(root).resolve()])

    start = Path(file or ".").resolve()
    trusted_users = {0, os.geteuid()}
    if start.exists():
        trusted_users.add(start.stat().st_uid)
    pin = find_pin(list(folders_above(start)))
    return pin._replace(trusted_users=frozenset(trusted_users))


def require_version(copy: Copy, specifiers: tuple[str, ...]) -> None:
    """Raise unless a copy meets one of the specifiers, or there are none."""
    for specifier in specifiers:
        if satisfies(copy.build.version, specifier):
            return
    if specifiers:
        cause = f"{copy} does not satisfy {' or '.join(specifiers)}"
        raise FrontendUnavailableError(cause, kind=Failure.UNMET)


def is_fake(cudnn: object) -> bool:
    """Return whether this is `cudnn_vendor.testing`'s fake, which no pin applies to."""
    return "__fake__" in vars(cudnn)


def _state_of_choice(file: FrameworkFile) -> tuple[object, ...]:
    """Return what can mend a failed start, other than an import or an install."""
    return (
        str(getattr(sys.modules.get("cudnn"), "__version__", None)),
        os.environ.get(POLICY_VARIABLE),
        os.environ.get("CUDNN_VENDOR_ROOT"),
        state_of_own_builds(last_pins.get(file, Pin())),
        state_of_libraries(),
    )


def _start_session(file: FrameworkFile, specifiers: tuple[str, ...]) -> Session:
    """Import `cudnn`, and check it. One that is imported already is never swapped."""
    pin = last_pins[file] = _read_pin(file)
    chosen = None  # It stays None where only the module itself can be checked.
    if "cudnn" not in sys.modules:
        chosen = choose_copy(pin)
    if chosen:
        enforce(objection_of_pin(pin, chosen))
        require_version(chosen, specifiers)
    cudnn = import_copy(pin, chosen)

    copy = copy_of_module(cudnn)
    # Another thread may have imported another copy first.
    if chosen and chosen.folder == copy.folder:
        copy = copy._replace(origin=chosen.origin)
    elif not is_fake(cudnn):
        enforce(objection_of_pin(pin, copy))

    is_compiled = copy.folder is not None and COMPILED_MODULE in sys.modules
    if is_compiled:
        load_backend()
        steer_to_loaded_runtime()
    return Session(cudnn, copy, is_compiled)
