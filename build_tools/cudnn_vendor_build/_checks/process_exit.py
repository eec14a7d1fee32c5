"""Say how the test process ended."""

from collections.abc import Iterator

from .._context import Context
from .._installing.inspection import Installed
from . import command_lines
from .findings import Finding, ok, problem
from .probe import ProbeReport


def findings(
    context: Context, installed: Installed | None, probe: ProbeReport, *, gpu: bool
) -> Iterator[Finding]:
    """Report a crash. A clean exit is worth a line only if the GPU was used."""
    result = probe.result
    if not result.code:
        if gpu:
            yield ok("process", "the test process exited cleanly")
        return
    if probe.planning.step and not probe.planning.finished:
        return  # The finding about the graph reports this crash.
    when = "after" if probe.info else "while"
    remedy = "Reinstall the frontend."
    if installed:
        remedy = command_lines.reinstalling(context, installed, force=True)
    yield problem(
        "process",
        f"a test process {result.ending()} {when} importing the frontend:"
        f"{result.tail(12)}",
        f"{remedy} If it still crashes, see the known defects, or reinstall cuDNN.",
    )
