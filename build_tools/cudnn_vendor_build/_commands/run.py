"""`run`: run a command with other frontends, backends and DSLs than are installed."""

import sys
from argparse import Namespace
from collections.abc import Iterable

from .._context import Context
from .._installers.interface import NoWheelError
from .._pin.pins import ResolvedPin
from .._project import release_names
from .._runs import candidates, steps, table
from .._runs.candidates import Candidate
from .._runs.results import Result, Run
from .._runs.steps import Job
from .._system import report
from .._system.errors import BuildError, ToolchainError
from ._front import Output, context_of


def main(arguments: Namespace) -> Output:
    """Run the command with each combination, and end with a table."""
    context = context_of(arguments)
    echo = sys.stderr if arguments.json else sys.stdout
    job = Job(context, arguments.words, arguments.timeout, echo)
    wanted = _combinations(
        context, arguments.frontend, arguments.backend, arguments.dsl
    )
    runs = _run_each(job, wanted)
    code = _exit_code(runs)
    data = {"ok": code == 0, "runs": table.as_data(runs)}
    return Output(data, table.as_text(runs), code)


def _combinations(
    context: Context, frontends: list[str], backends: list[str], dsls: list[str]
) -> list[Candidate]:
    """Return every combination, in the order given."""
    pins = _frontends(context, frontends)
    versions = _each_once(candidates.backend_names(context, word) for word in backends)
    combinations = []
    for pin in pins:
        dsl_versions = _dsls(context, dsls, pin)
        for backend in versions:
            for dsl in dsl_versions:
                combinations.append(Candidate(pin, backend, dsl, bool(frontends)))
    return combinations


def _frontends(context: Context, words: list[str]) -> list[ResolvedPin | None]:
    names = _each_once(release_names.of_frontends(context, word) for word in words)
    return [
        candidates.pin(context, name) if name else candidates.default_pin(context)
        for name in names
    ]


def _dsls(
    context: Context, words: list[str], frontend: ResolvedPin | None
) -> list[str | None]:
    try:
        return _each_once(
            candidates.dsl_names(context, word, frontend) for word in words
        )
    except (NoWheelError, BuildError):
        # `lowest` needs the frontend's wheel. Its one row will say why there is none.
        return [None]


def _each_once(groups: Iterable[list[str]]) -> list[str | None]:
    """Return the names without repeats. If there are none, None is the default one."""
    names: list[str | None] = [name for group in groups for name in group]
    return list(dict.fromkeys(names)) or [None]


def _run_each(job: Job, wanted: list[Candidate]) -> list[Run]:
    runs: list[Run] = []
    try:
        for candidate in wanted:
            runs.append(steps.run_once(job, candidate))
    except KeyboardInterrupt:
        if runs:
            report.note(f"These runs had ended:\n{table.as_text(runs)}")
        raise
    return runs


def _exit_code(runs: list[Run]) -> int:
    results = {run.result for run in runs} - {Result.NO_WHEEL}
    if not results:
        return ToolchainError.exit_code  # Every candidate was skipped.
    return 0 if results == {Result.PASSED} else 1
