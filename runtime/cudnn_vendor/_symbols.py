"""Look up a dotted name in the frontend. Many of its names import something when read."""

import importlib
from functools import partial
from typing import Any

from ._errors import Failure, FrontendUnavailableError
from ._memory import FailureMemory
from ._shadows import shadow_remedy


def parts_of(name: str) -> list[str]:
    """Split a dotted name, which may start with `cudnn.`."""
    return name.removeprefix("cudnn.").split(".")


def look_up(cudnn: Any, name: str, memory: FailureMemory) -> Any:
    """Return the value that a dotted name has now."""
    value = cudnn
    for part in parts_of(name):
        if part in getattr(value, "__dict__", ()):
            value = getattr(value, part)
        else:
            load = partial(_load_attribute, cudnn, name, value, part)
            value = memory.attempt((name, id(value)), load)
    return value


def _load_attribute(cudnn: Any, name: str, holder: Any, part: str) -> Any:
    try:
        return _attribute_or_submodule(holder, part)
    except (Exception, SystemExit) as error:
        # The frontend's own hint often blames the wrong package, so its cause is shown.
        raise FrontendUnavailableError(
            f"`{name}` of cuDNN frontend {cudnn.__version__} failed to load: "
            f"{error.__cause__ or error!r}",
            shadow_remedy(error),
            Failure.UNMET,
        ) from error


def _attribute_or_submodule(holder: Any, part: str) -> Any:
    try:
        return getattr(holder, part)
    except (AttributeError, RecursionError):  # `cudnn.experimental` recurses.
        if not hasattr(holder, "__path__"):
            raise
    return importlib.import_module(f"{holder.__name__}.{part}")
