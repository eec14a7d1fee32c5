"""What an upgrade does to a name of the frontend, and to each place that uses it."""

from collections.abc import Iterator
from typing import NamedTuple

from .._analysis import uses
from .._analysis.symbols import Absent, Passing, Signature, Symbol
from .._analysis.table import ApiTable
from .._analysis.uses import Call, Use

_UNSEEN = (
    "uses through a name that is computed, a function's argument, a container or "
    "`import *`",
    "keywords that reach a call through a dictionary that another function made",
)


class Impact(NamedTuple):
    file: str
    line: int
    name: str
    change: str
    breaks: bool


def of_paths(
    paths: list[str], old: ApiTable, new: ApiTable
) -> tuple[list[Impact], list[str]]:
    """Return the changes that some code meets, and what could not be seen in it."""
    found, unreadable = uses.find(paths)
    not_parsed = [f"{name}, which does not parse" for name in unreadable]
    return of_uses(found, old, new), [*_UNSEEN, *not_parsed]


def of_uses(found: list[Use], old: ApiTable, new: ApiTable) -> list[Impact]:
    return sorted({each for use in found for each in _of_use(use, old, new)})


def _of_use(use: Use, old: ApiTable, new: ApiTable) -> Iterator[Impact]:
    before, after = old.look_up(use.name), new.look_up(use.name)
    if isinstance(after, Absent):
        if isinstance(old.look_up(after.missing), Symbol):
            yield Impact(use.file, use.line, after.missing, "removed", not use.asked)
        return
    match before, after:
        case Symbol(signatures=[was]), Symbol(signatures=[now]) if use.call:
            lines = dict(use.keyword_lines)
            for parameter, change, breaks in _of_call(use.call, was, now):
                line = lines.get(parameter, use.line)
                yield Impact(use.file, line, use.name, change, breaks and not use.asked)


def _of_call(
    call: Call, old: Signature, new: Signature
) -> Iterator[tuple[str, str, bool]]:
    """Yield each parameter whose change a call meets, the change, and if it breaks."""
    before, after = old.by_name, new.by_name
    was_at = old.positional[: call.positional]
    is_at = new.positional[: call.positional]
    for at, name in enumerate(was_at):
        now = is_at[at] if at < len(is_at) else None
        if name == now:
            continue
        renamed = name not in after and now is not None and now not in before
        unsure = renamed or (now is None and new.takes_args)
        change = f"argument {at + 1} was {name}, and is {now or 'not named'}"
        yield name, change, not unsure
        if not renamed:
            break
    for name in sorted(call.keywords & before.keys()):
        if name not in after and new.takes_kwargs:
            yield name, f"lost {name}, which **kwargs may still take", False
        elif name not in after:
            yield name, f"lost {name}", True
        elif after[name].passing is Passing.POSITIONAL_ONLY:
            yield name, f"{name} became positional-only", True
    for name, now_is in after.items():
        was = before.get(name)
        if name in call.keywords or name in is_at or name in was_at:
            continue
        if now_is.default is None and (was is None or was.default is not None):
            yield name, f"now requires {name}", call.complete
        elif was and was.default not in (None, now_is.default):
            yield name, f"default of {name}: {was.default} -> {now_is.default}", False
