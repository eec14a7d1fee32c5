"""Read and bind variables, in a function, in those around it, and in its module."""

import ast

from . import imports, lessons
from .frames import Frame
from .records import Slot
from .values import (
    UNKNOWN,
    Opaque,
    Outside,
    Value,
    constant,
    either,
    just,
)


def key_of(node: ast.expr) -> str | None:
    """Return the name under which a state keeps `x` or `self.x`."""
    match node:
        case ast.Name(id=name):
            return name
        case ast.Attribute(value=ast.Name(id=owner), attr=name):
            return f"{owner}.{name}"
    return None


def read(frame: Frame, name: str) -> Value:
    """Return the value of a variable."""
    value = _look_up(frame, name)
    if value is UNKNOWN:
        limits = frame.state.limits_of(name)
        if limits is None:
            return UNKNOWN
        return Value({Opaque.TRUTHY: limits.true_on, Opaque.FALSY: limits.false_on})
    value = imports.resolved(frame.program, value)
    if value.is_telling and imports.is_from_frontend(value):
        frame.touch_frontend()
    return value


def bind(frame: Frame, name: str, value: Value) -> None:
    """Give a variable a value."""
    value = frame.doubted(value)
    frame.state.variables[name] = value
    frame.state.conditions.pop(name, None)
    if name in frame.global_names and frame.function:
        frame.store(Slot(frame.visit.module, name), value)


def _look_up(frame: Frame, name: str) -> Value:
    scope: Frame | None = frame
    while scope:
        if name in scope.state.variables:
            return scope.state.variables[name]
        scope = scope.function.enclosing if scope.function else None

    module = frame.visit.module
    initial = frame.program.module_frames[module].state.variables.get(name)
    if stored := frame.program.lessons.values_of(name, [module]):
        frame.touch_frontend()
        return lessons.combined([initial, *stored] if initial else stored)
    if name in module.rebound_names:
        return either([initial or UNKNOWN, UNKNOWN])
    if initial:
        if initial.is_telling:
            frame.touch_frontend()
        return initial
    return constant(False) if name == "TYPE_CHECKING" else just(Outside(name))
