"""Test both sides of a gate with no GPU and no frontend."""

import importlib
import itertools
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from types import ModuleType, SimpleNamespace
from typing import Any

from . import _core, _frontend
from ._core import FrontendUnavailableError

__all__ = ["fake_frontend", "requires_frontend", "reset"]


def _loaded_shims() -> Iterator[Any]:
    """Every shim in this process: ours, and each framework's copy."""
    for name, module in list(sys.modules.items()):
        if name.endswith(("cudnn_vendor", "cudnn_vendor._core")):
            yield module


def _older_copies() -> list[Any]:
    """The `testing` of each copy of 0.1.0 or 0.2.0, which have no core."""
    packages = (each for each in _loaded_shims() if hasattr(each, "__path__"))
    older = (each for each in packages if not hasattr(each, "_core"))
    return [importlib.import_module(f"{each.__name__}.testing") for each in older]


def reset() -> None:
    """Forget every remembered answer and pin. A frontend that was imported stays imported."""
    for core in (each for each in _loaded_shims() if hasattr(each, "memos")):
        for memo in list(core.memos.values()):
            memo.clear()
        core.log_once.cache_clear()
        core.content_of.cache_clear()
    for testing in _older_copies():
        testing.reset()


@contextmanager
def fake_frontend(
    version: str | None = "1.23.0",
    *,
    backend: str | None = "9.12.0",
    symbols: Mapping[str, object] | None = None,
) -> Iterator[Any]:
    """Stand a fake in for `cudnn`, and yield it. No shim checks it against its pin.

    `version=None` means no frontend, and `backend=None` no backend. `symbols` maps dotted names to
    their values. `handle()` and `get_handle()` give numbered fake handles.
    """
    fake = None if version is None else _make(version, backend, symbols or {})
    # Only the top entry is swapped. With `cudnn._compiled_module` left where it is, nothing can
    # load the extension a second time, which would abort the process.
    modules: dict[str, Any] = sys.modules
    before = modules.get("cudnn", ...)
    try:
        with ExitStack() as stack:
            for testing in _older_copies():
                stack.enter_context(testing.fake_frontend(None))
            modules["cudnn"] = fake
            reset()
            yield fake
    finally:
        modules.pop("cudnn", None)
        if before is not ...:
            modules["cudnn"] = before
        reset()


def _make(
    version: str, backend: str | None, symbols: Mapping[str, object]
) -> ModuleType:
    numbers = itertools.count(1)
    streams: dict[int, int] = {}

    def backend_version() -> int:
        if backend is None:
            raise FrontendUnavailableError(
                f"the fake has no cuDNN backend. {_core.backend_remedy()}"
            )
        return _core.Frontend.encode_cudnn_frontend_version(backend)

    fake = ModuleType("cudnn")
    vars(fake).update(
        __version__=version,
        __fake__=True,
        backend_version=backend_version,
        create_handle=lambda: next(numbers),
        set_stream=lambda handle, stream: streams.update({handle: stream}),
        get_stream=lambda handle: streams.get(handle, 0),
    )
    for name, value in symbols.items():
        *parents, leaf = name.removeprefix("cudnn.").split(".")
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

    verdict = _frontend.of_caller().supports(**needs)
    return pytest.mark.skipif(not verdict, reason=verdict.reason)
