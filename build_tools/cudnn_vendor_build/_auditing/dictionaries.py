"""Follow the keys of dictionaries, since keywords are often gathered in one."""

import ast
from collections.abc import Iterable
from dataclasses import replace

from . import constants
from .arguments import Call
from .frames import Frame
from .values import (
    EVERY,
    UNKNOWN,
    Entries,
    KeyedValue,
    Known,
    Value,
    answer,
    constant,
    either,
    just,
    union,
)

EMPTY = just(Entries())


def entry(frame: Frame, node: ast.AST, key: str, value: Value) -> KeyedValue:
    """Return a key that is added at a node."""
    place = frame.place(node)
    return KeyedValue(key, place.module, place.line, value)


def of_pairs(frame: Frame, pairs: Iterable[tuple[ast.AST, Value, Value]]) -> Value:
    """Return a dictionary with some keys and values. Only constant strings are kept."""
    entries = [
        replace(
            entry(frame, node, known.value, value),
            releases=releases,
            is_certain=len(key.options) == 1,
        )
        for node, key, value in pairs
        for known, releases in key.of_kind(Known)
        if isinstance(known.value, str)
    ]
    return just(Entries(tuple(entries)))


def entries_of(value: Value) -> list[KeyedValue]:
    """Return the keys that a value may have, each with the releases that have it."""
    return [
        each if releases == EVERY else replace(each, releases=each.releases & releases)
        for dictionary, releases in value.of_kind(Entries)
        for each in dictionary.entries
    ]


def updated(frame: Frame, holder: Value, more: Value) -> Value:
    """Return a dictionary after it has got the keys of another."""
    assumed = frame.state.assumed()
    added = [replace(it, assumed=it.assumed | assumed) for it in entries_of(more)]
    replaced = {it.key for it in added if it.is_certain and it.releases == EVERY}
    kept = [each for each in entries_of(holder) if each.key not in replaced]
    return just(Entries((*kept, *added)))


def without(holder: Value, key: Value) -> Value:
    """Return a dictionary after a key is removed. An unknown key may be any."""
    if not key.texts():
        return EMPTY
    kept = (each for each in entries_of(holder) if each.key not in key.texts())
    return just(Entries(tuple(kept)))


def item(holder: Value, key: Value) -> Value:
    """Return the value of a key."""
    entries = entries_of(holder)
    found = [it.value.only(it.releases) for it in entries if it.key in key.texts()]
    if found:
        return either(found)
    if key.texts():
        return UNKNOWN
    # An unknown key is most likely one of those that were seen.
    return either([*(each.value.only(each.releases) for each in entries), UNKNOWN])


def has(holder: Value, key: Value) -> Value:
    """Return the answer of `key in holder`, if the key is added on some releases."""
    present = union(it.releases for it in entries_of(holder) if it.key in key.texts())
    return UNKNOWN if present in (0, EVERY) else answer(present, EVERY)


def view(holder: Value, method: str) -> Value:
    """Return the result of `keys`, `values` or `items`."""
    entries = entries_of(holder)
    if not entries or any(each.releases != EVERY for each in entries):
        return UNKNOWN
    views = {
        "keys": [constant(each.key) for each in entries],
        "values": [each.value for each in entries],
        "items": [constants.sequence([constant(it.key), it.value]) for it in entries],
    }
    return constants.sequence(views[method])


def result_of_method(holder: Value, method: str, call: Call) -> Value:
    """Return what a method of a dictionary gives."""
    if method in ("keys", "values", "items"):
        return view(holder, method)
    if method in ("get", "pop", "setdefault") and call.positional:
        return item(holder, call.positional[0])
    return holder if method == "copy" else UNKNOWN


def after_method(frame: Frame, holder: Value, method: str, call: Call) -> Value:
    """Return a dictionary after one of its methods has been called."""
    key, value = call.argument(0) or UNKNOWN, call.argument(1) or UNKNOWN
    match method:
        case "update":
            keywords = just(Entries(tuple(call.keywords)))
            return updated(frame, updated(frame, holder, key), keywords)
        case "setdefault":
            return updated(frame, holder, of_pairs(frame, [(call.node, key, value)]))
        case "pop" | "clear" | "popitem":
            return without(holder, key)
    return holder


def members_of(iterable: Value) -> list[Value] | None:
    """Return what a loop over a value gets, if that is known."""
    if iterable.of_kind(Entries):
        iterable = view(iterable, "keys")
    return constants.members_of(iterable)
