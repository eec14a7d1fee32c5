"""Work through calls: of the frontend, of the project's own code, and of others."""

import ast
import re
from dataclasses import replace

from . import (
    arguments,
    attributes,
    classes,
    comparisons,
    constants,
    dictionaries,
    library,
    probes,
    shim,
)
from .api import GRAPH, PACKAGE
from .arguments import Call
from .frames import Frame
from .records import Evidence, Outcomes, Place, Raises, Shape, Slot, Use, Visit
from .values import (
    EVERY,
    UNKNOWN,
    Class,
    Entries,
    Function,
    Items,
    Known,
    Member,
    Opaque,
    Option,
    Outside,
    OwnName,
    Releases,
    SignatureOf,
    Value,
    either,
    just,
    union,
)

# A function with no more lines than this is worked out for any constants.
_SHORT_FUNCTION = 15
# One with more lines than this is not read again just for a number or a flag.
_LONG_FUNCTION = 60
_NAMES_A_RELEASE = re.compile(
    r"[<>=!~ v]*\d+\.\d+|cudnn$|cudnn\.|nvidia.cudnn.frontend"
)
_RESULTS = {
    f"{PACKAGE}.backend_version": just(Opaque.BACKEND_VERSION),
    f"{PACKAGE}.backend_version_string": just(Opaque.BACKEND_VERSION),
    # This is a context manager, and `with` gets these from it.
    f"{PACKAGE}.graph": just(Items((just(Member(GRAPH, is_instance=True)), UNKNOWN))),
}


def call(frame: Frame, callee: Value, given: Call) -> Value:
    """Work through a call, and return its result."""
    if callee.of_kind(OwnName) and any(map(_matters, given.values)):
        callee = frame.program.resolved(callee)
    options = [each for each in callee if each[0] != Known(None)]
    results, returns_on = [], ~union(releases for _, releases in options)
    for option, releases in options:
        result, returning = _call_option(frame, callee, option, releases, given)
        results.append(result.only(releases))
        returns_on |= returning & releases
    frame.stop(~returns_on)
    return either(results)


def call_method(frame: Frame, node: ast.Attribute, owner: Value, given: Call) -> Value:
    """Work through the call of a method, and return its result."""
    name = node.attr
    if owner.of_kind(SignatureOf):
        return probes.of_signature(frame, node, owner, *given.values)
    if owner.of_kind(Entries):
        return dictionaries.result_of_method(owner, name, given)
    if Outside("sys.modules") in owner and given.positional:
        return attributes.item(frame, node, owner, given.positional[0])
    is_constant = any(it.value is not None for it, _ in owner.of_kind(Known))
    if is_constant and not owner.of_kind(Member) and not owner.of_kind(Class):
        return _method_of_constant(frame, node, owner, given)
    method = attributes.read(frame, node, owner, name)
    if method is UNKNOWN:
        method = just(Outside(f".{name}"))
    return call(frame, method, given)


def _method_of_constant(
    frame: Frame, node: ast.Attribute, owner: Value, given: Call
) -> Value:
    if result := attributes.of_signature(frame, node, owner, *given.values):
        return result
    method = constants.method(node.attr, [entry.key for entry in given.keywords])
    result = constants.compute(method, owner, *given.values)
    if given.positional and node.attr == "contains":
        comparisons.record_check(frame, node, given.positional[0], "in", owner, result)
    elif given.positional and node.attr == "startswith":
        bound = given.positional[0]
        comparisons.record_check(frame, given.nodes[0], owner, "in", bound, result)
    return result


def _call_option(
    frame: Frame, callee: Value, option: Option, releases: Releases, given: Call
) -> tuple[Value, Releases]:
    """Return the result of one possible call, and the releases on which it returns."""
    match option:
        case Member():
            with frame.only_on(releases):
                return _of_frontend(frame, callee, option, given), EVERY
        case Function():
            return _of_function(frame, option, releases, given)
        case Class(is_instance=False):
            return _of_class(frame, option, releases, given)
        case Class():
            method = classes.attribute(frame, option, "__call__")
            return call(frame, method.only(releases), given), EVERY
        case Outside(name):
            result = shim.call(frame, name, given) or library.call(frame, name, given)
            return result, EVERY
        case Opaque.DECORATED:
            reach = 0 if frame.state.doubts else frame.state.reach
            earlier = frame.visit.calls_decorated_on or 0
            frame.visit.calls_decorated_on = earlier | reach
        case Opaque.SKIP | Opaque.OBSCURE:
            return just(option), EVERY
    return given.unknown_result, EVERY


def _of_frontend(frame: Frame, callee: Value, function: Member, given: Call) -> Value:
    """Record the uses in a call of the frontend, and return its result."""
    if function.is_instance:
        return UNKNOWN
    name = function.name
    is_sure = attributes.is_certain(callee)
    alternatives = frozenset(it.name for it, _ in callee.of_kind(Member)) - {name}
    keywords = [it for it in given.keywords if not frame.state.refutes(it.assumed)]
    for entry in keywords:
        use = Use(
            Place(entry.module, entry.line),
            name,
            Raises.TYPE_ERROR,
            keyword=entry.key,
            is_sure=is_sure and entry.is_certain,
            alternatives=alternatives,
        )
        with frame.only_on(entry.releases):
            frame.use(use)

    keys = frozenset(entry.key for entry in keywords)
    shape = Shape(len(given.positional), keys, given.is_complete)
    place = frame.place(given.node)
    frame.use(Use(place, name, Raises.TYPE_ERROR, shape=shape, is_sure=is_sure))
    return _RESULTS.get(name) or frame.program.api.result_of(name)


