"""`run`: run a command with other frontends, backends and DSLs than are installed."""

import sys
from argparse import Namespace
from collections.abc import Iterable
from itertools import product
from typing import NamedTuple

from .._context import Context
from .._installers.interface import NoWheelError
from .._pin.pins import ResolvedPin
from .._project import release_names
from .._runs import candidates, steps, table
from .._runs.candidates import Candidate
from .._runs.results import Run, RunResult
from .._runs.steps import Job
from .._system import report
from .._system.errors import BuildError, CudnnVendorError, ToolchainError
from ._front import Output, context_of


class _Plan(NamedTuple):
    to_run: list[Candidate]
    # These are the rows of frontends that `--dsl lowest` found to have no wheel.
    settled: list[Run]


def main(arguments: Namespace) -> Output:
    """Run the command with each combination, and end with a table."""
    context = context_of(arguments)
    echo = sys.stderr if arguments.json else sys.stdout
    job = Job(context, arguments.words, arguments.timeout, echo)
    plan = _plan(context, arguments.frontend, arguments.backend, arguments.dsl)
    runs = _run_each(job, plan.to_run) + plan.settled
    code = _exit_code(runs)
    data = {"ok": code == 0, "runs": table.as_data(runs)}
    return Output(data, table.as_text(runs), code)


def _plan(
    context: Context, frontends: list[str], backends: list[str], dsls: list[str]
) -> _Plan:
    """Return every combination, in the order given."""
    pins = _frontends(context, frontends)
    backend_versions = _each_once(
        candidates.backend_names(context, word) for word in backends
    )
    plan = _Plan([], [])
    for pin in pins:
        try:
            dsl_versions = _each_once(
                candidates.dsl_names(context, word, pin) for word in dsls
            )
        except (NoWheelError, BuildError) as error:
            if pin is None:
                raise
            row = Run(candidates.frontend_name(pin), None, None, RunResult.NOT_USED)
            plan.settled.append(steps.without_wheel(context, row, error))
            continue
        for backend, dsl in product(backend_versions, dsl_versions):
            plan.to_run.append(
                Candidate(pin, backend, dsl, is_frontend_named=bool(frontends))
            )
    return plan


def _frontends(context: Context, words: list[str]) -> list[ResolvedPin | None]:
    names = _each_once(release_names.of_frontends(context, word) for word in words)
    return [
        candidates.pin(context, name) if name else candidates.default_pin(context)
        for name in names
    ]


def _each_once(groups: Iterable[list[str]]) -> list[str | None]:
    """Return the names without repeats. If there are none, None is the default one."""
    names: list[str | None] = [name for group in groups for name in group]
    return list(dict.fromkeys(names)) or [None]


def _run_each(job: Job, wanted: list[Candidate]) -> list[Run]:
    runs: list[Run] = []
    try:
        for candidate in wanted:
            runs.append(steps.run_once(job, candidate))
    except (KeyboardInterrupt, CudnnVendorError):
        if runs:
            report.note(f"These runs had ended:\n{table.as_text(runs)}")
        raise
    return runs


def _exit_code(runs: list[Run]) -> int:
    results = {run.result for run in runs} - {RunResult.NO_WHEEL}
    if not results:
        return ToolchainError.exit_code  # Every candidate was skipped.
    return 0 if results == {RunResult.PASSED} else 1
