"""Compute with constants and with the frontend's version.

Only the operations named here are carried out, and only on small values. None of
the project's own code is run.
"""

import ast
import operator
import re
from collections.abc import Callable, Sequence
from itertools import product
from typing import Any

from packaging.requirements import Requirement
from packaging.specifiers import Specifier, SpecifierSet
from packaging.version import Version

from cudnn_vendor._versions import as_version, encode_version

from .._system import versions
from .values import (
    EVERY,
    UNKNOWN,
    Items,
    Known,
    Opaque,
    Option,
    Outside,
    Releases,
    Value,
    answer,
    constant,
    either,
    just,
    union,
)

Operation = Callable[..., object]

_MOST_COMBINATIONS = 2000
_LONGEST = 200
_LARGEST = 10**12
_COMPARISONS = ("eq", "ne", "lt", "le", "gt", "ge")


def _map(function: object, items: Any) -> tuple[object, ...]:
    if function not in (int, str):
        raise TypeError(function)
    return tuple(map(function, items))


def _multiply(left: object, right: object) -> int:
    if not isinstance(left, int) or not isinstance(right, int):
        raise TypeError(left, right)
    return left * right


def _remainder(left: object, right: object) -> int:
    if not isinstance(left, int) or not isinstance(right, int):
        raise TypeError(left, right)
    return left % right


# A list or a set is kept as a tuple.
FUNCTIONS: dict[str, Operation] = {
    "all": all,
    "any": any,
    "divmod": divmod,
    "float": float,
    "frozenset": tuple,
    "int": int,
    "len": len,
    "list": tuple,
    "map": _map,
    "max": max,
    "min": min,
    "next": operator.itemgetter(0),
    "set": tuple,
    "sorted": sorted,
    "str": str,
    "tuple": tuple,
    "distutils.version.LooseVersion": Version,
    "distutils.version.StrictVersion": Version,
    "looseversion.LooseVersion": Version,
    "packaging.requirements.Requirement": Requirement,
    "packaging.specifiers.Specifier": Specifier,
    "packaging.specifiers.SpecifierSet": SpecifierSet,
    "packaging.version.Version": Version,
    "packaging.version.parse": Version,
    "pkg_resources.parse_version": Version,
    **{f"operator.{name}": getattr(operator, name) for name in _COMPARISONS},
    "re.compile": re.compile,
    "re.findall": re.findall,
    "re.fullmatch": re.fullmatch,
    "re.match": re.match,
    "re.search": re.search,
    "re.split": re.split,
    "re.sub": re.sub,
    "cudnn_vendor.encode_cudnn_frontend_version": encode_version,
}
TYPES = {"int": int, "str": str, "tuple": tuple}

_METHODS = {
    *("contains", "endswith", "findall", "fullmatch", "group", "groups", "isdecimal"),
    *("isdigit", "isnumeric", "join", "lower", "lstrip", "match", "partition"),
    *("removeprefix", "removesuffix", "replace", "rpartition", "rsplit", "rstrip"),
    *("search", "split", "startswith", "strip", "upper"),
}
_ATTRIBUTES = {
    *("base_version", "is_devrelease", "is_prerelease", "major", "micro", "minor"),
    *("public", "release", "specifier"),
}
OPERATORS: dict[type[ast.AST], Operation] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: _multiply,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: _remainder,
    ast.USub: operator.neg,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.In: lambda item, holder: item in holder,
    ast.NotIn: lambda item, holder: item not in holder,
}


def method(name: str, keywords: Sequence[str]) -> Operation | None:
    """Return a method as a function of its object, arguments and keywords' values."""
    if name not in _METHODS:
        return None

    def call(owner: object, *values: object) -> object:
        count = len(values) - len(keywords)
        named = dict(zip(keywords, values[count:], strict=True))
        return getattr(owner, name)(*values[:count], **named)

    return call


def attribute(name: str) -> Operation | None:
    """Return the function that reads an attribute, such as a version's `minor`."""
    return operator.attrgetter(name) if name in _ATTRIBUTES else None


def compute(operation: Operation | None, *operands: Value) -> Value:
    """Apply an operation, on each release, to what its operands may be there."""
    if operation is None or not all(map(_may_be_constant, operands)):
        return not_followed(*operands)
    options: dict[Option, Releases] = {}
    for chosen, releases in _combinations(operands):
        result = _computed(operation, chosen)
        options[result] = options.get(result, 0) | releases
    return Value(options) if options else UNKNOWN.only(0)


def not_followed(*operands: Value) -> Value:
    """Return the result of an operation that is not carried out."""
    telling = (each for each in operands if each.is_telling)
    if any(each.is_version or Opaque.OBSCURE in each for each in telling):
        return just(Opaque.OBSCURE)
    # An unknown result exists only on the releases where its operands do.
    present = EVERY
    for operand in (each for each in operands if each is not UNKNOWN):
        present &= union(operand.options.values())
    return UNKNOWN.only(present)


