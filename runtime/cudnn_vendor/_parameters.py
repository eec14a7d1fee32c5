"""Prove that a function of the frontend takes some parameters."""

from __future__ import annotations

import inspect
import re
from typing import Any

from . import _symbols
from ._outcomes import FrontendUnavailableError

# From 1.30.0 these are Python methods that hand their **kwargs, unchanged, to the compiled ones.
_WRAPPERS = re.compile(r"(?:cudnn\.)?pygraph\.(sdpa\w*)")
_WRAPPED = "_compiled_module.backend_graph"
_NESTED = re.compile(r"'[^']*'|\"[^\"]*\"|\([^()]*\)|\[[^\[\]]*\]|\{[^{}]*\}|<[^<>]*>")


def check(cudnn: Any, name: str, wanted: tuple[str, ...]) -> None:
    """Raise unless one signature of `name` has all the parameters."""
    signatures = _signatures(_symbols.resolve(cudnn, name))
    if not signatures:
        raise FrontendUnavailableError(
            f"the signature of `{name}` cannot be read, so it proves no parameter. "
            "Gate on the frontend's version instead."
        )
    loose = any(each.startswith("**") for names in signatures for each in names)
    if loose and (wrapper := _WRAPPERS.fullmatch(name)):
        try:
            inner = _signatures(_symbols.resolve(cudnn, f"{_WRAPPED}.{wrapper[1]}"))
            signatures, loose = [signatures[0] | names for names in inner] or signatures, False
        except FrontendUnavailableError:
            pass
    missing = min(([each for each in wanted if each not in names] for names in signatures), key=len)
    if missing:
        raise FrontendUnavailableError(
            f"`{name}` has no parameter {', '.join(missing)}"
            + (" (it takes **kwargs, which proves nothing)" if loose else "")
        )


def _signatures(value: Any) -> list[set[str]]:
    """The parameters of each overload, with stars on the variadic ones."""
    function = vars(value).get("__init__", value) if inspect.isclass(value) else value
    if not hasattr(function, "__code__") and (documented := _from_docstring(function)):
        return documented
    try:
        declared = inspect.signature(value).parameters.values()
    except (TypeError, ValueError):
        return []
    stars = {"VAR_POSITIONAL": "*", "VAR_KEYWORD": "**"}
    return [{stars.get(each.kind.name, "") + each.name for each in declared}]


def _from_docstring(function: Any) -> list[set[str]]:
    """pybind11 and nanobind start a docstring with the signature, and repeat it for overloads."""
    name, text = getattr(function, "__name__", None), function.__doc__
    if not isinstance(name, str) or not isinstance(text, str) or not text.startswith(f"{name}("):
        return []
    found = []
    for listed in re.findall(rf"(?m)^(?:\d+\. )?{re.escape(name)}\((.*)\) -> ", text):
        while (flat := _NESTED.sub("", listed)) != listed:  # annotations and defaults hold commas
            listed = flat
        found.append(set(re.findall(r"(?:^|, )(\*{0,2}\w+)(?=:|=|,|$)", listed)))
    return found
