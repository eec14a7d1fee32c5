"""What every command's `main` needs: a context from its arguments, and a result."""

from argparse import Namespace
from pathlib import Path
from typing import NamedTuple

from .. import _settings
from .._checks.findings import Finding, exit_code
from .._context import Context
from .._settings import Settings
from .._system import interpreter

_STATUS_WIDTH = 8


class Output(NamedTuple):
    """What a command prints, and its exit code."""

    data: object  # for --json
    text: str
    code: int = 0
    exact: bool = False  # The text is a path, which a script may be reading.


def settings_of(arguments: Namespace) -> Settings:
    """Read the project's settings. A flag that is named after one overrides it."""
    flags = {
        name: value
        for name, value in vars(arguments).items()
        if name.replace("_", "-") in _settings.PARSERS
    }
    return _settings.load(arguments.root, flags)


def context_of(arguments: Namespace) -> Context:
    """Return the context of a command that has `--python` at most once."""
    python = getattr(arguments, "python", None)
    context = Context(settings_of(arguments), python)
    if python is not None:
        # It is inspected now, so that a bad one is refused before any work is done.
        return context.with_python(context.python)
    if "python" in arguments:
        interpreter.warn_if_another_is_active()
    return context


def path_output(path: Path) -> Output:
    """Return the output of a command whose result is a file or a folder."""
    return Output({"path": path}, str(path), exact=True)


def findings_output(findings: list[Finding]) -> Output:
    """Return the output of a command whose result is a list of findings."""
    code = exit_code(findings)
    rows = [
        {
            "topic": finding.topic,
            "status": finding.status,
            "text": finding.text,
            "remedy": finding.remedy,
        }
        for finding in findings
    ]
    text = "\n".join(map(_text_of_finding, findings))
    return Output({"ok": code == 0, "findings": rows}, text, code)


def _text_of_finding(finding: Finding) -> str:
    """Return a finding with its status in the margin, and the rest beside that."""
    status = finding.status.ljust(_STATUS_WIDTH)
    text = f"{status}{finding.topic}: {finding.text}\n{finding.remedy}".strip()
    margin = " " * _STATUS_WIDTH
    return text.replace("\n", f"\n{margin}")
