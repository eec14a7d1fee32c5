"""Describe the pin, the chosen copy and the backend, for logs, bug reports and cache keys."""

from __future__ import annotations

import sys
from copy import deepcopy

from . import _copies, _gates, _native, _pin

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from ._frontend import Frontend


def _attempt(work: Callable[[], Any], otherwise: Any = None) -> Any:
    try:
        return work()
    except KeyboardInterrupt:
        raise
    except BaseException:
        return otherwise


def collect(frontend: Frontend) -> dict[str, Any]:
    verdict = frontend.supports()
    pin = _attempt(lambda: _gates.pin(frontend), _pin.Pin())
    passed_over: list[str] = []
    copy = _attempt(lambda: _copies.choose(pin, passed_over))
    if verdict:
        used = _gates.loaded(frontend)[1]
        copy = copy if copy and copy.folder == used.folder else used
    elif "cudnn" in sys.modules:
        copy = _attempt(lambda: _copies.of_module(sys.modules["cudnn"]))
    backend = frontend.supports(backend=">=0")
    return {
        "available": bool(verdict),
        "reason": verdict.reason or None,
        "pin": pin.version
        and {
            "version": pin.version,
            "commit": pin.commit(),
            "place": pin.place,
            "patches": list(pin.patches.values()),
        },
        "version": copy and copy.version,
        "path": copy and copy.folder,
        "origin": copy and copy.origin,
        "provenance": copy and deepcopy(copy.provenance),
        "warning": _attempt(lambda: _pin.mismatch(pin, copy) or _pin.difference(pin, copy))
        if verdict
        else None,
        "passed_over": passed_over,
        "backend_version": _attempt(lambda: _gates.backend_version(frontend)) if backend else None,
        "backend_reason": backend.reason or None,
        "backend_paths": _native.mapped("libcudnn.so"),
        "cuda_runtime_paths": _native.mapped("libcudart.so"),
        "known_defects": [defect["id"] for defect in _gates.defects(copy)] if copy else [],
    }
