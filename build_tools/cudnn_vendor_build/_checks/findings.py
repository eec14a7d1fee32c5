"""What `check`, `doctor` and `verify` report: findings, and the exit code for them."""

from typing import Literal, NamedTuple

from .._system.errors import CudnnVendorError, ToolchainError


class Finding(NamedTuple):
    """One line of a report."""

    topic: str
    status: Literal["ok", "note", "problem", "not-run"]
    text: str
    remedy: str = ""
    exit_code: int = 0


def ok(topic: str, text: str) -> Finding:
    """Return a finding that something is as it should be."""
    return Finding(topic, "ok", text)


def note(topic: str, text: str, remedy: str = "") -> Finding:
    """Return a finding that is worth knowing, but does not fail the command."""
    return Finding(topic, "note", text, remedy)


def problem(topic: str, text: str, remedy: str) -> Finding:
    """Return a finding that fails the command."""
    return Finding(topic, "problem", text, remedy, exit_code=1)


def not_run(topic: str, text: str, remedy: str) -> Finding:
    """Return the finding of a check that lacked something, and so could not be made."""
    return Finding(topic, "not-run", text, remedy, ToolchainError.exit_code)


def of_error(topic: str, error: CudnnVendorError) -> Finding:
    """Return an error as a problem, which keeps the error's exit code."""
    return Finding(topic, "problem", error.cause, error.remedy, error.exit_code)


def exit_code(findings: list[Finding]) -> int:
    """Return the highest code of the problems, or with none, of the other findings."""
    problems = [finding for finding in findings if finding.status == "problem"]
    return max((finding.exit_code for finding in problems or findings), default=0)
