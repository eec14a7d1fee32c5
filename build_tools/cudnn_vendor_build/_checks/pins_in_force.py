"""Show each pin that bears on an environment: the project's, and each framework's."""

from collections.abc import Iterator
from pathlib import Path

from packaging.specifiers import SpecifierSet

from cudnn_vendor import _files
from cudnn_vendor._comparison import Match, compare
from cudnn_vendor._records import BUILD_RECORD, DISTRIBUTION

from .._context import Context
from .._formats import identity
from .._formats.records import BuildRecord
from .._installing import inspection, requirement_files
from .._installing.demands import Demand, Demands
from .._installing.inspection import Installed
from .._pin import resolve
from .._pin.pins import ResolvedPin
from .._project import shims
from .._settings import SHIM
from .._system import requirements
from .._system.errors import SettingsError, SourceError
from . import command_lines
from .findings import Finding, note, ok, problem
from .probe import FrontendInfo


def findings(
    context: Context, installed: Installed | None, info: FrontendInfo | None
) -> list[Finding]:
    """Return a finding for each pin, or one that says that there is none."""
    found = [*_of_project(context, installed, info), *_of_frameworks(context)]
    if found:
        return found
    return [note("pin", f"{context.settings.root} pins no frontend")]


def _of_project(
    context: Context, installed: Installed | None, info: FrontendInfo | None
) -> Iterator[Finding]:
    try:
        pin = resolve.resolve(context, describe=True)
    except SettingsError:
        # The settings have no pin, but the shim may have found a record of one.
        if info and info.pin:
            parts = [info.pin.version, f"from {info.pin.place}", *info.pin.patches]
            yield ok("pin", ", ".join(parts))
        return
    except SourceError as error:
        yield problem("pin", error.cause, error.remedy)
        return

    parts = [pin.version]
    if pin.commit:
        parts.append(f"commit {pin.commit}")
    parts += [patch.name for patch in pin.patch_records]
    yield ok("pin", ", ".join(parts))
    if installed and info:
        yield from _missed_by_the_shim(context, pin, installed, info)


def _missed_by_the_shim(
    context: Context, pin: ResolvedPin, installed: Installed, info: FrontendInfo
) -> Iterator[Finding]:
    """Note a difference that takes a hash of the checkout, which the shim lacks."""
    is_imported = info.path == str(installed.folder)
    shim_is_content = info.available and not info.warning
    if installed.editable or not is_imported or not shim_is_content:
        return
    match, reason = inspection.compare(installed, pin)
    if match is not Match.SAME:
        loss = identity.loss(inspection.build_of(installed), pin.build())
        command = command_lines.to_install(context, pin, installed)
        text = f"the installed {installed.version} {reason}"
        yield note("frontend", text, f"Run `{command}`.{loss}")


def _of_frameworks(context: Context) -> Iterator[Finding]:
    """Compare what each installed framework wants with the environment's frontend."""
    installed = inspection.first_in(context.python.path)
    records = {}
    for site in sorted(set(map(Path, context.python.path))):
        for framework, path in sorted(_records_in(site).items()):
            try:
                record = shims.record_in(_files.read_bytes(path), path)
            except _files.UnreadableError as error:
                yield note("pin", str(error))
                continue
            if record.requirement:
                records[framework] = record

    demands = Demands(context).on_frontend()
    wanted = [str(record.requirement) for record in records.values()]
    wanted += [demand.line for demand in demands]
    if not wanted:
        return
    remedy = _one_remedy(context, wanted, installed)
    for framework, record in records.items():
        yield _of_framework(framework, record, installed, remedy)
    if installed:
        yield from _of_demands(demands, installed, remedy)


def _of_demands(
    demands: list[Demand], installed: Installed, remedy: str
) -> Iterator[Finding]:
    for demand in demands:
        if not demand.admits(installed.version):
            text = f"{demand}, and {installed.version} is installed"
            yield problem("pin", text, remedy)


def _one_remedy(
    context: Context, wanted: list[str], installed: Installed | None
) -> str:
    """Say how to get a frontend that meets all of some requirements at once."""
    specifier = SpecifierSet()
    for requirement in requirement_files.parsed(wanted):
        specifier &= requirement.specifier
    if not requirements.can_be_met(specifier):
        return (
            f"No frontend meets all of {specifier}. "
            "Give those frameworks an environment each."
        )
    if pin := _pin_of_project_in(context, specifier):
        return f"Run `{command_lines.to_install(context, pin, installed)}`."

    line = f"{DISTRIBUTION}{specifier}"
    is_patched_build = "+" in line
    if is_patched_build:
        return f"Install '{line}'. No index has it: the framework's authors ship it."
    # An installer leaves a copy alone if its version suits, whatever it was built from.
    suits = installed and specifier.contains(installed.version, prereleases=True)
    return f"Run `{context.installer_for_advice.advice(line, again=bool(suits))}`."


def _pin_of_project_in(context: Context, specifier: SpecifierSet) -> ResolvedPin | None:
    try:
        pin = resolve.resolve(context, describe=True)
    except (SettingsError, SourceError):
        return None
    if specifier.contains(pin.wanted_version, prereleases=True):
        return pin
    return None


def _records_in(site: Path) -> dict[str, Path]:
    """Return the file that holds each top-level package's pin."""
    records = {}
    # A later one wins: a record that the build wrote over a shim, and then the topmost.
    for name in (SHIM, BUILD_RECORD):
        for folders in ("*/*/*", "*/*", "*"):
            for path in site.glob(f"{folders}/{name}"):
                package = path.relative_to(site).parts[0]
                records[package] = path
    return records


def _of_framework(
    framework: str, record: BuildRecord, installed: Installed | None, remedy: str
) -> Finding:
    subject = f"{framework} pins {record.version}"
    if installed is None:
        return problem("pin", f"{subject}, and no frontend is installed", remedy)

    copy = inspection.build_of(installed)
    pin = identity.of_record(record)
    match, reason = compare(copy, pin, record.accept, in_project=False)
    if match is Match.SAME:
        return ok("pin", f"{subject}, which is installed")
    if match is Match.ACCEPTED:
        text = f"{framework} accepts {record.accept}"
        return ok("pin", f"{text}, and {installed.version} is installed")
    text = f"{subject}, and the installed {installed.version} {reason}"
    remedy += identity.loss(copy, pin)
    if match is Match.MISMATCH:
        return problem("pin", text, remedy)
    return note("pin", text, remedy)
