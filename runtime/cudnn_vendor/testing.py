"""Test both sides of a gate with no GPU and no frontend."""

from __future__ import annotations

import itertools
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from types import ModuleType, SimpleNamespace
from typing import Any

from . import _backend, _caller, _symbols, _versions
from ._outcomes import FrontendUnavailableError
from ._state import state

__all__ = ["fake_frontend", "requires_frontend", "reset"]


def reset() -> None:
    """Forget every remembered answer and pin. A frontend that was imported stays imported."""
    for memo in list(state.memos.values()):
        memo.clear()
    state.logged.clear()
    state.failure = state.redirect = None


@contextmanager
def fake_frontend(
    version: str | None = "1.23.0",
    *,
    backend: str | None = "9.12.0",
    symbols: Mapping[str, object] | None = None,
) -> Iterator[Any]:
    """Stand a fake in for `cudnn`, and yield it. It is not checked against the pin.

    `version=None` means no frontend, and `backend=None` no backend. `symbols` maps dotted names to
    their values. `handle()` and `get_handle()` give numbered fake handles.
    """
    fake = None if version is None else _make(version, backend, symbols or {})
    # Only the top entry is swapped. With `cudnn._compiled_module` left where it is, nothing can
    # load the extension a second time, which would abort the process.
    modules: dict[str, Any] = sys.modules
    was_faked, before = state.faked, modules.get("cudnn", ...)
    modules["cudnn"], state.faked = fake, True
    reset()
    try:
        yield fake
    finally:
        modules.pop("cudnn", None)
        if before is not ...:
            modules["cudnn"] = before
        state.faked = was_faked
        reset()


def _make(version: str, backend: str | None, symbols: Mapping[str, object]) -> ModuleType:
    numbers = itertools.count(1)
    streams: dict[int, int] = {}

    def backend_version() -> int:
        if backend is None:
            raise FrontendUnavailableError(f"the fake has no cuDNN backend. {_backend.remedy()}")
        return _versions.encode(backend)

    fake = ModuleType("cudnn")
    vars(fake).update(
        __version__=version,
        backend_version=backend_version,
        create_handle=lambda: next(numbers),
        set_stream=lambda handle, stream: streams.update({handle: stream}),
        get_stream=lambda handle: streams.get(handle, 0),
    )
    for name, value in symbols.items():
        *parents, leaf = _symbols.split(name)
        holder: Any = fake
        for parent in parents:
            if not hasattr(holder, parent):
                setattr(holder, parent, SimpleNamespace())
            holder = getattr(holder, parent)
        setattr(holder, leaf, value)
    return fake


def requires_frontend(**needs: Any) -> Any:
    """A pytest mark that skips the test, with the gate's reason, unless `supports(**needs)`."""
    import pytest

    verdict = _caller.of_caller().supports(**needs)
    return pytest.mark.skipif(not verdict, reason=verdict.reason)
