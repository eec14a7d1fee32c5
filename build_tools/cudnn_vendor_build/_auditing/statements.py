"""Work through statements, and keep track of the releases that get to each."""

import ast
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

from . import (
    assignments,
    attempts,
    conditions,
    constants,
    definitions,
    dictionaries,
    imports,
    marks,
)
from .frames import Frame, merged
from .records import Evidence
from .values import NONE, UNKNOWN, Known, Value, either

# A loop over constants is unrolled, until a statement would be repeated this often.
_MOST_REPEATS = 64


def execute(frame: Frame, body: Sequence[ast.stmt]) -> None:
    """Work through some statements. Those that no release gets to are read too."""
    for statement in body:
        handler = _HANDLERS.get(type(statement).__name__)
        if handler:
            handler(frame, statement)


def leave(frame: Frame, result: Value) -> None:
    """Return from the present function."""
    frame.results.append((frame.doubted(result), frame.state.reach))
    frame.exits.append(frame.state)
    frame.state = frame.state.fork(0)


def limit_definitions(frame: Frame) -> None:
    """Keep what a module defines from the releases on which it is not to be had."""
    usable = frame.state.reach & ~marks.skipped_by_variable(frame.state.variables)
    if frame.state.doubts:
        usable = 0
    frame.visit.edges = [
        edge
        if edge.evidence is Evidence.CALLED
        else edge._replace(releases=edge.releases & usable)
        for edge in frame.visit.edges
    ]


def _expression(frame: Frame, node: ast.Expr) -> None:
    frame.evaluate(node.value)


def _return(frame: Frame, node: ast.Return) -> None:
    leave(frame, frame.evaluate(node.value) if node.value else NONE)


def _raise(frame: Frame, node: ast.Raise) -> None:
    if node.exc:
        frame.evaluate(node.exc)
    frame.stop(frame.state.reach)


def _assert(frame: Frame, node: ast.Assert) -> None:
    holds, frame.state = conditions.branch(frame, node.test)
    frame.stop(frame.state.reach)
    frame.state = holds


def _if(frame: Frame, node: ast.If) -> None:
    frame.state, otherwise = conditions.branch(frame, node.test)
    execute(frame, node.body)
    after_body, frame.state = frame.state, otherwise
    execute(frame, node.orelse)
    frame.state = merged([after_body, frame.state])


def _match(frame: Frame, node: ast.Match) -> None:
    subject = frame.evaluate(node.subject)
    ends = []
    for case in node.cases:
        frame.state, rest = conditions.match(frame, case.pattern, subject)
        if case.guard:
            frame.state, refused = conditions.branch(frame, case.guard)
            rest = merged([rest, refused])
        execute(frame, case.body)
        ends.append(frame.state)
        frame.state = rest
    frame.state = merged([*ends, frame.state])


def _for(frame: Frame, node: ast.For) -> None:
    iterable = frame.evaluate(node.iter)
    members = dictionaries.members_of(iterable)
    if members and len(members) * frame.repeats <= _MOST_REPEATS:
        _unrolled(frame, node, members)
        return
    _forget_constants(frame, node)
    skipped = frame.state.fork(frame.state.reach)
    member = either(members) if members else constants.not_followed(iterable)
    assignments.assign(frame, node.target, member)
    frame.loops.append([])
    execute(frame, node.body)
    ends = [state for _, state in frame.loops.pop()]
    frame.state = merged([skipped, frame.state, *ends])
    _optional(frame, node.orelse)


def _unrolled(frame: Frame, node: ast.For, members: list[Value]) -> None:
    frame.repeats *= len(members)
    breaks = []
    for member in members:
        assignments.assign(frame, node.target, member)
        frame.loops.append([])
        execute(frame, node.body)
        jumps = frame.loops.pop()
        breaks += [state for is_break, state in jumps if is_break]
        continues = [state for is_break, state in jumps if not is_break]
        frame.state = merged([frame.state, *continues])
    frame.repeats //= len(members)
    execute(frame, node.orelse)
    frame.state = merged([frame.state, *breaks])


def _while(frame: Frame, node: ast.While) -> None:
    _forget_constants(frame, node)
    frame.state, skipped = conditions.branch(frame, node.test)
    frame.loops.append([])
    execute(frame, node.body)
    ends = [state for _, state in frame.loops.pop()]
    frame.state = merged([skipped, frame.state, *ends])
    _optional(frame, node.orelse)


def _optional(frame: Frame, body: list[ast.stmt]) -> None:
    if body:
        skipped = frame.state.fork(frame.state.reach)
        execute(frame, body)
        frame.state = merged([skipped, frame.state])


def _forget_constants(frame: Frame, loop: ast.stmt) -> None:
    """Forget the constants that a loop changes, since it is read only once."""
    variables = frame.state.variables
    for name in _assigned_in(loop) & variables.keys():
        if variables[name].of_kind(Known) and not variables[name].is_telling:
            variables[name] = UNKNOWN


@cache
def _assigned_in(loop: ast.stmt) -> set[str]:
    names = (node for node in ast.walk(loop) if isinstance(node, ast.Name))
    return {name.id for name in names if isinstance(name.ctx, ast.Store)}


def _jump(frame: Frame, node: ast.Break | ast.Continue) -> None:
    if frame.loops:
        frame.loops[-1].append((isinstance(node, ast.Break), frame.state))
    frame.state = frame.state.fork(0)


def _global(frame: Frame, node: ast.Global) -> None:
    frame.global_names.update(node.names)


# The keys are names, since not every Python has every kind of statement.
_HANDLERS: dict[str, Callable[[Frame, Any], None]] = {
    "AnnAssign": assignments.annotated,
    "Assert": _assert,
    "Assign": assignments.plain,
    "AsyncFor": _for,
    "AsyncFunctionDef": definitions.function,
    "AsyncWith": lambda frame, node: attempts.with_block(frame, node, execute),
    "AugAssign": assignments.augmented,
    "Break": _jump,
    "ClassDef": lambda frame, node: definitions.class_block(frame, node, execute),
    "Continue": _jump,
    "Delete": assignments.delete,
    "Expr": _expression,
    "For": _for,
    "FunctionDef": definitions.function,
    "Global": _global,
    "If": _if,
    "Import": imports.plain,
    "ImportFrom": imports.from_module,
    "Match": _match,
    "Raise": _raise,
    "Return": _return,
    "Try": lambda frame, node: attempts.try_block(frame, node, execute),
    "TryStar": lambda frame, node: attempts.try_block(frame, node, execute),
    "While": _while,
    "With": lambda frame, node: attempts.with_block(frame, node, execute),
}
