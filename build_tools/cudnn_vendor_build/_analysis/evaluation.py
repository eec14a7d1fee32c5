"""Work out the values in a module's code, as far as its constants decide them.

This is how a lazy table and its `__getattr__` are read. None of the code is run, and
an import gives a Reference. Whatever else cannot be followed is UNDECIDED.
"""

import ast
from collections import ChainMap
from collections.abc import Iterator, MutableMapping
from dataclasses import dataclass
from typing import Any

from .outlines import Reference, absolute

UNDECIDED: Any = object()
Variables = MutableMapping[str, Any]

_IMPORT_MODULE = Reference("importlib", ("import_module",))
_COLLECTORS = ("tuple", "list", "set", "frozenset", "sorted")


class LookUpError(Exception):
    """The code that is being followed would raise here."""


@dataclass(frozen=True)
class Bundle:
    """A class that only holds some names, or an instance of one."""

    names: dict[str, Any]


def is_collection(value: object) -> bool:
    """Return whether a value is a dict, or a tuple that stands for any other."""
    return type(value) in (tuple, dict)


def is_constant(value: object) -> bool:
    """Return whether a value is a string, a number or None."""
    return value is None or isinstance(value, (str, int, float))


class Expressions:
    """The values of one module's expressions."""

    def __init__(self, module: str, package: str) -> None:
        self.module = module
        self.package = package

    def value(self, node: ast.expr, variables: Variables) -> Any:
        """Return what an expression gives."""
        match node:
            case ast.Constant(value=constant):
                return constant
            case ast.Name(id=name):
                return variables.get(name, Reference(self.module, (name,)))
            case ast.Attribute(value=owner, attr=name):
                return _attribute(self.value(owner, variables), name)
            case ast.Subscript(value=owner, slice=key):
                return _item(self.value(owner, variables), self.value(key, variables))
            case ast.Tuple() | ast.List() | ast.Set():
                return self._sequence(node.elts, variables)
            case ast.Dict():
                return self._dictionary(node, variables)
            case ast.DictComp() | ast.ListComp() | ast.SetComp() | ast.GeneratorExp():
                return self._comprehension(node, variables)
            case ast.JoinedStr(values=parts):
                return _joined([self.value(part, variables) for part in parts])
            case ast.FormattedValue(value=inner, conversion=-1, format_spec=None):
                return self.value(inner, variables)
            case ast.BinOp(left=left, op=ast.Add() | ast.BitOr(), right=right):
                return combined(*self._sequence([left, right], variables))
            case ast.Compare(left=left, ops=[operator], comparators=[right]):
                return _compared(operator, *self._sequence([left, right], variables))
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                return _negated(self.truth(operand, variables))
            case ast.IfExp():
                return self._chosen(node, variables)
            case ast.Call():
                return self._call(node, variables)
        return UNDECIDED

    def truth(self, node: ast.expr, variables: Variables) -> Any:
        """Return whether a test passes: True, False or UNDECIDED."""
        if isinstance(node, ast.BoolOp):
            deciding = isinstance(node.op, ast.Or)
            truths = [self.truth(part, variables) for part in node.values]
            if deciding in truths:
                return deciding
            return UNDECIDED if UNDECIDED in truths else not deciding
        value = self.value(node, variables)
        if is_constant(value) or is_collection(value):
            return bool(value)
        return UNDECIDED

    def assign(self, target: ast.expr, value: Any, variables: Variables) -> None:
        """Give a value to the target of an assignment or a loop."""
        match target:
            case ast.Name(id=name):
                variables[name] = value
            case ast.Tuple(elts=targets) | ast.List(elts=targets):
                if type(value) is not tuple or len(value) != len(targets):
                    value = [UNDECIDED] * len(targets)
                for inner, item in zip(targets, value, strict=True):
                    self.assign(inner, item, variables)
            case ast.Subscript(value=owner, slice=key):
                table = self.value(owner, variables)
                self.store(table, self.value(key, variables), value)

    def store(self, table: Any, key: Any, value: Any) -> None:
        """Follow `table[key] = value`."""
        if isinstance(table, dict):
            table[key if is_constant(key) else UNDECIDED] = value

    def call_own(self, function: Any, arguments: list[Any]) -> Any:
        """Return what a call of anything but a built-in gives."""
        return UNDECIDED

    def _sequence(self, nodes: list[ast.expr], variables: Variables) -> Any:
        items = []
        for node in nodes:
            if not isinstance(node, ast.Starred):
                items.append(self.value(node, variables))
                continue
            inner = self.value(node.value, variables)
            items += inner if is_collection(inner) else [UNDECIDED]
        return tuple(items)

    def _dictionary(self, node: ast.Dict, variables: Variables) -> Any:
        table: Any = {}
        for key_node, value_node in zip(node.keys, node.values, strict=True):
            value = self.value(value_node, variables)
            if key_node:
                self.store(table, self.value(key_node, variables), value)
            else:
                table.update(value if isinstance(value, dict) else {UNDECIDED: None})
        return table

    def _comprehension(
        self,
        node: ast.DictComp | ast.ListComp | ast.SetComp | ast.GeneratorExp,
        variables: Variables,
    ) -> Any:
        rounds = list(self._rounds(node.generators, variables))
        if UNDECIDED in rounds:
            return UNDECIDED
        if not isinstance(node, ast.DictComp):
            return tuple(self.value(node.elt, each) for each in rounds)
        pairs = [self._sequence([node.key, node.value], each) for each in rounds]
        return dict(pairs) if all(is_constant(key) for key, _ in pairs) else UNDECIDED

    def _rounds(
        self, loops: list[ast.comprehension], variables: Variables
    ) -> Iterator[Any]:
        """Yield the variables of each round of a comprehension, or UNDECIDED."""
        if not loops:
            yield variables
            return
        items = self.value(loops[0].iter, variables)
        for item in items if is_collection(items) else [UNDECIDED]:
            inner = ChainMap({}, variables)
            self.assign(loops[0].target, item, inner)
            truths = [self.truth(test, inner) for test in loops[0].ifs]
            if item is UNDECIDED or UNDECIDED in truths:
                yield UNDECIDED
            elif all(truths):
                yield from self._rounds(loops[1:], inner)

    def _chosen(self, node: ast.IfExp, variables: Variables) -> Any:
        truth = self.truth(node.test, variables)
        if truth is UNDECIDED:
            return UNDECIDED
        return self.value(node.body if truth else node.orelse, variables)

    def _call(self, node: ast.Call, variables: Variables) -> Any:
        given = [*node.args, *(keyword.value for keyword in node.keywords)]
        arguments = list(self._sequence(given, variables))
        match node.func, arguments:
            case ast.Name(id="getattr"), [owner, str(name)]:
                return _attribute(owner, name)
            case ast.Name(id="staticmethod"), [inner]:
                return inner
            case ast.Name(id=name), [items] if name in _COLLECTORS:
                return tuple(items) if is_collection(items) else UNDECIDED
            case ast.Attribute(value=owner_node, attr=name), _:
                owner = self.value(owner_node, variables)
                if isinstance(owner, (dict, str)):
                    return _method(owner, name, arguments)
        function = self.value(node.func, variables)
        if function == _IMPORT_MODULE:
            return self._imported(arguments)
        return self.call_own(function, arguments)

    def _imported(self, arguments: list[Any]) -> Any:
        match arguments:
            case [str(name)]:
                return Reference(name)
            case [str(name), str(package)]:
                return Reference(absolute(name, package))
        return UNDECIDED


