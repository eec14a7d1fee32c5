"""Read what a project pins, and refuse it if the gitlink or the lock disagrees."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from cudnn_vendor._checkouts import CHECKOUT_FILES, DEFAULT_CHECKOUT, is_checkout

from .._context import Context
from .._formats.records import Lock
from .._settings import UPSTREAM, Settings
from .._system import git, process, report, versions
from .._system.errors import COMMAND, SettingsError, SourceError, failing_as
from . import lockfile, patch_files, trees
from .checkouts import Checkout
from .kinds import CheckoutPin, LockPin, ReleasePin, RevisionPin
from .pins import ResolvedPin


def resolve(
    context: Context, *, init: bool = False, describe: bool = False
) -> ResolvedPin:
    """The pin. `init` fills an empty submodule; to `describe` the pin, the lock is enough."""
    with failing_as(SourceError):
        if (context.settings.root / lockfile.JOURNAL).exists():
            raise SourceError(
                "a command that changes the pin is running, or was interrupted",
                f"Run that command again, or `{COMMAND} pin` to go back to where it started.",
            )
        if (
            init
            and context.settings.source
            and not is_checkout(str(context.settings.source))
        ):
            _initialise(context.settings, context.settings.source)
        lock = lockfile.read(context.settings.root)
        pin = read(context, lock, describe)
        problem = _disagreement(context.settings, pin, lock)
    if problem and not context.settings.allow_unpinned:
        raise SourceError(
            problem,
            f"To accept this, run `{COMMAND} pin --follow`. To use it once, pass --allow-unpinned, "
            "or set CUDNN_VENDOR_ALLOW_UNPINNED=1." + _way_back(context.settings, pin),
        )
    if problem:
        report.warn(problem)
    return pin


def read(context: Context, lock: Lock | None, describe: bool = False) -> ResolvedPin:
    """The pin as it stands, whether or not the gitlink and the lock agree."""
    return complete(context.settings, _unpatched(context, lock, describe), lock, {})


def locked(context: Context) -> ResolvedPin:
    """The pin as the lock records it. A bot may have moved the rest."""
    lock = lockfile.read(context.settings.root)
    pin = _unpatched(context, lock, describe=True)
    return complete(
        context.settings, pin.as_locked(context, lock) if lock else pin, lock, {}
    )


def complete(
    settings: Settings,
    pin: ResolvedPin,
    lock: Lock | None,
    planned: Mapping[str, bytes],
) -> ResolvedPin:
    """Give a pin the project's patches, lock and range. `planned` patches are not yet on disk."""
    if settings.accept and not versions.satisfies(pin.version, settings.accept):
        raise SettingsError(
            f"`accept` is {settings.accept}, which excludes the pinned {pin.version}",
            "Change `accept` so that it contains the pin.",
        )
    lock = lock if lock and lock.version == pin.version else None
    return replace(
        pin,
        patches=patch_files.load(settings, planned),
        lock=lock,
        accept=settings.accept,
    )


def _unpatched(context: Context, lock: Lock | None, describe: bool) -> ResolvedPin:
    if context.settings.version:
        return ReleasePin(context.settings.version)
    if (
        context.settings.revision
        and lock
        and lock.revision == context.settings.revision
    ):
        return RevisionPin(
            lock.version, lock.commit, lock.source, lock.native, lock.revision
        )
    if context.settings.revision:
        return RevisionPin.fetch(context, context.settings.revision)
    folder = context.settings.source
    if not folder:
        raise SettingsError(
            f"{context.settings.root} pins no cuDNN frontend: "
            f"it has neither {DEFAULT_CHECKOUT} nor a "
            "`source`, `version` or `revision` setting",
            f"Give the project's folder as --root, or set it up with `{COMMAND} init`.",
        )
    if is_checkout(str(folder)):
        return CheckoutPin.of(Checkout(folder, context.cache), folder)
    if (
        _is_empty(folder)
        and lock
        and (describe or (context.settings.prebuilt and lock.release))
    ):
        return LockPin(lock.version, lock.commit, lock.source, lock.native)
    raise _not_a_checkout(context.settings, folder, lock)


