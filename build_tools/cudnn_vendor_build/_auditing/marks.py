"""The marks with which pytest and unittest skip a test on some releases."""

from . import comparisons, constants
from .arguments import Call
from .values import EVERY, UNKNOWN, Opaque, Releases, Value, union

_SKIP_IF = ("skipif", "skipIf", "xfail")
_SKIP_UNLESS = ("skipUnless",)


def of_call(name: str, call: Call) -> Value | None:
    """Return the mark that a call makes, if it makes one."""
    last = name.rpartition(".")[2]
    condition = call.argument(0, "condition")
    if condition and last in _SKIP_IF and name != "pytest.xfail":
        return unless(comparisons.negated(condition))
    if condition and last in _SKIP_UNLESS:
        return unless(condition)
    return None


def unless(condition: Value) -> Value:
    """Return the mark that skips a test unless a condition holds."""
    if not condition.is_telling:
        return UNKNOWN
    runs_on = 0 if Opaque.OBSCURE in condition else condition.true_on
    return Value({Opaque.SKIP: ~runs_on, Opaque.ANYTHING: runs_on})


def skipped_by(mark: Value) -> Releases:
    """Return the releases on which a mark, or a list of marks, skips a test."""
    members = constants.members_of(mark) or [mark]
    return EVERY & union(each.options.get(Opaque.SKIP, 0) for each in members)


def skipped_by_variable(variables: dict[str, Value]) -> Releases:
    """Return the releases on which all tests of a module or a class are skipped."""
    return skipped_by(variables.get("pytestmark", UNKNOWN))
