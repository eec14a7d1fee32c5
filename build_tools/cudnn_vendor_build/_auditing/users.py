"""Find the modules that never name the frontend, and yet have to do with it.

Such a module imports a gate, one of the frontend's objects, or code that fails on
some release. In the last case it may hold the gate for that code.
"""

import ast
from collections import defaultdict

from .modules import Module
from .program import Program
from .records import Visit
from .values import EVERY, Class, Function, Value


def follow(program: Program) -> None:
    """Follow the users of all that is telling in the modules visited so far."""
    telling = {visit.node for visit in program.visits if _concerns_callers(visit)}
    stored: defaultdict[object, set[str]] = defaultdict(set)
    for name, by_owner in program.lessons.stored.items():
        for owner, value in by_owner.items():
            if value.is_telling:
                stored[owner].add(name)
    for node, facts in program.classes.items():
        has_telling_method = any(method.node in telling for method in facts.methods)
        has_telling_value = any(it.is_telling for it in facts.attributes.values())
        if has_telling_method or has_telling_value or stored[node]:
            telling.add(node)

    for module in list(program.modules.followed):
        if frame := program.module_frames.get(module):
            names = {
                name
                for name, value in frame.state.variables.items()
                if name.isidentifier() and _is_telling(value, telling)
            }
            _follow_importers(program, module, frame.visit, names | stored[module])


def _follow_importers(
    program: Program, module: Module, visit: Visit, names: set[str]
) -> None:
    if any(visit.fails_on.values()) or visit.returns_on != EVERY:
        program.modules.follow_users(module, None)
    elif names:
        program.modules.follow_users(module, names)


def _concerns_callers(visit: Visit) -> bool:
    # A helper such as `at_least(version)` gives an obscure answer until it is called.
    return visit.is_telling and not isinstance(visit.node, ast.Module)


def _is_telling(value: Value, telling: set[ast.AST]) -> bool:
    return value.is_telling or any(
        isinstance(option, (Function, Class)) and option.node in telling
        for option in value.options
    )
