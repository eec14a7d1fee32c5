"""Work through assignments to variables, attributes and keys."""

import ast

from . import constants, dictionaries, probes, variables
from .frames import Frame
from .modules import Module
from .records import Slot
from .values import UNKNOWN, Class, Entries, Member, OwnName, Value, constant

_EMPTY = constant(())


def plain(frame: Frame, node: ast.Assign) -> None:
    """Work through `x = value`."""
    value = frame.evaluate(node.value)
    for target in node.targets:
        assign(frame, target, value)


def annotated(frame: Frame, node: ast.AnnAssign) -> None:
    """Work through `x: type = value`."""
    if node.value:
        assign(frame, node.target, frame.evaluate(node.value))


def augmented(frame: Frame, node: ast.AugAssign) -> None:
    """Work through `x += value`, and the like."""
    left, right = frame.evaluate(node.target), frame.evaluate(node.value)
    if left.of_kind(Entries):
        result = dictionaries.updated(frame, left, right)
    else:
        result = constants.binary(node.op, left, right)
    assign(frame, node.target, result)


def delete(frame: Frame, node: ast.Delete) -> None:
    """Work through `del`, which matters for the keys of a dictionary."""
    for target in node.targets:
        if isinstance(target, ast.Subscript):
            holder, key = frame.evaluate(target.value), frame.evaluate(target.slice)
            if holder.of_kind(Entries):
                assign(frame, target.value, dictionaries.without(holder, key))


def assign(frame: Frame, target: ast.expr, value: Value) -> None:
    """Give a value to any target."""
    # Other functions fill an empty list that is not a local variable.
    if value == _EMPTY and not (frame.function and isinstance(target, ast.Name)):
        value = UNKNOWN
    match target:
        case ast.Name(id=name):
            variables.bind(frame, name, value)
        case ast.Tuple(elts=targets) | ast.List(elts=targets):
            _unpack(frame, targets, value)
        case ast.Starred(value=inner):
            assign(frame, inner, value)
        case ast.Attribute():
            _set_attribute(frame, target, frame.doubted(value))
        case ast.Subscript():
            _set_item(frame, target, value)


def _unpack(frame: Frame, targets: list[ast.expr], value: Value) -> None:
    members = constants.members_of(value) or []
    unknown = constants.not_followed(value)
    is_aligned = len(members) >= len(targets) - 1
    for at, target in enumerate(targets):
        is_aligned = is_aligned and not isinstance(target, ast.Starred)
        is_known = is_aligned and at < len(members)
        assign(frame, target, members[at] if is_known else unknown)


def _set_attribute(frame: Frame, target: ast.Attribute, value: Value) -> None:
    if key := variables.key_of(target):
        frame.state.variables[key] = value
    owner = frame.evaluate(target.value)
    for member, _ in owner.of_kind(Member):
        probes.supply(frame, target, f"{member.name}.{target.attr}")
    owners: list[ast.ClassDef | Module | None] = []
    owners += (each.node for each, _ in owner.of_kind(Class))
    owners += (frame.program.modules.at(it.stem) for it, _ in owner.of_kind(OwnName))
    for each in owners or [None]:
        frame.store(Slot(each, target.attr), value)


def _set_item(frame: Frame, target: ast.Subscript, value: Value) -> None:
    holder, key = frame.evaluate(target.value), frame.evaluate(target.slice)
    if holder.of_kind(Entries):
        added = dictionaries.of_pairs(frame, [(target, key, value)])
        assign(frame, target.value, dictionaries.updated(frame, holder, added))
