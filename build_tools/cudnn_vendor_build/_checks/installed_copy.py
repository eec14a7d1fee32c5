"""Check the installed frontend from its files, without importing it."""

from collections.abc import Iterator

from cudnn_vendor._comparison import Match

from .._compiling import toolchain
from .._context import Context
from .._formats import identity
from .._installing import editable, inspection
from .._installing.inspection import Installed
from .._pin.pins import ResolvedPin
from . import command_lines, frontend_requirements
from .findings import Finding, note, ok, problem


def find(context: Context) -> Installed | None:
    """Return the project's private build if it has one, or the environment's copy."""
    return inspection.in_private(context) or _in_environment(context)


def against_pin(context: Context, pin: ResolvedPin) -> Iterator[Finding]:
    """Say whether the installed copy is the pin, and has what it needs."""
    installed = find(context)
    command = command_lines.to_install(context, pin, installed)
    if installed is None:
        yield problem(
            "installed",
            f"no frontend is installed for {context.python.executable}",
            f"Run `{command}`. To check the project alone, pass --no-installed.",
        )
        return
    yield _compared(context, pin, installed, command)
    if not installed.damage:
        yield from frontend_requirements.findings(context, installed)


def by_itself(
    context: Context, installed: Installed, *, is_to_be_replaced: bool
) -> Iterator[Finding]:
    """Say what is wrong with an installed copy, whatever the pin is.

    To meet the requirements of a copy that must go would undo the remedy for that.
    """
    if installed.damage:
        text = f"{installed.folder}: {installed.damage}"
        yield problem("files", text, command_lines.reinstalling(context, installed))
    elif not is_to_be_replaced:
        yield from frontend_requirements.findings(context, installed)

    built = installed.provenance
    if built and built.module.cudnn:
        warnings = toolchain.header_warnings(
            built.version, built.module.cudnn, built.module.cudnn_tested, context.python
        )
        for warning in warnings:
            yield note("headers", warning)


def _in_environment(context: Context) -> Installed | None:
    return inspection.verified_first_in(context.python.path, context.cache)


def _compared(
    context: Context, pin: ResolvedPin, installed: Installed, command: str
) -> Finding:
    """Compare a copy with the pin. `command` is the one that replaces it."""
    subject = f"{installed.version} in {installed.folder}"
    loss = identity.loss(inspection.build_of(installed), pin.build(with_release=False))
    remedy = f"Run `{command}`.{loss}"
    if installed.damage:
        return problem("installed", f"{subject}: {installed.damage}", remedy)

    match, reason = inspection.compare(installed, pin)
    if installed.editable:
        editable_remedy = f"Run `{command} --editable`."
        if staleness := editable.staleness(installed, context.cache):
            return problem("installed", f"{subject}: {staleness}", editable_remedy)
        if reason:
            return problem("installed", f"{subject}: it {reason}", editable_remedy)
        text = f"{subject} runs {installed.editable.folder} as it is"
        return note("installed", text, remedy)

    if match is Match.SAME:
        return ok("installed", subject)
    if match is Match.ACCEPTED:
        return note("installed", f"{subject}: it {reason}", remedy)
    return problem("installed", f"{subject}: it {reason}", remedy)
