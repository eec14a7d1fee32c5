"""Find the attributes that a class's code sets on its instances."""

import ast
from collections.abc import Iterator

# This stands for an attribute whose name is computed.
ANY = "*"


def set_by(node: ast.ClassDef) -> Iterator[str]:
    """Yield the attributes that a class's code sets on its instances."""
    # A `__setattr__` stores only what other code sets.
    body = [each for each in node.body if getattr(each, "name", "") != "__setattr__"]
    for statement in _statements(body):
        match statement:
            case ast.Assign(targets=[ast.Name(id="__slots__")], value=slots):
                for item in ast.walk(slots):
                    if isinstance(item, ast.Constant):
                        yield str(item.value)
            case ast.Assign(targets=targets):
                for target in targets:
                    yield from _attributes_in(target)
            case ast.AnnAssign(target=target) | ast.For(target=target):
                yield from _attributes_in(target)
            case ast.Expr(value=ast.Call() as call):
                yield from _attributes_set_by(call)


def _attributes_in(target: ast.expr) -> Iterator[str]:
    match target:
        case ast.Attribute(value=ast.Name(id="self" | "cls"), attr=name):
            yield name
        case ast.Tuple(elts=targets) | ast.List(elts=targets):
            for inner in targets:
                yield from _attributes_in(inner)
        case ast.Subscript(value=ast.Attribute(attr="__dict__"), slice=key):
            yield _attribute_named_by(key)


def _attributes_set_by(call: ast.Call) -> Iterator[str]:
    match call.func, call.args:
        case (
            ast.Name(id="setattr") | ast.Attribute(attr="__setattr__"),
            [ast.Name(id="self" | "cls"), name, _],
        ):
            yield _attribute_named_by(name)
        case ast.Attribute(value=ast.Attribute(attr="__dict__"), attr="update"), _:
            yield ANY


def _attribute_named_by(node: ast.expr) -> str:
    return str(node.value) if isinstance(node, ast.Constant) else ANY


def _statements(body: list[ast.stmt]) -> Iterator[ast.stmt]:
    """Yield some statements, and all those inside them."""
    waiting = list(body)
    while waiting:
        node = waiting.pop()
        yield node
        for block in ("body", "orelse", "finalbody", "handlers", "cases"):
            waiting += getattr(node, block, ())
