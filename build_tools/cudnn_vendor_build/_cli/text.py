"""Results as people read them."""

import shlex
import time
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from .._cache.cache import Item
from .._checks.findings import Finding

if TYPE_CHECKING:
    from .._analysis.compare import Report
    from .._runs.bisection import Found
    from .._runs.steps import Job, Run


def findings(found: list[Finding]) -> str:
    lines = (
        f"{each.status:<8}{each.topic}: {each.text}\n{each.remedy}".strip()
        for each in found
    )
    return "\n".join(line.replace("\n", "\n" + " " * 8) for line in lines)


def size(count: int) -> str:
    return f"{count / (1 << 20):,.1f} MB"


def cache(items: list[Item], root: Path, limit: int) -> str:
    lines = [
        f"{time.strftime('%Y-%m-%d %H:%M', time.localtime(item.used))} {size(item.size):>11}  "
        f"{item.kind:<13}{next(item.path.glob('*.whl'), item.path).name}"
        for item in items
    ]
    total = f"{size(sum(item.size for item in items))} of {size(limit)} in {root}"
    return "\n".join([*lines, total])


def diff(result: "Report") -> str:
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


def init(written: list[Path], advice: list[str], root: Path) -> str:
    shown = (
        path.parent if path.parent.name == "_cudnn_vendor" else path for path in written
    )
    lines = [
        f"{'Wrote' if path.exists() else 'Removed'} {path.relative_to(root)}"
        for path in dict.fromkeys(shown)
    ]
    return "\n\n".join(["\n".join(lines or ["Already set up"]), *advice])


def runs(found: Iterable["Run"]) -> str:
    rows = [("frontend", "backend", "result")]
    rows += [(each.frontend or "-", each.backend or "-", each.result) for each in found]
    first, second = (max(len(row[at]) for row in rows) for at in (0, 1))
    return "\n".join(f"{row[0]:<{first}}  {row[1]:<{second}}  {row[2]}" for row in rows)


def bisection(found: "Found", job: "Job") -> str:
    """Text for a bug report."""
    was, now = ("fails", "passes") if found.is_fix else ("passes", "fails")
    failing = found.before if found.is_fix else found.after
    lines = [f"The command {was} with {found.before}, and {now} with {found.after}."]
    if found.skipped:
        lines += [
            f"These lie between, and could not be tried: {', '.join(sorted(found.skipped))}"
        ]
    lines.append(f"Command: {shlex.join(job.command)}")
    lines.append(f"Python {job.python.version}, {job.python.machine}")
    output = f"Its output with {failing} ends:{found.runs[failing].tail}"
    return "\n\n".join(["\n".join(lines), runs(found.runs.values()), output])
