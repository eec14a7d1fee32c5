"""Resolve dotted names in the frontend, and check their parameters."""

from __future__ import annotations

import importlib
import os
import sys

from . import _loader
from ._outcomes import FrontendUnavailableError, describe

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def split(name: object) -> list[str]:
    if not isinstance(name, str) or not all(map(str.isidentifier, name.split("."))):
        raise ValueError(f'{name!r} is not a dotted name, such as "pygraph.sdpa"')
    return name.removeprefix("cudnn.").split(".")


def resolve(cudnn: Any, name: str) -> Any:
    """Walk to the leaf. A namespace can resolve while its members fail."""
    return _loader.exclusively(lambda: _walk(cudnn, name))


def _walk(cudnn: Any, name: str) -> Any:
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


def check_parameters(value: Any, name: str, wanted: tuple[str, ...]) -> None:
    import inspect

    try:
        declared = inspect.signature(value).parameters.values()
    except (TypeError, ValueError) as error:
        raise FrontendUnavailableError(
            f"the signature of `{name}` cannot be read, so it proves no parameter. "
            "Gate on the frontend's version instead."
        ) from error
    named = {p.name for p in declared if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)}
    if missing := [parameter for parameter in wanted if parameter not in named]:
        loose = any(p.kind is p.VAR_KEYWORD for p in declared)
        raise FrontendUnavailableError(
            f"`{name}` has no parameter {', '.join(missing)}"
            + (" (it takes **kwargs, which proves nothing)" if loose else "")
        )
