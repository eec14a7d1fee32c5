"""Find the line that says why a run failed, and tell whether two failures are one."""

import re
from typing import NamedTuple

from .._runs.results import Run, RunResult
from . import logs

_LONGEST_MESSAGE = 400

# Each of these marks the line with the cause. An earlier one is the surer sign.
_SIGNS_OF_CAUSE = (
    r"""(?x)
    ^(E\s+)?                       # pytest's margin
    [\w.]*(Error|Exception):\s     # Python's last line, or the start of it
    """,
    r"^(FAILED|ERROR) ",  # pytest's summary, which names the test
    r"(?i)error|fail|assert|what\(\)",
    r".",
)
_INCIDENTAL = r"""(?x)
      \S*/\S+                         # a path, which may hold the candidate's name
    | \b0x[0-9a-fA-F]+                # an address
    | \b[0-9a-f]{12,}\b               # a hash
    | (?<![A-Za-z_\d])\d+(?:\.\d+)*(?:e[-+]?\d+)?  # a number, but not the 16 of fp16
    | (?<=recursion\ depth\ exceeded).+  # where the stack happened to run out
"""


class Symptom(NamedTuple):
    """How a run failed."""

    ending: str  # such as "failed (exit 1)"
    message: str  # This is empty if the output tells nothing.

    def is_like(self, other: "Symptom") -> bool:
        """Return whether two differ in no more than their numbers and paths."""
        has_same_words = _wording(self.message) == _wording(other.message)
        return self.ending == other.ending and has_same_words

    def pattern(self) -> re.Pattern[str] | None:
        """Return a regular expression that finds the message, if there is one."""
        # A space needs no backslash, and reads better without.
        parts = [re.escape(part).replace(r"\ ", " ") for part in _wording(self.message)]
        return re.compile(".*".join(parts)) if parts else None

    def __str__(self) -> str:
        return f"{self.ending}: {self.message}" if self.message else self.ending


def of(failed: Run, passed: Run, command: list[str]) -> Symptom:
    """Return a run's symptom. What a passing run prints too is no part of it."""
    if failed.result is not RunResult.FAILED:
        # Where a run was stopped is a matter of chance.
        return Symptom(failed.words, "")
    harmless = set(map(_wording, logs.last_lines(passed, command)))
    lines = [
        line
        for line in logs.last_lines(failed, command)
        if _wording(line) not in harmless
    ]
    for sign in _SIGNS_OF_CAUSE:
        for line in reversed(lines):
            if re.search(sign, line):
                return Symptom(failed.words, line[:_LONGEST_MESSAGE])
    return Symptom(failed.words, "")


def _wording(line: str) -> tuple[str, ...]:
    """Return the parts of a line that stay the same from one run to the next."""
    parts = re.split(_INCIDENTAL, line[:_LONGEST_MESSAGE])
    return tuple(part.strip() for part in parts if part.strip())
