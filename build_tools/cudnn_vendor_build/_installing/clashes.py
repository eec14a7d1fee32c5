"""Name the demands that a frontend clashes with, and the newest frontend that fits."""

from collections.abc import Callable

from .._context import Context
from .._installers.interface import NotListedError
from .._pin import published
from .._pin.pins import ResolvedPin
from .._system import report, requirements
from .._system.errors import COMMAND, CudnnVendorError, bullets
from .._wheels import metadata
from . import dependencies, inspection
from .demands import Clash, Demands, Origin


def of_pin(context: Context, demands: Demands, pin: ResolvedPin) -> list[Clash]:
    """Return the clashes of a pin, as far as its requirements can be learnt."""
    found = demands.clashes_with_version(pin.wanted_version)
    try:
        declared = _declared_by(context, demands, pin)
    except CudnnVendorError as error:
        report.note(f"The frontend's requirements are not checked: {error.cause}")
        return found
    return found + _with_needs(context, demands, pin.version, declared)


def warn_of_any(context: Context, pin: ResolvedPin) -> None:
    """Warn if `install` would be refused for a pin, and say what to do."""
    demands = Demands(context)
    if found := of_pin(context, demands, pin):
        report.warn(f"{describe(found)}\n{remedy(context, demands, found)}")


def describe(found: list[Clash]) -> str:
    """Return the text that names both sides of each clash."""
    return "the frontend clashes with other requirements:" + bullets(map(str, found))


def pin_command(context: Context, version: str) -> str:
    """Return the command that moves the project's pin to a release."""
    if context.settings.patches:
        return f"{COMMAND} pin {version} --refresh"
    return f"{COMMAND} pin {version}"


def remedy(
    context: Context,
    demands: Demands,
    found: list[Clash],
    command_for: Callable[[Context, str], str] = pin_command,
) -> str:
    """Say how to end some clashes. `command_for` words the move to another release."""
    other_way = " and ".join(dict.fromkeys(map(_way_to_drop_demand, found)))
    try:
        version = _newest_that_fits(context, demands)
    except CudnnVendorError as error:
        report.note(f"No other release could be looked at: {error.cause}")
        return f"Move to a frontend that fits, or {other_way}."
    if version is None:
        among = " in `accept`" if context.settings.accept else ""
        return f"No release{among} fits, so {other_way}."
    command = command_for(context, version)
    return (
        f"The newest frontend that fits is {version}: run `{command}`. Or {other_way}."
    )


def _declared_by(context: Context, demands: Demands, pin: ResolvedPin) -> list[str]:
    """Return the pin's requirements, but download nothing where they cannot matter."""
    installed = inspection.first_in(context.python.path)
    if installed and installed.metadata and installed.version == pin.wanted_version:
        return requirements.declared(installed.metadata)
    if _has_no_wheel_for_python(context, pin) or not demands.limit_any_version():
        return []
    return list(metadata.of_pin(context, pin).requirements)


def _has_no_wheel_for_python(context: Context, pin: ResolvedPin) -> bool:
    """Return whether the lock shows that the pin cannot be installed here at all."""
    if pin.has_source or not pin.lock or not pin.lock.wheels:
        return False
    return not any(context.python.suits(wheel.name) for wheel in pin.lock.wheels)


def _with_needs(
    context: Context, demands: Demands, frontend: str, declared: list[str]
) -> list[Clash]:
    needs = dependencies.select(declared, context.settings, context.python)
    return demands.clashes_with_needs(frontend, needs)


def _newest_that_fits(context: Context, demands: Demands) -> str | None:
    """Return the newest release in `accept` that has no clash, if there is one."""
    on_frontend = demands.on_frontend()
    for version in published.releases(context, context.settings.accept or ""):
        if not all(demand.admits(version) for demand in on_frontend):
            continue
        try:
            wheel = published.get(context, version)
        except NotListedError:
            # It has no wheel for this Python.
            continue
        declared = requirements.listed_in(wheel.metadata())
        if not _with_needs(context, demands, version, declared):
            return version
    return None


def _way_to_drop_demand(clash: Clash) -> str:
    demand = clash.demand
    if demand.origin is Origin.PACKAGE:
        return f"replace or uninstall {demand.source}"
    return f"change {demand.line} in {demand.source}"
