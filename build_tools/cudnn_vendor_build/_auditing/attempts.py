"""Work through `try` and `with`: which releases fail, and where they go then."""

import ast
from collections.abc import Sequence

from . import assignments, constants
from .frames import Attempt, Execute, Frame, State, merged
from .records import Raises
from .values import UNKNOWN, Member, Outside, Value

_EVERYTHING = frozenset(Raises)
_CAUGHT_BY = {
    "AttributeError": {Raises.ATTRIBUTE_ERROR},
    "BaseException": _EVERYTHING,
    "Exception": _EVERYTHING,
    "ImportError": {Raises.IMPORT_ERROR},
    "ModuleNotFoundError": {Raises.MODULE_NOT_FOUND},
    "TypeError": {Raises.TYPE_ERROR},
    # The shim's own error is both of these too.
    "FrontendUnavailableError": {Raises.SHIM_ERROR},
    "RuntimeError": {Raises.SHIM_ERROR},
}
_KINDS_OF_IMPORT_ERROR = {Raises.MODULE_NOT_FOUND, Raises.SHIM_ERROR}
# Work with the frontend can raise these on any release.
_ERRORS_OF_WORK = {"RuntimeError", "NotImplementedError"}
_SUPPRESSORS = {"suppress", "raises", "assertRaises", "assertRaisesRegex"}


def try_block(frame: Frame, node: ast.Try, execute: Execute) -> None:
    """Work through a `try` statement."""
    exceptions = [_handled_by(frame, handler) for handler in node.handlers]
    before = frame.state.fork(frame.state.reach)
    everything = [name for names in exceptions for name in names]
    attempt = _attempted(frame, everything, node.body, execute)
    after_body = frame.state.fork(frame.state.reach)
    execute(frame, node.orelse)

    ends = [frame.state]
    for handler, names in zip(node.handlers, exceptions, strict=True):
        entries = _take_failures(attempt, names)
        if _can_happen_anywhere(attempt, names) and not entries:
            entries = [before, after_body]
        frame.state = merged([*entries, before.fork(0)])
        frame.state = frame.state.fork(frame.state.reach)
        if handler.name:
            frame.state.variables[handler.name] = UNKNOWN
        execute(frame, handler.body)
        ends.append(frame.state)
    frame.state = merged(ends)
    if node.finalbody:
        _finally(frame, before, node.finalbody, execute)


def with_block(frame: Frame, node: ast.With, execute: Execute) -> None:
    """Work through a `with` statement, which may suppress some exceptions."""
    names: list[str] = []
    for item in node.items:
        manager = item.context_expr
        value = frame.evaluate(manager)
        if item.optional_vars:
            assignments.assign(frame, item.optional_vars, value)
        if isinstance(manager, ast.Call) and _last_name(manager.func) in _SUPPRESSORS:
            names += (it for each in manager.args for it in _exceptions(frame, each))
    if not names:
        execute(frame, node.body)
        return
    before = frame.state.fork(frame.state.reach)
    attempt = _attempted(frame, names, node.body, execute)
    skipped = [] if attempt.touches_frontend else [before]
    frame.state = merged([frame.state, *_take_failures(attempt, names), *skipped])


def _attempted(
    frame: Frame, exceptions: list[str], body: Sequence[ast.stmt], execute: Execute
) -> Attempt:
    frame.attempts.append(Attempt(_caught_by(exceptions)))
    execute(frame, body)
    return frame.attempts.pop()


def _finally(
    frame: Frame, before: State, body: Sequence[ast.stmt], execute: Execute
) -> None:
    """Work through a block that also runs for the releases that have returned."""
    going_on = frame.state.reach
    frame.state.reach = before.reach
    execute(frame, body)
    frame.state.reach &= going_on


def _take_failures(attempt: Attempt, exceptions: list[str]) -> list[State]:
    """Return the states that a handler gets. A later handler gets only the rest."""
    catches = _caught_by(exceptions)
    taken = [state for raises, state in attempt.failures if raises in (None, *catches)]
    attempt.failures = [each for each in attempt.failures if each[0] not in catches]
    return taken


def _can_happen_anywhere(attempt: Attempt, exceptions: list[str]) -> bool:
    """Return whether a handler may run for another reason than the release.

    The frontend is taken to be installed, so `except PackageNotFoundError` may not.
    """
    if not attempt.touches_frontend:
        return True
    return any(name in _ERRORS_OF_WORK or "." in name for name in exceptions)


def _caught_by(exceptions: list[str]) -> frozenset[Raises]:
    caught = {raises for name in exceptions for raises in _CAUGHT_BY.get(name, ())}
    if Raises.IMPORT_ERROR in caught:
        caught |= _KINDS_OF_IMPORT_ERROR
    return frozenset(caught)


def _handled_by(frame: Frame, handler: ast.ExceptHandler) -> list[str]:
    """Return the exceptions against which a handler is a gate.

    One that catches everything, only to log or clean up and raise it again, was not
    written with the release in mind. Around an import, any `try` is still a probe.
    """
    names = _exceptions(frame, handler.type)
    if _caught_by(names) == _EVERYTHING and _only_raises_again(handler):
        return ["ImportError"]
    return names


def _only_raises_again(handler: ast.ExceptHandler) -> bool:
    *earlier, last = handler.body
    is_straight = all(isinstance(each, (ast.Expr, ast.Assign)) for each in earlier)
    return is_straight and isinstance(last, ast.Raise) and last.exc is None


def _exceptions(frame: Frame, node: ast.expr | None) -> list[str]:
    """Return the names of a handler's exceptions. The frontend's own are dotted."""
    if node is None:
        return ["BaseException"]
    return _names_in(frame.program.resolved(frame.evaluate(node)))


def _names_in(value: Value) -> list[str]:
    if members := constants.members_of(value):
        return [name for member in members for name in _names_in(member)]
    outside = [it.name.rpartition(".")[2] for it, _ in value.of_kind(Outside)]
    return outside + [member.name for member, _ in value.of_kind(Member)]


def _last_name(node: ast.expr) -> str:
    return getattr(node, "id", "") or getattr(node, "attr", "")
