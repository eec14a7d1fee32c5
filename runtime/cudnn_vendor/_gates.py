"""Work out the answers that `Frontend` then remembers."""

from __future__ import annotations

from . import _backend, _copies, _defects, _loader, _log, _pin, _versions
from ._lock import NotNowError
from ._outcomes import NO_PACKAGING, FrontendUnavailableError, describe

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, TypeVar

    from ._frontend import Frontend

    T = TypeVar("T")


class _MalformedError(FrontendUnavailableError):
    """A gate's own arguments are wrong."""


def judge(frontend: Frontend, key: object, check: Callable[..., None], *needs: object) -> str:
    """Run a check that raises on failure, and return the reason; an empty one if it passed."""
    try:
        check(frontend, *needs)
        reason = ""
    except KeyboardInterrupt:
        raise
    except BaseException as caught:
        error = _as_unavailable(caught)
        reason = str(error)
        frontend._memo["error", reason] = error  # for `require`, which needs its type and cause
        (_log.warning if isinstance(error, _MalformedError) else _log.info)(reason)
        if isinstance(error, (_MalformedError, NotNowError)):
            return reason
    try:
        remembered: str = frontend._memo.setdefault(key, reason)
    except KeyboardInterrupt:
        raise
    except BaseException:  # an argument that cannot be hashed
        return reason
    return remembered


def _as_unavailable(error: BaseException) -> FrontendUnavailableError:
    if isinstance(error, FrontendUnavailableError):
        return error
    wrapped = FrontendUnavailableError(f"the cuDNN frontend is unusable: {describe(error)}")
    wrapped.__cause__ = error
    return wrapped


def _remember(frontend: Frontend, key: str, compute: Callable[[], T]) -> T:
    if key not in frontend._memo:
        try:
            frontend._memo.setdefault(key, compute())
        except (KeyboardInterrupt, FrontendUnavailableError):
            raise
        except BaseException as error:
            raise _as_unavailable(error) from error
    value: T = frontend._memo[key]
    return value


def pin(frontend: Frontend) -> _pin.Pin:
    return _remember(frontend, "pin", lambda: _pin.find(frontend._owner))


def loaded(frontend: Frontend) -> tuple[Any, _copies.Copy]:
    def load() -> tuple[Any, _copies.Copy]:
        result = _loader.load(pin(frontend))
        # The answers so far were all False, some perhaps for a reason that has since been fixed.
        for key in [key for key, answer in list(frontend._memo.items()) if type(answer) is str]:
            del frontend._memo[key]
        return result

    return _remember(frontend, "loaded", load)


def backend_version(frontend: Frontend) -> str:
    cudnn = loaded(frontend)[0]
    return _remember(
        frontend, "backend", lambda: _loader.exclusively(lambda: _backend.version(cudnn))
    )


def chosen(frontend: Frontend) -> _copies.Copy:
    """The copy in use or about to be, with no import if there has been none."""
    if "loaded" in frontend._memo:
        return loaded(frontend)[1]
    return _loader.peek(pin(frontend)) or loaded(frontend)[1]


def defects(copy: _copies.Copy) -> list[dict[str, str]]:
    return _defects.affecting(copy.version, copy.provenance)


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


def at_least(frontend: Frontend, which: str, version: object) -> None:
    check(frontend, **{which: ">=" + parse(lambda: _versions.as_text(version))})


def check(
    owner: Frontend,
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

    def check_copy(copy: _copies.Copy) -> None:
        _check_version(str(copy), copy.version, frontends)
        _check_defects(copy, unwanted)

    check_copy(chosen(owner))
    cudnn, copy = loaded(owner)
    check_copy(copy)  # another thread may have imported another copy meanwhile
    if backends:
        version = backend_version(owner)
        _check_version(f"cuDNN backend {version}", version, backends)
        if _versions.satisfies(version, "<9.22"):
            _check_defects(copy, (_defects.NEEDS_NEW_BACKEND,))
    if names or signatures:
        from . import _symbols

        for name in names:
            owner._memo["symbol", name] = _symbols.resolve(cudnn, name)
        for name, wanted in signatures.items():
            _symbols.check_parameters(_symbols.resolve(cudnn, name), name, wanted)


def _check_defects(copy: _copies.Copy, unwanted: tuple[str, ...]) -> None:
    for defect in defects(copy) if unwanted else ():
        if defect["id"] in unwanted:
            raise FrontendUnavailableError(
                f"{copy} has the defect {defect['id']}: {defect['effect']}; {defect['remedy']}"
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
    specifiers = _strings(str(value) if type(value) in (int, float) else value)
    if value is not None and not (specifiers and all(s.strip(", \t\n") for s in specifiers)):
        raise ValueError('an empty specifier; write one such as ">=1.23", or leave it out')
    for specifier in specifiers:
        for clause in map(str.strip, specifier.split(",")):
            number = clause.lstrip("<>=!~ ")
            # As a version, cuDNN's integer 91200 would be greater than every release.
            if clause[:1].isdigit() or (number.isdigit() and len(number) > 3):
                raise ValueError(f'{clause!r} is no specifier; write one such as ">=9.12"')
        _versions.satisfies("0", specifier)
    return specifiers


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
