"""The frontend imports whatever the state of its requirements. Its kernels fail when they run."""

from collections.abc import Iterator

from cudnn_vendor._dsl import DSL, dsl_in

from .._context import Context
from .._installing import dependencies, dsl
from .._installing.inspection import Installed
from .._system import requirements
from .findings import Finding, note, problem


def findings(context: Context, installed: Installed) -> Iterator[Finding]:
    def run(requirement: str, again: bool = False) -> str:
        return f"Run `{context.installer_for_advice.advice(requirement, again=again)}`."

    lines = requirements.declared(installed.metadata)
    wanted = requirements.unmet(
        dependencies.of(lines, context.settings, context.python), context.python
    )
    for line, version in wanted:
        if version:
            text = f"the frontend needs {line}, and {version} is installed"
            yield problem("requirements", text, run(line))
        else:
            yield note("requirements", f"some kernels need {line}", run(line))
    optional = [
        line.partition(";")[0].strip() for line in lines if line.startswith(DSL)
    ]
    for line, version in requirements.unmet(optional, context.python):
        if version and not any(each.requirement.startswith(DSL) for each in wanted):
            text = f"the frontend's optional kernels need {line}, and {version} is installed"
            yield note("requirements", text, run(line))
    found = dsl_in(list(context.python.path))
    if found and found.faults:
        yield problem("CuTe DSL", "; ".join(found.faults), run(found.requirement))
    for line, text in dsl.overwritten(context.cache, context.python):
        yield problem("CuTe DSL", text, run(line, again=True))
