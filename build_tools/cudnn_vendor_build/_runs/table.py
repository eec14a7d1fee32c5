"""Show some runs, as text or as JSON."""

from collections.abc import Iterable, Sequence

from packaging.version import Version

from .._project import release_names
from .results import Run

_NONE = "-"


def as_data(runs: Iterable[Run]) -> list[dict[str, object]]:
    """Return the rows for --json, in version order."""
    return [
        {
            "frontend": run.frontend,
            "backend": run.backend,
            "dsl": run.dsl,
            "result": run.result.value,
            "exit_code": run.exit_code,
            "seconds": None if run.seconds is None else round(run.seconds, 3),
        }
        for run in _in_version_order(runs)
    ]


def as_text(runs: Iterable[Run]) -> str:
    """Return the table, in version order."""
    rows = [("frontend", "backend", "dsl", "seconds", "result")]
    rows += map(_cells, _in_version_order(runs))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(_line(row, widths) for row in rows)


def _cells(run: Run) -> tuple[str, str, str, str, str]:
    return (
        run.frontend or _NONE,
        run.backend or _NONE,
        run.dsl or _NONE,
        _NONE if run.seconds is None else f"{run.seconds:.1f}",
        run.summary,
    )


def _line(cells: Sequence[str], widths: Sequence[int]) -> str:
    padded = (cell.ljust(width) for cell, width in zip(cells, widths, strict=True))
    return "  ".join(padded).rstrip()


def _in_version_order(runs: Iterable[Run]) -> list[Run]:
    """Sort by frontend, backend and DSL. Commits come last, in the order given."""
    given = list(runs)
    frontends = [run.frontend for run in given]

    def place(run: Run) -> tuple[int, Version, Version, Version]:
        is_commit = run.frontend and not release_names.is_version(run.frontend)
        return (
            frontends.index(run.frontend) if is_commit else -1,
            _version(run.frontend),
            _version(run.backend),
            _version(run.dsl),
        )

    return sorted(given, key=place)


def _version(name: str | None) -> Version:
    return Version(name if name and release_names.is_version(name) else "0")
