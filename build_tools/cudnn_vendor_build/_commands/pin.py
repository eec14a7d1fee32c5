"""Accept the checkout or move the pin. The caller holds the project's mutex."""

from cudnn_vendor._defects import defects_of

from .._formats.records import Lock
from .._patch_queue import rebase
from .._pin import lockfile, published, resolve
from .._pin.pins import Pin
from .._project import following, pin_files, plans
from .._project.plans import Plan
from .._project.pyproject import SETTINGS, Pyproject
from .._settings import Settings
from .._system import report, versions
from .._system.errors import SettingsError


def run(
    settings: Settings,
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
        lockfile.read(settings.root),
        Pyproject(settings.root / "pyproject.toml"),
    )
    new = current = resolve.read(settings._replace(accept=None, prebuilt=False), old)
    lock = old or current.to_lock()
    found = following.requirements(settings, lock) if follow else []
    target = following.target(settings, lock, found) if follow else target
    before, queue = pin_files.stated(settings, lock if target else old), None
    if target:
        name = published.latest(settings) if target == "latest" else target
        new, named = current.move(settings, name)
        before += following.stated(new.version, found)
        host.set(SETTINGS, named)
    if target and (refresh or follow):
        command = ["pin", "--follow"] if follow else ["pin", target, "--refresh"]
        queue = rebase.onto(settings, old, current, new, command)
    after, patches = (
        (queue.listed_in(host), queue.rewritten) if queue else (settings, {})
    )

    pin = pin_files.locked(after, resolve.complete(after, new, old, patches))
    files = pin_files.of(after, pin, before, host.changes()) | (
        queue.files(pin) if queue else {}
    )
    written = plans.commit(settings.root, Plan(files, pin.folder, pin.commit))

    if queue:
        queue.say()
    if settings.patches and not after.patches:
        report.note(
            "No patch is left. To allow a range again, set `accept`, and run `pin`."
        )
    _warn(pin, versions.public(before[0].version) if before else None)
    pin_files.finish(settings, written)
    return pin.to_lock()


def _warn(pin: Pin, before: str | None) -> None:
    pin.warn_unless_release()
    if before and versions.satisfies(pin.version, f"<{before}"):
        report.warn(f"this moves the pin backwards, from {before} to {pin.version}")
    for defect in defects_of(pin.build(with_release=False)):
        report.warn(
            f"{pin.version} has the defect {defect.id}: {defect.effect}; {defect.remedy}"
        )
