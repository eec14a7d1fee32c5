"""The arguments of a call, and the parameters of the project's functions."""

import ast
from typing import TYPE_CHECKING, NamedTuple

from . import constants
from .values import (
    EVERY,
    UNKNOWN,
    Class,
    Entries,
    Function,
    FunctionNode,
    KeyedValue,
    Member,
    Value,
    either,
    just,
)

if TYPE_CHECKING:
    from .frames import Frame

_MOST_ARGUMENTS_OF_A_COMPARISON = 3


class Call(NamedTuple):
    """The arguments of a call, as far as they are known."""

    node: ast.AST
    positional: list[Value]
    keywords: list[KeyedValue]
    # This is False if `*` or `**` may pass more.
    is_complete: bool = True

    def argument(self, position: int, keyword: str = "") -> Value | None:
        """Return an argument that may be given in either way."""
        if position < len(self.positional):
            return self.positional[position]
        return next((it.value for it in self.keywords if it.key == keyword), None)

    @property
    def values(self) -> list[Value]:
        """The values of all the arguments."""
        return [*self.positional, *(entry.value for entry in self.keywords)]

    @property
    def unknown_result(self) -> Value:
        """The result, if the function is not followed."""
        # With more arguments, a version among them is only being passed along.
        may_compare = len(self.values) <= _MOST_ARGUMENTS_OF_A_COMPARISON
        return constants.not_followed(*self.values) if may_compare else UNKNOWN

    @property
    def nodes(self) -> list[ast.expr]:
        """The expressions of all the arguments."""
        if not isinstance(self.node, ast.Call):
            return []
        return [*self.node.args, *(keyword.value for keyword in self.node.keywords)]


def length_of(function: Function) -> int:
    """Return the number of a function's lines."""
    return (function.node.end_lineno or 0) - function.node.lineno + 1


def has_decorator(node: FunctionNode, *names: str) -> bool:
    """Return whether a function has a decorator with one of some last names."""
    return not isinstance(node, ast.Lambda) and any(
        getattr(each, "id", None) in names or getattr(each, "attr", None) in names
        for each in node.decorator_list
    )


def named_parameters(node: FunctionNode) -> list[ast.arg]:
    """Return a function's parameters, without `*args` and `**kwargs`."""
    return [*node.args.posonlyargs, *node.args.args, *node.args.kwonlyargs]


def unknown(frame: "Frame", function: Function) -> dict[str, Value]:
    """Return what a function's parameters hold, if nothing is known of its caller."""
    node = function.node
    values = {
        parameter.arg: _of_annotation(frame, parameter.annotation)
        for parameter in named_parameters(node)
    }
    values |= {name: value for name, value in function.defaults if value.is_telling}
    if node.args.vararg:
        values[node.args.vararg.arg] = UNKNOWN
    if node.args.kwarg:
        values[node.args.kwarg.arg] = just(Entries())
    if function.owner and values and not has_decorator(node, "staticmethod"):
        is_instance = not has_decorator(node, "classmethod")
        family = frame.program.family_of(function.owner)
        values[next(iter(values))] = either(
            just(Class(it, is_instance)) for it in family
        )
    return values


def bound(function: Function, call: Call) -> dict[str, Value]:
    """Return the values that a call gives to a function's parameters."""
    signature = function.node.args
    by_position = [each.arg for each in (*signature.posonlyargs, *signature.args)]
    positional = call.positional
    if function.receiver:
        positional = [function.receiver, *positional]
    values = dict(function.defaults) if call.is_complete else {}
    values.update(zip(by_position, positional, strict=False))

    names = {parameter.arg for parameter in named_parameters(function.node)}
    for entry in call.keywords:
        if entry.key in names:
            rest = dict(function.defaults).get(entry.key, UNKNOWN)
            is_sure = entry.is_certain and entry.releases == EVERY
            given = entry.value.only(entry.releases)
            values[entry.key] = given if is_sure else either([given, rest])
    if signature.vararg and call.is_complete:
        rest_by_position = positional[len(by_position) :]
        values[signature.vararg.arg] = constants.sequence(rest_by_position)
    others = tuple(entry for entry in call.keywords if entry.key not in names)
    if signature.kwarg and others:
        values[signature.kwarg.arg] = just(Entries(others))
    return values


def _of_annotation(frame: "Frame", annotation: ast.expr | None) -> Value:
    """Return an instance of an annotation's class, if that is one to follow."""
    match annotation:
        case ast.Constant(value=str(text)) if text.replace(".", "_").isidentifier():
            return _of_annotation(frame, _parsed(annotation, text))
        case ast.Subscript(value=ast.Name(id="Optional"), slice=inner):
            return either([_of_annotation(frame, inner), UNKNOWN])
        case ast.BinOp(left=inner, right=ast.Constant(value=None)):
            return either([_of_annotation(frame, inner), UNKNOWN])
        case ast.Name() | ast.Attribute():
            return _instance(frame, frame.evaluate_aside(annotation))
    return UNKNOWN


def _parsed(node: ast.expr, dotted: str) -> ast.expr:
    first, *rest = dotted.split(".")
    result: ast.expr = ast.copy_location(ast.Name(first, ast.Load()), node)
    for name in rest:
        result = ast.copy_location(ast.Attribute(result, name, ast.Load()), node)
    return result


def _instance(frame: "Frame", value: Value) -> Value:
    for option in value.options:
        if isinstance(option, Member) and frame.program.api.is_class(option.name):
            return just(Member(option.name, is_instance=True))
    return UNKNOWN
