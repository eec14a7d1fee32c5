"""Check the arguments of a gate, and put them in one form."""

import re
from collections.abc import Collection, Mapping
from functools import lru_cache
from typing import NamedTuple, TypeAlias

from packaging.specifiers import SpecifierSet

from ._defects import DEFECT_IDS
from ._errors import CACHE_SIZE, Failure, FrontendUnavailableError
from ._versions import as_version

Names: TypeAlias = str | Collection[str] | None
Specifiers: TypeAlias = SpecifierSet | Names

_ENCODED_VERSION = re.compile(r"(?<![\w.])\d{4,}\b")  # such as the number in "<91400"


class Needs(NamedTuple):
    """What a gate was asked for. Of several specifiers, any one will do."""

    frontend: tuple[str, ...] = ()
    backend: tuple[str, ...] = ()
    symbols: tuple[str, ...] = ()
    parameters: tuple[tuple[str, tuple[str, ...]], ...] = ()
    without_defects: tuple[str, ...] = ()
    dsl: tuple[str, ...] | bool = False  # True asks for what the frontend declares.


ANY_BACKEND = Needs(backend=(">=0",))


def needs_of_arguments(  # pylint: disable=too-many-arguments,too-many-positional-arguments
    frontend: Specifiers,
    backend: Specifiers,
    symbols: Names,
    parameters: Mapping[str, Names] | None,
    without_defects: Names | bool,
    dsl: Specifiers | bool,
) -> Needs:
    """Read the arguments of `supports` or `require`."""
    try:
        return Needs(
            _specifiers(frontend),
            _specifiers(backend),
            _names(symbols),
            _parameters_by_name(parameters),
            _defect_ids(without_defects),
            dsl if isinstance(dsl, bool) else _specifiers(dsl),
        )
    except Exception as error:
        raise _malformed(error) from error


def needs_any_frontend() -> Needs:
    """Ask only for a frontend that imports, and matches the pin."""
    return Needs()


def needs_frontend_from(version: object) -> Needs:
    """Ask for a frontend of at least this version."""
    return _needs_from("frontend", version)


def needs_backend_from(version: object) -> Needs:
    """Ask for a backend of at least this version."""
    return _needs_from("backend", version)


def needs_symbol(name: str) -> Needs:
    """Ask for one dotted name."""
    return needs_of_arguments(None, None, [name], None, None, False)


def _malformed(error: Exception) -> FrontendUnavailableError:
    cause = f"malformed argument to a gate: {error}"
    return FrontendUnavailableError(cause, kind=Failure.MALFORMED)


def _needs_from(subject: str, version: object) -> Needs:
    try:
        # Only these can be cached: the tuple (9.0, 12) would pass for (9, 12).
        if not isinstance(version, (str, int)):
            version = str(as_version(version))
        return _needs_from_simple_version(subject, version)
    except Exception as error:
        raise _malformed(error) from error


@lru_cache(CACHE_SIZE)
def _needs_from_simple_version(subject: str, version: str | int) -> Needs:
    floor = as_version(_text(version) if isinstance(version, str) else version)
    specifiers = (f">={floor}",)
    return (
        Needs(backend=specifiers)
        if subject == "backend"
        else Needs(frontend=specifiers)
    )


def _text(value: object) -> str:
    """Return a string's own characters. `str()` would give an enum member's name."""
    return "".join(value) if isinstance(value, str) else str(value)


def _items(value: object) -> Collection[object]:
    """Return what a collection holds. Anything else is one item."""
    if isinstance(value, (list, tuple)):  # This test is far quicker than the next.
        return value
    if isinstance(value, (str, bytes, SpecifierSet)) or not isinstance(
        value, Collection
    ):
        return (value,)
    return value


def _specifiers(value: object) -> tuple[str, ...]:
    if value is None:
        return ()
    specifiers = tuple(map(_specifier, _items(value)))
    if not specifiers:
        raise ValueError("an empty list of specifiers admits no version")
    return specifiers


@lru_cache(CACHE_SIZE, typed=True)
def _specifier(value: object) -> str:
    """Check a specifier, and spell out cuDNN's integers: `<91400` is `<9.14.0`."""
    text = _text(value)
    if not text.lstrip().startswith(("<", ">", "=", "!", "~")):
        raise ValueError(f'{value!r} is not a specifier, such as ">=9.12"')
    if "+" in text:
        raise ValueError(f"{value!r} has a local version, which a gate cannot see")
    text = _ENCODED_VERSION.sub(lambda number: str(as_version(int(number[0]))), text)
    return str(SpecifierSet(text))


def _names(value: object) -> tuple[str, ...]:
    if value is None:
        return ()
    return tuple(map(_name, _items(value)))


@lru_cache(CACHE_SIZE, typed=True)
def _name(value: object) -> str:
    if not isinstance(value, str) or not re.fullmatch(r"\w+(\.\w+)*", value):
        raise ValueError(f'{value!r} is not a name, such as "pygraph.sdpa"')
    return _text(value)


def _parameters_by_name(
    parameters: Mapping[str, Names] | None,
) -> tuple[tuple[str, tuple[str, ...]], ...]:
    if not parameters:
        return ()
    return tuple((_name(name), _names(wanted)) for name, wanted in parameters.items())


def _defect_ids(value: object) -> tuple[str, ...]:
    if value is True:
        return DEFECT_IDS
    if not value:
        return ()
    ids = tuple(map(_text, _items(value)))
    for name in ids:
        if name not in DEFECT_IDS:
            raise ValueError(f"{name!r} is not the id of a known defect")
    return ids
