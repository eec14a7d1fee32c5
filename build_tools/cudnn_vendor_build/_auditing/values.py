"""What an expression may stand for, on each release.

The code is worked through once for all releases. So a value is a set of options, and
each option has the releases on which it is possible. The answer of a version check
has two: True on the new releases, and False on the old.
"""

import ast
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias, TypeVar

from .modules import Module

if TYPE_CHECKING:
    from .frames import Frame

# A set of releases is an integer, with one bit for each. The oldest has the lowest.
# The newest also has all the higher bits, so that -1 is every release of any range.
Releases: TypeAlias = int
EVERY: Releases = -1

FunctionNode: TypeAlias = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda

# The shim has this name, however it was imported.
SHIM = "cudnn_vendor"

_MOST_OPTIONS = 200
_MOST_CONSTANTS_KEPT = 4096


class Opaque(Enum):
    """An option of which little is known."""

    ANYTHING = auto()
    TRUTHY = auto()
    FALSY = auto()
    # This was made from the frontend's version, in a way that was not followed.
    OBSCURE = auto()
    BACKEND_VERSION = auto()
    # This is a test's mark, on the releases where it skips the test.
    SKIP = auto()
    # This stands for a function, while its decorator is worked through.
    DECORATED = auto()


@dataclass(frozen=True)
class Known:
    """A constant, or what was computed from constants and the frontend's version."""

    value: object
    is_version: bool = False
    # This keeps 1 and True apart.
    kind: type = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "kind", type(self.value))


@dataclass(frozen=True)
class Member:
    """A dotted name of the frontend, or an instance of the class of that name."""

    name: str
    is_instance: bool = False


@dataclass(frozen=True)
class SignatureOf:
    """The signature of one of the frontend's functions, or a view of its parameters."""

    # This is None if the function is not known.
    name: str | None


@dataclass(frozen=True)
class Outside:
    """A dotted name that is neither the project's nor the frontend's."""

    name: str


@dataclass(frozen=True)
class OwnName:
    """One of the project's modules, or a name in it that has not been looked up."""

    stem: Path
    attributes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Function:
    """One of the project's functions."""

    node: FunctionNode
    module: Module
    # This is the call of another function, in which it was defined.
    enclosing: "Frame | None" = None
    owner: ast.ClassDef | None = None
    # A method that was read from an instance or a class has its first argument.
    receiver: "Value | None" = None
    defaults: tuple[tuple[str, "Value"], ...] = ()
    # A method of an unknown object is guessed from its name.
    is_guess: bool = False


@dataclass(frozen=True)
class Class:
    """One of the project's classes, or an instance of it."""

    node: ast.ClassDef
    is_instance: bool = False
    # For `super()`, an attribute is looked for only in the bases of this class.
    after: ast.ClassDef | None = None


@dataclass(frozen=True)
class Items:
    """A tuple, a list or a set, whose members are not all constants."""

    values: tuple["Value", ...]


@dataclass(frozen=True)
class KeyedValue:
    """A key of a dictionary, or a keyword of a call."""

    key: str
    module: Module
    line: int
    value: "Value"
    releases: Releases = EVERY
    # This is False if only some paths through the code add it.
    is_certain: bool = True
    # These are the conditions under which it was added, each with its outcome.
    assumed: frozenset[tuple[str, bool]] = frozenset()


@dataclass(frozen=True)
class Entries:
    """A dictionary, with those of its keys that were seen."""

    entries: tuple[KeyedValue, ...] = ()


Option: TypeAlias = (
    Opaque
    | Known
    | Member
    | SignatureOf
    | Outside
    | OwnName
    | Function
    | Class
    | Items
    | Entries
)
_Kind = TypeVar("_Kind")


class Value:
    """Some options, each with its releases. It never changes."""

    __slots__ = ("_hash", "is_telling", "options")

    def __init__(self, options: dict[Option, Releases]) -> None:
        self.options = options
        # This says whether it comes from the frontend, or depends on the release.
        self.is_telling: bool = _differ(options) or any(map(_is_telling, options))
        self._hash: int | None = None

    def __iter__(self) -> Iterator[tuple[Option, Releases]]:
        return iter(self.options.items())

    def __contains__(self, option: Option) -> bool:
        return bool(self.options.get(option))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Value) and self.options == other.options

    def __hash__(self) -> int:
        if self._hash is None:
            self._hash = hash(frozenset(self.options.items()))
        return self._hash

    def only(self, releases: Releases) -> "Value":
        """Return this value, on some releases."""
        if releases == EVERY:
            return self
        return Value({option: where & releases for option, where in self})

    def of_kind(self, kind: type[_Kind]) -> list[tuple[_Kind, Releases]]:
        """Return the options of one kind that are possible on some release."""
        return [(it, where) for it, where in self if where and isinstance(it, kind)]

    def texts(self) -> list[str]:
        """Return the strings that this may be, or that it may hold."""
        found: list[object] = []
        for option, _ in self:
            if isinstance(option, Known):
                held = option.value
                found += held if isinstance(held, tuple) else [held]
            elif isinstance(option, Items):
                found += (text for each in option.values for text in each.texts())
            elif isinstance(option, Entries):
                found += (entry.key for entry in option.entries)
        return [each for each in found if isinstance(each, str)]

    @property
    def is_version(self) -> bool:
        """Whether this may be the frontend's version, or a part of it."""
        return self.is_telling and any(
            isinstance(it, Known) and it.is_version for it in self.options
        )

    @property
    def is_flag(self) -> bool:
        """Whether this may be True or False."""
        return any(isinstance(it, Known) and it.kind is bool for it in self.options)

    @property
    def true_on(self) -> Releases:
        """The releases on which this may be true."""
        return union(where for it, where in self if truth_of(it) is not False)

    @property
    def false_on(self) -> Releases:
        """The releases on which this may be false."""
        return union(where for it, where in self if truth_of(it) is not True)


