"""Describe the frontend and the backend, whether or not they can be used."""

import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from ._cache_key import cache_key
from ._choice import choose_copy, passed_over
from ._copies import Copy, copy_of_module
from ._defects import Defect, defects_of
from ._errors import FrontendUnavailableError, Result, guarded
from ._gates import backend_version_or_none, gate_memory, why_not
from ._libraries import mapped_files
from ._mismatches import objection_of_pin
from ._needs import needs_any_frontend, needs_backend_from
from ._pins import Pin
from ._session import FrameworkFile, current_session, is_fake, pin_for, session_for


def report_on(file: FrameworkFile) -> dict[str, Any]:
    """Return what `Frontend.info` returns."""
    reason = why_not(file, needs_any_frontend)
    backend_reason = why_not(file, needs_backend_from, "0")
    pin = or_none(pin_for, file) or Pin()
    copy, backend = _copy_and_backend(file)
    return {
        "available": not reason,
        "reason": reason or None,
        "warning": or_none(_warning, file, pin),
        "pin": _describe_pin(pin),
        "version": copy.build.version if copy else None,
        "path": str(copy.folder) if copy and copy.folder else None,
        "origin": copy.origin if copy else None,
        "editable": str(copy.editable.folder) if copy and copy.editable else None,
        "provenance": copy.provenance if copy else None,
        "passed_over": or_none(passed_over, pin) or [],
        "backend_version": backend,
        "backend_reason": backend_reason or None,
        "backend_paths": mapped_files("libcudnn.so"),
        "cuda_runtime_paths": mapped_files("libcudart.so"),
        "known_defects": [defect.id for defect in defects_in_use(file)],
        "cache_key": or_none(cache_key, copy, backend),
    }


def defects_in_use(file: FrameworkFile) -> tuple[Defect, ...]:
    """Return the known defects of the copy that a framework gets."""
    copy, backend = _copy_and_backend(file)
    if copy is None:
        return ()
    return or_none(defects_of, copy.build, backend) or ()


def or_none(work: Callable[..., Result], *arguments: object) -> Result | None:
    """Call `work`, and return None if it fails."""
    with suppress(FrontendUnavailableError):
        return guarded(work, *arguments)
    return None


def _copy_and_backend(file: FrameworkFile) -> tuple[Copy | None, str | None]:
    """Return the copy that is in use or was refused, and the backend's version."""
    if session := or_none(session_for, file, gate_memory):
        return session.copy, backend_version_or_none(session, gate_memory)
    if "cudnn" in sys.modules:
        return or_none(copy_of_module, sys.modules["cudnn"]), None
    return or_none(lambda: choose_copy(pin_for(file))), None


def _warning(file: FrameworkFile, pin: Pin) -> str | None:
    session = current_session(file)
    if session is None or is_fake(session.cudnn):
        return None
    objection = objection_of_pin(pin, session.copy)
    return str(objection) if objection else None


def _describe_pin(pin: Pin) -> dict[str, Any] | None:
    if pin.build is None:
        return None
    return {
        "version": pin.build.version,
        "commit": pin.build.commit,
        "accept": pin.accept,
        "place": pin.place,
        "patches": [patch.name for patch in pin.build.patches],
    }
