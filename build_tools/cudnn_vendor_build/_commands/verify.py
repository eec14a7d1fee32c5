"""`verify`: check a wheelhouse, a wheel or an sdist, or test headers for the exit crash."""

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
    """Return the findings. Code that has failed a check is not compiled."""
    findings = []
    if path:
        pin = None
        if context.settings.is_pinned:
            pin = resolve.resolve(context, describe=True)
        interpreters = [interpreter.inspect(python) for python in pythons]
        findings = verify.run(context, pin, path, interpreters)
    if test_teardown and all(finding.status != "problem" for finding in findings):
        findings.append(teardown.run(context, path))
    return findings


def main(arguments: Namespace) -> Output:
    if not arguments.path and not arguments.teardown:
        raise SettingsError(
            "there is nothing to verify", "Give a PATH, or --teardown, or both."
        )
    context = Context(settings_of(arguments))
    path = Path(arguments.path) if arguments.path else None
    findings = run(context, path, arguments.python, test_teardown=arguments.teardown)
    return findings_output(findings)
