"""Say which frontend and backend load, from where, and what is wrong.

The import may crash, so a test process makes it.
"""

from argparse import Namespace

from cudnn_vendor._errors import Failure

from .._checks import (
    backend,
    command_lines,
    duplicates,
    graphs,
    imported_frontend,
    installed_copy,
    pins_in_force,
    probe,
    process_exit,
    torch_first,
)
from .._checks.findings import Finding
from .._context import Context
from ._front import Output, context_of, findings_output


def run(context: Context, *, gpu: bool) -> list[Finding]:
    """Return the findings about the environment. With `gpu`, graphs are run too."""
    probed = probe.run(context, gpu=gpu)
    info = probed.info
    installer = context.installer_for_advice
    installed = installed_copy.find(context)

    findings = pins_in_force.findings(context, installed, info)
    is_to_be_replaced = _asks_for_another_frontend(findings, probed)
    if info:
        findings += imported_frontend.findings(info, installer)
        findings += backend.findings(probed, installer)
    if info and info.available and "torch" in context.python.versions():
        findings += torch_first.findings(context, known=findings)
    findings += duplicates.findings(context, installed)
    if installed:
        findings += installed_copy.by_itself(
            context, installed, is_to_be_replaced=is_to_be_replaced
        )
    if info and gpu:
        findings += graphs.of_gpu_trials(probed)
    findings += process_exit.findings(context, installed, probed, gpu=gpu)
    return findings


def _asks_for_another_frontend(
    of_pins: list[Finding], probed: probe.ProbeReport
) -> bool:
    """Return whether a framework, or the shim, refuses the installed frontend."""
    if any(finding.status == "problem" for finding in of_pins):
        return True
    refusal = probed.backend_refusal
    return refusal is not None and refusal.kind is Failure.MISMATCH


def main(arguments: Namespace) -> Output:
    """Run `doctor` from the command line."""
    context = context_of(arguments)
    findings = run(context, gpu=arguments.gpu)
    findings = command_lines.with_options(
        findings, context, python_was_named=bool(arguments.python)
    )
    return findings_output(findings)
