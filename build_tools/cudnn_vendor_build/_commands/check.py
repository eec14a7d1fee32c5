"""Compare everything in a project with its pin, and the installed copy too.

It changes nothing.
"""

from argparse import Namespace

from .._checks import (
    build_records,
    command_lines,
    declared_versions,
    installed_copy,
    pinned_source,
    requirement_clashes,
    shim_and_forwarder,
    unpatched_headers,
)
from .._checks.findings import Finding, of_error
from .._context import Context
from .._pin import resolve
from .._pin.pins import ResolvedPin
from .._project import project_files
from .._settings import Settings
from .._system.errors import SourceError
from ._front import Output, context_of, findings_output


def run(context: Context, *, installed: bool) -> list[Finding]:
    """Return the findings about the project, and with `installed`, about that copy.

    Without `installed`, the checkout may be empty.
    """
    settings = context.settings
    try:
        pin = resolve.resolve(context, describe=not installed)
    except SourceError as error:
        return [of_error("source", error), *shim_and_forwarder.findings(settings)]

    findings = of_pin(settings, pin)
    if pin.patches:
        findings.append(pinned_source.of_patches(context, pin))
    findings += build_records.findings(settings, pin)

    files = project_files.mentioning_cudnn(settings)
    findings += declared_versions.findings(settings, pin, files)
    findings += unpatched_headers.findings(settings, pin, files)

    findings += shim_and_forwarder.findings(settings)
    clashes = requirement_clashes.findings(context, pin, installed=installed)
    findings += clashes
    # The remedy for the installed copy is `install`, which a clash would stop.
    if installed and not clashes:
        findings += installed_copy.against_pin(context, pin)
    return findings


def of_pin(settings: Settings, pin: ResolvedPin) -> list[Finding]:
    """Return the findings about the source and the lock."""
    return [*pinned_source.of_source(pin), pinned_source.of_lock(settings, pin)]


def main(arguments: Namespace) -> Output:
    """Run `check` from the command line."""
    context = context_of(arguments)
    findings = run(context, installed=not arguments.no_installed)
    findings = command_lines.with_options(
        findings, context, python_was_named=bool(arguments.python)
    )
    return findings_output(findings)
