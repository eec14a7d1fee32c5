"""`diff`: what changes between two frontends, and what that does to a project."""

import gc
from argparse import Namespace
from collections import Counter
from pathlib import Path

from .._analysis import compare
from .._analysis.compare import Report
from ._front import Output, context_of


def main(arguments: Namespace) -> Output:
    # Two thirds of the time would go on rescanning syntax trees that all stay alive.
    gc.disable()
    try:
        context = context_of(arguments)
        result = compare.run(context, arguments.old, arguments.new, arguments.used_by)
    finally:
        gc.enable()
    breaks = any(use.breaks for use in result.uses or ())
    return Output(result, _text(result), 1 if breaks else 0)


def _text(result: Report) -> str:
    used = {
        use: f"{use.file}:{use.line}: {use.name}: {use.change}"
        for use in result.uses or ()
    }
    sections = {
        "Breaks your code": [line for use, line in used.items() if use.breaks],
        "May change what your code does": [
            line for use, line in used.items() if not use.breaks
        ],
        "Removed": result.removed,
        "Changed": [
            f"{name}: {'; '.join(how)}" for name, how in result.changed.items()
        ],
        "Added": result.added,
        **{
            title: [f"{old or 'not given'} -> {new or 'not given'}"] * (old != new)
            for title, (old, new) in (
                ("Python", result.python),
                ("Licence", result.licence),
            )
        },
        "Changed files that your patches touch": result.patched_files,
        "Files": _by_folder(result.files) if result.uses is None else [],
        "Requirements removed": result.requirements_removed,
        "Requirements added": result.requirements_added,
        "Known defects gained": result.defects_gained,
        "Known defects lost": result.defects_lost,
    }
    lines = [f"cuDNN frontend {result.old} -> {result.new}"]
    if result.uses == []:
        lines.append("\nNo change was found in what your code uses.")
        lines.append(
            f"{len(result.files)} files differ, so `run` your tests with the new one."
        )
    elif not any(sections.values()):
        lines.append("\nNo difference was found.")
    for title, entries in {**sections, "Not compared": result.unseen}.items():
        if entries:
            lines += [f"\n{title}:", *(f"  {entry}" for entry in entries)]
    return "\n".join(lines)


def _by_folder(files: dict[str, str]) -> list[str]:
    """A folder with few changes is shown by its files."""
    folders: dict[str, list[str]] = {}
    for name in files:
        folders.setdefault("/".join(Path(name).parent.parts[:4]), []).append(name)
    lines = []
    for folder, names in sorted(folders.items()):
        kinds = Counter(sorted(files[name] for name in names))
        counts = ", ".join(f"{count} {how}" for how, count in kinds.items())
        lines += (
            [f"{folder}/: {counts}"]
            if names[2:]
            else [f"{n}: {files[n]}" for n in names]
        )
    return lines
