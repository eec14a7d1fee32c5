"""Import the frontend in a folder with no backend, and describe all that it loaded."""

import ctypes
import enum
import importlib
import inspect
import json
import os
import re
import sys
from types import FunctionType, ModuleType
from typing import Any

Description = dict[str, Any]

_DUNDERS = ("__init__", "__call__", "__getattr__")
# From 1.27.0, loops make most methods of `pygraph`, in one of three ways. Each way
# keeps the names of a method's `*args` in these variables of its closure.
_LISTS_OF_POSITIONS = (("argnames",), ("pos",), ("input_ports", "attr_kws"))


def main(folder: str, result_path: str) -> None:
    """Write the names of each of the frontend's modules to a file, as JSON."""
    _hide_backend()
    sys.path.insert(0, folder)
    importlib.import_module("cudnn")
    modules = {
        name: _names_in(module, name, "")
        for name, module in list(sys.modules.items())
        if name.partition(".")[0] == "cudnn"
    }
    with open(result_path, "w", encoding="utf-8") as file:
        json.dump(modules, file)


def _hide_backend() -> None:
    """Answer a request for cuDNN with this program. Up to 1.14.1 one has to succeed."""

    class Library(ctypes.CDLL):
        def __init__(self, name: Any, *arguments: Any, **keywords: Any) -> None:
            is_backend = "libcudnn" in str(name)
            super().__init__(None if is_backend else name, *arguments, **keywords)

    vars(ctypes)["CDLL"] = Library


def _names_in(owner: object, module: str, prefix: str) -> dict[str, Description]:
    members = dict(vars(owner))
    if isinstance(owner, enum.EnumMeta):
        # From Python 3.11, an enum may hold a descriptor in a member's place.
        members.update(owner.__members__)
    return {
        name: _describe(value, module, prefix + name)
        for name, value in members.items()
        if name in _DUNDERS or not re.fullmatch(r"__\w+__", name)
    }


def _describe(value: Any, module: str, place: str) -> Description:
    """Describe the object that has a qualified name in a module."""
    if isinstance(value, ModuleType):
        return {"form": "link", "target": [value.__name__]}
    is_in_class = "." in place
    is_function = callable(value) and not isinstance(value, type)
    if isinstance(value, (staticmethod, classmethod)):
        is_bound = isinstance(value, classmethod)
        return _function(value.__func__, module, place, is_bound=is_bound)
    if is_function and is_in_class:
        is_bound = hasattr(value, "__get__")
        return _function(value, module, place, is_bound=is_bound)

    home = _home(value)
    if home and home != [module, *place.split(".")]:
        return {"form": "link", "target": home}
    if isinstance(value, type) and home:
        bases = [[base.__module__, base.__qualname__] for base in value.__bases__]
        names = _names_in(value, module, f"{place}.")
        return {"form": "class", "bases": bases, "names": names}
    if is_function:
        return _function(value, module, place, is_bound=False)
    if isinstance(value, type):
        return {"form": "opaque"}
    return {"form": "value", "target": _home(type(value))}


def _home(value: Any) -> list[str] | None:
    """Return the module and the attributes under which an object was defined."""
    if not callable(value):
        return None
    module = str(getattr(value, "__module__", ""))
    # A pybind11 function's qualified name starts with that of a capsule.
    for name in ("__qualname__", "__name__"):
        path = str(getattr(value, name, "")).split(".")
        found = sys.modules.get(module)
        for part in path:
            found = getattr(found, "__dict__", {}).get(part)
        if found is value:
            return [module, *path]
    return None


def _function(value: Any, module: str, place: str, *, is_bound: bool) -> Description:
    original = inspect.unwrap(value)
    if not isinstance(original, FunctionType):
        lines = _stated_signatures(value)
        return {"form": "function", "signatures": lines, "is_bound": is_bound}
    is_in_place = (original.__module__, original.__qualname__) == (module, place)
    # A function that is made in a loop may have been given its names afterwards.
    has_own_name = original.__code__.co_name == place.rpartition(".")[2]
    is_as_written = is_in_place and has_own_name
    description: Description = {
        "form": "function",
        "signatures": [_python_signature(value)],
        "is_bound": is_bound,
        "is_as_written": is_as_written,
    }
    takes_args = original.__code__.co_flags & inspect.CO_VARARGS
    if place.startswith("pygraph.") and takes_args and not is_as_written:
        description["positions"] = _positions(original)
    return description


def _positions(method: FunctionType) -> list[str] | None:
    """Return the names that a method gives to its `*args`, if its closure has them."""
    closure = inspect.getclosurevars(method).nonlocals
    for variables in _LISTS_OF_POSITIONS:
        lists = [closure.get(variable) for variable in variables]
        if all(isinstance(names, (tuple, list)) for names in lists):
            return [str(name) for variable in variables for name in closure[variable]]
    return None


def _python_signature(function: Any) -> str:
    """Return the signature of the outermost wrapper, since a call meets that one."""
    try:
        signature = inspect.signature(function, follow_wrapped=False)
    except (ValueError, TypeError):
        return ""
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in signature.parameters.values()
    ]
    return str(signature.replace(parameters=parameters))


def _stated_signatures(function: Any) -> list[str]:
    """Return a compiled function's signatures, one for each overload."""
    if from_nanobind := getattr(function, "__nb_signature__", None):
        count = len(from_nanobind)
        return str(function.__doc__).splitlines()[:count]
    name = re.escape(getattr(function, "__name__", ""))
    text = str(function.__doc__)
    overloads = re.findall(rf"(?m)^\d+\. ({name}\(.*)", text)
    return overloads or re.findall(rf"\A{name}\(.*", text)


if __name__ == "__main__":
    main(*sys.argv[1:])
    # Some releases crash while the interpreter shuts down.
    os._exit(0)
