"""Install what the frontend needs, and change nothing against anyone's demands."""

import os
from pathlib import Path

from packaging.requirements import Requirement

from cudnn_vendor._records import DISTRIBUTION

from .._compiling import requirement_wheels
from .._context import Context
from .._system import process, report, requirements
from .._system.errors import InstallError, bullets
from .._system.interpreter import canonical
from . import (
    clashes,
    dsl,
    edited_packages,
    installer_rules,
    keeping,
    project_requirements,
)
from .demands import Demand, Demands, Origin

# A resolver explains its failure in at most this many last lines.
_LINES_OF_EXPLANATION = 30
_NO_DEPS = "With --no-deps, the frontend is installed and its requirements are not."


def refuse_version_against_demands(context: Context, frontend: str) -> None:
    """Raise an error if an installed package requires another frontend."""
    demands = Demands(context)
    if found := demands.clashes_with_version(frontend):
        remedy = clashes.remedy(context, demands, found)
        raise InstallError(clashes.describe(found), f"Nothing was changed. {remedy}")


def warn_of_overrides(context: Context, demands: Demands, needs: list[str]) -> None:
    """Name each unmet need that the installer's settings set aside."""
    for need in _unmet(context, needs):
        if rules := demands.overrides_of(need):
            report.warn(
                f"the frontend needs {need}, but you chose otherwise, "
                f"with {rules[0].requirement} in {rules[0].place}. That choice stands."
            )


def run(context: Context, frontend: str, needs: list[str], *, in_build: bool) -> bool:
    """Meet the needs of a frontend, and return whether anything was installed."""
    missing = _unmet(context, needs)
    if not missing:
        return False

    demands = Demands(context)
    _refuse_needs_against_demands(context, demands, frontend, missing)
    held = _demands_to_hold(demands, missing)
    extras = [
        line for line in demands.extras_beside(missing) if _adds_an_extra(line, needs)
    ]
    site = Path(context.python.site)
    with (
        keeping.if_changed(site, edited_packages.edited_files(site)),
        report.step(f"Installing {', '.join(missing)}"),
    ):
        result = _run_installer(context, needs, extras, held, in_build=in_build)
        if result.code:
            raise _failure(result, held)
    _look_again(context, demands, needs, held)
    return True


def lines_to_download(context: Context, needs: list[str]) -> list[str]:
    """Return the needs, with the project's own limits and extras for them.

    They name an entry of the cache, so they must be the same on every machine.
    """
    names = {canonical(Requirement(need).name) for need in needs}
    lines = list(needs)
    for stated in project_requirements.read(context.settings.root).stated:
        demand = Demand(Origin.PROJECT, stated.file, stated.requirement)
        if stated.is_optional or demand.name not in names:
            continue
        if not requirements.applies(stated.requirement, context.python):
            continue
        if stated.requirement.specifier:
            lines.append(demand.line)
        if stated.requirement.extras and _adds_an_extra(demand.name_with_extras, needs):
            lines.append(demand.name_with_extras)
    return lines


def _adds_an_extra(line: str, needs: list[str]) -> bool:
    """Return whether a line asks for an extra that the needs do not ask for."""
    requirement = Requirement(line)
    further_extras = set(requirement.extras)
    for need in map(Requirement, needs):
        if canonical(need.name) == canonical(requirement.name):
            further_extras -= need.extras
    return bool(further_extras)


def _unmet(context: Context, needs: list[str]) -> list[str]:
    return [found.requirement for found in requirements.unmet(needs, context.python)]


def _refuse_needs_against_demands(
    context: Context, demands: Demands, frontend: str, missing: list[str]
) -> None:
    if found := demands.clashes_with_needs(frontend, missing):
        remedy = clashes.remedy(context, demands, found)
        raise InstallError(
            clashes.describe(found), f"Nothing was changed. {remedy}\n{_NO_DEPS}"
        )


def _demands_to_hold(demands: Demands, missing: list[str]) -> list[Demand]:
    """Return the demands that the installer must respect.

    One that an installed package fails today is not ours to mend, unless that package
    is to be replaced anyway.
    """
    replaced = {canonical(Requirement(need).name) for need in missing}
    held = []
    for demand in demands.beside(missing):
        is_absent = demand.name not in demands.versions
        if demands.is_met(demand) or is_absent or demand.name in replaced:
            held.append(demand)
    return held


def _run_installer(
    context: Context,
    needs: list[str],
    extras: list[str],
    held: list[Demand],
    *,
    in_build: bool,
) -> process.Result:
    # Named with their versions, the backends stay, whatever the resolver would like.
    backends = [f"{wheel.name}=={wheel.version}" for wheel in context.python.backends()]
    wanted = [*_unmet(context, needs), *extras, *backends]
    to_download = lines_to_download(context, needs)
    with context.cache.scratch() as scratch:
        constraints = _write_constraints(scratch, needs, held)
        arguments = [f"--constraint={constraints.as_uri()}", *wanted]
        if in_build and "UV" in os.environ:
            to_download += [line for line in extras if line not in to_download]
            return _install_under_uv(context, to_download, arguments)
        return _install_as_the_user(context, to_download, arguments)


