"""Work out the answers that `Frontend` then remembers."""

from __future__ import annotations

from . import _backend, _defects, _loader, _pin, _versions
from ._outcomes import NO_PACKAGING, FrontendUnavailableError, NotYetError, describe
from ._state import LIMIT, state

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, TypeVar

    from ._copies import Copy
    from ._state import Memo

    T = TypeVar("T")


class _MalformedError(FrontendUnavailableError):
    """A gate's own arguments are wrong."""


def attempt(work: Callable[..., T], *arguments: object) -> T:
    """Run `work`, and turn any failure into ours, even a SystemExit from the frontend."""
    try:
        return work(*arguments)
    except (KeyboardInterrupt, FrontendUnavailableError):
        raise
    except BaseException as error:
        reason = f"the cuDNN frontend is unusable: {describe(error)}"
        raise FrontendUnavailableError(reason) from error


def judge(memo: Memo, key: object, gate: Callable[..., None], *needs: object) -> str:
    """Run a gate that raises on failure, and return the reason; an empty one if it passed."""
    try:
        attempt(gate, memo, *needs)
        reason = ""
    except FrontendUnavailableError as error:
        reason = str(error)
        state.log(30 if isinstance(error, _MalformedError) else 20, reason)
        if isinstance(error, (_MalformedError, NotYetError)):
            return reason
    if len(memo.answers) >= LIMIT:
        memo.answers.clear()
    try:
        return attempt(memo.answers.setdefault, key, reason)
    except FrontendUnavailableError:  # an argument that cannot be hashed
        return reason


def pin(memo: Memo) -> _pin.Pin:
    memo.pin = memo.pin or attempt(_pin.find, memo.owner)
    return memo.pin


def loaded(memo: Memo) -> tuple[Any, Copy]:
    """The imported frontend, and where it came from."""
    if memo.loaded is None:
        memo.loaded = attempt(_loader.load, pin(memo))
        memo.answers.clear()  # all were False, some perhaps for a reason that is now gone
    return memo.loaded


def backend_version(memo: Memo) -> str:
    memo.backend = memo.backend or attempt(_backend.version, loaded(memo)[0])
    return memo.backend


def known_backend(memo: Memo) -> str | None:
    try:
        return backend_version(memo)
    except FrontendUnavailableError:
        return None


def chosen(memo: Memo) -> Copy:
    """The copy in use or about to be, with no import if there has been none."""
    return (None if memo.loaded else _loader.peek(pin(memo))) or loaded(memo)[1]


def parse(read: Callable[[], T]) -> T:
    """Read a gate's arguments. Their own methods may raise anything."""
    try:
        return read()
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        if type(error) is ModuleNotFoundError and error.name == "packaging":
            raise _MalformedError(NO_PACKAGING) from error
        raise _MalformedError(f"malformed argument to a cuDNN gate: {describe(error)}") from error


def at_least(memo: Memo, which: str, version: object) -> None:
    check(memo, **{which: ">=" + parse(lambda: _versions.as_text(version))})


def check(
    memo: Memo,
    frontend: object = None,
    backend: object = None,
    symbols: object = (),
    parameters: object = None,
    without_defects: object = (),
) -> None:
    """Raise unless everything asked for is usable. What the files alone can refute comes first."""
    frontends, backends, names, signatures, unwanted = parse(
        lambda: (
            _specifiers(frontend),
            _specifiers(backend),
            _names(symbols),
            _signatures(parameters),
            _defect_ids(without_defects),
        )
    )

    def check_copy(copy: Copy, backend: str | None = None) -> None:
        _check_version(str(copy), copy.version, frontends)
        _check_defects(copy, unwanted, backend)

    check_copy(chosen(memo))
    cudnn, copy = loaded(memo)
    # Again: another thread may have imported another copy, and some defects depend on the backend.
    check_copy(copy, known_backend(memo) if unwanted else None)
    if backends:
        version = backend_version(memo)
        _check_version(f"cuDNN backend {version}", version, backends)
        if _versions.satisfies(version, "<9.22"):
            _check_defects(copy, (_defects.NEEDS_NEW_BACKEND,))
    _loader.restore_modules()
    for name in names:
        from . import _symbols

        memo.symbols[name] = _symbols.resolve(cudnn, name)
    for name, wanted in signatures.items():
        from . import _parameters

        _parameters.check(cudnn, name, wanted)


def _check_defects(copy: Copy, unwanted: tuple[str, ...], backend: str | None = None) -> None:
    defects = _defects.of_build(copy.version, copy.provenance, backend) if unwanted else {}
    for name in filter(defects.__contains__, unwanted):
        raise FrontendUnavailableError(
            f"{copy} has the defect {name}: {defects[name].effect}; {defects[name].remedy}"
        )


def _check_version(subject: str, version: str, specifiers: tuple[str, ...]) -> None:
    if specifiers and not any(_versions.satisfies(version, one) for one in specifiers):
        raise FrontendUnavailableError(f"{subject} does not satisfy {' or '.join(specifiers)}")


def _strings(value: object) -> tuple[str, ...]:
    items = (value,) if isinstance(value, str) else () if value is None else value
    if not isinstance(items, (list, tuple, set, frozenset)):
        raise TypeError(f"expected a string or a list of strings, not {type(value).__name__}")
    if not all(isinstance(item, str) for item in items):
        raise TypeError(f"expected strings, not {value!r}")
    return tuple(map(str.__str__, items))  # plain strings, also from an enum


def _specifiers(value: object) -> tuple[str, ...]:
    if type(value).__name__ == "SpecifierSet":
        value = str(value)
    given = _strings(str(value) if type(value) in (int, float) else value)
    if value is not None and not (given and all(each.strip(", \t\n") for each in given)):
        raise ValueError('an empty specifier; write one such as ">=1.23", or leave it out')
    specifiers = tuple(",".join(map(_clause, each.split(","))) for each in given)
    for specifier in specifiers:
        _versions.satisfies("0", specifier)
    return specifiers


def _clause(text: str) -> str:
    """Spell cuDNN's integer as a version: `<91400` is `<9.14.0`."""
    clause = text.strip()
    if clause[:1].isdigit():
        raise ValueError(f'{clause!r} is not a specifier; write one such as ">=9.12"')
    number = clause.lstrip("<>=!~ ")
    if number.isdigit() and len(number) > 3:
        return clause.removesuffix(number) + _versions.as_text(int(number))
    return clause


def _names(value: object) -> tuple[str, ...]:
    names = _strings(value)
    for name in names:
        from . import _symbols

        _symbols.split(name)
    return names


def _signatures(value: object) -> dict[str, tuple[str, ...]]:
    if value is None:
        return {}
    from collections.abc import Mapping

    if not isinstance(value, Mapping):
        raise TypeError('parameters must be a dict, such as {"Graph": ["workspace_alloc"]}')
    return {name: _strings(value[name]) for name in _names(list(value))}


def _defect_ids(value: object) -> tuple[str, ...]:
    if value is True:
        return tuple(_defects.DEFECTS)
    ids = () if value is False else _strings(value)
    if unknown := [name for name in ids if name not in _defects.DEFECTS]:
        raise ValueError(f"unknown defect {unknown[0]!r}; known: {', '.join(_defects.DEFECTS)}")
    return ids