def combined(left: Any, right: Any) -> Any:
    """Return two strings, sequences or dicts as one."""
    if type(left) is not type(right):
        return UNDECIDED
    if isinstance(left, dict):
        return left | right
    return left + right if type(left) in (str, tuple) else UNDECIDED


def _attribute(owner: Any, name: str) -> Any:
    return owner.child(name) if isinstance(owner, Reference) else UNDECIDED


def _item(owner: Any, key: Any) -> Any:
    if type(owner) is tuple and isinstance(key, int) and key < len(owner):
        return owner[key]
    if not isinstance(owner, dict):
        return UNDECIDED
    is_there = _contains(owner, key)
    if is_there is False:
        raise LookUpError
    return owner[key] if is_there is True else UNDECIDED


def _contains(collection: Any, item: Any) -> Any:
    if not is_collection(collection) or not is_constant(item):
        return UNDECIDED
    if item in collection:
        return True
    return False if all(map(is_constant, collection)) else UNDECIDED


def _negated(truth: Any) -> Any:
    return UNDECIDED if truth is UNDECIDED else not truth


def _joined(parts: list[Any]) -> Any:
    if all(isinstance(part, str) for part in parts):
        return "".join(parts)
    return UNDECIDED


def _compared(operator: ast.cmpop, left: Any, right: Any) -> Any:
    if isinstance(operator, (ast.In, ast.NotIn)):
        truth = _contains(right, left)
    elif isinstance(operator, (ast.Eq, ast.NotEq, ast.Is, ast.IsNot)):
        is_known = is_constant(left) or (is_collection(left) and right is None)
        truth = left == right if is_known and is_constant(right) else UNDECIDED
    else:
        return UNDECIDED
    is_negative = isinstance(operator, (ast.NotIn, ast.NotEq, ast.IsNot))
    return _negated(truth) if is_negative else truth


def _method(owner: dict[Any, Any] | str, name: str, arguments: list[Any]) -> Any:
    match owner, name, arguments:
        case str(text), "removeprefix", [str(prefix)]:
            return text.removeprefix(prefix)
        case dict(table), "get", [key, *default]:
            if _contains(table, key) is False:
                return default[0] if default else None
            return _item(table, key)
        case dict(table), "items", []:
            return tuple(table.items())
        case dict(table), "keys", []:
            return tuple(table)
        case dict(table), "update", [dict(more)]:
            table.update(more)
        case dict(table), "update" | "setdefault", _:
            table[UNDECIDED] = UNDECIDED
    return UNDECIDED
