"""Show each pin that bears on an environment: the project's, and each framework's."""

from collections.abc import Iterator
from pathlib import Path

from cudnn_vendor import _files
from cudnn_vendor._comparison import Match, compare
from cudnn_vendor._records import BUILD_RECORD

from .._context import Context
from .._formats import identity
from .._formats.records import BuildRecord
from .._installing import inspection
from .._installing.inspection import Installed
from .._pin import resolve
from .._pin.pins import ResolvedPin
from .._project import shims
from .._settings import SHIM
from .._system.errors import COMMAND, SettingsError, SourceError
from .._system.interpreter import Interpreter
from .findings import Finding, note, ok, problem
from .probe import FrontendInfo


def findings(
    context: Context, installed: Installed | None, info: FrontendInfo | None
) -> list[Finding]:
    """Return a finding for each pin, or one that says that there is none."""
    found = [*_of_project(context, installed, info), *_of_frameworks(context.python)]
    if found:
        return found
    return [note("pin", f"none in {context.settings.root}, so any version is accepted")]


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

    patches = [patch.name for patch in pin.patch_records]
    parts = [pin.version, f"commit {pin.commit or 'unknown'}", *patches]
    yield ok("pin", ", ".join(parts))
    if installed and info:
        yield from _missed_by_the_shim(pin, installed, info)


def _missed_by_the_shim(
    pin: ResolvedPin, installed: Installed, info: FrontendInfo
) -> Iterator[Finding]:
    """Note a difference that takes a hash of the checkout, which the shim lacks."""
    is_imported = info.path == str(installed.folder)
    shim_is_content = info.available and not info.warning
    if installed.editable or not is_imported or not shim_is_content:
        return
    match, reason = inspection.compare(installed, pin)
    if match is not Match.SAME:
        loss = identity.loss(inspection.build_of(installed), pin.build())
        yield note("frontend", f"it {reason}", f"Run `{COMMAND} install`.{loss}")


def _of_frameworks(python: Interpreter) -> Iterator[Finding]:
    """Compare each installed framework's pin with the environment's frontend."""
    installed = inspection.first_in(python.path)
    for site in sorted(set(map(Path, python.path))):
        for framework, path in sorted(_records_in(site).items()):
            try:
                record = shims.record_in(_files.read_bytes(path), path)
            except _files.UnreadableError as error:
                yield note("pin", str(error))
                continue
            if record.requirement:
                yield _of_framework(framework, record, installed)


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
    framework: str, record: BuildRecord, installed: Installed | None
) -> Finding:
    subject = f"{framework} pins {record.version}"
    remedy = f"Install '{record.requirement}'."
    if installed is None:
        return problem("pin", f"{subject}, and no frontend is installed", remedy)

    copy = inspection.build_of(installed)
    pin = identity.of_record(record)
    match, reason = compare(copy, pin, record.accept, in_project=False)
    if match in (Match.SAME, Match.ACCEPTED):
        return ok("pin", f"{subject}, and takes the installed {installed.version}")
    text = f"{subject}, and the installed {installed.version} {reason}"
    remedy += identity.loss(copy, pin)
    if match is Match.MISMATCH:
        return problem("pin", text, remedy)
    return note("pin", text, remedy)
