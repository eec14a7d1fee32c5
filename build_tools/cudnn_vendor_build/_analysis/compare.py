"""What an upgrade removes, adds or changes, between published versions, wheels or checkouts."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from packaging.requirements import InvalidRequirement, Requirement

from cudnn_vendor._checkouts import is_checkout
from cudnn_vendor._defects import defects_of
from cudnn_vendor._records import Build, PatchRecord

from .. import _settings
from .._context import Context
from .._formats.wheel_reader import Wheel
from .._pin import (
    content,
    frontend_pyproject,
    frontend_version,
    patch_files,
    published,
    resolve,
    trees,
)
from .._pin.checkouts import Checkout
from .._system.errors import SettingsError
from .._wheels import metadata
from . import impact, surface, uses
from .impact import Impact, changes
from .scopes import Scopes
from .surface import Symbol

_UNSEEN = (
    "the compiled module: its methods, parameters and enum members",
    "the C++ API in the headers",
    "names that are made at run time, and any change of behaviour",
)


_UNSEEN_IN_CODE = (
    "uses through a name that is computed, a function's argument, a container or `import *`",
    "keywords that reach a call through a dictionary that another function made",
)


class Change(NamedTuple):
    old: str
    new: str


class Report(NamedTuple):
    old: str
    new: str
    removed: list[str]
    changed: dict[str, list[str]]
    added: list[str]
    python: Change
    licence: Change
    requirements_removed: list[str]
    requirements_added: list[str]
    defects_gained: list[str]
    defects_lost: list[str]
    unseen: list[str]
    uses: list[Impact] | None  # None unless some code was given
    files: dict[str, str]  # of the package and the headers: added, removed or changed
    patched_files: list[str]  # those of them that the project's patches touch


class _Side(NamedTuple):
    version: str
    symbols: dict[str, Symbol]
    metadata: frontend_pyproject.Metadata
    defects: list[str]
    scopes: Scopes
    files: trees.Tree  # the pin's are unpatched


def run(
    context: Context, old_name: str | None, new_name: str, used_by: list[str]
) -> Report:
    """Compare two frontends; with no `old_name`, the pin and another."""
    found, unreadable = uses.find(used_by)
    old, new = (
        _read(context, name, listed=not used_by) for name in (old_name, new_name)
    )
    impacts = impact.of_uses(found, old.scopes, new.scopes) if used_by else None
    shared = old.symbols.keys() & new.symbols.keys()
    changed = {
        n: it for n in shared if (it := list(changes(old.symbols[n], new.symbols[n])))
    }
    before, after = ({*map(_spell, side.metadata.requirements)} for side in (old, new))
    unreadable += sorted({*old.scopes.unreadable, *new.scopes.unreadable})
    files = {
        name: "added"
        if name not in old.files
        else "changed"
        if name in new.files
        else "removed"
        for name in old.files.differing(new.files)
    }
    loaded = patch_files.load(context.settings, {}) if used_by or not old_name else ()
    patches = {Path(each.record.name).stem: each.files() for each in loaded}
    return Report(
        old=old.version,
        new=new.version,
        removed=_only_in(old, new),
        changed={name: changed[name] for name in _shortest(changed, new.symbols)},
        added=_only_in(new, old),
        python=Change(old.metadata.python, new.metadata.python),
        licence=Change(old.metadata.licence, new.metadata.licence),
        requirements_removed=sorted(before - after),
        requirements_added=sorted(after - before),
        defects_gained=[name for name in new.defects if name not in old.defects],
        defects_lost=[name for name in old.defects if name not in new.defects],
        unseen=[
            *_UNSEEN,
            *(_UNSEEN_IN_CODE if used_by else ()),
            *(f"{name}, which does not parse" for name in unreadable),
        ],
        uses=impacts,
        files=files,
        patched_files=[
            f"{it} ({name})" for name in patches for it in patches[name] if it in files
        ],
    )


def _read(context: Context, name: str | None, *, listed: bool) -> _Side:
    """Without `listed`, its names are not gathered: that parses hundreds of files."""
    patches: tuple[PatchRecord, ...] = ()
    headers = None
    if name is None:
        pin = resolve.from_lock(context)
        tree, patches = content.shipped(context, pin), pin.patch_records
        unpatched = content.shipped(context, replace(pin, patches=()))
        described = metadata.of_pin(
            context,
            pin,
        )
    elif is_checkout(name):
        tree = unpatched = Checkout(Path(name).absolute(), context.cache).tree
        described = frontend_pyproject.read(tree).metadata
    else:
        wheel = Wheel(Path(name)) if Path(name).is_file() else _download(context, name)
        tree = unpatched = trees.of_wheel(wheel)
        described = metadata.parse(wheel.metadata())
        if built := wheel.provenance():
            patches, headers = built.patches, built.module.cudnn
    version, scopes = frontend_version.read(tree, name or "the pin"), Scopes(tree)
    build = Build(version, patches=patches, cudnn_headers=headers)
    defects = [defect.id for defect in defects_of(build)]
    symbols = surface.symbols(scopes) if listed else {}
    return _Side(
        version, symbols, described, defects, scopes, unpatched.only(trees.in_wheel)
    )


def _spell(line: str) -> str:
    try:
        return str(Requirement(line))
    except InvalidRequirement:
        return line


def _download(context: Context, name: str) -> Wheel:
    try:
        version = _settings.version(
            published.latest(context) if name == "latest" else name
        )
    except ValueError:
        raise SettingsError(
            f"{name} is not a version, a wheel or a checkout of the frontend",
            "Give a version such as 1.23.0, or check the path.",
        ) from None
    return published.get(context, version)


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
        if (
            holder and holder.kind == "module"
        ):  # it may still import what it no longer defines
            scope = other.scopes.of(holder.home)
            return leaf not in scope and holder.home not in other.scopes.unreadable
        return holder is not None and holder.kind != "opaque"

    return _shortest(
        filter(is_lacking, side.symbols.keys() - other.symbols.keys()), side.symbols
    )
