"""What a move from one frontend to another does to each place that uses it."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from .._analysis.symbols import Passing, Signature, Symbol
from .._analysis.table import ApiTable
from . import analysis, files, findings
from .api import Api, missing_part
from .records import Place, Shape, Use


class Impact(NamedTuple):
    """A change that one line meets. The fields are the keys of its JSON."""

    file: str
    line: int
    name: str
    change: str
    breaks: bool


class _Change(NamedTuple):
    name: str
    text: str
    breaks: bool


def of_paths(
    names: list[str], old: ApiTable, new: ApiTable
) -> tuple[list[Impact], list[str]]:
    """Return the changes that some code meets, and what could not be seen in it."""
    paths = [Path(name).resolve() for name in names]
    audited = [file for path in paths for file in files.under(path)]
    api = Api([old, new])
    code = analysis.of_files(paths, audited, api)

    _, (on_new, _) = api.each()
    found = [
        (use.place, change)
        for use, exposed in code.uses.items()
        if exposed & on_new
        for change in _of_use(use, old, new, bool(api.lacking(use) & on_new))
    ]
    # A probe breaks nothing, but it gets another answer.
    found += [
        (probe.place, change)
        for probe in code.probes
        if probe.name and not probe.is_supplied
        for change in _of_name(probe.name, probe.keyword, probe.needs_module, old, new)
    ]
    impacts = {
        Impact(_shown(place, names), place.line, *change) for place, change in found
    }
    breaking = {each._replace(breaks=False) for each in impacts if each.breaks}
    unseen = [f"{it.path}:{it.line}: {it.text}" for it in findings.unseen_in_code(code)]
    return sorted(impacts - breaking), [findings.NEVER_SEEN_IN_CODE, *unseen]


def _shown(place: Place, names: list[str]) -> str:
    """Return a file's path, which is absolute if the user's paths were."""
    path = place.module.path
    return str(path) if all(map(os.path.isabs, names)) else os.path.relpath(path)


def _of_use(use: Use, old: ApiTable, new: ApiTable, fails: bool) -> Iterator[_Change]:
    if use.shape is None:
        for change in _of_name(use.name, use.keyword, use.needs_module, old, new):
            if fails or use.keyword:
                yield change._replace(breaks=fails)
        return
    match old.look_up(use.name), new.look_up(use.name):
        case Symbol(signatures=[was]), Symbol(signatures=[now]):
            for text, breaks in _of_call(use.shape, was, now):
                yield _Change(use.name, text, breaks and use.is_sure)


def _of_name(
    name: str, keyword: str | None, needs_module: bool, old: ApiTable, new: ApiTable
) -> Iterator[_Change]:
    """Yield the loss of a name, or of one of its keywords."""
    if missing := missing_part(new, name, needs_module):
        if not keyword and not missing_part(old, missing, needs_module):
            is_still_a_name = needs_module and not missing_part(new, missing)
            text = "is no longer a module" if is_still_a_name else "removed"
            yield _Change(missing, text, False)
        return
    was, now = old.look_up(name), new.look_up(name)
    if not keyword or not isinstance(was, Symbol) or not isinstance(now, Symbol):
        return
    if was.takes(keyword) is not False and now.takes(keyword) is False:
        kept = [each.by_name.get(keyword) for each in now.signatures]
        if any(each and each.passing is Passing.POSITIONAL_ONLY for each in kept):
            yield _Change(name, f"{keyword} became positional-only", False)
        else:
            yield _Change(name, f"lost {keyword}", False)
    elif was.takes(keyword) and now.takes(keyword) is None and now.signatures:
        yield _Change(name, f"lost {keyword}, which **kwargs may still take", False)


def _of_call(call: Shape, old: Signature, new: Signature) -> Iterator[tuple[str, bool]]:
    """Yield each change that a call meets, but for its keywords, and if it breaks."""
    before, after = old.by_name, new.by_name
    was_at = old.positional[: call.positional]
    is_at = new.positional[: call.positional]
    for at, name in enumerate(was_at):
        now = is_at[at] if at < len(is_at) else None
        if name == now:
            continue
        is_renamed = name not in after and now is not None and now not in before
        is_harmless = is_renamed or (now is None and new.takes_args)
        change = f"argument {at + 1} was {name}, and is {now or 'not named'}"
        yield change, not is_harmless
        if not is_renamed:
            break
    for name, parameter in after.items():
        if name in call.keywords or name in is_at or name in was_at:
            continue
        was = before.get(name)
        if parameter.default is None and (was is None or was.default is not None):
            yield f"now requires {name}", call.is_complete
        elif was and was.default not in (None, parameter.default):
            yield f"default of {name}: {was.default} -> {parameter.default}", False
