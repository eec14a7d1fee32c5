"""What the built-in functions, the standard library and pytest do for a gate."""

import ast
import re
from collections.abc import Callable
from dataclasses import replace

from packaging.utils import canonicalize_name

from cudnn_vendor._records import DISTRIBUTION

from . import (
    attributes,
    comparisons,
    conditions,
    constants,
    dictionaries,
    imports,
    marks,
    probes,
)
from .api import PACKAGE, is_frontend
from .arguments import Call
from .frames import Frame
from .records import Slot
from .values import (
    EVERY,
    NONE,
    OBSCURE,
    UNKNOWN,
    Class,
    Entries,
    Known,
    Member,
    Opaque,
    Outside,
    SignatureOf,
    Value,
    constant,
    either,
    just,
)

_NAME_NOT_KNOWN = "the name that is read here is made at run time"
_REQUIREMENT = re.compile(r"nvidia.cudnn.frontend(\[\w+\])? *[<>=!~]")
_NEVER_RETURN = {
    *("exit", "quit", "sys.exit", "os._exit", "os.abort"),
    *("pytest.exit", "pytest.fail", "pytest.skip", "pytest.xfail", ".skipTest"),
}
# A function of any library with such a name raises unless its first argument is true.
_ASSERTIONS = {"_assert", "_check", "assertTrue"}
_COPIES = {"copy.copy", "copy.deepcopy", "types.MappingProxyType"}
# Each of these gives back its argument, or a function that does the same as that.
_WRAPPERS = {"functools.cache", "functools.lru_cache", "staticmethod", "inspect.unwrap"}


def call(frame: Frame, name: str, given: Call) -> Value:
    """Return the result of a function that is not the project's or the frontend's."""
    if name in _NEVER_RETURN:
        frame.stop(EVERY)
        return NONE
    if name.rpartition(".")[2] in _ASSERTIONS and given.positional:
        frame.state, _ = conditions.divided(frame, given.node, given.positional[0])
        return UNKNOWN
    if name in _HANDLERS and given.positional:
        return _HANDLERS[name](frame, given)
    if name in _HANDLERS_WITHOUT_ARGUMENTS:
        return _HANDLERS_WITHOUT_ARGUMENTS[name](frame, given)
    if name in _WRAPPERS or name in _COPIES or name == "functools.wraps()":
        return _wrapped(given)
    if result := marks.of_call(name, given) or _about_frontend(frame, name, given):
        return result
    if result := attributes.of_signature(frame, given.node, *given.values):
        return result
    return _computed(frame, name, given)


def _computed(frame: Frame, name: str, given: Call) -> Value:
    operands = given.values
    if name == "map" and operands:
        kinds = [constants.TYPES.get(it.name) for it, _ in operands[0].of_kind(Outside)]
        operands[0] = constant(kinds[0]) if kinds else UNKNOWN
    if name in constants.FUNCTIONS and Opaque.BACKEND_VERSION in either(operands):
        return just(Opaque.BACKEND_VERSION) if len(operands) == 1 else UNKNOWN
    if name not in constants.FUNCTIONS:
        return given.unknown_result
    if "version" in name.lower() or "specifier" in name.lower():
        operands = [*map(frame.program.resolved, operands)]
    return constants.compute(constants.FUNCTIONS[name], *operands)


def _wrapped(given: Call) -> Value:
    if given.positional and not given.positional[0].of_kind(Known):
        return given.positional[0]
    return just(Outside("functools.wraps()"))


def _about_frontend(frame: Frame, name: str, given: Call) -> Value | None:
    """Return the result of a function that is given the frontend's distribution."""
    first = given.argument(0, "distribution_name")
    texts = [it.value for it, _ in first.of_kind(Known)] if first else []
    if len(texts) != 1 or not isinstance(texts[0], str) or name in constants.FUNCTIONS:
        return None
    last = name.rpartition(".")[2].lower()
    if canonicalize_name(texts[0]) == DISTRIBUTION:
        frame.touch_frontend()
        if last == "version":
            return frame.program.api.version
        if last in ("distribution", "get_distribution", "metadata"):
            return just(attributes.DISTRIBUTION)
        return OBSCURE
    is_comparison = texts[0] == PACKAGE and "version" in last
    return OBSCURE if is_comparison or _REQUIREMENT.match(texts[0]) else None


