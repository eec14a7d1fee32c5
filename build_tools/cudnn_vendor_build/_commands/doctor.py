"""Say which frontend and backend load, from where, and what is wrong.

The import may crash, so a test process makes it.
"""

from argparse import Namespace

from .._checks import (
    backend,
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
    if info:
        findings += imported_frontend.findings(info)
        findings += backend.findings(probed, installer)
    if info and info.available and "torch" in context.python.versions():
        findings += torch_first.findings(context, known=findings)
    findings += duplicates.findings(installer)
    if installed:
        findings += installed_copy.by_itself(context, installed)
    if info and gpu:
        findings += graphs.of_gpu_trials(probed)
    findings += process_exit.findings(probed, gpu=gpu)
    return findings


def main(arguments: Namespace) -> Output:
    """Run `doctor` from the command line."""
    return findings_output(run(context_of(arguments), gpu=arguments.gpu))
