"""Show what changes when torch is imported first.

torch loads a cuDNN, a cuBLAS and an NVRTC of its own choice.
"""

from .._context import Context
from . import backend, imported_frontend, probe
from .findings import Finding, note, ok, problem
from .probe import ProbeReport


def findings(context: Context, known: list[Finding]) -> list[Finding]:
    """Run a second test process, and return those of its findings that are new."""
    with_torch = probe.run(context, torch_first=True)
    if with_torch.info is None:
        return [_of_early_end(with_torch)]
    found = [
        *imported_frontend.findings(with_torch.info, context.installer_for_advice),
        *backend.findings(with_torch, context.installer_for_advice),
    ]
    new = [finding for finding in found if finding not in known]
    if not new:
        return [ok("torch", "importing it first changes nothing")]
    return [finding._replace(topic=f"{finding.topic}, after torch") for finding in new]


def _of_early_end(with_torch: ProbeReport) -> Finding:
    result = with_torch.result
    text = f"with torch imported first, the process {result.ending()}:{result.tail(4)}"
    if with_torch.imported_torch:
        remedy = "Use a torch and a frontend that were built for the same CUDA."
        return problem("torch", text, remedy)
    return note("torch", text, "Check that torch imports.")
