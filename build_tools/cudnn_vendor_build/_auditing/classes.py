"""The project's classes: their attributes, their bases and their constructors."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from . import lessons, marks
from .arguments import Call, has_decorator
from .frames import Frame
from .records import Edge, Evidence, Visit
from .values import (
    EVERY,
    UNKNOWN,
    Class,
    Function,
    Known,
    Releases,
    Value,
    either,
    just,
    union,
)

if TYPE_CHECKING:
    from .program import Program

CONSTRUCTORS = ("__new__", "__init__", "__post_init__")
# A test's class is set up by these, as another is by its constructor.
_SET_UPS = ("setUp", "setUpClass", "setup_class", "setup_method")


@dataclass
class ClassFacts:
    """One of the project's classes."""

    node: ast.ClassDef
    # This stands between the code that uses the class, and its methods.
    visit: Visit
    bases: list[ast.ClassDef]
    attributes: dict[str, Value]
    methods: list[Function]


def ancestry(program: "Program", node: ast.ClassDef) -> list[ClassFacts]:
    """Return a class and its known bases, the nearest first."""
    found: dict[ast.ClassDef, ClassFacts] = {}
    waiting = [node]
    while waiting:
        facts = program.classes.get(waiting.pop(0))
        if facts and facts.node not in found:
            found[facts.node] = facts
            waiting += facts.bases
    return list(found.values())


def look_up(line: list[ClassFacts], name: str) -> Value | None:
    """Return an attribute of the first of some classes that defines it."""
    return next((it.attributes[name] for it in line if name in it.attributes), None)


def attribute(frame: Frame, owner: Class, name: str) -> Value:
    """Return an attribute of a class, of an instance, or of `super()`."""
    program = frame.program
    line = ancestry(program, owner.node)
    receiver = just(replace(owner, after=None))
    if owner.after:
        line = ancestry(program, owner.after)[1:]
    if name == "__class__":
        return just(Class(owner.node))
    defined = look_up(line, name)
    if stored := program.lessons.values_of(name, [it.node for it in line]):
        frame.touch_frontend()
        return lessons.combined([defined, *stored] if defined else stored)
    if defined is None:
        if line and not owner.is_instance:
            # A base may call any method from here, as `apply` calls `forward`.
            frame.leads_to(line[0].visit, Evidence.MENTIONED, EVERY)
        return program.lessons.guess(name, frame.visit.module) or UNKNOWN

    if defined.is_telling:
        frame.touch_frontend()
    elif any(it.value in (None, True, False) for it, _ in defined.of_kind(Known)):
        return either([defined, UNKNOWN])  # An instance may have set its own.
    return either(
        _bound(frame, option, receiver, owner).only(releases)
        if isinstance(option, Function)
        else Value({option: releases})
        for option, releases in defined
    )


def truth(frame: Frame, node: ast.AST, value: Value) -> Value:
    """Return what a condition tests: a value, or the result of its `__bool__`."""
    match list(value.options):
        case [Class(is_instance=True) as instance]:
            if look_up(ancestry(frame.program, instance.node), "__bool__"):
                method = attribute(frame, instance, "__bool__")
                return frame.program.call(frame, method, Call(node, [], []))
    return value


def unknown_receiver(function: Function) -> Value | None:
    """Return the first argument of a method of an unknown object, if it has one."""
    is_static = not function.owner or has_decorator(function.node, "staticmethod")
    return None if is_static else UNKNOWN


def read_function(frame: Frame, function: Function) -> Value:
    """Return a method, or else what it gives if it is a property."""
    if has_decorator(function.node, "property", "cached_property"):
        return frame.program.call(frame, just(function), Call(function.node, [], []))
    return just(function)


def edges_to_members(program: "Program", facts: ClassFacts) -> Iterator[Edge]:
    """Yield the ways from a class to its methods and its bases.

    A release on which the constructor raises gets to no other method of an instance.
    """
    line = ancestry(program, facts.node)
    usable = ~marks.skipped_by_variable(facts.attributes)
    usable &= program.limits.get(facts.node, EVERY)
    constructed = usable
    for name in (*CONSTRUCTORS, *_SET_UPS):
        if constructor := look_up(line, name):
            constructed &= _returning(program, constructor)
    for method in facts.methods:
        name = getattr(method.node, "name", "")
        needs_instance = name not in (*CONSTRUCTORS, *_SET_UPS) and not has_decorator(
            method.node, "classmethod", "staticmethod"
        )
        releases = constructed if needs_instance else usable
        if defined := facts.attributes.get(name):
            releases &= defined.options.get(method, EVERY)
        yield Edge(method, Evidence.DEFINED, releases)
    for base in line[1:]:
        yield Edge(base.visit, Evidence.MENTIONED, constructed)


def _returning(program: "Program", constructor: Value) -> Releases:
    functions = constructor.of_kind(Function)
    if not functions:
        return EVERY
    visits = [program.visit_function(function) for function, _ in functions]
    return union(visit.returns_on for visit in visits if not visit.doubts)


def _bound(frame: Frame, function: Function, receiver: Value, owner: Class) -> Value:
    if has_decorator(function.node, "classmethod"):
        return just(replace(function, receiver=just(Class(owner.node))))
    if has_decorator(function.node, "staticmethod") or not owner.is_instance:
        return just(function)
    return read_function(frame, replace(function, receiver=receiver))