def _hasattr(frame: Frame, given: Call) -> Value:
    names = frame.program.resolved(given.argument(1) or UNKNOWN)
    return probes.has_attribute(frame, given.node, given.positional[0], names)


def _getattr(frame: Frame, given: Call) -> Value:
    owner, default = given.positional[0], given.argument(2)
    names = given.argument(1) or UNKNOWN
    is_frontend_object = bool(owner.of_kind(Member))
    if is_frontend_object:
        names = frame.program.resolved(names)
    if not names.of_kind(Known):
        if is_frontend_object and not default:
            frame.cannot_see(given.node, _NAME_NOT_KNOWN)
        return OBSCURE if is_frontend_object and default else UNKNOWN

    results = []
    for known, releases in names.of_kind(Known):
        name = str(known.value)
        present = constant(True)
        if default:
            present = probes.has_attribute(frame, given.node, owner, constant(name))
        with frame.only_on(releases & present.true_on):
            value = attributes.read(frame, given.node, owner, name)
        results.append(value.only(releases & present.true_on))
        if default and (is_frontend_object or not value.is_telling):
            results.append(default.only(releases & present.false_on))
    return either(results)


def _setattr(frame: Frame, given: Call) -> Value:
    owner, names = given.positional[0], given.argument(1) or UNKNOWN
    for name in names.texts():
        for member, _ in owner.of_kind(Member):
            probes.supply(frame, given.node, f"{member.name}.{name}")
        for each, _ in owner.of_kind(Class):
            frame.store(Slot(each.node, name), given.argument(2) or UNKNOWN)
    return NONE


def _dir(frame: Frame, given: Call) -> Value:
    listings = given.positional[0].of_kind(Member)
    return either(just(Member(f"{it.name}.__dict__")).only(on) for it, on in listings)


def _collection(frame: Frame, given: Call) -> Value:
    """Return the result of `list`, `set` and their like, which keep what they get."""
    value = given.positional[0]
    if value.of_kind(Entries):
        return dictionaries.view(value, "keys")
    is_kept = any(isinstance(it, (SignatureOf, Member)) for it in value.options)
    if is_kept or constants.members_of(value):
        return value
    return constants.compute(tuple, value)


def _bool(_: Frame, given: Call) -> Value:
    return comparisons.negated(comparisons.negated(given.positional[0]))


def _callable(frame: Frame, given: Call) -> Value:
    value = given.positional[0]
    return _bool(frame, given) if value.is_telling else UNKNOWN


def _all(_: Frame, given: Call) -> Value:
    members = constants.members_of(given.positional[0])
    return (
        constants.all_of(members) if members else constants.compute(all, *given.values)
    )


def _any(_: Frame, given: Call) -> Value:
    members = constants.members_of(given.positional[0])
    if not members:
        return constants.compute(any, *given.values)
    none = constants.all_of([comparisons.negated(member) for member in members])
    return comparisons.negated(none)


def _type(_: Frame, given: Call) -> Value:
    return either(
        just(replace(option, is_instance=False)).only(releases)
        if isinstance(option, (Member, Class))
        else UNKNOWN.only(releases)
        for option, releases in given.positional[0]
    )


def _dict(frame: Frame, given: Call) -> Value:
    keywords = just(Entries(tuple(given.keywords)))
    if not given.positional:
        return keywords
    if given.positional[0].of_kind(SignatureOf):
        return given.positional[0]
    return dictionaries.updated(frame, given.positional[0], keywords)