def _of_function(
    frame: Frame, function: Function, releases: Releases, given: Call
) -> tuple[Value, Releases]:
    if frame.program.is_too_deep():
        frame.leads_to(function, Evidence.CALLED, releases)
        return UNKNOWN, EVERY
    visit = _visit_for(frame, function, given)
    if visit is None:
        return given.unknown_result, EVERY

    is_gated = frame.state.reach != EVERY or frame.state.doubts or frame.caught
    # A guess may keep a use from being reported. It is no ground for a report.
    if is_gated or not function.is_guess:
        frame.runs(visit, releases)
    elif visit.touches_frontend:
        frame.touch_frontend()
    _forget_dictionaries(frame, given)
    if function.owner and _is_abstract(function):
        return UNKNOWN.only(0), EVERY
    _adopt(frame, visit, given)
    return visit.result, visit.returns_on


def _visit_for(frame: Frame, function: Function, given: Call) -> Visit | None:
    """Return the visit that a call makes, with its arguments if they matter."""
    program = frame.program
    values = arguments.bound(function, given)
    passed = [value for value in values.values() if value is not function.receiver]
    is_followed = function.module in program.modules.followed or function.enclosing
    plain = program.visit_function(function) if is_followed else None

    if arguments.length_of(function) > _LONG_FUNCTION:
        has_text = any(value.texts() for value in given.values)
        may_choose_a_name = bool(plain and plain.touches_frontend and has_text)
        is_wanted = may_choose_a_name or any(value.is_telling for value in passed)
    elif any(map(_matters, passed)) or _computes_a_constant(function, passed):
        is_wanted = True
    else:
        # A constant may choose the name, or the branch, that the function uses.
        has_constant = any(it.texts() or it.of_kind(Known) for it in passed)
        is_wanted = bool(plain and plain.touches_frontend and has_constant)
    if not is_wanted or not program.can_visit_again(function):
        return plain
    known = {name: it for name, it in values.items() if _says_something(it)}
    # A short helper may compare its argument, which another module may define.
    if arguments.length_of(function) <= 2 * _SHORT_FUNCTION:
        known = {name: program.resolved(value) for name, value in known.items()}
    return program.visit_function(function, tuple(known.items()))


def _matters(value: Value) -> bool:
    if value.is_telling:
        return True
    return any(
        isinstance(known.value, str) and _NAMES_A_RELEASE.match(known.value)
        for known, _ in value.of_kind(Known)
    )


def _computes_a_constant(function: Function, passed: list[Value]) -> bool:
    is_short = arguments.length_of(function) <= _SHORT_FUNCTION
    is_bare_method = not passed and function.receiver is not None
    is_constant = all(value.of_kind(Known) for value in passed)
    return is_short and is_constant and not is_bare_method


def _says_something(value: Value) -> bool:
    return value.is_telling or any(not isinstance(it, Opaque) for it in value.options)


def _is_abstract(method: Function) -> bool:
    """Return whether a method only stands for those of subclasses."""
    if isinstance(method.node, ast.Lambda) or len(method.node.body) > 2:
        return False
    match method.node.body[-1]:
        case ast.Raise(exc=ast.Name(id=name) | ast.Call(func=ast.Name(id=name))):
            return name == "NotImplementedError"
    return arguments.has_decorator(method.node, "abstractmethod")


def _adopt(frame: Frame, visit: Visit, given: Call) -> None:
    """Take over what a function that was called has checked."""
    place = frame.place(given.node)
    checks = [check._replace(place=place) for check in visit.checks_of_caller]
    comparisons.add_checks(frame, given.nodes, checks)
    frame.state.doubts |= visit.doubts
    for text, outcomes in visit.conditions.items():
        earlier = frame.state.limits_of(text) or Outcomes(EVERY, EVERY)
        frame.state.conditions[text] = Outcomes(
            earlier.true_on & outcomes.true_on, earlier.false_on & outcomes.false_on
        )
    if visit.calls_decorated_on is None:
        return
    if Opaque.DECORATED in either(given.values):
        earlier_on = frame.visit.calls_decorated_on or 0
        reach = frame.state.reach & visit.calls_decorated_on
        frame.visit.calls_decorated_on = earlier_on | reach


def _forget_dictionaries(frame: Frame, given: Call) -> None:
    """Forget the keys of each dictionary that a function gets, and so may remove."""
    if not isinstance(given.node, ast.Call):
        return
    variables = frame.state.variables
    names = (node.id for node in given.node.args if isinstance(node, ast.Name))
    for name in names:
        if variables.get(name, UNKNOWN).of_kind(Entries):
            variables[name] = dictionaries.EMPTY


def _of_class(
    frame: Frame, option: Class, releases: Releases, given: Call
) -> tuple[Value, Releases]:
    line = classes.ancestry(frame.program, option.node)
    instance = just(replace(option, is_instance=True))
    if not line:
        return instance, EVERY
    if not classes.look_up(line, "__init__"):
        _store_fields(frame, option.node, given)
    for name in classes.CONSTRUCTORS:
        method = classes.look_up(line, name) or UNKNOWN
        for function, _ in method.of_kind(Function):
            bound = just(replace(function, receiver=instance))
            call(frame, bound.only(releases), given)
    frame.leads_to(line[0].visit, Evidence.CALLED, releases)
    return instance, EVERY


def _store_fields(frame: Frame, node: ast.ClassDef, given: Call) -> None:
    """Record the arguments of a dataclass or a named tuple as its attributes."""
    fields = [it.target for it in node.body if isinstance(it, ast.AnnAssign)]
    names = [getattr(field, "id", "") for field in fields]
    values = dict(zip(names, given.positional, strict=False))
    values |= {entry.key: entry.value for entry in given.keywords}
    for name, value in values.items():
        frame.store(Slot(node, name), value)
