"""Resolve dotted names in the frontend."""

from __future__ import annotations

import importlib
import os
import sys

from ._outcomes import FrontendUnavailableError, describe

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def split(name: object) -> list[str]:
    """The parts of a dotted name, after `cudnn.`. Raises ValueError if it is not one."""
    if not isinstance(name, str) or not all(map(str.isidentifier, name.split("."))):
        raise ValueError(f'{name!r} is not a dotted name, such as "pygraph.sdpa"')
    return name.removeprefix("cudnn.").split(".")


def resolve(cudnn: Any, name: str) -> Any:
    """Walk to the leaf. A namespace can resolve while its members fail."""
    value, path = cudnn, "cudnn"
    for part in split(name):
        try:
            value = _child(value, part)
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            if isinstance(error, AttributeError) and part in describe(error):
                reason = f"cuDNN frontend {cudnn.__version__} has no `{path}.{part}`"
            else:
                from . import _shadows

                reason = f"`{path}.{part}` failed to load: {describe(error)}."
                reason += _shadows.blame(error)
            raise FrontendUnavailableError(reason) from error
        path += f".{part}"
    return value


def _child(parent: Any, name: str) -> Any:
    try:
        return getattr(parent, name)
    except (AttributeError, RecursionError):
        # Either a submodule that nothing imports eagerly, or `cudnn.experimental`, which recurses
        # when read as an attribute but can be imported by name.
        folders = parent.__dict__.get("__path__", ()) if isinstance(parent, type(sys)) else ()
        if not any(os.path.exists(f"{at}/{name}{end}") for at in folders for end in ("", ".py")):
            raise
    return importlib.import_module(f"{parent.__name__}.{name}")
