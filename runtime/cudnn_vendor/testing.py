"""Test both sides of a gate with no GPU and no frontend."""

import itertools
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from types import ModuleType, SimpleNamespace
from typing import Any

from ._caller import calling_file
from ._errors import Failure, FrontendUnavailableError
from ._frontend import Frontend
from ._remedies import backend_remedy
from ._symbols import split_name
from ._versions import encode_version

__all__ = ["fake_frontend", "requires_frontend", "reset"]


def reset() -> None:
    """Call `reset()` of this shim, and of each framework's copy that is imported."""
    Frontend.reset()
    for name, module in list(sys.modules.items()):
        if name.endswith("_cudnn_vendor") and hasattr(module, "reset"):
            module.reset()


@contextmanager
def fake_frontend(
    version: str | None = "1.23.0",
    *,
    backend: str | None = "9.12.0",
    symbols: Mapping[str, object] | None = None,
) -> Iterator[Any]:
    """Stand a fake in for `cudnn`, and yield it. No shim checks it against its pin.

    `version=None` means no frontend, and `backend=None` no backend.
    `symbols` maps dotted names to their values.
    `handle()` and `get_handle()` give numbered fake handles.
    """
    fake = None if version is None else _make_fake(version, backend, symbols or {})
    # Only the top entry is swapped. With `cudnn._compiled_module` left where it is,
    # nothing can load the extension a second time, which would abort the process.
    modules: dict[str, Any] = sys.modules
    before = {"cudnn": modules["cudnn"]} if "cudnn" in modules else {}
    modules["cudnn"] = fake
    reset()
    try:
        yield fake
    finally:
        modules.pop("cudnn", None)
        modules.update(before)
        reset()


def _make_fake(
    version: str, backend: str | None, symbols: Mapping[str, object]
) -> ModuleType:
    numbers = itertools.count(1)
    streams: dict[int, int] = {}

    def backend_version() -> int:
        if backend is None:
            raise FrontendUnavailableError(
                "the fake has no cuDNN backend", backend_remedy(), Failure.BACKEND
            )
        return encode_version(backend)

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
        *parents, leaf = split_name(name)
        holder: Any = fake
        for parent in parents:
            if not hasattr(holder, parent):
                setattr(holder, parent, SimpleNamespace())
            holder = getattr(holder, parent)
        setattr(holder, leaf, value)
    return fake


def requires_frontend(**needs: Any) -> Any:
    """Return a pytest mark that skips, with the reason, unless `supports(**needs)`."""
    import pytest  # Only this function needs it.

    verdict = Frontend(calling_file(1)).supports(**needs)
    return pytest.mark.skipif(not verdict, reason=verdict.reason)