def _write_constraints(folder: Path, needs: list[str], held: list[Demand]) -> Path:
    """Write the demands, and the needs, since some may be met already."""
    lines = {demand.line for demand in held}
    for need in map(Requirement, needs):
        lines.add(f"{need.name}{need.specifier}")
    path = folder / "constraints.txt"
    path.write_text("".join(f"{line}\n" for line in sorted(lines)))
    return path


def _install_under_uv(
    context: Context, to_download: list[str], arguments: list[str]
) -> process.Result:
    """Install from downloaded wheels, since a second uv would wait for the first."""
    wheels = requirement_wheels.download(context, to_download)
    installer = context.installer_for_local_files
    return installer.install_local(context.python, wheels, *arguments)


def _install_as_the_user(
    context: Context, to_download: list[str], arguments: list[str]
) -> process.Result:
    """Install with the user's installer, which is also offered what `fetch` got."""
    installer = context.installer
    options = installer_rules.options_to_repeat(installer)
    if fetched := requirement_wheels.cached(context, to_download):
        options.append(f"--find-links={fetched.as_uri()}")
    result = installer.install(*options, *arguments)
    if result.code:
        return result

    # The installer chose the order of the DSL's wheels, and so whose files won.
    for wheel in dsl.overwritten(context.cache, context.python):
        _install_again(context, wheel, options)
    return result


def _install_again(
    context: Context, wheel: dsl.Overwritten, options: list[str]
) -> None:
    """Give one of the DSL's wheels its files back."""
    installer = context.installer
    arguments = ["--force-reinstall", "--no-deps", wheel.requirement]
    result = installer.install(*options, *arguments)
    if result.code:
        command = installer.advice(wheel.requirement, again=True)
        raise InstallError(
            f"{wheel.description}, which could not be installed again:{result.tail()}",
            f"Fix the cause, run `{command}`, and install again.",
        )


def _failure(result: process.Result, held: list[Demand]) -> InstallError:
    """Return the installer's failure, with who demands each package that it names."""
    cause = f"the frontend's requirements could not be installed:{result.tail()}"
    words = requirements.names_in(result.tail(_LINES_OF_EXPLANATION))
    if involved := [str(demand) for demand in held if demand.name in words]:
        cause += f"\nThe installer had to respect these:{bullets(involved)}"
    return InstallError(cause, f"Install them yourself. {_NO_DEPS}")


def _look_again(
    context: Context, before: Demands, needs: list[str], held: list[Demand]
) -> None:
    """Raise an error if an installer that succeeded has left something unmet."""
    after = Demands(context)
    unmet = requirements.unmet(needs, context.python)
    problems = [f"the frontend needs {found}" for found in unmet]
    for demand in _newly_failed(before, after, held):
        version = after.versions.get(demand.name, "none")
        problems.append(f"{demand}, and {version} is installed")
    if not problems:
        return

    remedy = (
        "Look in the installer's settings for a cause, such as `no-deps`. "
        f"The frontend was left as it was. {_NO_DEPS}"
    )
    if replaced := _replaced(before, after):
        command = context.installer.advice(*replaced, again=True)
        remedy += f"\nTo put back what the installer replaced, run `{command}`."
    cause = f"the installer reported success, but:{bullets(problems)}"
    raise InstallError(cause, remedy)


def _newly_failed(before: Demands, after: Demands, held: list[Demand]) -> list[Demand]:
    """Return the demands that are not met because of what the installer did."""
    failed = _ignored_by_installer(before, after, held)
    # A package that was just installed has demands that `held` could not know of.
    failed += _newly_failed_of_packages(before, after)
    return list(dict.fromkeys(failed))


def _ignored_by_installer(
    before: Demands, after: Demands, held: list[Demand]
) -> list[Demand]:
    ignored = []
    for demand in held:
        old_version = before.versions.get(demand.name)
        new_version = after.versions.get(demand.name)
        if new_version != old_version and not after.is_met(demand):
            ignored.append(demand)
    return ignored


def _newly_failed_of_packages(before: Demands, after: Demands) -> list[Demand]:
    failed_before = {
        demand for demand in before.of_packages if not before.is_met(demand)
    }
    failed = []
    for demand in after.of_packages:
        if after.is_met(demand) or demand in failed_before:
            continue
        # The frontend is yet to be installed.
        if demand.name != DISTRIBUTION and not before.overrides_of(demand.name):
            failed.append(demand)
    return failed


def _replaced(before: Demands, after: Demands) -> list[str]:
    return [
        f"{name}=={version}"
        for name, version in before.versions.items()
        if after.versions.get(name) != version
    ]
