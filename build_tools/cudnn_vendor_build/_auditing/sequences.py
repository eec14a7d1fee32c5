"""Work through tuples, lists, sets and comprehensions."""

import ast
import operator
from typing import NamedTuple

from . import assignments, conditions, constants, dictionaries
from .arguments import Call
from .frames import Frame, joined, merged
from .values import EVERY, OBSCURE, UNKNOWN, Releases, Value, constant, narrowed

_MOST_MEMBERS = 64

Comprehension = ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp


def display(frame: Frame, node: ast.Tuple | ast.List | ast.Set) -> Value:
    """Return the value of `(a, b)`, `[a, b]` or `{a, b}`."""
    values = [frame.evaluate(each) for each in node.elts]
    if any(isinstance(each, ast.Starred) for each in node.elts):
        return constants.not_followed(*values)
    return constants.sequence(values)


def after_method(holder: Value, method: str, call: Call) -> Value:
    """Return a list after one of its methods has changed it."""
    if method in ("append", "add") and call.positional:
        return _with_member(holder, call.positional[0])
    return constants.not_followed(holder, *call.positional)


def comprehension(frame: Frame, node: Comprehension) -> Value:
    """Return the value of a comprehension. Its variables do not outlive it."""
    first, *others = node.generators
    iterable = frame.evaluate(first.iter)
    members = dictionaries.members_of(iterable)
    before = frame.state

    if members and not others and len(members) * frame.repeats <= _MOST_MEMBERS:
        frame.repeats *= len(members)
        elements = [_element(frame, node, member) for member in members]
        frame.repeats //= len(members)
        frame.state = before
        return _collected(frame, node, elements)

    element = _element(frame, node, constants.not_followed(iterable))
    frame.state = before
    return constants.not_followed(iterable, element.value)


class _Element(NamedTuple):
    """What one turn of a comprehension gives, and the releases on which it does."""

    key: Value
    value: Value
    kept_on: Releases
    dropped_on: Releases


def _element(frame: Frame, node: Comprehension, member: Value) -> _Element:
    before = frame.state
    frame.state = before.fork(EVERY)
    refusals = [before.fork(0)]
    for at, generator in enumerate(node.generators):
        if at:
            member = constants.not_followed(frame.evaluate(generator.iter))
        assignments.assign(frame, generator.target, member)
        for test in generator.ifs:
            frame.state, refused = conditions.branch(frame, test)
            refusals.append(refused)
    if isinstance(node, ast.DictComp):
        key, value = frame.evaluate(node.key), frame.evaluate(node.value)
    else:
        key, value = UNKNOWN, frame.evaluate(node.elt)
    if frame.state.doubts != before.doubts:
        key, value = UNKNOWN, OBSCURE
    element = _Element(key, value, frame.state.reach, merged(refusals).reach)
    frame.state = before
    return element


def _collected(frame: Frame, node: Comprehension, elements: list[_Element]) -> Value:
    if isinstance(node, ast.DictComp):
        # A key that may be filtered out is not known to be passed.
        return dictionaries.of_pairs(
            frame, [(node, it.key.only(~it.dropped_on), it.value) for it in elements]
        )
    if not any(element.dropped_on for element in elements):
        return constants.sequence([element.value for element in elements])
    result = constant(())
    for element in elements:
        longer = _with_member(result, element.value)
        result = joined([(longer, element.kept_on), (result, element.dropped_on)])
    return result


def _with_member(holder: Value, member: Value) -> Value:
    last = constants.compute(lambda it: (it,), member)
    longer = constants.compute(operator.add, holder, last)
    # Even if the member is not known, the list is no longer empty.
    return narrowed(longer, True)
