"""Compare everything in a project with its pin, and the installed copy too. It changes nothing."""

import os
import re
import shlex
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from packaging.specifiers import SpecifierSet

from cudnn_vendor import _files
from cudnn_vendor._comparison import Match
from cudnn_vendor._records import BUILD_RECORD

from .._checks import frontend_requirements
from .._checks.findings import Finding, note, of_error, ok, problem
from .._context import Context
from .._formats import identity
from .._formats.records import BuildRecord
from .._installing import editable, inspection
from .._installing.inspection import Installed
from .._pin import content, lockfile, resolve, trees
from .._pin.pins import ResolvedPin
from .._project import find_requirements, forwarder, oldest_python, pin_files, shims
from .._settings import Settings
from .._system import own, versions
from .._system.errors import COMMAND, SourceError
from ._front import Output, context_of, findings_output

_PIN = f"Run `{COMMAND} pin`."


def run(context: Context, *, installed: bool) -> list[Finding]:
    """Without `installed`, only the project is checked. Its checkout may then be empty."""
    try:
        pin = resolve.resolve(context, describe=not installed)
    except SourceError as error:
        return [of_error("source", error), *_own_files(context.settings)]
    return [
        *of_pin(context.settings, pin),
        *_patches(context, pin),
        *_records_in(context.settings, pin),
        *_declarations(context.settings, pin),
        *_unpatched_headers(context.settings, pin),
        *_own_files(context.settings),
        *(
            _of_environment(
                context,
                pin,
            )
            if installed
            else []
        ),
    ]


def of_pin(settings: Settings, pin: ResolvedPin) -> Iterator[Finding]:
    """The source, and the lock against it."""
    kind = "a release" if pin.is_release else "not provably a release"
    yield ok(
        "source",
        f"{pin.version}, commit {pin.commit or 'unknown'}, {kind}: {pin.place()}",
    )
    if pin.edits:
        yield note("source", f"uncommitted edits: {', '.join(pin.edits[:10])}")
    lock = pin.lock or lockfile.read(settings.root)
    if lock is None:
        yield note(
            "lock", "there is none, so an sdist or a zip cannot be checked", _PIN
        )
    elif lock.version != pin.version:
        yield problem(
            "lock", f"it records {lock.version}, but the source is {pin.version}", _PIN
        )
    elif lock.source != pin.digest:
        yield problem(
            "lock",
            "the checkout's content is not the lock's",
            f"Restore it. Or: {_PIN}",
        )
    elif lock.patches != pin.patch_records:
        yield problem("lock", "the patches are not those that the lock records", _PIN)
    elif lock.release and not lock.wheels:
        remedy = f"Run `{COMMAND} pin` without --offline."
        yield note(
            "lock", "agrees, but has no hashes to check a published wheel by", remedy
        )
    else:
        yield ok(
            "lock", f"agrees, and has hashes of {len(lock.wheels)} published wheels"
        )


def main(arguments: Namespace) -> Output:
    context = context_of(arguments)
    return findings_output(run(context, installed=not arguments.no_installed))


def _patches(context: Context, pin: ResolvedPin) -> Iterator[Finding]:
    if pin.patches and not pin.folder:
        yield note(
            "patches",
            "with no checkout, only `pin` and `install` see whether they apply",
        )
    elif pin.patches:
        try:
            content.patched(context, pin)
            yield ok("patches", f"all {len(pin.patches)} apply")
        except SourceError as error:
            yield of_error("patches", error)


def _records_in(settings: Settings, pin: ResolvedPin) -> Iterator[Finding]:
    for folder in settings.record_in:
        yield _of_record(folder / BUILD_RECORD, [pin_files.record(pin)])
    if settings.shim and settings.shim.is_file():
        correct = [pin_files.record_of_shim(settings, pin)]
        if not shims.is_current(settings.shim):
            correct.append(pin_files.record(pin))  # It may not know of the checkout.
        yield _of_record(settings.shim, correct)


def _of_record(path: Path, correct: list[BuildRecord]) -> Finding:
    try:
        found = shims.record_in(_files.read_bytes(path), path)
    except _files.UnreadableError as error:
        return problem("record", str(error), _PIN)
    if found not in correct:
        return problem("record", f"{path} is stale", _PIN)
    return ok("record", f"{path} is the pin's")


