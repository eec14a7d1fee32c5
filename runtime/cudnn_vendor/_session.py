"""Find the pin, choose a copy, check it and import it. Remember that for each framework."""

import os
import sys
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, TypeAlias

from ._backend import load_backend
from ._choice import choose_copy, state_of_own_builds
from ._copies import Copy, copy_of_module
from ._cuda import steer_to_loaded_runtime
from ._errors import CACHE_SIZE, Failure, FrontendUnavailableError, guarded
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


def checked_session(file: FrameworkFile) -> Session:
    """Return a framework's session, or raise why it cannot have one."""
    if session := current_session(file):  # the fast path, for every dispatch
        return session
    return guarded(session_for, file, FailureMemory())


def session_for(
    file: FrameworkFile, memory: FailureMemory, specifiers: tuple[str, ...] = ()
) -> Session:
    """Return a framework's session, and start one if `cudnn` is new or has been swapped.

    A copy whose files show that it meets none of the specifiers is not imported.
    """
    session = current_session(file)
    if session is None:
        pin = pin_for(file)
        key = (pin, specifiers, _state_of_choice(pin))
        session = memory.attempt(key, partial(_start_session, pin, specifiers))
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


@lru_cache(CACHE_SIZE)
def pin_for(file: FrameworkFile) -> Pin:
    """Return the pin of the framework that a file belongs to."""
    if os.name != "posix":
        raise FrontendUnavailableError(f"this shim needs Linux, not {sys.platform}")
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


def _state_of_choice(pin: Pin) -> tuple[object, ...]:
    """Return what can mend a failed start, other than an import or an install."""
    version = getattr(sys.modules.get("cudnn"), "__version__", None)
    return str(version), os.environ.get(POLICY_VARIABLE), state_of_own_builds(pin)


def _start_session(pin: Pin, specifiers: tuple[str, ...]) -> Session:
    """Import `cudnn`, and check it. One that is imported already is never swapped."""
    chosen = None  # With none, the module is checked only after the import.
    if "cudnn" not in sys.modules:
        chosen = choose_copy(pin)
    if chosen:
        enforce(objection_of_pin(pin, chosen))
        require_version(chosen, specifiers)
    cudnn = import_copy(pin, chosen)

    # Another thread may have imported another copy first, so the module is checked too.
    copy = copy_of_module(cudnn)
    if chosen and chosen.folder == copy.folder:
        copy = copy._replace(origin=chosen.origin)
    if copy != chosen and not is_fake(cudnn):
        enforce(objection_of_pin(pin, copy))

    is_compiled = copy.folder is not None and COMPILED_MODULE in sys.modules
    if is_compiled:
        load_backend()
        steer_to_loaded_runtime()
    return Session(cudnn, copy, is_compiled)
