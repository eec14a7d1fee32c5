"""Say how the test process ended."""

from collections.abc import Iterator

from .._system.errors import COMMAND
from .findings import Finding, ok, problem
from .probe import Probe


def findings(probe: Probe, *, gpu: bool) -> Iterator[Finding]:
    """Report a crash. A clean exit is worth a line only if the GPU was used."""
    result = probe.result
    if not result.code:
        if gpu:
            yield ok("process", "the test process exited cleanly")
        return
    if probe.planning.step and not probe.planning.finished:
        return  # The finding about the graph reports this crash.
    when = "after" if probe.info else "while"
    yield problem(
        "process",
        f"a test process {result.ending()} {when} importing the frontend:"
        f"{result.tail(12)}",
        "See the known defects. "
        f"Or reinstall cuDNN, and run `{COMMAND} install --force`.",
    )
