"""What one pass through the code teaches the next.

A method may read an attribute before the pass has seen where that is assigned.
"""

import ast
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from .modules import Module
from .records import Slot, Visit
from .values import (
    UNKNOWN,
    Class,
    Function,
    Known,
    Opaque,
    Option,
    Value,
    constant,
    either,
    union,
)

_FALSE = constant(False)
_VAGUE = (Opaque.ANYTHING, Opaque.TRUTHY, Opaque.FALSY)


@dataclass(frozen=True)
class Lessons:
    """The attributes and the functions that have to do with the frontend."""

    # These are by the attribute's name, and then by its owner.
    stored: dict[str, dict[object, Value]] = field(default_factory=dict)
    # These are the modules that assign each of those names.
    homes: dict[str, set[Module]] = field(default_factory=dict)
    telling_functions: frozenset[ast.AST] = frozenset()

    def values_of(self, name: str, owners: Iterable[object]) -> list[Value]:
        """Return what some classes or modules keep under a name."""
        by_owner = self.stored.get(name)
        return [by_owner[it] for it in owners if it in by_owner] if by_owner else []

    def guess(self, name: str, reader: Module) -> Value | None:
        """Guess an attribute of an unknown object, from others of that name.

        Other objects may have it too. So away from where it is assigned, only a name
        of several words is guessed, and only a gate's answer.
        """
        values = [it for it in self.stored.get(name, {}).values() if it.is_telling]
        if not values:
            return None
        guess = combined(values)
        if guess.is_flag:
            return guess if reader in self.homes[name] or "_" in name[1:] else None
        # This marks it as a guess, which is no ground for a report.
        return either([guess, UNKNOWN]) if reader in self.homes[name] else None


def of_visits(visits: Iterable[Visit]) -> Lessons:
    """Return the lessons of a pass."""
    stores: defaultdict[Slot, list[Value]] = defaultdict(list)
    wanted: set[Slot] = set()
    homes: defaultdict[str, set[Module]] = defaultdict(set)
    telling = set()
    for visit in visits:
        if visit.is_telling:
            telling.add(visit.node)
        for slot, value in visit.stores:
            stores[slot].append(value)
            is_instance = any(it.is_instance for it, _ in value.of_kind(Class))
            if visit.touches_frontend and (is_instance or _is_worth_keeping(value)):
                wanted.add(slot)
                homes[slot.name].add(visit.module)

    stored: defaultdict[str, dict[object, Value]] = defaultdict(dict)
    for slot in filter(wanted.__contains__, stores):
        stored[slot.name][slot.owner] = combined([*map(_lasting, stores[slot])])
    return Lessons(dict(stored), dict(homes), frozenset(telling))


def combined(values: list[Value]) -> Value:
    """Return what an attribute may hold, given all that it is assigned.

    A plain False is taken for a placeholder, on the releases that assign more.
    """
    others = [value for value in values if value != _FALSE]
    if len(others) == len(values):
        return either(values)
    assigned = union(releases for value in others for _, releases in value)
    return either([*others, _FALSE.only(~assigned)])


def _is_worth_keeping(value: Value) -> bool:
    is_vague = all(it in _VAGUE for it in value.options)
    return value.is_telling and not is_vague


def _lasting(value: Value) -> Value:
    """Return a value without the options that mean something only in this pass."""
    return either(
        UNKNOWN.only(releases) if _is_passing(option) else Value({option: releases})
        for option, releases in value
    )


def _is_passing(option: Option) -> bool:
    if isinstance(option, Function):
        return option.enclosing is not None
    return isinstance(option, Known) and type(option.value).__name__ == "Match"