def _declarations(settings: Settings, pin: ResolvedPin) -> Iterator[Finding]:
    remedy = f"To move the pin there, run `{COMMAND} pin --follow`. Or require {pin.requirement()}."
    script = settings.root / "setup.py"  # the hooks narrow the requirement themselves
    hooked = script.is_file() and "setup_kwargs" in _files.read_text(script)
    checked = (settings.shim or settings.record_in) and not hooked
    record, wanted = pin.build_record(), pin.wanted_version
    mentions: dict[Path, str] = {}  # one for each file is enough
    for found in find_requirements.find(settings):
        where = found.place
        if found.kind == "mention":
            if not versions.satisfies(found.value, pin.accept or f"=={pin.version}"):
                mentions.setdefault(found.path, f"{where} (not the pin)")
            continue
        if found.kind == "specifier":
            fits = SpecifierSet(found.value).contains(wanted, prereleases=True)
        elif pin.commit and re.fullmatch("[0-9a-f]{7,64}", found.value):
            fits = pin.commit.startswith(found.value)
        else:
            yield note("declaration", f"{where} cannot be compared with the pin")
            continue
        wider = (
            found.run_time and checked and fits and shims.rejected(found.value, record)
        )
        if not fits:
            yield problem(
                "declaration", f"{where} excludes the pinned {wanted}", remedy
            )
        elif wider:
            yield problem("declaration", f"{where} {wider}", shims.narrowing(record))
        else:
            yield ok("declaration", where)
    for text in mentions.values():
        yield note("declaration", text, "If it installs that, change it.")
    for path, line in find_requirements.bare_names_of_ours(settings):
        yield note(
            "declaration",
            f"{os.path.relpath(path, settings.root)}:{line} requires cudnn-vendor by name alone, "
            "and a package of that name on PyPI is not ours",
            f"For a build, write `{own.requirement() or own.PLACEHOLDER}`. At run time, use "
            f"`{COMMAND} init --shim PACKAGE_DIR`.",
        )


def _unpatched_headers(settings: Settings, pin: ResolvedPin) -> Iterator[Finding]:
    """Patches never touch the checkout, so CMake must not take its headers from there."""
    patched = (name for patch in pin.patches for name in patch.files())
    if not settings.source or not any(map(trees.is_header, patched)):
        return
    parts = Path(os.path.relpath(settings.source, settings.root)).parts
    folder = re.escape("/".join(parts[-2:]))
    for path, text in find_requirements.files(settings, find_requirements.CMAKE):
        for match in find_requirements.search(rf"(?<![\w-]){folder}(?![\w.-])", text):
            yield problem(
                "headers",
                f"{os.path.relpath(path, settings.root)}:{find_requirements.line_of(match)[0]} uses the "
                "checkout, whose headers lack the patches",
                f"Use find_package(cudnn_frontend), or the folder that `{COMMAND} headers` prints.",
            )


def _own_files(settings: Settings) -> Iterator[Finding]:
    """Check the files of ours that the project keeps."""
    if settings.shim:
        yield _of_shim(settings.shim)
        if fault := oldest_python.fault(settings.root):
            yield problem("shim", fault, oldest_python.REMEDY)
    if copied := settings.runtime_copy:
        text = f"{copied} is a copy of a whole package, which the one file has replaced"
        yield note("shim", text, _shim_remedy(copied))
    entry_point = settings.root / forwarder.NAME
    if forwarder.is_outdated(entry_point):
        text = f"{entry_point} differs from this release's"
        yield note("forwarder", text, f"To replace it, run `{COMMAND} init`.")


def _of_shim(shim: Path) -> Finding:
    package = shim.with_suffix("")
    if not shim.is_file():
        return problem("shim", f"{shim} is missing", f"Run `{COMMAND} init`.")
    if (package / "__init__.py").exists():
        return problem("shim", f"{package} hides {shim}", _shim_remedy(shim))
    if not shims.is_current(shim):
        return note("shim", f"{shim} differs from this release's", _shim_remedy(shim))
    return ok("shim", f"{shim} is up to date")


def _shim_remedy(shim: Path) -> str:
    package = shlex.quote(os.path.relpath(shim.parent))
    return f"To replace it, run `{COMMAND} init --shim {package}`."


def _of_environment(context: Context, pin: ResolvedPin) -> Iterator[Finding]:
    private = inspection.in_private(
        context,
    )
    flags = " --private" * bool(private) + " --prebuilt" * context.settings.prebuilt
    if not (
        installed := private or inspection.first_in(context.python.path, context.cache)
    ):
        remedy = f"Run `{COMMAND} install{flags}`. To check the project alone, pass --no-installed."
        yield problem(
            "installed",
            f"no frontend is installed for {context.python.executable}",
            remedy,
        )
        return
    yield _installed(context, pin, installed, flags)
    if not installed.damage:
        yield from frontend_requirements.findings(context, installed)


def _installed(
    context: Context, pin: ResolvedPin, installed: Installed, flags: str
) -> Finding:
    subject = f"{installed.version} in {installed.folder}"
    remedy = f"Run `{COMMAND} install{flags}`."
    remedy += identity.loss(
        inspection.build_of(installed), pin.build(with_release=False)
    )
    if installed.damage:
        return problem("installed", f"{subject}: {installed.damage}", remedy)
    result, reason = inspection.compare(installed, pin)
    if not installed.editable:
        if result is Match.SAME:
            return ok("installed", subject)
        kind = note if result is Match.ACCEPTED else problem
        return kind("installed", f"{subject}: it {reason}", remedy)
    if fault := editable.staleness(installed, context.cache) or (
        reason and f"it {reason}"
    ):
        remedy = f"Run `{COMMAND} install --editable{flags}`."
        return problem("installed", f"{subject}: {fault}", remedy)
    return note(
        "installed", f"{subject} runs {installed.editable.folder} as it is", remedy
    )
