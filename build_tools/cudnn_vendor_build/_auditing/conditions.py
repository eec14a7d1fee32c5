"""Divide the releases between the two sides of a condition."""

import ast
from functools import cache

from . import classes, comparisons, constants, variables
from .frames import Frame, State, merged
from .records import Doubt, Outcomes
from .values import EVERY, UNKNOWN, Known, Opaque, Value, narrowed

_NOT_UNDERSTOOD = "this version check was not understood, so it covers all behind it"
_OPPOSITES: dict[type[ast.AST], type[ast.cmpop]] = {
    ast.IsNot: ast.Is,
    ast.NotEq: ast.Eq,
    ast.NotIn: ast.In,
}


def branch(frame: Frame, test: ast.expr) -> tuple[State, State]:
    """Work through a condition. Return the states where it holds, and where not."""
    if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
        holds, fails = branch(frame, test.operand)
        return fails, holds
    if not isinstance(test, ast.BoolOp):
        return split(frame, test, frame.evaluate(test))

    is_and = isinstance(test.op, ast.And)
    decided = []
    for operand in test.values:
        holds, fails = branch(frame, operand)
        frame.state = holds if is_and else fails
        decided.append(fails if is_and else holds)
    return (frame.state, merged(decided)) if is_and else (merged(decided), frame.state)


def split(frame: Frame, test: ast.expr, value: Value) -> tuple[State, State]:
    """Return the states where a condition with some value holds, and where not."""
    holds, fails = divided(frame, test, classes.truth(frame, test, value))
    _recall_and_remember(test, holds, fails)
    _narrow(frame, test, value, holds, fails)
    return holds, fails


def match(frame: Frame, pattern: ast.pattern, subject: Value) -> tuple[State, State]:
    """Return the states where a pattern matches, and where it does not."""
    for node in ast.walk(pattern):
        if isinstance(node, (ast.MatchAs, ast.MatchStar)) and node.name:
            frame.state.variables[node.name] = constants.not_followed(subject)
        elif isinstance(node, ast.MatchValue) and node is not pattern:
            frame.evaluate(node.value)
    match pattern:
        case ast.MatchAs(pattern=None):
            return frame.state.fork(EVERY), frame.state.fork(0)
        case ast.MatchValue(value=node):
            values = (subject, frame.evaluate(node))
            value = comparisons.compare(frame, ast.Eq(), (node, node), *values)
        case ast.MatchSingleton(value=True | False as wanted):
            value = subject if wanted else comparisons.negated(subject)
        case _:
            value = constants.not_followed(subject)
    return divided(frame, pattern, value)


def divided(frame: Frame, node: ast.AST, value: Value) -> tuple[State, State]:
    """Return the states where a value is true, and where it is false."""
    holds, fails = frame.state.fork(value.true_on), frame.state.fork(value.false_on)
    if Opaque.OBSCURE in value:
        holds.doubts |= {Doubt(frame.visit, node, True)}
        fails.doubts |= {Doubt(frame.visit, node, False)}
        frame.touch_frontend()
        frame.cannot_see(node, _NOT_UNDERSTOOD)
    return holds, fails


def _recall_and_remember(test: ast.expr, holds: State, fails: State) -> None:
    """Tie a condition to the earlier ones that have the same text.

    After `if fast and old: raise`, only a new release gets under `if fast:`.
    """
    text, is_negated = _text_of(test)
    if is_negated:
        holds, fails = fails, holds
    if limits := holds.limits_of(text):
        holds.reach &= limits.true_on
    if limits := fails.limits_of(text):
        fails.reach &= limits.false_on
    holds.conditions[text] = Outcomes(holds.reach, 0)
    fails.conditions[text] = Outcomes(0, fails.reach)


@cache
def _text_of(test: ast.expr) -> tuple[str, bool]:
    """Return a condition's text, and whether the condition is the opposite of that."""
    match test:
        case ast.Name(id=name):
            return name, False
        case ast.Compare(left=left, ops=[how], comparators=right):
            if type(how) in _OPPOSITES:
                opposite = ast.Compare(left, [_OPPOSITES[type(how)]()], right)
                return ast.unparse(opposite), True
    return ast.unparse(test), False


def _narrow(
    frame: Frame, test: ast.expr, value: Value, holds: State, fails: State
) -> None:
    """Give a tested variable, on each side, only the options that lead there."""
    match test:
        case ast.Name() | ast.Attribute() if value.is_telling:
            if name := variables.key_of(test):
                holds.variables[name] = narrowed(value, True)
                fails.variables[name] = narrowed(value, False)
        case ast.Compare(left, [ast.Is() | ast.IsNot() as how], [ast.Constant(None)]):
            name = variables.key_of(left)
            held = frame.evaluate(left) if name else UNKNOWN
            if name and Known(None) in held and len(held.options) > 1:
                none, other = (holds, fails) if type(how) is ast.Is else (fails, holds)
                none.variables[name] = held
                other.variables[name] = Value(
                    {it: releases for it, releases in held if it != Known(None)}
                )
