"""Show some runs, as text or as JSON."""

from collections.abc import Iterable

from .steps import Run


def as_data(runs: Iterable[Run]) -> list[dict[str, object]]:
    return [
        {"frontend": run.frontend, "backend": run.backend, "exit_code": run.exit_code}
        for run in runs
    ]


def as_text(found: Iterable[Run]) -> str:
    rows = [("frontend", "backend", "result")]
    rows += [(each.frontend or "-", each.backend or "-", each.result) for each in found]
    first, second = (max(len(row[at]) for row in rows) for at in (0, 1))
    return "\n".join(f"{row[0]:<{first}}  {row[1]:<{second}}  {row[2]}" for row in rows)
