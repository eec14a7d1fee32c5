"""Check the packages that the frontend itself requires.

It imports whatever their state is. Only its kernels fail, when they run.
"""

from collections.abc import Iterator

from cudnn_vendor._dsl import DSL, dsl_in

from .._context import Context
from .._installing import dependencies, dsl
from .._installing.inspection import Installed
from .._system import requirements
from .findings import Finding, note, problem


def findings(context: Context, installed: Installed) -> Iterator[Finding]:
    """Yield a finding for each such package that is missing, unsuitable or damaged."""
    declared = requirements.declared(installed.metadata)
    needed = dependencies.select(declared, context.settings, context.python)
    unmet = requirements.unmet(needed, context.python)
    for requirement, version in unmet:
        remedy = _remedy(context, requirement)
        if version:
            text = f"the frontend needs {requirement}, and {version} is installed"
            yield problem("requirements", text, remedy)
        else:
            yield note("requirements", f"some kernels need {requirement}", remedy)

    dsl_is_reported = any(need.requirement.startswith(DSL) for need in unmet)
    if not dsl_is_reported:
        yield from _of_optional_dsl(context, declared)
    yield from _of_dsl_files(context)


def _of_optional_dsl(context: Context, declared: list[str]) -> Iterator[Finding]:
    """Note a DSL that is installed, but is not the one that an extra asks for."""
    lines = [line for line in declared if line.startswith(DSL)]
    without_markers = [line.partition(";")[0].strip() for line in lines]
    for requirement, version in requirements.unmet(without_markers, context.python):
        if version:
            yield note(
                "requirements",
                f"the frontend's optional kernels need {requirement}, "
                f"and {version} is installed",
                _remedy(context, requirement),
            )


def _of_dsl_files(context: Context) -> Iterator[Finding]:
    installed = dsl_in(list(context.python.path))
    if installed and installed.faults:
        text = "; ".join(installed.faults)
        yield problem("CuTe DSL", text, _remedy(context, installed.requirement))
    for requirement, text in dsl.overwritten(context.cache, context.python):
        yield problem("CuTe DSL", text, _remedy(context, requirement, again=True))


def _remedy(context: Context, requirement: str, *, again: bool = False) -> str:
    command = context.installer_for_advice.advice(requirement, again=again)
    return f"Run `{command}`."
