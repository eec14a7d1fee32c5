"""Find which parameters a function of the frontend takes."""

import inspect
import re
from contextlib import suppress
from typing import Any

from ._errors import Failure, FrontendUnavailableError
from ._symbols import split_name

# A comma inside any of these does not end a parameter.
_INNERMOST_GROUP = re.compile(
    r"""
    '[^']*' | "[^"]*"              # a string
    | \( [^()]* \) | \[ [^][]* \]  # a tuple, a list, or the arguments of a type
    | \{ [^{}]* \} | < [^<>]* >    # a dict, or the repr of an object
    """,
    re.VERBOSE,
)

_COLUMNS_OF_RESULTS = ("outputs", "reinfer")  # These name no parameters.

# For each dotted name: the function that was last seen there, and its overloads.
known_overloads: dict[str, tuple[object, list[set[str]]]] = {}


def require_parameters(
    cudnn: Any, name: str, value: Any, wanted: tuple[str, ...]
) -> None:
    """Raise unless one overload of a function or a class takes all of `wanted`."""
    function = vars(value).get("__init__", value) if inspect.isclass(value) else value
    last_seen, overloads = known_overloads.get(name, (None, []))
    if not overloads or last_seen is not function:
        overloads = _overloads_of_symbol(cudnn, name, function)
        known_overloads[name] = (function, overloads)

    missing = min((set(wanted) - overload for overload in overloads), key=len)
    if missing:
        cause = f"`{name}` has no parameter {', '.join(sorted(missing))}"
        if any("**kwargs" in overload for overload in overloads):
            cause += ". It takes **kwargs, but may ignore what it does not know"
        raise FrontendUnavailableError(cause, kind=Failure.UNMET)


def _overloads_of_symbol(cudnn: Any, name: str, function: Any) -> list[set[str]]:
    try:
        overloads = _overloads(function)
    except (TypeError, ValueError) as error:
        cause = f"the parameters of `{name}` cannot be read: {error}"
        raise FrontendUnavailableError(cause, kind=Failure.UNMET) from error
    *holders, method = split_name(name)
    if holders[-1:] == ["pygraph"] and "**kwargs" in overloads[0]:
        return _overloads_of_graph_method(cudnn, method, function, overloads[0])
    return overloads


def _overloads(function: Any) -> list[set[str]]:
    """Return the names of each overload's parameters, with any `*` or `**`."""
    if not hasattr(function, "__code__") and (found := _in_docstring(function)):
        return found
    parameters = inspect.signature(function).parameters.values()
    return [{_name_of_parameter(str(parameter)) for parameter in parameters}]


def _in_docstring(function: Any) -> list[set[str]]:
    """Return a compiled function's overloads, from lines like `1. f(a: int) -> int`."""
    name = re.escape(getattr(function, "__name__", ""))
    signature_line = rf"(?m)^(?:\d+\. )?{name}\((.*)\) -> "
    overloads = []
    for listed in re.findall(signature_line, function.__doc__ or ""):
        flat = listed
        while _INNERMOST_GROUP.search(flat):
            flat = _INNERMOST_GROUP.sub("", flat)
        overloads.append({_name_of_parameter(text) for text in flat.split(", ")})
    return overloads


def _name_of_parameter(text: str) -> str:
    """Turn `scale: float = 1.0` into `scale`."""
    return re.split("[:=]", text)[0].strip()


def _overloads_of_graph_method(
    cudnn: Any, method: str, function: Any, declared: set[str]
) -> list[set[str]]:
    """Return the overloads of a method of `pygraph` that forwards `**kwargs`.

    From 1.27.0, those are made from a table, and wrap the compiled methods.
    """
    own = declared | _parameters_in_table(function)
    with suppress(AttributeError, TypeError, ValueError):  # It may forward to nothing.
        if method == "execute_plan_at_index":
            target = cudnn.pygraph.execute
        else:
            compiled = cudnn._compiled_module  # pylint: disable=protected-access
            target = getattr(compiled.backend_graph, method)
        return [own | forwarded for forwarded in _overloads(target)]
    return [own]


def _parameters_in_table(function: Any) -> set[str]:
    """Return the keywords that a generated method of `pygraph` handles itself.

    The frontend lists them nowhere but in the method's closure, as a dict like
    `{"inputs": ("q", "k"), "attrs": ("scale",), "outputs": ("O",)}`.
    The tests of cudnn-vendor compare the result with real releases.
    """
    if not inspect.isfunction(function):
        return set()
    closure = inspect.getclosurevars(function).nonlocals
    row = closure.get("spec", closure)  # Some methods hold the columns one by one.
    names: set[str] = set()
    for column, cell in row.items():
        if isinstance(cell, tuple) and column not in _COLUMNS_OF_RESULTS:
            names.update(item for item in cell if isinstance(item, str))
    return names
