"""Accept the checkout or move the pin. The caller holds the project's mutex."""

from argparse import Namespace
from pathlib import Path

from cudnn_vendor._defects import defects_of

from .. import _settings
from .._context import Context
from .._formats import records
from .._formats.records import Lock
from .._patch_queue import rebase
from .._pin import lockfile, published, resolve
from .._pin.pins import ResolvedPin
from .._project import following, pin_files, plans
from .._project.plans import Plan
from .._project.pyproject import SETTINGS, Pyproject
from .._system import report, versions
from .._system.errors import SettingsError
from ._front import Output, context_of


def run(
    context: Context,
    target: str | None = None,
    *,
    refresh: bool = False,
    follow: bool = False,
) -> Lock:
    """Write the lock, for `target` if one is given. With `refresh`, the patches are rebased."""
    if bool(target) == follow and (target or refresh):
        raise SettingsError(
            "give either a new pin or --follow", "Such as `pin 1.35.1 --refresh`."
        )
    old, host = (
        lockfile.read(context.settings.root),
        Pyproject(context.settings.root / "pyproject.toml"),
    )
    new = current = resolve.read(
        context.with_settings(context.settings._replace(accept=None, prebuilt=False)),
        old,
    )
    lock = old or current.to_lock()
    found = following.requirements(context.settings, lock) if follow else []
    target = following.target(context, lock, found) if follow else target
    before, queue = pin_files.stated(context.settings, lock if target else old), None
    if target:
        name = published.latest(context) if target == "latest" else target
        new, named = current.move(context, name)
        before += following.stated(new.version, found)
        host.set(SETTINGS, named)
    if target and (refresh or follow):
        command = ["pin", "--follow"] if follow else ["pin", target, "--refresh"]
        queue = rebase.onto(context, old, current, new, command)
    after, patches = (
        (queue.listed_in(host), queue.rewritten) if queue else (context.settings, {})
    )

    pin = pin_files.locked(
        context.with_settings(after), resolve.complete(after, new, old, patches)
    )
    files = pin_files.of(after, pin, before, host.changes()) | (
        queue.files(pin) if queue else {}
    )
    written = plans.commit(context.settings.root, Plan(files, pin.folder, pin.commit))

    if queue:
        queue.say()
    if context.settings.patches and not after.patches:
        report.note(
            "No patch is left. To allow a range again, set `accept`, and run `pin`."
        )
    _warn(pin, versions.public(before[0].version) if before else None)
    pin_files.finish(context.settings, written)
    return pin.to_lock()


def main(arguments: Namespace) -> Output:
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
    return Output(records.plain(lock), text)


def _warn(pin: ResolvedPin, before: str | None) -> None:
    pin.warn_unless_release()
    if before and versions.satisfies(pin.version, f"<{before}"):
        report.warn(f"this moves the pin backwards, from {before} to {pin.version}")
    for defect in defects_of(pin.build(with_release=False)):
        report.warn(
            f"{pin.version} has the defect {defect.id}: {defect.effect}; {defect.remedy}"
        )