def binary(how: ast.operator, left: Value, right: Value) -> Value:
    """Return the result of `left + right`, and of the like."""
    are_flags = all(it.is_telling and not it.is_version for it in (left, right))
    if isinstance(how, ast.BitAnd) and (left.is_telling or right.is_telling):
        return all_of([left, right])
    if isinstance(how, ast.BitOr) and are_flags:
        return compute(operator.or_, left, right)
    return compute(OPERATORS.get(type(how)), left, right)


def all_of(values: Sequence[Value]) -> Value:
    """Return whether all of some values are true."""
    if any(Opaque.OBSCURE in value for value in values):
        return just(Opaque.OBSCURE)
    if not any(value.is_telling for value in values):
        return UNKNOWN
    true_on = EVERY
    for value in values:
        true_on &= value.true_on
    return answer(true_on, union(value.false_on for value in values))


def is_instance(value: Value, kind: Value) -> Value:
    """Return the answer of `isinstance`, for a version and a built-in type."""
    types = [TYPES.get(each.name) for each, _ in kind.of_kind(Outside)]
    # A list is kept as a tuple, so the two cannot be told apart.
    if types not in ([int], [str]) or not _is_one_constant(value):
        return UNKNOWN
    return compute(isinstance, value, constant(types[0]))


def may_be_sequence(value: Value) -> bool:
    """Return whether a value may be a tuple, a list or a set that is followed."""
    is_constant = any(isinstance(it.value, tuple) for it, _ in value.of_kind(Known))
    return is_constant or bool(value.of_kind(Items))


def sequence(values: Sequence[Value]) -> Value:
    """Return a tuple, a list or a set with some members."""
    if len(values) > _LONGEST:
        return UNKNOWN
    if not values:
        return constant(())
    if all(map(_is_one_constant, values)):
        return compute(lambda *members: members, *values)
    return just(Items(tuple(values)))


def members_of(value: Value) -> list[Value] | None:
    """Return the members of a sequence, if it has the same number on each release."""
    rows = []
    for option, releases in value:
        if isinstance(option, Items):
            rows.append([each.only(releases) for each in option.values])
        elif isinstance(option, Known) and isinstance(option.value, tuple):
            members = (Known(each, option.is_version) for each in option.value)
            rows.append([Value({each: releases}) for each in members])
        elif releases and option != Known(None):
            return None
    if len({len(row) for row in rows}) != 1:
        return None
    return [either(column) for column in zip(*rows, strict=True)]


def versions_named(bound: object) -> list[Version]:
    """Return the versions that the constant of a version check names."""
    if isinstance(bound, (Specifier, SpecifierSet)):
        clauses = SpecifierSet(str(bound))
        texts = [clause.version.removesuffix(".*") for clause in clauses]
        return [Version(text) for text in texts if versions.is_valid(text)]
    try:
        version = as_version(bound.rstrip(".") if isinstance(bound, str) else bound)
    except ValueError:
        members = bound if isinstance(bound, tuple) else ()
        return [version for each in members for version in versions_named(each)]
    # A lone number is one part of a version.
    return [version] if len(version.release) > 1 else []


def _is_one_constant(value: Value) -> bool:
    """Return whether a value is one certain constant on each release."""
    seen = 0
    for option, releases in value:
        if not isinstance(option, Known) or releases & seen:
            return False
        seen |= releases
    return seen == EVERY


def _may_be_constant(value: Value) -> bool:
    return any(isinstance(option, Known) for option in value.options)


def _combinations(operands: Sequence[Value]) -> list[tuple[list[Option], Releases]]:
    """Return each choice of options that is possible on some release."""
    found: list[tuple[list[Option], Releases]] = [([], EVERY)]
    for operand in operands:
        found = [
            ([*chosen, option], releases & where)
            for (chosen, releases), (option, where) in product(found, operand)
            if releases & where
        ]
        if len(found) > _MOST_COMBINATIONS:
            return [(list(not_followed(*operands).options), EVERY)]
    return found


def _computed(operation: Operation, chosen: list[Option]) -> Option:
    known = [each for each in chosen if isinstance(each, Known)]
    is_version = any(each.is_version for each in known)
    is_obscure = is_version or Opaque.OBSCURE in chosen
    failed = Opaque.OBSCURE if is_obscure else Opaque.ANYTHING
    if len(known) < len(chosen):
        return failed
    # A pattern can take very long on other text than a version.
    if not is_version and _searches(operation, known):
        return failed
    try:
        result = operation(*(each.value for each in known))
        result = tuple(result) if isinstance(result, list) else result
        hash(result)
    except Exception:  # The audited code may do anything to its constants.
        return failed
    if _is_too_large(result):
        return failed
    return Known(result, is_version and not isinstance(result, bool))


def _searches(operation: Operation, operands: list[Known]) -> bool:
    if getattr(operation, "__module__", None) == "re":
        return operation is not re.compile
    return any(isinstance(each.value, re.Pattern) for each in operands)


def _is_too_large(result: object) -> bool:
    if isinstance(result, (str, tuple)):
        return len(str(result)) > _LONGEST * 20
    return isinstance(result, int) and abs(result) > _LARGEST
