"""What `check`, `doctor` and `verify` report: a list of findings, and the exit code for it."""

from typing import NamedTuple

from .._system.errors import CudnnVendorError, ToolchainError


class Finding(NamedTuple):
    topic: str
    status: str  # ok, note, problem or not-run
    text: str
    remedy: str = ""
    exit_code: int = 0


def ok(topic: str, text: str) -> Finding:
    return Finding(topic, "ok", text)


def note(topic: str, text: str, remedy: str = "") -> Finding:
    return Finding(topic, "note", text, remedy)


def problem(topic: str, text: str, remedy: str) -> Finding:
    return Finding(topic, "problem", text, remedy, 1)


def not_run(topic: str, text: str, remedy: str) -> Finding:
    """Neither a pass nor a failure: something that the check needs is missing."""
    return Finding(topic, "not-run", text, remedy, ToolchainError.exit_code)


def of_error(topic: str, error: CudnnVendorError) -> Finding:
    return Finding(topic, "problem", error.cause, error.remedy, error.exit_code)


def exit_code(findings: list[Finding]) -> int:
    problems = [finding for finding in findings if finding.status == "problem"]
    return max((finding.exit_code for finding in problems or findings), default=0)
