"""What an upgrade does to a name of the frontend, and to each place that uses it."""

from collections.abc import Iterator
from typing import NamedTuple

from . import surface
from .scopes import Scopes
from .surface import Parameter, Symbol
from .uses import Call, Use


class Impact(NamedTuple):
    file: str
    line: int
    name: str
    change: str
    breaks: bool


def of_uses(uses: list[Use], old: Scopes, new: Scopes) -> list[Impact]:
    found: dict[Impact, None] = {}
    for use in uses:
        parts = use.name.split(".")
        before, after = (list(surface.walk(side, parts)) for side in (old, new))
        if after[-1] is None and len(before) >= len(after) and before[len(after) - 1]:
            gone = ".".join(parts[: len(after)])
            found[Impact(use.file, use.line, gone, "removed", not use.asked)] = None
        elif (
            use.call
            and len(before) == len(after) == len(parts)
            and before[-1]
            and after[-1]
        ):
            lines = dict(use.keyword_lines)
            for parameter, change, breaks in _of_call(use.call, before[-1], after[-1]):
                line = lines.get(parameter, use.line)
                found[
                    Impact(use.file, line, use.name, change, breaks and not use.asked)
                ] = None
    return sorted(found)


def _positional(parameters: dict[str, Parameter]) -> list[str]:
    return [
        name for name, each in parameters.items() if each.kind.startswith("positional")
    ]


def _of_call(call: Call, old: Symbol, new: Symbol) -> Iterator[tuple[str, str, bool]]:
    """Each parameter whose change this call meets, the change, and whether it breaks the call."""
    if old.parameters is None or new.parameters is None:
        return
    was_at = _positional(old.parameters)[: call.positional]
    is_at = _positional(new.parameters)[: call.positional]
    for at, name in enumerate(was_at):
        if name != (now := is_at[at] if at < len(is_at) else None):
            renamed = (
                name not in new.parameters
                and now is not None
                and now not in old.parameters
            )
            unsure = renamed or (now is None and "*args" in new.parameters)
            yield (
                name,
                f"argument {at + 1} was {name}, and is {now or 'not named'}",
                not unsure,
            )
            if not renamed:
                break
    for name in sorted(call.keywords & old.parameters.keys()):
        if name not in new.parameters:
            loose = "**kwargs" in new.parameters
            yield (
                name,
                f"lost {name}" + ", which **kwargs may still take" * loose,
                not loose,
            )
        elif new.parameters[name].kind == "positional-only":
            yield name, f"{name} became positional-only", True
    for name, now_is in new.parameters.items():
        was = old.parameters.get(name)
        if (
            name in call.keywords
            or name in is_at
            or name in was_at
            or now_is.kind == "variadic"
        ):
            continue
        if now_is.default is None and (was is None or was.default is not None):
            yield name, f"now requires {name}", call.complete
        elif was and was.default not in (None, now_is.default):
            yield name, f"default of {name}: {was.default} -> {now_is.default}", False


def changes(old: Symbol, new: Symbol) -> Iterator[str]:
    """How a name has changed, whoever uses it."""
    if old.kind != new.kind and "opaque" not in (old.kind, new.kind):
        yield f"was a {old.kind}, and is a {new.kind}"
    if old.parameters is None or new.parameters is None:
        return
    for name in old.parameters | new.parameters:
        was, now = old.parameters.get(name), new.parameters.get(name)
        if not was or not now:
            required = now and now.default is None and now.kind != "variadic"
            yield (
                f"lost {name}"
                if was
                else f"gained {name}" + " (required)" * bool(required)
            )
        elif now.kind != was.kind:
            yield f"{name} became {now.kind}"
        elif now.default != was.default:
            yield f"default of {name}: {was.default or 'required'} -> {now.default or 'required'}"
    before, after = _positional(old.parameters), _positional(new.parameters)
    if moved := [
        n for at, n in enumerate(before) if n in after and after.index(n) != at
    ]:
        yield f"positions moved, from {moved[0]} on"
