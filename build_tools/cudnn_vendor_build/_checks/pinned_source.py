"""Check the pin's source, the lock against it, and whether the patches apply to it."""

from collections.abc import Iterator

from .._context import Context
from .._pin import content, lockfile, patch_applier
from .._pin.pins import ResolvedPin
from .._settings import Settings
from .._system.errors import COMMAND, SourceError, first_few
from .findings import Finding, note, of_error, ok, problem

RUN_PIN = f"Run `{COMMAND} pin`."
_MOST_EDITS_SHOWN = 10


def of_source(pin: ResolvedPin) -> Iterator[Finding]:
    """Say what the source is, and which of its files are edited."""
    commit = pin.commit or "unknown"
    kind = "a release" if pin.files_match_release else "not provably a release"
    yield ok("source", f"{pin.version}, commit {commit}, {kind}: {pin.place()}")
    if pin.edits:
        names = first_few(pin.edits, _MOST_EDITS_SHOWN)
        yield note("source", f"uncommitted edits: {names}")


def of_lock(settings: Settings, pin: ResolvedPin) -> Finding:
    """Compare the lock with the source and the patches."""
    lock = pin.lock or lockfile.read(settings.root)
    if lock is None:
        text = "there is none, so an sdist or a zip cannot be checked"
        return note("lock", text, RUN_PIN)
    if lock.version != pin.version:
        text = f"it records {lock.version}, but the source is {pin.version}"
        return problem("lock", text, RUN_PIN)
    if lock.source != pin.digest:
        text = "the checkout's content is not the lock's"
        return problem("lock", text, f"Restore it. Or: {RUN_PIN}")
    if lock.patches != pin.patch_records:
        text = "the patches are not those that the lock records"
        return problem("lock", text, RUN_PIN)
    if lock.release and not lock.wheels:
        text = "agrees, but has no hashes to check a published wheel by"
        return note("lock", text, f"Run `{COMMAND} pin` without --offline.")
    return ok("lock", f"agrees, and has hashes of {len(lock.wheels)} published wheels")


def of_patches(context: Context, pin: ResolvedPin) -> Finding:
    """Say whether a pin's patches apply, and have the source that they need."""
    if no_source := _of_missing_source(context.settings, pin):
        return no_source
    if not pin.folder:
        text = "with no checkout, only `pin` and `install` see whether they apply"
        return note("patches", text)
    try:
        content.patched(context, pin)
    except SourceError as error:
        return of_error("patches", error)
    return ok("patches", f"all {len(pin.patches)} apply")


def _of_missing_source(settings: Settings, pin: ResolvedPin) -> Finding | None:
    """Return a problem if the patches were locked without the source that they need."""
    if not pin.lock or pin.lock.patches != pin.patch_records:
        return None  # Nothing has looked for the source yet.
    source = pin.source_to_find(settings)
    reason = pin.why_not_published_module()
    if not source or not reason:
        return None
    compiled = [patch for patch in pin.patches if not patch.is_within_package()]
    return problem(
        "patches",
        f"{reason}, so `install` needs {source}, which was not found",
        f"Run `{COMMAND} pin` where that can be fetched. If no tag matches the "
        "release, pin its commit with `revision`, in place of `version`. "
        + patch_applier.advice_to_drop(compiled),
    )
