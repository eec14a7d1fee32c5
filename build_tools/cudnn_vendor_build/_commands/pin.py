"""`pin`: write the lock, for the frontend that the project has or for another one."""

from argparse import Namespace
from pathlib import Path
from typing import NamedTuple

from cudnn_vendor._defects import defects_of

from .. import _settings
from .._context import Context
from .._formats import records
from .._formats.records import Lock
from .._installing import clashes
from .._patch_queue import rebase
from .._patch_queue.queue_update import QueueUpdate
from .._pin import lockfile, published, resolve
from .._pin.pins import ResolvedPin
from .._project import following, pin_files, plans
from .._project.plans import Plan
from .._project.pyproject import SETTINGS, Pyproject
from .._project.rewrite_requirements import PinRequirement
from .._system import report, versions
from .._system.errors import SettingsError
from ._front import Output, context_of


class _StartingPoint(NamedTuple):
    """The project as the command finds it."""

    pin: ResolvedPin
    lock: Lock | None
    # Only `_write` edits this. It is read early, so that no later change is lost.
    pyproject: Pyproject

    def lock_or_equivalent(self) -> Lock:
        """Return the lock, or the one that the present pin would have.

        A command that moves the pin must know the old one, even with no lock.
        """
        return self.lock or self.pin.to_lock()


def run(
    context: Context,
    target: str | None = None,
    *,
    refresh: bool = False,
    follow: bool = False,
) -> Lock:
    """Run the mode that the arguments ask for, and return the new lock.

    The caller holds the project's mutex.
    """
    if target and follow:
        raise SettingsError(
            "give either a new pin or --follow", "Such as `pin 1.35.1 --refresh`."
        )
    if refresh and not target and not follow:
        raise SettingsError(
            "--refresh needs a new pin", "Give one, as in `pin latest --refresh`."
        )
    start = _forgetting_tag(_read_project(context), target)
    if follow:
        return _follow(context, start)
    if target and refresh:
        return _move_and_refresh(context, start, target)
    if target:
        return _move(context, start, target)
    return _accept_checkout(context, start)


def main(arguments: Namespace) -> Output:
    """Run `pin` from the command line."""
    with plans.exclusive(Path(_settings.find_root(arguments.root))):
        lock = run(
            context_of(arguments),
            arguments.target,
            refresh=arguments.refresh,
            follow=arguments.follow,
        )
    text = f"Pinned {lock.version}"
    if lock.commit:
        text += f" at {lock.commit}"
    return Output(records.as_json_data(lock), text)


def _accept_checkout(context: Context, start: _StartingPoint) -> Lock:
    """Run `pin`: lock what the checkout holds now, or what the settings name."""
    outdated = pin_files.requirements_for(context.settings, start.lock)
    return _write(context, start, start.pin, outdated, QueueUpdate())


def _move(context: Context, start: _StartingPoint, target: str) -> Lock:
    """Run `pin NEW`: move the pin. The patches must fit it as they are."""
    outdated = pin_files.requirements_for(context.settings, start.lock_or_equivalent())
    new = _pin_at(context, start, target)
    return _write(context, start, new, outdated, QueueUpdate())


def _move_and_refresh(context: Context, start: _StartingPoint, target: str) -> Lock:
    """Run `pin NEW --refresh`: move the pin, and rebase the patches onto it."""
    outdated = pin_files.requirements_for(context.settings, start.lock_or_equivalent())
    new = _pin_at(context, start, target)
    command = ["pin", target, "--refresh"]
    update = rebase.onto_pin(context, start.lock, start.pin, new, command)
    return _write(context, start, new, outdated, update)


def _follow(context: Context, start: _StartingPoint) -> Lock:
    """Run `pin --follow`: move and refresh, to where a bot or git has pointed."""
    lock = start.lock_or_equivalent()
    changed_requirements = following.requirements(context.settings, lock)
    target = following.target(context, lock, changed_requirements)
    if not target:
        return _accept_checkout(context, start)

    outdated = pin_files.requirements_for(context.settings, lock)
    new = _pin_at(context, start, target)
    following.require_admitted(new.version, changed_requirements)
    outdated += following.exact_requirements(changed_requirements)
    command = ["pin", "--follow"]
    update = rebase.onto_pin(context, start.lock, start.pin, new, command)
    return _write(context, start, new, outdated, update)


def _read_project(context: Context) -> _StartingPoint:
    settings = context.settings
    lock = lockfile.read(settings.root)
    pyproject = Pyproject(settings.root / "pyproject.toml")
    # `accept` may have been raised past this pin already, so it is checked later.
    # No wheel may stand in for an empty checkout.
    adjusted = settings._replace(accept=None, prebuilt=False)
    pin = resolve.read(context.with_settings(adjusted), lock)
    return _StartingPoint(pin, lock, pyproject)


def _forgetting_tag(start: _StartingPoint, target: str | None) -> _StartingPoint:
    """Forget the locked source of a release, if the user has named its tag.

    That is how a tag that was moved is accepted.
    """
    if not start.lock or target != f"v{start.lock.version}":
        return start
    lock = start.lock._replace(release_commit=None, release_source=None)
    return start._replace(lock=lock)


def _pin_at(context: Context, start: _StartingPoint, target: str) -> ResolvedPin:
    if target == "latest":
        target = published.latest(context)
    return start.pin.moved_to(context, target)


def _write(
    context: Context,
    start: _StartingPoint,
    new: ResolvedPin,
    outdated: list[PinRequirement],
    update: QueueUpdate,
) -> Lock:
    """Bring the whole project to the new pin, in one plan, and return its lock.

    `outdated` has the requirements on the frontend that the project's files state now.
    They are rewritten to name the new pin.
    """
    settings = context.settings
    if new is not start.pin:
        start.pyproject.set(SETTINGS, new.as_settings())
    new_settings = update.change_setting(settings, start.pyproject)
    patched = resolve.complete(new_settings, new, start.lock, update.rewritten)
    pin = pin_files.with_new_lock(context.with_settings(new_settings), patched)

    files = pin_files.add_to(new_settings, pin, outdated, start.pyproject.changes())
    files |= update.files(context, pin)
    written = plans.commit(settings.root, Plan(files, pin.folder, pin.commit))

    update.announce(settings)
    if settings.patches and not new_settings.patches and not settings.accept:
        report.note("No patch is left. To allow a range, set `accept`, and run `pin`.")
    pin.warn_unless_release()
    _warn_if_backwards(start, pin)
    _warn_of_defects(pin)
    pin_files.finish(settings, written)
    clashes.warn_of_any(context, pin)
    return pin.to_lock()


def _warn_if_backwards(start: _StartingPoint, pin: ResolvedPin) -> None:
    old_version = start.lock.version if start.lock else start.pin.version
    if versions.satisfies(pin.version, f"<{old_version}"):
        report.warn(
            f"this moves the pin backwards, from {old_version} to {pin.version}"
        )


def _warn_of_defects(pin: ResolvedPin) -> None:
    for defect in defects_of(pin.build(with_release=False)):
        report.warn(
            f"{pin.version} has the defect {defect.id}: "
            f"{defect.effect}; {defect.remedy}"
        )
