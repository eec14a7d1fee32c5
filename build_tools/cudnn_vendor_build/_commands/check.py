"""Compare the checkout, the gitlink, the lock, the patches and the installed copy. Read-only."""

from __future__ import annotations

from collections.abc import Iterator

from cudnn_vendor._project import COMMAND

from .._host import runtime_copy
from .._install import inspection
from .._settings import Settings
from .._source import pinned
from .._source.pinned import Source
from .._system.errors import SourceError
from .._system.interpreter import Interpreter
from .results import Finding, note, of_error, ok, problem

_PIN = f"Run `{COMMAND} pin`."


def run(settings: Settings, python: Interpreter | None) -> list[Finding]:
    """With no `python`, the installed copy is left out."""
    try:
        source = pinned.resolve(settings)
    except SourceError as error:
        return [of_error("source", error), *_copy(settings)]
    findings = [*of_source(source), *_patches(source), *_copy(settings)]
    return [*findings, _install(settings, source, python)] if python else findings


def of_source(source: Source) -> Iterator[Finding]:
    kind = "a release" if source.is_release else "not provably a release"
    place = source.checkout or "the published wheel"
    yield ok("source", f"{source.version}, commit {source.commit or 'unknown'}, {kind}: {place}")
    if source.edits:
        yield note("source", f"uncommitted edits: {', '.join(source.edits[:10])}")
    lock = source.lock
    if lock is None:
        yield note("lock", "there is none, so an sdist or a zip cannot be checked", _PIN)
    elif lock.source != source.digest:
        yield problem("lock", "the checkout's content is not the lock's", f"Restore it. Or: {_PIN}")
    elif lock.patches != source.record()["patches"]:
        yield problem("lock", "the patches are not those that the lock records", _PIN)
    elif lock.release and not lock.wheels:
        remedy = f"Run `{COMMAND} pin` without --offline."
        yield note("lock", "agrees, but has no hashes to check a published wheel by", remedy)
    else:
        yield ok("lock", f"agrees, and has hashes of {len(lock.wheels)} published wheels")


def _patches(source: Source) -> Iterator[Finding]:
    if source.patches and not source.checkout:
        yield note("patches", "read; with no checkout, they are applied by `pin` and `install`")
    elif source.patches:
        try:
            yield ok("patches", f"all {len(source.patches)} apply, to {len(source.files)} files")
        except SourceError as error:
            yield of_error("patches", error)


def _copy(settings: Settings) -> Iterator[Finding]:
    if folder := settings.runtime_copy:
        if not folder.exists():
            yield problem("runtime copy", f"{folder} is missing", f"Run `{COMMAND} init`.")
        elif names := runtime_copy.differences(folder):
            yield problem(
                "runtime copy",
                f"{folder} differs from this cudnn-vendor's shim in {', '.join(names)}",
                f"Delete that folder, and run `{COMMAND} init`.",
            )
        else:
            yield ok("runtime copy", f"{folder} is up to date")


def _install(settings: Settings, source: Source, python: Interpreter) -> Finding:
    private = inspection.in_private(settings.root, python)
    installed = private or inspection.in_environment(python)
    flags = " --private" * bool(private) + " --prebuilt" * settings.prebuilt
    remedy = f"Run `{COMMAND} install{flags}`."
    if installed is None:
        remedy += " To check the project alone, pass --no-installed."
        return problem("installed", f"no frontend is installed for {python.executable}", remedy)
    subject = f"{installed.version} in {installed.folder}"
    if reason := inspection.mismatch(installed, source):
        return problem("installed", f"{subject}: {reason}", remedy)
    return ok("installed", subject)
