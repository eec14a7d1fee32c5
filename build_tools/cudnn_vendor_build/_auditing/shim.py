"""What the shim's own functions give, on each release."""

from collections.abc import Callable
from dataclasses import replace

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import Version

from cudnn_vendor._defects import defects_of
from cudnn_vendor._records import Build

from . import comparisons, conditions, constants, dictionaries, imports, marks, probes
from .api import PACKAGE
from .arguments import Call
from .frames import Frame
from .records import BackendCheck, Covers, Probe, Raises, Use
from .values import (
    EVERY,
    NONE,
    OBSCURE,
    SHIM,
    UNKNOWN,
    Known,
    Member,
    Opaque,
    Outside,
    Value,
    answer,
    constant,
    either,
    just,
)

_MODULE = just(Member(PACKAGE))
# Other libraries have functions of these names too.
_COMMON_NAMES = ("supports", "require", "get_symbol", "Frontend")
_NEEDS = ("frontend", "backend", "symbols", "parameters", "without_defects", "dsl")


def call(frame: Frame, name: str, given: Call) -> Value | None:
    """Return the result of one of the shim's functions, or None for any other."""
    owner, _, last = name.rpartition(".")
    if last not in _FUNCTIONS:
        return None
    # A name with no module has come with `import *`.
    is_the_shims = owner.startswith(SHIM) or name == last
    if last in _COMMON_NAMES and not is_the_shims and not _states_needs(given):
        return None
    frame.touch_frontend()
    resolved = frame.program.resolved
    keywords = [replace(it, value=resolved(it.value)) for it in given.keywords]
    given = given._replace(positional=[*map(resolved, given.positional)])
    return _FUNCTIONS[last](frame, given._replace(keywords=keywords))


def _states_needs(given: Call) -> bool:
    return any(entry.key in ("frontend", "symbols") for entry in given.keywords)


def _supports(frame: Frame, given: Call) -> Value:
    needs = {name: given.argument(at, name) for at, name in enumerate(_NEEDS)}
    answers = [answer(EVERY, 0)]
    for name, value in needs.items():
        if value and value != NONE:
            answers.append(_ANSWERS[name](frame, given, value))
    if not given.is_complete and not given.keywords:
        answers.append(OBSCURE)
    return constants.all_of(answers)


def _require(frame: Frame, given: Call) -> Value:
    verdict = _supports(frame, given)
    frame.state, refused = conditions.divided(frame, given.node, verdict)
    if frame.attempts and refused.reach:
        frame.attempts[-1].failures.append((None, refused))
    return _MODULE


def _get_symbol(frame: Frame, given: Call) -> Value:
    names, default = given.argument(0, "name") or UNKNOWN, given.argument(1, "default")
    results = []
    for name in map(_dotted, names.texts()):
        symbol = imports.of_frontend(frame, name)
        if default:
            # This copes with a missing name here, and says nothing of other places.
            frame.probe(Probe(frame.place(given.node), name, covers=Covers.NOTHING))
            present = frame.program.api.has(name)
            results += [symbol.only(present.true_on), default.only(present.false_on)]
        else:
            frame.use(Use(frame.place(given.node), name, Raises.SHIM_ERROR))
            results.append(symbol)
    return either(results)


def _frontend_at_least(frame: Frame, given: Call) -> Value:
    least = given.argument(0, "version")
    return comparisons.at_least(frame, given.nodes[0], least) if least else UNKNOWN


def _backend_at_least(frame: Frame, given: Call) -> Value:
    if least := given.argument(0, "version"):
        backend = just(Opaque.BACKEND_VERSION)
        comparisons.record_check(frame, given.nodes[0], backend, ">=", least, UNKNOWN)
    return UNKNOWN


def _frontend_version(frame: Frame, _: Call) -> Value:
    return constants.compute(Version, frame.program.api.version)


def _in_frontends(frame: Frame, given: Call, specifiers: Value) -> Value:
    """Return whether the release is in any of some ranges."""
    ranges = _ranges(specifiers)
    if not ranges:
        return OBSCURE
    api = frame.program.api
    inside = api.where(lambda table: any(table.version in each for each in ranges))
    result = answer(inside, ~inside)
    for each in ranges:
        bound = constant(each)
        comparisons.record_check(
            frame, given.nodes[0], api.version, "in", bound, result
        )
    return result


def _in_backends(frame: Frame, given: Call, specifiers: Value) -> Value:
    ranges = _ranges(specifiers)
    if len(ranges) == 1:
        check = BackendCheck(frame.place(given.node), str(ranges[0]))
        comparisons.add_checks(frame, given.nodes, [check])
    return UNKNOWN


def _has_symbols(frame: Frame, given: Call, symbols: Value) -> Value:
    if not symbols.texts():
        return constant(True) if symbols.of_kind(Known) else OBSCURE
    names = map(_dotted, symbols.texts())
    return constants.all_of([probes.has_name(frame, given.node, it) for it in names])


def _has_parameters(frame: Frame, given: Call, table: Value) -> Value:
    answers = []
    for entry in dictionaries.entries_of(table):
        name = _dotted(entry.key)
        signature = probes.signature_of(just(Member(name)))
        answers.append(probes.has_name(frame, given.node, name))
        answers.append(probes.takes_all(frame, given.node, signature, entry.value))
    return constants.all_of(answers) if answers else OBSCURE


def _lacks_defects(frame: Frame, _: Call, wanted: Value) -> Value:
    def is_free(version: str) -> bool:
        present = {defect.id for defect in defects_of(Build(version))}
        return not (present if Known(True) in wanted else present & {*wanted.texts()})

    # A release with a defect may have been patched, and a sound one may be refused.
    free = frame.program.api.where(lambda table: is_free(table.version))
    return answer(free, EVERY)


def _ranges(specifiers: Value) -> list[SpecifierSet]:
    try:
        return [SpecifierSet(text) for text in specifiers.texts()]
    except InvalidSpecifier:
        return []


def _dotted(name: str) -> str:
    return f"{PACKAGE}.{name.removeprefix(f'{PACKAGE}.')}"


_ANSWERS: dict[str, Callable[[Frame, Call, Value], Value]] = {
    "frontend": _in_frontends,
    "backend": _in_backends,
    "symbols": _has_symbols,
    "parameters": _has_parameters,
    "without_defects": _lacks_defects,
    "dsl": lambda *_: UNKNOWN,
}
_FUNCTIONS: dict[str, Callable[[Frame, Call], Value]] = {
    "Frontend": lambda *_: just(Outside(SHIM)),
    "cudnn_backend_version": lambda *_: just(Opaque.BACKEND_VERSION),
    "cudnn_backend_version_at_least": _backend_at_least,
    "cudnn_frontend_version": _frontend_version,
    "cudnn_frontend_version_at_least": _frontend_at_least,
    "get_symbol": _get_symbol,
    "import_cudnn_frontend": lambda *_: _MODULE,
    "is_cudnn_frontend_available": lambda *_: constant(True),
    "require": _require,
    "requires_frontend": lambda frame, given: marks.unless(_supports(frame, given)),
    "supports": _supports,
}
