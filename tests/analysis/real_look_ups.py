"""A program that really looks names up in a release, as a user's code would.

It takes the release's folder and a file of JSON, and writes its answers to that file.
torch, the CuTe DSL and the like take gigabytes, so stand-ins take their place.
"""

import dis
import enum
import importlib
import importlib.machinery
import inspect
import json
import os
import random
import re
import sys
import types
from pathlib import Path

REQUIREMENTS = ("cuda", "cutlass", "jax", "ml_dtypes", "torch", "triton", "tvm_ffi")
ADDED_BY_DECORATORS = (
    "defvjp",
    "register_autograd",
    "register_fake",
    "set_name_prefix",
)
ABSENT = object()


class Anything(type):
    """The type of a stand-in, which serves as a value, a decorator or a base class."""

    def __getattr__(cls, name):
        if name.startswith("__") or not is_stand_in(cls):
            raise AttributeError(name)
        return stand_in()

    def __call__(cls, *arguments, **keywords):
        if not is_stand_in(cls):
            return super().__call__(*arguments, **keywords)
        if len(arguments) == 1 and is_decorated(arguments[0]):
            return decorated(arguments[0])
        return stand_in()

    def __iter__(cls):
        return iter(())

    def __int__(cls):
        return 1

    def _combined(cls, *others):
        return cls

    __getitem__ = __or__ = __ror__ = __add__ = __mul__ = __rmul__ = _combined
    __floordiv__ = __rfloordiv__ = __ge__ = __gt__ = __neg__ = _combined


class StandInModules:
    """Imports a module of stand-ins for each requirement."""

    def find_spec(self, name, path, target=None):
        if name.partition(".")[0] not in REQUIREMENTS:
            return None
        return importlib.machinery.ModuleSpec(name, self, is_package=True)

    def create_module(self, spec):
        return None

    def exec_module(self, module):
        module.__version__ = "99.0.0"
        module.__version_info__ = (99, 0, 0)
        module.__getattr__ = any_attribute


def any_attribute(name):
    return getattr(stand_in(), name)


def stand_in():
    return Anything("StandIn", (), {"_is_stand_in": True})


def is_stand_in(value):
    return isinstance(value, Anything) and "_is_stand_in" in vars(value)


def decorated(value):
    if inspect.isfunction(value):
        vars(value).update(dict.fromkeys(ADDED_BY_DECORATORS, stand_in()))
    return value


def is_decorated(value):
    return isinstance(value, (types.FunctionType, type)) and not is_stand_in(value)


def imported(name):
    """Return a module, or ABSENT. One that is there but fails to import raises."""
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        if f"{name}.".startswith(f"{error.name}."):
            return ABSENT
        raise


def attribute(owner, name):
    """Return an attribute, or ABSENT. A lazy one whose import fails raises."""
    try:
        return getattr(owner, name)
    except AttributeError as error:
        if name not in str(error):
            raise
        return ABSENT


def value_of(dotted):
    """Return what `from a.b import c` or `a.b.c` gives, or ABSENT."""
    owner_name, _, name = dotted.rpartition(".")
    if not owner_name:
        return imported(name)
    for owner in (imported(owner_name), value_of(owner_name)):
        if is_stand_in(owner):
            raise ImportError(f"{owner_name} is a stand-in")
        value = attribute(owner, name)
        if value is not ABSENT:
            return value
        if isinstance(owner, type):
            return value_on_instance(owner, name)
    return imported(dotted)


def value_on_instance(owner, name):
    """Return what only an instance has. Most classes need a GPU to make a real one."""
    if name in getattr(owner, "__dataclass_fields__", ()) or is_set_by(owner, name):
        return None
    if issubclass(owner, enum.Enum):
        return attribute(next(iter(owner)), name)
    if not hasattr(owner, "__getattr__"):
        return ABSENT
    instance = object.__new__(owner)
    if owner.__name__ == "pygraph" and name.startswith(("get_", "query_")):
        # These are asked of a graph that has been built.
        instance._lowered_graph = imported("cudnn._compiled_module").backend_graph
    return attribute(instance, name)


def is_set_by(owner, name):
    """Return whether the bytecode of a class's constructor stores an attribute."""
    if not inspect.isfunction(owner.__init__):
        return False
    steps = dis.get_instructions(owner.__init__)
    return any((step.opname, step.argval) == ("STORE_ATTR", name) for step in steps)


def keywords_of(value):
    """Return all the keywords that a function takes, or None if it does not tell."""
    if is_stand_in(value) or not inspect.isroutine(value):
        return None
    if inspect.ismethod(value) or inspect.isfunction(inspect.unwrap(value)):
        parameters = inspect.signature(value).parameters.values()
        if any(each.kind is each.VAR_KEYWORD for each in parameters):
            return None
        by_keyword = ("POSITIONAL_OR_KEYWORD", "KEYWORD_ONLY")
        return [each.name for each in parameters if each.kind.name in by_keyword]
    # A compiled function states each overload in a line of its docstring.
    stated = " ".join(re.findall(r"(?m)^(?:\d+\. )?\w+\(.*->.*", value.__doc__ or ""))
    if not stated or "**" in stated:
        return None
    return re.findall(r"[(,] ?(?!arg\d*:)(\w+): ", stated)


def can_import(dotted):
    try:
        return imported(dotted) is not ABSENT
    except Exception:
        return None


def answer(dotted, is_module):
    try:
        value = value_of(dotted)
    except Exception as error:
        return {"failure": repr(error)}
    if value is ABSENT:
        return {"is_there": False, "is_module": is_module}
    return {"is_there": True, "is_module": is_module, "keywords": keywords_of(value)}


def own_names(folder, chance, modules, names):
    """Yield a sample of the release's names, which it is asked for itself."""
    files = sorted(path.relative_to(folder) for path in folder.glob("cudnn/**/*.py"))
    chosen = chance.sample(files, min(modules, len(files)))
    for path in [Path("cudnn/__init__.py"), *chosen]:
        module = ".".join(path.with_suffix("").parts).removesuffix(".__init__")
        yield module
        try:
            found = list(names_in(importlib.import_module(module), module))
        except Exception:
            continue
        yield from chance.sample(found, min(names, len(found)))


def names_in(module, dotted):
    for name, value in sorted(vars(module).items()):
        if name.startswith("__"):
            continue
        yield f"{dotted}.{name}"
        if isinstance(value, type) and value.__module__.startswith("cudnn"):
            members = [member for member in dir(value) if not member.startswith("_")]
            yield from (f"{dotted}.{name}.{member}" for member in members)


def main(folder, file):
    sys.path.insert(0, str(folder))
    sys.meta_path.insert(0, StandInModules())
    question = json.loads(file.read_text())
    chance = random.Random(question["seed"])
    own = own_names(folder, chance, question["modules"], question["names_of_each"])
    # Imports go first, since reading a lazy name may make it importable.
    names = {name: can_import(name) for name in [*question["names"], *own]}
    answers = {name: answer(name, is_module) for name, is_module in names.items()}
    file.write_text(json.dumps(answers))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
    # Some releases crash while the interpreter shuts down.
    os._exit(0)
