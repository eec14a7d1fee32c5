"""Describe the pin, the chosen copy and the backend, for logs, bug reports and cache keys."""

from __future__ import annotations

import json
import sys

from . import _copies, _defects, _gates, _native, _pin, _policy, _records
from ._outcomes import FrontendUnavailableError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, TypeVar

    from ._state import Memo

    T = TypeVar("T")


def or_none(work: Callable[[], T]) -> T | None:
    try:
        return _gates.attempt(work)
    except FrontendUnavailableError:
        return None


def collect(memo: Memo, reason: str, backend_reason: str) -> dict[str, Any]:
    """The result of `info()`, given why the frontend and the backend are unusable, if they are."""
    pin = memo.pin or _pin.Pin()
    passed_over: list[str] = []
    copy = or_none(lambda: _copies.choose(pin, passed_over))
    if memo.loaded:
        copy = copy if copy and copy.folder == memo.loaded[1].folder else memo.loaded[1]
    elif "cudnn" in sys.modules:
        copy = or_none(lambda: _copies.of_module(sys.modules["cudnn"], pin))
    stored = f"{copy.folder}/{_records.PROVENANCE}" if copy and copy.provenance else None
    return {
        "available": not reason,
        "reason": reason or None,
        "pin": pin.identity
        and {
            "version": pin.identity.version,
            "commit": pin.identity.commit,
            "place": pin.place,
            "patches": [patch.name for patch in pin.identity.patches],
            "accept": pin.accept,
        },
        "version": copy and copy.version,
        "path": copy and copy.folder,
        "origin": copy and copy.origin,
        "editable": copy and copy.editable and copy.editable.folder,
        "provenance": stored and or_none(lambda: json.loads(_records.read_bytes(stored))),
        "warning": or_none(lambda: _policy.objection(pin, copy)[0])
        if copy and not reason
        else None,
        "passed_over": passed_over,
        "backend_version": None if backend_reason else memo.backend,
        "backend_reason": backend_reason or None,
        "backend_paths": _native.mapped("libcudnn.so"),
        "cuda_runtime_paths": _native.mapped("libcudart.so"),
        "known_defects": list(_defects.of_build(copy.version, copy.provenance, memo.backend))
        if copy
        else [],
    }
