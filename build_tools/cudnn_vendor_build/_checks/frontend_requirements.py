"""Check the packages that the frontend itself requires.

It imports whatever their state is. Only its kernels fail, when they run.
"""

from collections.abc import Iterator

from packaging.requirements import Requirement

from cudnn_vendor._dsl import DSL, dsl_in
from cudnn_vendor._records import DISTRIBUTION, LOCK

from .._context import Context
from .._installing import clashes, dependencies, dsl
from .._installing.demands import Demands
from .._installing.inspection import Installed
from .._system import requirements, versions
from .._system.errors import COMMAND
from .._system.interpreter import canonical
from .._system.requirements import Unmet
from .findings import Finding, note, problem

_TOPIC = "requirements"
# Some kernels of these frontends refuse a DSL that their metadata admits.
_NEEDS_OF_SOME_KERNELS = {"==1.31.*": f"{DSL}[cu13]>=4.7.0"}


def findings(context: Context, installed: Installed) -> Iterator[Finding]:
    """Yield a finding for each such package that is missing, unsuitable or damaged."""
    demands = Demands(context)
    declared = requirements.declared(installed.metadata)
    needs = dependencies.select(declared, context.settings, context.python)
    unmet = requirements.unmet(needs, context.python)
    for need in unmet:
        yield _of_unmet(context, demands, installed.version, need)

    dsl_is_reported = any(need.requirement.startswith(DSL) for need in unmet)
    if not dsl_is_reported:
        yield from _of_optional_dsl(context, demands, installed.version, declared)
    yield from _of_dsl_files(context)


def _of_unmet(
    context: Context, demands: Demands, frontend: str, unmet: Unmet
) -> Finding:
    need = unmet.requirement
    if unmet.installed:
        text = f"the frontend needs {need}, and {unmet.installed} is installed"
    else:
        text = f"some kernels need {need}"

    if rules := demands.overrides_of(need):
        choice = f"{rules[0].requirement} in {rules[0].place}"
        return note(_TOPIC, f"{text}. That is your choice, with {choice}")
    if found := demands.clashes_with_needs(frontend, [need]):
        remedy = clashes.remedy(context, demands, found, _command_to_move)
        return problem(_TOPIC, clashes.describe(found), remedy)
    remedy = _install_within_demands(context, demands, need)
    if unmet.installed:
        return problem(_TOPIC, text, remedy)
    return note(_TOPIC, text, remedy)


def _of_optional_dsl(
    context: Context, demands: Demands, frontend: str, declared: list[str]
) -> Iterator[Finding]:
    """Note a DSL that is installed, but is not one that every kernel takes."""
    lines = [line for line in declared if line.startswith(DSL)]
    needs = [line.partition(";")[0].strip() for line in lines]
    for releases, need in _NEEDS_OF_SOME_KERNELS.items():
        if versions.is_valid(frontend) and versions.satisfies(frontend, releases):
            needs.append(need)

    for need, version in requirements.unmet(needs, context.python):
        if not version:
            continue
        text = f"some of the frontend's kernels need {need}, and {version} is installed"
        if found := demands.clashes_with_needs(frontend, [need]):
            yield note(_TOPIC, f"{text}, since {found[0].demand}")
        else:
            yield note(_TOPIC, text, _install_within_demands(context, demands, need))


def _of_dsl_files(context: Context) -> Iterator[Finding]:
    installer = context.installer_for_advice
    installed = dsl_in(list(context.python.path))
    if installed and installed.faults:
        command = installer.advice(installed.requirement)
        yield problem("CuTe DSL", "; ".join(installed.faults), f"Run `{command}`.")
    for wheel in dsl.overwritten(context.cache, context.python):
        command = installer.advice(wheel.requirement, again=True)
        yield problem("CuTe DSL", wheel.description, f"Run `{command}`.")


def _install_within_demands(context: Context, demands: Demands, need: str) -> str:
    """Say how to meet a need with a version that everyone else takes too."""
    name = canonical(Requirement(need).name)
    limits = {demand.line for demand in demands.beside([need]) if demand.name == name}
    command = context.installer_for_advice.advice(need, *sorted(limits))
    return f"Run `{command}`."


def _command_to_move(context: Context, version: str) -> str:
    """Return the command that puts another release in place of the installed one."""
    if (context.settings.root / LOCK).exists():
        return f"{clashes.pin_command(context, version)} && {COMMAND} install"
    return context.installer_for_advice.advice(f"{DISTRIBUTION}=={version}")
