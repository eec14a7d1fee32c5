"""`run`: run a command with other frontends and backends than are installed."""

from argparse import Namespace

from .._runs import steps, table
from .._system.errors import ToolchainError
from ._front import Output, context_of


def main(arguments: Namespace) -> Output:
    job = steps.Job(
        context_of(arguments), arguments.words, arguments.timeout, arguments.json
    )
    runs = steps.run_all(job, arguments.frontend, arguments.backend)
    code = _exit_code(runs)
    data = {"ok": code == 0, "runs": table.as_data(runs)}
    return Output(data, table.as_text(runs), code)


def _exit_code(runs: list[steps.Run]) -> int:
    if any(run.exit_code or run.result is steps.Result.NOT_BUILT for run in runs):
        return 1
    if any(run.exit_code == 0 for run in runs):
        return 0
    return ToolchainError.exit_code  # Every candidate was skipped.
