"""Look up a dotted name in the frontend. Many names import something when read."""

import importlib.util
import sys
from functools import partial
from typing import Any

from ._errors import Failure, FrontendUnavailableError
from ._memory import FailureMemory
from ._shadows import shadow_remedy

_ABSENT = object()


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
    subject = f"cuDNN frontend {cudnn.__version__}"
    try:
        value = _attribute_or_submodule(holder, attribute)
    except (Exception, SystemExit) as error:
        # The frontend's own hint often blames the wrong package, so its cause is shown.
        cause = f"`{name}` of {subject} failed to load: {(error.__cause__ or error)!r}"
        remedy = shadow_remedy(error)
        raise FrontendUnavailableError(cause, remedy, Failure.UNMET) from error
    if value is _ABSENT:
        cause = f"{subject} has no `{name}`"
        raise FrontendUnavailableError(cause, kind=Failure.NO_SUCH_NAME)
    return value


def _attribute_or_submodule(holder: Any, attribute: str) -> Any:
    try:
        return getattr(holder, attribute)
    except RecursionError:
        pass  # `cudnn.experimental` recurses, and can still be imported.
    except AttributeError as error:
        if error.name not in (None, attribute):
            raise  # It was raised by something that the name imports.
    if not hasattr(holder, "__path__"):
        return _ABSENT
    full_name = f"{holder.__name__}.{attribute}"
    if full_name not in sys.modules and not importlib.util.find_spec(full_name):
        return _ABSENT
    submodule = importlib.import_module(full_name)
    # Python does this only on the first import, and the package may be newer than that.
    setattr(holder, attribute, submodule)
    return submodule
