"""Work through the fixtures of a test, since one of them may skip it."""

import ast

from .arguments import Call, named_parameters
from .frames import Frame
from .modules import Module
from .values import Function, just


def set_up(frame: Frame, function: Function) -> None:
    """Call the fixtures that a test or a fixture asks for, and the automatic ones."""
    node = function.node
    is_test = getattr(node, "name", "").startswith("test")
    if not function.module.is_test or not (is_test or decorator_of(function)):
        return
    asked_for = [parameter.arg for parameter in named_parameters(node)]
    for name, fixture in frame.program.fixtures:
        is_wanted = name in asked_for or (is_test and _is_automatic(fixture))
        if is_wanted and fixture.node is not node and _serves(fixture, function.module):
            value = frame.program.call(frame, just(fixture), Call(node, [], []))
            if name in asked_for and value.is_telling:
                frame.state.variables[name] = value


def decorator_of(function: Function) -> ast.expr | None:
    """Return the decorator that makes a function a fixture, if it has one."""
    if isinstance(function.node, ast.Lambda):
        return None
    for decorator in function.node.decorator_list:
        called = decorator.func if isinstance(decorator, ast.Call) else decorator
        if "fixture" in (getattr(called, "id", None), getattr(called, "attr", None)):
            return decorator
    return None


def _is_automatic(fixture: Function) -> bool:
    keywords = getattr(decorator_of(fixture), "keywords", ())
    return any(keyword.arg == "autouse" for keyword in keywords)


def _serves(fixture: Function, module: Module) -> bool:
    home = fixture.module.path
    is_shared = home.name == "conftest.py" and home.parent in module.path.parents
    return is_shared or fixture.module is module