def _namespace(frame: Frame, given: Call) -> Value:
    for entry in given.keywords:
        frame.store(Slot(None, entry.key), entry.value)
    return UNKNOWN


def _super(frame: Frame, _: Call) -> Value:
    function = frame.function
    if not function or not function.owner or not function.node.args.args:
        return UNKNOWN
    receiver = frame.state.variables.get(function.node.args.args[0].arg, UNKNOWN)
    return either(
        just(replace(each, after=function.owner)) for each, _ in receiver.of_kind(Class)
    )


def _signature(_: Frame, given: Call) -> Value:
    return probes.signature_of(given.positional[0])


def _partial(frame: Frame, given: Call) -> Value:
    """Work through `functools.partial` as a call that may get more arguments."""
    function, *rest = given.positional
    result = frame.program.call(
        frame, function, Call(given.node, rest, given.keywords, is_complete=False)
    )
    is_gate = Opaque.OBSCURE in result or (result.is_flag and result.is_telling)
    return OBSCURE if is_gate else UNKNOWN


def _import_module(frame: Frame, given: Call) -> Value:
    modules = []
    for known, releases in given.positional[0].of_kind(Known):
        name = str(known.value)
        level = len(name) - len(name.lstrip("."))
        package = given.argument(1, "package")
        if level == 1 and package and any(map(is_frontend, package.texts())):
            name, level = package.texts()[0] + name, 0
        with frame.only_on(releases):
            module = imports.module_named(frame, given.node, name[level:], level)
        modules.append(module.only(releases))
    return either(modules)


def _dunder_import(frame: Frame, given: Call) -> Value:
    module = _import_module(frame, given)
    if given.argument(3, "fromlist"):
        return module
    return just(Member(PACKAGE)) if module.of_kind(Member) else UNKNOWN


def _find_spec(frame: Frame, given: Call) -> Value:
    names = [name for name in given.positional[0].texts() if is_frontend(name)]
    if len(names) != 1:
        return UNKNOWN
    found = probes.has_name(frame, given.node, names[0], module=True)
    return Value({Opaque.TRUTHY: found.true_on, Known(None): found.false_on})


def _import_or_skip(frame: Frame, given: Call) -> Value:
    frame.stop(~_find_spec(frame, given).true_on)
    module = _import_module(frame, given)
    least = given.argument(1, "minversion")
    if least and module.of_kind(Member):
        frame.stop(~comparisons.at_least(frame, given.nodes[-1], least).true_on)
    return module


def _enum_member(_: Frame, given: Call) -> Value:
    """Return a constant that no other member of an enum has."""
    node = given.node
    return constant(f"member {node.lineno}") if isinstance(node, ast.Call) else UNKNOWN


_Handler = Callable[[Frame, Call], Value]
_HANDLERS: dict[str, _Handler] = {
    "__import__": _dunder_import,
    "all": _all,
    "any": _any,
    "bool": _bool,
    "callable": _callable,
    "dir": _dir,
    "frozenset": _collection,
    "functools.partial": _partial,
    "getattr": _getattr,
    "hasattr": _hasattr,
    "importlib.import_module": _import_module,
    "importlib.util.find_spec": _find_spec,
    "inspect.getdoc": _signature,
    "inspect.getfullargspec": _signature,
    "inspect.signature": _signature,
    "list": _collection,
    "pkgutil.find_loader": _find_spec,
    "pytest.importorskip": _import_or_skip,
    "set": _collection,
    "setattr": _setattr,
    "tuple": _collection,
    "type": _type,
    "typing.cast": lambda _, given: given.positional[-1],
    "vars": _dir,
}
_HANDLERS_WITHOUT_ARGUMENTS: dict[str, _Handler] = {
    "collections.OrderedDict": _dict,
    "dict": _dict,
    "enum.auto": _enum_member,
    "functools.wraps": lambda *_: just(Outside("functools.wraps()")),
    "super": _super,
    "types.SimpleNamespace": _namespace,
}
