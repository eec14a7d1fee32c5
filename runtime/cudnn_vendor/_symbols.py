"""Look up a dotted name in the frontend. Many of its names import something when read."""

import importlib
from functools import partial
from typing import Any

from ._errors import Failure, FrontendUnavailableError
from ._memory import FailureMemory
from ._shadows import shadow_remedy


def split_name(name: str) -> list[str]:
    """Split a dotted name, which may start with `cudnn.`."""
    return name.removeprefix("cudnn.").split(".")


def look_up(cudnn: Any, name: str, memory: FailureMemory) -> Any:
    """Return the value that a dotted name has now."""
    value = cudnn
    for attribute in split_name(name):
        if attribute in getattr(value, "__dict__", ()):
            value = getattr(value, attribute)
        else:
            load = partial(_load_attribute, cudnn, name, value, attribute)
            value = memory.attempt((name, id(value)), load)
    return value


def _load_attribute(cudnn: Any, name: str, holder: Any, attribute: str) -> Any:
    try:
        return _attribute_or_submodule(holder, attribute)
    except (Exception, SystemExit) as error:
        # The frontend's own hint often blames the wrong package, so its cause is shown.
        shown = repr(error.__cause__ or error)
        raise FrontendUnavailableError(
            f"`{name}` of cuDNN frontend {cudnn.__version__} failed to load: {shown}",
            shadow_remedy(error),
            Failure.UNMET,
        ) from error


def _attribute_or_submodule(holder: Any, attribute: str) -> Any:
    try:
        return getattr(holder, attribute)
    except (AttributeError, RecursionError):  # `cudnn.experimental` recurses.
        if not hasattr(holder, "__path__"):
            raise
    submodule = importlib.import_module(f"{holder.__name__}.{attribute}")
    # Python does this only on the first import, and the package may be newer than that.
    setattr(holder, attribute, submodule)
    return submodule
