"""What an upgrade removes, adds or changes, between published versions, wheels or checkouts."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from cudnn_vendor import _defects, _project

from ... import _settings
from ..._settings import Settings
from ..._source import trees
from ..._store import wheelfile
from ..._store.cache import Cache
from ..._system import interpreter
from ..._system.errors import SettingsError, SourceError, failing_as
from ..._wheel import published
from . import api
from .api import Symbol
from .scopes import Scopes

_UNSEEN = (
    "the compiled module: its methods, parameters and enum members",
    "the C++ API in the headers",
    "names that are made at run time, and any change of behaviour",
)


class _Side(NamedTuple):
    version: str
    symbols: dict[str, Symbol]
    requirements: set[str]
    python: str
    defects: list[str]
    scopes: Scopes


@failing_as(SourceError)
def run(settings: Settings, old_name: str, new_name: str) -> dict[str, Any]:
    old, new = _read(settings, old_name), _read(settings, new_name)
    changed = {
        name: changes
        for name in old.symbols.keys() & new.symbols.keys()
        if (changes := list(_changes(old.symbols[name], new.symbols[name])))
    }
    return {
        "old": old.version,
        "new": new.version,
        "removed": _only_in(old, new),
        "changed": {name: changed[name] for name in _shortest(changed, new.symbols)},
        "added": _only_in(new, old),
        "python": {"old": old.python, "new": new.python},
        "requirements_removed": sorted(old.requirements - new.requirements),
        "requirements_added": sorted(new.requirements - old.requirements),
        "defects_gained": [name for name in new.defects if name not in old.defects],
        "defects_lost": [name for name in old.defects if name not in new.defects],
        "unseen": [
            *_UNSEEN,
            *(
                f"{name}, which does not parse"
                for name in {*old.scopes.unreadable, *new.scopes.unreadable}
            ),
        ],
    }


def _read(settings: Settings, name: str) -> _Side:
    path, provenance = Path(name), None
    if _project.is_checkout(name):
        files = trees.read(path)
        text = files["pyproject.toml"].decode("utf-8", "replace")
        project = _project.parse_toml(text, f"{name}/pyproject.toml").get("project", {})
        lines, python = list(project.get("dependencies", [])), project.get("requires-python", "")
        for extra, more in project.get("optional-dependencies", {}).items():
            lines += [f'{line}{" and" if ";" in line else ";"} extra == "{extra}"' for line in more]
    else:
        wheel = path if path.is_file() else _download(settings, name)
        files = trees.from_wheel(wheelfile.read(wheel, r"\.py$|_version\.h$"))
        lines = wheelfile.metadata(wheel, "Requires-Dist")
        python = "".join(wheelfile.metadata(wheel, "Requires-Python"))
        provenance = wheelfile.provenance(wheel)
    version, scopes = trees.version(files, name), Scopes(files)
    defects = [defect["id"] for defect in _defects.affecting(version, provenance)]
    return _Side(version, api.symbols(scopes), set(map(_spell, lines)), python, defects, scopes)


def _spell(line: str) -> str:
    from packaging.requirements import InvalidRequirement, Requirement

    try:
        return str(Requirement(line))
    except InvalidRequirement:
        return line


def _download(settings: Settings, name: str) -> Path:
    try:
        version = _settings.version(name)
    except ValueError:
        raise SettingsError(
            f"{name} is not a version, a wheel or a checkout of the frontend",
            "Give a version such as 1.23.0, or check the path.",
        ) from None
    return published.download(Cache(settings), interpreter.inspect(), version, settings.offline)


def _shortest(names: Iterable[str], symbols: dict[str, Symbol]) -> list[str]:
    """One name for each definition: the one nearest the top."""
    by_home: dict[str, str] = {}
    for name in sorted(names, key=lambda name: (name.count("."), name)):
        by_home.setdefault(symbols[name].home or name, name)
    return sorted(by_home.values())


def _only_in(side: _Side, other: _Side) -> list[str]:
    """The names that `other` certainly lacks, less the members of something that it lacks too."""

    def is_lacking(name: str) -> bool:
        parent, _, leaf = name.rpartition(".")
        holder = other.symbols.get(parent)
        if holder and holder.kind == "module":  # it may still import what it no longer defines
            scope = other.scopes.of(holder.home)
            return leaf not in scope and holder.home not in other.scopes.unreadable
        return holder is not None and holder.kind != "opaque"

    return _shortest(filter(is_lacking, side.symbols.keys() - other.symbols.keys()), side.symbols)


def _changes(old: Symbol, new: Symbol) -> Iterator[str]:
    if old.kind != new.kind and "opaque" not in (old.kind, new.kind):
        yield f"was a {old.kind}, and is a {new.kind}"
    if old.parameters is None or new.parameters is None:
        return
    for name, was in old.parameters.items():
        now = new.parameters.get(name)
        if now is None:
            yield f"lost {name}"
        elif now.kind != was.kind:
            yield f"{name} became {now.kind}"
        elif now.default != was.default:
            yield f"default of {name}: {was.default or 'required'} -> {now.default or 'required'}"
    for name, now in new.parameters.items():
        if name not in old.parameters:
            required = now.default is None and now.kind != "variadic"
            yield f"gained {name}" + (" (required)" if required else "")
    before, after = (
        [name for name, each in side.items() if each.kind.startswith("positional")]
        for side in (old.parameters, new.parameters)
    )
    if moved := [n for at, n in enumerate(before) if n in after and after.index(n) != at]:
        yield f"positions moved, from {moved[0]} on"
