"""A frontend's public Python names, and their parameters."""

import ast
from collections.abc import Iterator
from typing import Literal, NamedTuple

from .scopes import FUNCTIONS, Definition, Link, Scopes, strings

_DEPTH = 3
ParameterKind = Literal["positional-only", "positional", "keyword-only", "variadic"]


class Parameter(NamedTuple):
    kind: ParameterKind
    default: str | None


class Symbol(NamedTuple):
    # "opaque" is compiled, or from another package.
    kind: Literal["module", "class", "function", "value", "opaque"]
    parameters: dict[str, Parameter] | None = None
    home: str = ""  # where it is defined; several names can lead to one definition


def symbols(scopes: Scopes) -> dict[str, Symbol]:
    """The names of `cudnn`, of its public packages and top-level modules, and of their classes."""
    found: dict[str, Symbol] = {}
    for module in sorted(scopes.sources):
        if "._" not in module and (module in scopes.packages or module.count(".") == 1):
            found.setdefault(module, Symbol("module", home=module))
            for name in _exports(scopes, module):
                found.update(
                    _describe(scopes, f"{module}.{name}", scopes.resolve(module, name))
                )
    return found


def walk(scopes: Scopes, parts: list[str]) -> Iterator[Symbol | None]:
    """The symbol at each step of a dotted name. It ends in None where one is certainly absent."""
    found: Definition | Link = Link("cudnn", None)
    yield Symbol("module", home="cudnn")
    for part in parts[1:]:
        if isinstance(found, Link):
            module = found.module
            if found.name is not None or module not in scopes.sources:
                return
            if (
                part not in scopes.of(module)
                and f"{module}.{part}" not in scopes.sources
            ):
                yield from [None] if module not in scopes.unreadable else []
                return
            found = scopes.resolve(module, part)
        else:
            made_by = found.node.func if isinstance(found.node, ast.Call) else None
            owner = scopes.evaluate(found.module, made_by) if made_by else found
            if part not in (members := _members(scopes, owner)):
                yield from [None] if members else []
                return
            found = members[part]
        yield next(_describe(scopes, part, found))[1]


def _exports(scopes: Scopes, module: str) -> Iterator[str]:
    scope = scopes.of(module)
    listed = strings(scope.get("__all__"))
    for name, binding in scope.items():
        # A package's imports are its interface; a plain module's are its own business.
        ours = not isinstance(binding, Link) or (
            module in scopes.packages
            and binding.module.partition(".")[0] in ("cudnn", "")
        )
        if not name.startswith("_") and (ours or name in listed):
            yield name


def _describe(
    scopes: Scopes, path: str, found: Definition | Link, depth: int = 0
) -> Iterator[tuple[str, Symbol]]:
    if isinstance(found, Link):
        is_module = found.name is None and found.module in scopes.sources
        yield (
            path,
            Symbol("module", home=found.module) if is_module else Symbol("opaque"),
        )
        return
    home, node = f"{found.module}.{found.name}", found.node
    members: dict[str, Definition | Link] = {}
    if isinstance(node, FUNCTIONS):
        yield path, Symbol("function", _parameters(node), home)
    elif isinstance(node, ast.ClassDef):
        members = _members(scopes, found)
        constructor = members.get("__init__")
        signature = (
            _parameters(constructor.node)
            if isinstance(constructor, Definition)
            else None
        )
        yield path, Symbol("class", signature, home)
    else:
        if isinstance(node, ast.Call):  # it may make a namespace object, as for NSA
            members = _members(scopes, scopes.evaluate(found.module, node.func))
        yield path, Symbol("value", home=home)
    for name, member in members.items():
        if not name.startswith("_") and depth < _DEPTH:
            yield from _describe(scopes, f"{path}.{name}", member, depth + 1)


def _members(
    scopes: Scopes, found: object, depth: int = 0
) -> dict[str, Definition | Link]:
    if (
        not isinstance(found, Definition)
        or not isinstance(found.node, ast.ClassDef)
        or depth > 10
    ):
        return {}
    members, module = {}, found.module
    for base in reversed(found.node.bases):
        members.update(_members(scopes, scopes.evaluate(module, base), depth + 1))
    for name, node in scopes.bindings(module, found.node.body):
        if (
            isinstance(node, ast.Call)
            and ast.unparse(node.func) == "staticmethod"
            and node.args
        ):
            node = node.args[0]
        if isinstance(node, ast.AST):
            own = Definition(module, f"{found.name}.{name}", node)
            members[name] = scopes.evaluate(module, node) or own
    if "__getattr__" in members:  # a lazy namespace, which reads its module's table
        for name, link in scopes.tables(module):
            members.setdefault(name, scopes.resolve(*link))
    return members


def _parameters(node: ast.AST) -> dict[str, Parameter] | None:
    if not isinstance(node, FUNCTIONS):
        return None
    given = node.args
    kinds: dict[ParameterKind, list[ast.arg]] = {
        "positional-only": given.posonlyargs,
        "positional": given.args,
        "keyword-only": given.kwonlyargs,
    }
    required = len(given.posonlyargs) + len(given.args) - len(given.defaults)
    defaults = [*[None] * required, *given.defaults, *given.kw_defaults]
    named = [
        (argument.arg, kind)
        for kind, arguments in kinds.items()
        for argument in arguments
    ]
    found = {
        name: Parameter(kind, ast.unparse(default) if default else None)
        for (name, kind), default in zip(named, defaults, strict=True)
        if name not in ("self", "cls")
    }
    variadic = {"*args": given.vararg, "**kwargs": given.kwarg}
    return found | {
        name: Parameter("variadic", None) for name in variadic if variadic[name]
    }
