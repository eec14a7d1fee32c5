"""Work through expressions, and return what each may stand for."""

import ast
from collections.abc import Callable
from itertools import pairwise
from typing import Any

from . import (
    assignments,
    attributes,
    calls,
    classes,
    comparisons,
    conditions,
    constants,
    definitions,
    dictionaries,
    sequences,
    variables,
)
from .arguments import Call
from .frames import Frame, joined, merged
from .records import Evidence
from .values import (
    NONE,
    UNKNOWN,
    Class,
    Entries,
    Function,
    Known,
    Value,
    constant,
    narrowed,
)

_CHANGES_OF_A_LIST = {"append", "add", "extend", "insert", "remove", "pop", "clear"}


def evaluate(frame: Frame, node: ast.expr) -> Value:
    """Work through an expression, and return its value."""
    return _HANDLERS.get(type(node), _other)(frame, node)


def _other(frame: Frame, node: ast.expr) -> Value:
    parts = [it for it in ast.iter_child_nodes(node) if isinstance(it, ast.expr)]
    return constants.not_followed(*(evaluate(frame, part) for part in parts))


def _constant(_: Frame, node: ast.Constant) -> Value:
    return constant(node.value)


def _reference(frame: Frame, node: ast.expr) -> Value:
    """Return the value of what is called, or of what an attribute is read from."""
    if isinstance(node, ast.Name):
        return variables.read(frame, node.id)
    if not isinstance(node, ast.Attribute):
        return evaluate(frame, node)
    assigned = frame.state.variables.get(variables.key_of(node) or "")
    return assigned or attributes.read(
        frame, node, _reference(frame, node.value), node.attr
    )


def _mention(frame: Frame, node: ast.Name | ast.Attribute) -> Value:
    """Return the value of a name. A function that is handed on may be called later."""
    value = _reference(frame, node)
    for option, releases in value:
        if isinstance(option, Function) and not option.is_guess:
            frame.leads_to(option, Evidence.MENTIONED, releases)
        elif isinstance(option, Class) and not option.is_instance:
            for facts in classes.ancestry(frame.program, option.node)[:1]:
                frame.leads_to(facts.visit, Evidence.MENTIONED, releases)
    return value


def _call(frame: Frame, node: ast.Call) -> Value:
    function = node.func
    if isinstance(function, ast.Attribute):
        if assigned := frame.state.variables.get(variables.key_of(function) or ""):
            return calls.call(frame, assigned, _arguments(frame, node))
        owner = _reference(frame, function.value)
        call = _arguments(frame, node)
        _change_in_place(frame, function, owner, call)
        return calls.call_method(frame, function, owner, call)
    if isinstance(function, ast.Name) and function.id in ("isinstance", "issubclass"):
        values = [_reference(frame, argument) for argument in node.args]
        return constants.is_instance(*values) if len(values) == 2 else UNKNOWN
    return calls.call(frame, _reference(frame, function), _arguments(frame, node))


def _arguments(frame: Frame, node: ast.Call) -> Call:
    positional: list[Value] = []
    is_aligned = True
    for argument in node.args:
        if isinstance(argument, ast.Starred):
            members = constants.members_of(evaluate(frame, argument.value))
        else:
            members = [evaluate(frame, argument)]
        is_aligned = is_aligned and members is not None
        if is_aligned and members:
            positional += members

    keywords = []
    for keyword in node.keywords:
        value = evaluate(frame, keyword.value)
        if keyword.arg:
            keywords.append(dictionaries.entry(frame, keyword, keyword.arg, value))
        else:
            keywords += dictionaries.entries_of(value)
    is_complete = is_aligned and all(keyword.arg for keyword in node.keywords)
    return Call(node, positional, keywords, is_complete)


def _change_in_place(
    frame: Frame, method: ast.Attribute, owner: Value, call: Call
) -> None:
    """Carry out a method that changes a dictionary or a list."""
    if owner.of_kind(Entries):
        changed = dictionaries.after_method(frame, owner, method.attr, call)
    elif method.attr in _CHANGES_OF_A_LIST and constants.may_be_sequence(owner):
        changed = sequences.after_method(owner, method.attr, call)
    else:
        return
    if changed is not owner:
        assignments.assign(frame, method.value, changed)


def _compare(frame: Frame, node: ast.Compare) -> Value:
    nodes = [node.left, *node.comparators]
    values = [evaluate(frame, each) for each in nodes]
    answers = [
        comparisons.compare(frame, how, pair, *operands)
        for how, pair, operands in zip(
            node.ops, pairwise(nodes), pairwise(values), strict=True
        )
    ]
    return answers[0] if len(answers) == 1 else constants.all_of(answers)


