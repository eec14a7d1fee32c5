"""Work through the definitions of functions and classes, with their decorators."""

import ast

from . import arguments, calls, marks, variables
from .arguments import Call
from .classes import ClassFacts
from .frames import Execute, Frame
from .records import Evidence, Visit
from .values import (
    EVERY,
    Class,
    Function,
    FunctionNode,
    Opaque,
    Releases,
    Value,
    just,
    union,
)

_DECORATED = just(Opaque.DECORATED)


def function(frame: Frame, node: ast.FunctionDef | ast.AsyncFunctionDef) -> None:
    """Work through a `def`. Its body is visited later."""
    _limit_by_decorators(frame, node)
    if not frame.visit.module.defers_annotations:
        parameters = arguments.named_parameters(node)
        for annotation in [*(each.annotation for each in parameters), node.returns]:
            if annotation and not isinstance(annotation, (ast.Name, ast.Constant)):
                frame.evaluate(annotation)
    # A property's setter does not replace its getter.
    if not arguments.has_decorator(node, "setter", "deleter"):
        variables.bind(frame, node.name, _defined(frame, node))
    else:
        _defined(frame, node)


def anonymous(frame: Frame, node: ast.Lambda) -> Value:
    """Return the value of a lambda."""
    return _defined(frame, node)


def class_block(frame: Frame, node: ast.ClassDef, execute: Execute) -> None:
    """Work through a `class`. The bodies of its methods are visited later."""
    program = frame.program
    _limit_by_decorators(frame, node)
    for base_node in node.bases:
        if isinstance(base_node, ast.Attribute):
            frame.evaluate(base_node)
    bases = [
        base.node
        for each in node.bases
        for base, _ in frame.evaluate_aside(each).of_kind(Class)
    ]
    facts = ClassFacts(node, Visit(node, frame.visit.module), bases, {}, [])
    if earlier := program.classes.get(node):
        facts.visit = earlier.visit
    else:
        program.visits.append(facts.visit)
        for base in bases:
            program.subclasses[base].append(node)
    program.classes[node] = facts

    outer = frame.state.variables
    body = frame.for_class_body(node)
    execute(body, node.body)
    facts.attributes = {
        name: value
        for name, value in body.state.variables.items()
        if outer.get(name) is not value or name in _names_bound_in(node)
    }
    frame.state.reach = body.state.reach
    frame.leads_to(facts.visit, Evidence.DEFINED, EVERY)
    variables.bind(frame, node.name, just(Class(node)))


def _names_bound_in(node: ast.ClassDef) -> list[str]:
    assignments = (each for each in node.body if isinstance(each, ast.Assign))
    return [getattr(it, "id", "") for each in assignments for it in each.targets]


def _defined(frame: Frame, node: FunctionNode) -> Value:
    signature = node.args
    by_position = [*signature.posonlyargs, *signature.args]
    with_default = by_position[len(by_position) - len(signature.defaults) :]
    pairs = zip(
        [*with_default, *signature.kwonlyargs],
        [*signature.defaults, *signature.kw_defaults],
        strict=True,
    )
    defaults = tuple((it.arg, frame.evaluate(value)) for it, value in pairs if value)
    is_method = frame.owner and not isinstance(node, ast.Lambda)
    result = Function(
        node,
        frame.visit.module,
        enclosing=frame if frame.function else None,
        owner=frame.owner if is_method else None,
        defaults=defaults,
    )
    frame.program.define(result)
    if result.owner:
        frame.program.classes[result.owner].methods.append(result)
    else:
        frame.leads_to(result, Evidence.DEFINED, EVERY)
    return just(result)


def _limit_by_decorators(
    frame: Frame, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
) -> None:
    """Note the releases on which the decorators of a definition let it run."""
    releases = EVERY
    for decorator in node.decorator_list:
        value = frame.evaluate(decorator)
        releases &= ~marks.skipped_by(value)
        is_own_object = any(it.is_instance for it, _ in value.of_kind(Class))
        if value.of_kind(Function) or is_own_object:
            releases &= _let_through(frame, decorator, value)
    if releases != EVERY:
        frame.program.limits[node] = releases


def _let_through(frame: Frame, node: ast.expr, decorator: Value) -> Releases:
    """Return the releases on which one of the project's decorators runs a function."""
    result = calls.call(frame, decorator, Call(node, [_DECORATED], []))
    if Opaque.OBSCURE in result:
        return 0
    allowed = []
    for option, releases in result:
        if isinstance(option, Function):
            wrapper = frame.program.visit_function(option)
            calls_on = wrapper.calls_decorated_on
            if calls_on is None:
                # It replaces the function on some releases, or calls it out of sight.
                calls_on = wrapper.returns_on if releases == EVERY else 0
            allowed.append(releases & calls_on)
        elif option is not Opaque.SKIP:
            allowed.append(releases)
    return union(allowed)
