"""Work out comparisons, and record those that are version checks."""

import ast
import operator
from functools import cache

from packaging.specifiers import Specifier, SpecifierSet

from cudnn_vendor._versions import as_version

from . import constants, probes
from .frames import Frame
from .records import BackendCheck, Check
from .values import (
    OBSCURE,
    UNKNOWN,
    Class,
    Entries,
    FunctionNode,
    Known,
    Opaque,
    Option,
    SignatureOf,
    Value,
    answer,
    answer_about,
    truth_of,
    union,
)

_SIGNS: dict[type[ast.AST], str] = {
    ast.Eq: "==",
    ast.NotEq: "!=",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
}
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}


def compare(
    frame: Frame, how: ast.cmpop, nodes: tuple[ast.expr, ast.expr], *values: Value
) -> Value:
    """Return the answer of one comparison between two operands."""
    left, right = values
    if left is UNKNOWN and not right.is_telling:
        return UNKNOWN
    if left.is_telling or right.is_telling:
        left, right = map(frame.program.resolved, values)
    if isinstance(how, (ast.Is, ast.IsNot)):
        same = _is(left, right)
        return same if isinstance(how, ast.Is) else negated(same)
    if isinstance(how, (ast.In, ast.NotIn)):
        held = probes.contains(frame, nodes[0], right, left)
        if held is not None:
            return held if isinstance(how, ast.In) else negated(held)
    if left.of_kind(SignatureOf) or right.of_kind(SignatureOf):
        return probes.of_signature(frame, nodes[0], left, right)

    # A test of whether two versions are the same sets no floor.
    if isinstance(how, (ast.Eq, ast.NotEq)) and UNKNOWN in (left, right):
        return UNKNOWN

    result = constants.compute(constants.OPERATORS[type(how)], left, right)
    is_check = left.is_version or right.is_version
    if is_check and Opaque.ANYTHING in result:
        # The caller may supply the version, as in `given or cudnn.__version__`.
        result = OBSCURE
    elif is_check and Opaque.OBSCURE not in result:
        result = answer(result.true_on, result.false_on)
    sign = _SIGNS.get(type(how), "in")
    record_check(frame, nodes[1], left, sign, right, result)
    record_check(frame, nodes[0], right, _MIRRORED.get(sign, sign), left, result)
    return result


def at_least(frame: Frame, node: ast.expr, least: Value) -> Value:
    """Return whether the frontend has at least a version, in any of its spellings."""
    version = constants.compute(as_version, frame.program.api.version)
    bound = constants.compute(as_version, frame.program.resolved(least))
    return compare(frame, ast.GtE(), (node, node), version, bound)


def negated(value: Value) -> Value:
    """Return the value of `not value`."""
    if Opaque.OBSCURE in value or value is UNKNOWN:
        return constants.not_followed(value)
    return answer_about(value, value.false_on, value.true_on)


def record_check(
    frame: Frame, node: ast.expr, subject: Value, sign: str, bound: Value, result: Value
) -> None:
    """Record a comparison, if its subject is a version and `node` gives a constant."""
    is_backend = Opaque.BACKEND_VERSION in subject
    if bound.is_version or not (subject.is_version or is_backend):
        return
    place = frame.place(node)
    checks: list[Check | BackendCheck] = []
    for known, _ in bound.of_kind(Known):
        named = constants.versions_named(known.value)
        is_range = isinstance(known.value, (Specifier, SpecifierSet))
        if not named:
            continue
        if not is_backend:
            signs = _signs_in(known.value) if is_range else {sign}
            looks_beyond = not signs <= {">=", "<"}
            checks.append(Check(place, max(named), result, looks_beyond))
        elif is_range:
            checks.append(BackendCheck(place, str(known.value)))
        elif sign != "in":
            checks.append(BackendCheck(place, f"{sign}{named[0]}"))
    add_checks(frame, [node], checks)


def add_checks(
    frame: Frame, bounds: list[ast.expr], checks: list[Check | BackendCheck]
) -> None:
    """Record checks here, or for the caller if that supplies their bounds."""
    if not checks:
        return
    given = _from_arguments(frame.function.node) if frame.function else set()
    if any(_names_in(node) & given for node in bounds):
        frame.visit.checks_of_caller += checks
    else:
        frame.visit.checks += checks


def _signs_in(specifier: object) -> set[str]:
    return {clause.operator for clause in SpecifierSet(str(specifier))}


@cache
def _from_arguments(function: FunctionNode) -> set[str]:
    """Return a function's parameters, and the variables that are made from them."""
    names = {node.arg for node in ast.walk(function.args) if isinstance(node, ast.arg)}
    names -= {"self", "cls"}
    assignments = [node for node in ast.walk(function) if isinstance(node, ast.Assign)]
    for node in sorted(assignments, key=lambda node: node.lineno):
        if _names_in(node.value) & names:
            names |= _names_in(node.targets[0]) - {"self", "cls"}
    return names


def _names_in(node: ast.AST) -> set[str]:
    return {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}


def _is(left: Value, right: Value) -> Value:
    """Return the answer of `left is right`, where the right is None, True or False."""
    match list(right.options):
        case [Known(None | True | False) as known]:
            outcomes = [(_is_constant(it, known), releases) for it, releases in left]
        case _:
            return constants.compute(operator.eq, left, right)
    if Opaque.OBSCURE in left and known.value is not None:
        return left
    return answer_about(
        left,
        union(releases for same, releases in outcomes if same is not False),
        union(releases for same, releases in outcomes if same is not True),
    )


def _is_constant(option: Option, known: Known) -> bool | None:
    """Return whether an option is None, True or False; or None if it may be."""
    if isinstance(option, Known):
        return option.value is known.value
    if option is Opaque.FALSY:
        return False if known.value else None
    if isinstance(option, (Class, Entries)) or option is Opaque.OBSCURE:
        return False
    return False if truth_of(option) and not known.value else None
