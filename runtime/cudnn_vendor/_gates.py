"""Check what a caller needs. `check_needs` raises, and `why_not` gives the reason."""

import logging
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache

from ._backend import (
    backend_satisfies,
    require_backend_loaded,
    require_backend_working,
    state_of_libraries,
)
from ._defects import NEEDS_NEW_BACKEND, Defect, defects_of
from ._dsl import declared_dsl, require_dsl
from ._errors import (
    CACHE_SIZE,
    Failure,
    FrontendUnavailableError,
    guarded,
    log_once,
)
from ._memory import FailureMemory
from ._needs import Needs
from ._parameters import require_parameters
from ._session import FrameworkFile, Session, require_version, session_for
from ._symbols import look_up
from ._versions import as_version

# Gates share this. A function that raises uses a new one, so its traceback is real.
gate_memory = FailureMemory()


def why_not(
    file: FrameworkFile, read_needs: Callable[..., Needs], *arguments: object
) -> str:
    """Return why the needs in a gate's arguments are not met, or "" if they are."""
    try:
        needs = read_needs(*arguments)
        guarded(check_needs, file, needs, gate_memory)
    except FrontendUnavailableError as error:
        is_mistake = error.kind in (Failure.MALFORMED, Failure.MISMATCH)
        log_once(logging.WARNING if is_mistake else logging.INFO, str(error))
        return str(error)
    return ""


# This is what `torch.compiler.assume_constant_result` does, without importing torch.
# torch.compile then calls the function as it traces, and a gate causes no graph break.
# The compiled graph keeps the answer that it was traced with.
# The tests of cudnn-vendor check this against torch 2.11.
# pylint: disable-next=protected-access
why_not._dynamo_marked_constant = True  # type: ignore[attr-defined]


def check_needs(file: FrameworkFile, needs: Needs, memory: FailureMemory) -> Session:
    """Return the framework's session, or raise at the first need that is not met."""
    session = session_for(file, memory, needs.frontend)
    require_version(session.copy, needs.frontend)
    if needs.backend:
        _require_backend(session, needs.backend, memory)
    if needs.dsl is True:
        require_dsl((declared_dsl(session.copy.folder),))
    elif needs.dsl:
        require_dsl(needs.dsl)
    if needs.without_defects:
        backend = backend_version_or_none(session, memory)
        for defect in defects_of(session.copy.build, backend):
            if defect.id in needs.without_defects:
                raise _defect_failure(session, defect)
    for name in needs.symbols:
        look_up(session.cudnn, name, memory)
    for name, wanted in needs.parameters:
        value = look_up(session.cudnn, name, memory)
        if wanted:
            require_parameters(session.cudnn, name, value, wanted)
    return session


def backend_version_of(session: Session, memory: FailureMemory) -> str:
    """Ask the frontend for the backend's version, once that is known to be safe."""
    if not session.backend_answers and _uses_real_backend(session):
        memory.attempt(("backend", state_of_libraries()), require_backend_loaded)
        session.backend_answers = True
    return _dotted_version(session.cudnn.backend_version())


def backend_version_or_none(session: Session, memory: FailureMemory) -> str | None:
    """Return the backend's version, or None if it has none to give."""
    with suppress(FrontendUnavailableError):
        return guarded(backend_version_of, session, memory)
    return None


def _require_backend(
    session: Session, specifiers: tuple[str, ...], memory: FailureMemory
) -> None:
    version = backend_version_of(session, memory)
    if not any(backend_satisfies(version, specifier) for specifier in specifiers):
        cause = f"cuDNN backend {version} does not satisfy {' or '.join(specifiers)}"
        raise FrontendUnavailableError(cause, kind=Failure.UNMET)
    if not session.backend_works and _uses_real_backend(session):
        memory.attempt(("parts", state_of_libraries()), require_backend_working)
        session.backend_works = True
    if NEEDS_NEW_BACKEND in defects_of(session.copy.build, version):
        raise _defect_failure(session, NEEDS_NEW_BACKEND)


def _uses_real_backend(session: Session) -> bool:
    """Return False where a test has stubbed the frontend, or its `backend_version`."""
    module = getattr(session.cudnn.backend_version, "__module__", None) or "cudnn"
    return session.is_compiled and module.partition(".")[0] == "cudnn"


@lru_cache(CACHE_SIZE)
def _dotted_version(encoded: int) -> str:
    return str(as_version(encoded))


def _defect_failure(session: Session, defect: Defect) -> FrontendUnavailableError:
    return FrontendUnavailableError(
        f"{session.copy} has the defect {defect.id}: {defect.effect}",
        f"To avoid it, {defect.remedy}.",
        Failure.DEFECT,
    )