def _differ(options: dict[Option, Releases]) -> bool:
    """Return whether some options are not possible on the same releases."""
    if len(options) == 1 and EVERY in options.values():
        return False
    sets = {on for option, on in options.items() if on or option is not Opaque.ANYTHING}
    if len(sets) > 1:
        return True
    return any(
        releases != EVERY and isinstance(option, (Known, Function, Class))
        for option, releases in options.items()
    )


def _is_telling(option: Option) -> bool:
    match option:
        case Opaque():
            return option in (Opaque.OBSCURE, Opaque.BACKEND_VERSION, Opaque.DECORATED)
        case Known():
            return option.is_version
        case Outside():
            return option.name.startswith(SHIM)
        case Items():
            return any(each.is_telling for each in option.values)
        case Entries():
            return any(
                entry.releases != EVERY or entry.value.is_telling
                for entry in option.entries
            )
    return isinstance(option, (Member, SignatureOf))


def just(option: Option) -> Value:
    """Return the value that is one thing on every release."""
    return Value({option: EVERY})


UNKNOWN = just(Opaque.ANYTHING)
OBSCURE = just(Opaque.OBSCURE)
NONE = just(Known(None))


@lru_cache(maxsize=_MOST_CONSTANTS_KEPT, typed=True)
def constant(value: object) -> Value:
    """Return the value of a constant."""
    return just(Known(value))


def answer(true_on: Releases, false_on: Releases) -> Value:
    """Return the value of a condition. On a release, both answers may be possible."""
    return Value({Known(True): true_on, Known(False): false_on})


def answer_about(subject: Value, true_on: Releases, false_on: Releases) -> Value:
    """Return the value of a condition, which is telling only if its subject is."""
    both = answer(true_on, false_on)
    return both if subject.is_telling else Value(dict(both.of_kind(Known)))


def union(sets: Iterable[Releases]) -> Releases:
    """Return the releases that are in any of some sets."""
    result = 0
    for releases in sets:
        result |= releases
    return result


def truth_of(option: Option) -> bool | None:
    """Return what `bool` says of an option, or None if that is not known."""
    if isinstance(option, Known):
        return bool(option.value)
    if option is Opaque.FALSY:
        return False
    if isinstance(option, (Function, Items, Class)) or option is Opaque.TRUTHY:
        return True
    return True if isinstance(option, Member) else None


def narrowed(value: Value, outcome: bool) -> Value:
    """Return what a value may be, once it is known to be true, or to be false."""
    options: dict[Option, Releases] = {}
    for option, releases in value:
        if option is Opaque.ANYTHING:
            option = Opaque.TRUTHY if outcome else Opaque.FALSY
        if truth_of(option) in (outcome, None):
            options[option] = options.get(option, 0) | releases
    return Value(options) if options else UNKNOWN.only(0)


def either(values: Iterable[Value]) -> Value:
    """Return the value that may be any of some others."""
    values = list(values)
    if all(value is values[0] for value in values):
        return values[0] if values else UNKNOWN
    options: dict[Option, Releases] = {}
    for value in values:
        for option, releases in value:
            if len(options) < _MOST_OPTIONS or option in options:
                options[option] = options.get(option, 0) | releases
            else:
                options[Opaque.ANYTHING] = options.get(Opaque.ANYTHING, 0) | releases
    if options.get(Opaque.TRUTHY) == options.get(Opaque.FALSY) == EVERY:
        del options[Opaque.TRUTHY], options[Opaque.FALSY]
        options[Opaque.ANYTHING] = EVERY
    return _with_one_dictionary(options)


def _with_one_dictionary(options: dict[Option, Releases]) -> Value:
    """Merge the dictionaries. Otherwise each `if` that adds a key would double them."""
    found = [option for option in options if isinstance(option, Entries)]
    if len(found) < 2:
        return Value(options)
    possible = {each: options.pop(each) for each in found}
    keys = [{it.key for it in each.entries} for each in found if possible[each]]
    merged: dict[tuple[str, int], KeyedValue] = {}
    for dictionary, releases in possible.items():
        for entry in dictionary.entries:
            earlier = merged.get((entry.key, entry.line))
            where = entry.releases & releases | (earlier.releases if earlier else 0)
            is_certain = entry.is_certain and all(entry.key in each for each in keys)
            merged[entry.key, entry.line] = replace(
                entry, releases=where, is_certain=is_certain
            )
    options[Entries(tuple(merged.values()))] = union(possible.values())
    return Value(options)