def _boolean(frame: Frame, node: ast.BoolOp) -> Value:
    is_and = isinstance(node.op, ast.And)
    results, ends = [], []
    for operand in node.values[:-1]:
        value = evaluate(frame, operand)
        holds, fails = conditions.split(frame, operand, value)
        frame.state, decided = (holds, fails) if is_and else (fails, holds)
        results.append((narrowed(value, not is_and), decided.reach))
        ends.append(decided)
    results.append((evaluate(frame, node.values[-1]), frame.state.reach))
    frame.state = merged([*ends, frame.state])
    return joined(results)


def _choice(frame: Frame, node: ast.IfExp) -> Value:
    results, ends = [], []
    sides = conditions.branch(frame, node.test)
    for state, part in zip(sides, (node.body, node.orelse), strict=True):
        frame.state = state
        results.append((frame.doubted(evaluate(frame, part)), frame.state.reach))
        ends.append(frame.state)
    frame.state = merged(ends)
    return joined(results)


def _unary(frame: Frame, node: ast.UnaryOp) -> Value:
    operand = evaluate(frame, node.operand)
    if isinstance(node.op, ast.Not):
        return comparisons.negated(operand)
    return constants.compute(constants.OPERATORS.get(type(node.op)), operand)


def _binary(frame: Frame, node: ast.BinOp) -> Value:
    left, right = evaluate(frame, node.left), evaluate(frame, node.right)
    if isinstance(node.op, ast.BitOr) and left.of_kind(Entries):
        return dictionaries.updated(frame, left, right)
    if result := attributes.of_signature(frame, node, left, right):
        return result
    return constants.binary(node.op, left, right)


def _dictionary(frame: Frame, node: ast.Dict) -> Value:
    pairs, spread = [], []
    for key, value in zip(node.keys, node.values, strict=True):
        if key:
            pairs.append((key, evaluate(frame, key), evaluate(frame, value)))
        else:
            spread.append(evaluate(frame, value))
    result = dictionaries.of_pairs(frame, pairs)
    for other in spread:
        result = dictionaries.updated(frame, result, other)
    return result


def _subscript(frame: Frame, node: ast.Subscript) -> Value:
    holder = evaluate(frame, node.value)
    if not isinstance(node.slice, ast.Slice):
        return attributes.item(frame, node, holder, evaluate(frame, node.slice))
    limits = (node.slice.lower, node.slice.upper, node.slice.step)
    values = [evaluate(frame, each) if each else NONE for each in limits]
    return constants.compute(lambda it, *ends: it[slice(*ends)], holder, *values)


def _text(frame: Frame, node: ast.JoinedStr) -> Value:
    parts = [evaluate(frame, part) for part in node.values]
    return constants.compute(lambda *texts: "".join(texts), *parts)


def _field(frame: Frame, node: ast.FormattedValue) -> Value:
    value = evaluate(frame, node.value)
    is_plain = node.format_spec is None and value.of_kind(Known)
    return constants.compute(str if is_plain else None, value)


def _walrus(frame: Frame, node: ast.NamedExpr) -> Value:
    value = evaluate(frame, node.value)
    assignments.assign(frame, node.target, value)
    return value


def _yield(frame: Frame, node: ast.Yield) -> Value:
    frame.yields.append(evaluate(frame, node.value) if node.value else NONE)
    return UNKNOWN


_HANDLERS: dict[type[ast.AST], Callable[[Frame, Any], Value]] = {
    ast.Attribute: _mention,
    ast.Await: lambda frame, node: evaluate(frame, node.value),
    ast.BinOp: _binary,
    ast.BoolOp: _boolean,
    ast.Call: _call,
    ast.Compare: _compare,
    ast.Constant: _constant,
    ast.Dict: _dictionary,
    ast.DictComp: sequences.comprehension,
    ast.FormattedValue: _field,
    ast.GeneratorExp: sequences.comprehension,
    ast.IfExp: _choice,
    ast.JoinedStr: _text,
    ast.Lambda: definitions.anonymous,
    ast.List: sequences.display,
    ast.ListComp: sequences.comprehension,
    ast.Name: _mention,
    ast.NamedExpr: _walrus,
    ast.Set: sequences.display,
    ast.SetComp: sequences.comprehension,
    ast.Subscript: _subscript,
    ast.Tuple: sequences.display,
    ast.UnaryOp: _unary,
    ast.Yield: _yield,
}
