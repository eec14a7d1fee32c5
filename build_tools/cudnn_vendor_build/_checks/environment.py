"""The frontend imports whatever the state of its requirements. Its kernels fail when they run."""

from collections.abc import Iterator

from cudnn_vendor._dsl import DSL, dsl_in

from .._cache.cache import Cache
from .._installers import installers
from .._installing import dependencies, dsl
from .._installing.inspection import Installed
from .._settings import Settings
from .._system import requirements
from .._system.interpreter import Interpreter
from .findings import Finding, note, problem


def findings(
    settings: Settings, python: Interpreter, installed: Installed
) -> Iterator[Finding]:
    def run(requirement: str, again: bool = False) -> str:
        return f"Run `{installers.for_advice(settings, python).advice(requirement, again=again)}`."

    lines = requirements.declared(installed.metadata)
    wanted = requirements.unmet(dependencies.of(lines, settings, python), python)
    for line, version in wanted:
        if version:
            text = f"the frontend needs {line}, and {version} is installed"
            yield problem("requirements", text, run(line))
        else:
            yield note("requirements", f"some kernels need {line}", run(line))
    optional = [
        line.partition(";")[0].strip() for line in lines if line.startswith(DSL)
    ]
    for line, version in requirements.unmet(optional, python):
        if version and not any(each.requirement.startswith(DSL) for each in wanted):
            text = f"the frontend's optional kernels need {line}, and {version} is installed"
            yield note("requirements", text, run(line))
    found = dsl_in(list(python.path))
    if found and found.faults:
        yield problem("CuTe DSL", "; ".join(found.faults), run(found.requirement))
    for line, text in dsl.overwritten(Cache(settings), python):
        yield problem("CuTe DSL", text, run(line, again=True))
