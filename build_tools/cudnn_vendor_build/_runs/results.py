"""What came of one run of the command."""

import signal
from dataclasses import dataclass
from enum import Enum
from pathlib import Path

# A shell adds a signal's number to this, for the status of a program that it ended.
SIGNALLED = 128


class RunResult(Enum):
    """How a run ended. The values are those that --json prints."""

    PASSED = "passed"
    FAILED = "failed"
    TIMED_OUT = "timed-out"
    # Something outside the command sent it SIGKILL or SIGTERM.
    KILLED = "killed"
    # The command exited 0 without using the candidate, or a part of it used another.
    NOT_USED = "not-used"
    NOT_BUILT = "not-built"
    NO_WHEEL = "no-wheel"


@dataclass(frozen=True)
class Run:
    """One row of the table. A version is None if none is installed or tried."""

    frontend: str | None
    backend: str | None
    dsl: str | None
    result: RunResult
    # This is as a shell gives it. It is None if the command was not started.
    exit_code: int | None = None
    seconds: float | None = None
    notes: tuple[str, ...] = ()
    # The next three are known only if the output went to a log.
    log: Path | None = None
    tail: str = ""  # the end of the output, indented for a message
    last_line: str = ""  # of standard output alone, and not blank

    @property
    def words(self) -> str:
        """The result in words, such as "failed (SIGSEGV)"."""
        if self.result in (RunResult.FAILED, RunResult.KILLED) and self.exit_code:
            return f"{self.result.value} ({_ending(self.exit_code)})"
        return _WORDS.get(self.result, self.result.value)

    @property
    def summary(self) -> str:
        """The result in words, and then the notes."""
        if self.result is RunResult.NO_WHEEL and self.notes:
            return f"{self.words}: {'; '.join(self.notes)}"
        return "; ".join([self.words, *self.notes])


_WORDS = {
    RunResult.TIMED_OUT: "timed out",
    RunResult.NOT_USED: "not tried",
    RunResult.NOT_BUILT: "does not build",
    RunResult.NO_WHEEL: "skipped",
}


def _ending(exit_code: int) -> str:
    """Name the signal that an exit code stands for, or else give the code."""
    try:
        return signal.Signals(exit_code - SIGNALLED).name
    except ValueError:
        return f"exit {exit_code}"
