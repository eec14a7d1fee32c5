"""`verify`: check a wheelhouse, a wheel or an sdist, or test for the crash at exit."""

from argparse import Namespace
from pathlib import Path

from .._checks.findings import Finding
from .._context import Context
from .._pin import resolve
from .._releasing import teardown, verify
from .._system import interpreter
from .._system.errors import SettingsError
from ._front import Output, findings_output, settings_of


def run(
    context: Context, path: Path | None, pythons: list[str], *, test_teardown: bool
) -> list[Finding]:
    """Check the files at `path`, and then test their headers if that is asked for."""
    findings = []
    if path:
        findings += _check_files(context, path, pythons)
    # Code that has failed a check is not compiled.
    has_problem = any(finding.status == "problem" for finding in findings)
    if test_teardown and not has_problem:
        findings.append(teardown.run(context, path))
    return findings


def main(arguments: Namespace) -> Output:
    """Run the command, and print its findings."""
    if not arguments.path and not arguments.teardown:
        remedy = "Give a PATH, or --teardown, or both."
        raise SettingsError("there is nothing to verify", remedy)
    context = Context(settings_of(arguments))
    path = Path(arguments.path) if arguments.path else None
    findings = run(context, path, arguments.python, test_teardown=arguments.teardown)
    return findings_output(findings)


def _check_files(context: Context, path: Path, pythons: list[str]) -> list[Finding]:
    pin = None
    if context.settings.is_pinned:
        pin = resolve.resolve(context, describe=True)
    interpreters = [interpreter.inspect(python) for python in pythons]
    return verify.run(context, pin, path, interpreters)