def _is_empty(folder: Path) -> bool:
    return not folder.is_dir() or not any(
        trees.is_input(p.name) for p in folder.iterdir()
    )


def _not_a_checkout(settings: Settings, folder: Path, lock: Lock | None) -> SourceError:
    if not _is_empty(folder):
        missing = [name for name in CHECKOUT_FILES if not (folder / name).is_file()]
        return SourceError(
            f"{folder} is not a checkout of the cuDNN frontend: it lacks {', '.join(missing)}",
            "Restore those files, or point the `source` setting at the checkout's top folder. "
            f"It may also be too old. {trees.TOO_OLD}",
        )
    if git.gitlink(settings.root, folder):
        command = [
            "git",
            "-C",
            str(settings.root),
            *git.init_command(settings.root, folder),
        ]
        remedy = f"Run `{process.pasteable(command)}`, or `{COMMAND} install --init`."
    else:
        remedy = f"Unpack the frontend's source there, from {UPSTREAM}"
        name = lock and (lock.commit or (lock.release and f"v{lock.version}"))
        remedy += f"/archive/{name}.tar.gz" if name else "/releases"
    remedy += _or_published(settings, lock)
    return SourceError(f"the frontend's checkout {folder} is empty", remedy)


def _or_published(settings: Settings, lock: Lock | None) -> str:
    if lock and lock.release:
        return (
            f"\nEvery command but `pin` can use the published {lock.version} wheel instead: pass "
            "--prebuilt, or set CUDNN_VENDOR_PREBUILT=1."
        )
    if settings.prebuilt:
        return "\nA published wheel can stand in only when the lock records a release."
    return ""


def _initialise(settings: Settings, folder: Path) -> None:
    if not _is_empty(folder) or not git.gitlink(settings.root, folder):
        return  # git has nothing to offer, and `read` says what would help
    command = git.init_command(settings.root, folder)
    with report.step("Fetching the submodule"):
        result = git.run(settings.root, *command, offline=settings.offline)
        if result.code:
            raise SourceError(
                f"`git {process.pasteable(command)}` failed:{result.tail()}",
                "Check your network, and the submodule's URL."
                + _or_published(settings, lockfile.read(settings.root)),
            )


def _disagreement(
    settings: Settings, pin: ResolvedPin, lock: Lock | None
) -> str | None:
    if not settings.source:
        if lock and lock.revision != settings.revision:
            return f"`revision` is {settings.revision}, but the lock records {lock.revision}"
        if lock and lock.version != pin.version:
            return f"`version` is {pin.version}, but the lock records {lock.version}"
        return None
    subject = f"the checkout {settings.source}" if pin.folder else "the lock"
    link = git.gitlink(settings.root, settings.source)
    guards = {"the gitlink": link, "the lock": lock.commit if lock else None}
    moved = [
        f"{name} records {at}" for name, at in guards.items() if at and at != pin.commit
    ]
    if pin.commit and moved:
        return (
            f"{subject} is at {pin.commit} ({pin.version}), but {' and '.join(moved)}"
        )
    if lock and not (pin.commit and lock.commit) and lock.source != pin.digest:
        return (
            f"{subject} ({pin.version}, content {pin.digest!s:.12}) is not what the lock "
            f"records ({lock.version}, content {lock.source!s:.12})"
        )
    return None


def _way_back(settings: Settings, pin: ResolvedPin) -> str:
    link = pin.folder and git.gitlink(settings.root, pin.folder)
    if not pin.folder or link in (None, pin.commit, git.CONFLICT):
        return ""
    command = git.init_command(settings.root, pin.folder, empty=False)
    return f"\nTo go back to the gitlink, run `git {process.pasteable(command)}`."
