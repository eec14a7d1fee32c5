"""`diff`: what changes between two frontends, and what that does to a project."""

import os
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import NamedTuple

from .._analysis import api_changes, chosen_files, compare, sides
from .._analysis.api_changes import ApiChanges
from .._analysis.compare import Change
from .._analysis.sides import Side
from .._auditing import impact
from .._auditing.impact import Impact
from .._context import Context
from .._patch_queue import merging
from .._system.errors import SettingsError
from ._front import Output, context_of

# Changed files are counted by folder, down to this depth.
_FOLDER_DEPTH = 4
_MOST_FILES_NAMED = 2


class Comparison(NamedTuple):
    """All that `diff` reports. The fields are the keys of its JSON."""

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
    # This is None unless some code was given.
    uses: list[Impact] | None
    files: dict[str, str]
    patched_files: list[str]


def main(arguments: Namespace) -> Output:
    """Find the two frontends. Then compare them, or print a patch between them."""
    if arguments.patch and arguments.used_by:
        raise SettingsError(
            "--patch prints only a patch, so it cannot go with --used-by",
            "Run `diff` once with each.",
        )
    context = context_of(arguments)
    names = (arguments.old or sides.default_name(context, arguments.new), arguments.new)
    old, new = (sides.named(context, name) for name in names)
    if arguments.patch:
        return _patch(context, old, new, arguments.patch)

    result = _compared(old, new, arguments.used_by)
    if arguments.used_by or sides.PIN in names:
        patched_files = compare.patched_files(context.settings, result.files)
        result = result._replace(patched_files=patched_files)
    breaks = any(use.breaks for use in result.uses or ())
    return Output(result, "\n".join(_lines(result)), 1 if breaks else 0)


def _patch(context: Context, old: Side, new: Side, paths: list[str]) -> Output:
    chosen = chosen_files.under(paths, old, new)
    span = f"{old.build.version} to {new.build.version}"
    patch = f"Taken from the change of cuDNN frontend {span}.\n\n".encode()
    patch += merging.diff(context.cache, chosen.old, chosen.new)
    data = {
        "old": old.build.version,
        "new": new.build.version,
        "files": sorted({*chosen.old, *chosen.new}),
        "patch": patch,
    }
    # Printing adds the last newline, and turns this text back into the same bytes.
    return Output(data, os.fsdecode(patch).removesuffix("\n"), exact=True)


def _compared(old: Side, new: Side, used_by: list[str]) -> Comparison:
    old_table, new_table = old.read_table(), new.read_table()
    api = ApiChanges(removed=[], changed={}, added=[])
    uses = None
    unseen_in_code: list[str] = []
    if used_by:
        uses, unseen_in_code = impact.of_paths(used_by, old_table, new_table)
    else:
        api = api_changes.between(old_table, new_table)
    return Comparison(
        old=old.build.version,
        new=new.build.version,
        removed=api.removed,
        changed=api.changed,
        added=api.added,
        python=Change(old.metadata.python, new.metadata.python),
        licence=Change(old.metadata.licence, new.metadata.licence),
        requirements_removed=compare.requirements_only_in(old, new),
        requirements_added=compare.requirements_only_in(new, old),
        defects_gained=compare.defects_only_in(new, old),
        defects_lost=compare.defects_only_in(old, new),
        unseen=[*compare.unseen(old_table, new_table), *unseen_in_code],
        uses=uses,
        files=compare.files(old, new),
        patched_files=[],
    )


def _lines(result: Comparison) -> Iterator[str]:
    sections = _sections(result)
    yield f"cuDNN frontend {result.old} -> {result.new}"
    if result.uses == []:
        yield "\nNo change was found in what your code uses."
        yield f"{len(result.files)} files differ, so `run` your tests with the new one."
    elif not any(sections.values()):
        yield "\nNo difference was found."
    sections["Not compared"] = result.unseen
    for title, entries in sections.items():
        if entries:
            yield f"\n{title}:"
            yield from (f"  {entry}" for entry in entries)


def _sections(result: Comparison) -> dict[str, list[str]]:
    uses = result.uses or []
    changed = [f"{name}: {'; '.join(ways)}" for name, ways in result.changed.items()]
    return {
        "Breaks your code": [_use(use) for use in uses if use.breaks],
        "May change what your code does": [_use(use) for use in uses if not use.breaks],
        "Removed": result.removed,
        "Changed": changed,
        "Added": result.added,
        "Python": _if_changed(result.python),
        "Licence": _if_changed(result.licence),
        "Changed files that your patches touch": result.patched_files,
        "Files": list(_by_folder(result.files)) if result.uses is None else [],
        "Requirements removed": result.requirements_removed,
        "Requirements added": result.requirements_added,
        "Known defects gained": result.defects_gained,
        "Known defects lost": result.defects_lost,
    }


def _use(use: Impact) -> str:
    return f"{use.file}:{use.line}: {use.name}: {use.change}"


def _if_changed(change: Change) -> list[str]:
    if change.old == change.new:
        return []
    return [f"{change.old or 'not given'} -> {change.new or 'not given'}"]


def _by_folder(files: dict[str, str]) -> Iterator[str]:
    """Yield the counts of each folder's changes, or its files if they are few."""
    folders: dict[str, list[str]] = {}
    for name in files:
        folder = "/".join(PurePosixPath(name).parent.parts[:_FOLDER_DEPTH])
        folders.setdefault(folder, []).append(name)
    for folder, names in sorted(folders.items()):
        if len(names) <= _MOST_FILES_NAMED:
            yield from (f"{name}: {files[name]}" for name in names)
            continue
        counts = Counter(sorted(files[name] for name in names))
        summary = ", ".join(f"{count} {way}" for way, count in counts.items())
        yield f"{folder}/: {summary}"
