"""Results as people read them."""

import time
from pathlib import Path
from typing import TYPE_CHECKING

from .._store.cache import Item
from .._system.findings import Finding

if TYPE_CHECKING:
    from .._api.compare import Report


def findings(found: list[Finding]) -> str:
    lines = (f"{each.status:<8}{each.topic}: {each.text}\n{each.remedy}".strip() for each in found)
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
    used = {use: f"{use.file}:{use.line}: {use.name}: {use.change}" for use in result.uses or ()}
    sections = {
        "Breaks your code": [line for use, line in used.items() if use.breaks],
        "May change what your code does": [line for use, line in used.items() if not use.breaks],
        "Removed": result.removed,
        "Changed": [f"{name}: {'; '.join(how)}" for name, how in result.changed.items()],
        "Added": result.added,
        **{
            title: [f"{old or 'not given'} -> {new or 'not given'}"] * (old != new)
            for title, (old, new) in (("Python", result.python), ("Licence", result.licence))
        },
        "Requirements removed": result.requirements_removed,
        "Requirements added": result.requirements_added,
        "Known defects gained": result.defects_gained,
        "Known defects lost": result.defects_lost,
    }
    lines = [f"cuDNN frontend {result.old} -> {result.new}"]
    if result.uses == []:
        lines.append("\nNo change was found in what your code uses.")
    elif not any(sections.values()):
        lines.append("\nNo difference was found.")
    for title, entries in {**sections, "Not compared": result.unseen}.items():
        if entries:
            lines += [f"\n{title}:", *(f"  {entry}" for entry in entries)]
    return "\n".join(lines)


def init(written: list[Path], advice: list[str], root: Path) -> str:
    shown = (path.parent if path.parent.name == "_cudnn_vendor" else path for path in written)
    lines = [
        f"{'Wrote' if path.exists() else 'Removed'} {path.relative_to(root)}"
        for path in dict.fromkeys(shown)
    ]
    return "\n\n".join(["\n".join(lines or ["Already set up"]), *advice])
