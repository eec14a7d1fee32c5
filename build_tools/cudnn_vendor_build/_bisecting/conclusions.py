"""The text with which a search ends. It is meant to be pasted into a bug report."""

from dataclasses import replace
from typing import NamedTuple

from .._pin import trees
from .._runs import table
from .._runs.results import Run, RunResult
from .._system import process
from .histories import Commits
from .search import Boundary, Span
from .trials import Trials

_MOST_FILES = 10


class Conclusion(NamedTuple):
    """What a search found."""

    # This is None if the results were not steady.
    boundary: Boundary | None
    paragraphs: list[str]
    # The failure at the boundary is not the one at the failing end.
    failures_differ: bool = False


def of_boundary(trials: Trials, boundary: Boundary, lines: list[str]) -> list[str]:
    """Return the paragraphs that state a boundary. `lines` say what changes there."""
    lines = list(lines)
    if boundary.skipped:
        skipped = ", ".join(boundary.skipped)
        lines.append(f"These lie between, and could not be tried: {skipped}")
    paragraphs = with_evidence(trials, lines)
    if isinstance(trials.history, Commits):
        paragraphs.insert(1, _about_commits(trials.history, boundary))
    return paragraphs


def with_evidence(trials: Trials, lines: list[str]) -> list[str]:
    """Return some statements, with the command and the table of every run."""
    job = trials.request.job
    python = job.context.python
    lines = [
        *lines,
        f"Command: {process.pasteable(job.command)}",
        f"Python {python.version}, {python.machine}",
    ]
    return ["\n".join(lines), table.as_text(map(_briefly, trials.in_order()))]


def _briefly(run: Run) -> Run:
    """Drop the notes of a run that has a result, which would fill every row."""
    if run.result in (RunResult.PASSED, RunResult.FAILED):
        return replace(run, notes=())
    return run


def _about_commits(history: Commits, boundary: Boundary) -> str:
    """Return the subject of each commit that may hold the change, and their files."""
    lines = [
        f"{commit:.12} {history.subject(commit)}"
        for commit in [*boundary.skipped, boundary.after]
    ]
    paths = history.changed_files(Span(boundary.before, boundary.after))
    # A release's commit changes hundreds of files, and few of them reach a wheel.
    paths.sort(key=lambda path: not trees.is_input(path) or trees.is_document(path))
    lines += [f"  {path}" for path in paths[:_MOST_FILES]]
    if len(paths) > _MOST_FILES:
        lines.append(f"  and {len(paths) - _MOST_FILES} more")
    return "\n".join(lines)
