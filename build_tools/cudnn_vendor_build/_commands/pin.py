"""Accept the checkout or move the pin. The caller holds the project's mutex."""

from .._host import pinfiles, plans
from .._host.plans import Plan
from .._host.pyproject import SETTINGS, Pyproject
from .._index import published
from .._queue import rebase
from .._settings import Settings
from .._source import lockfile, resolve
from .._source.pins import Pin
from .._system import identity, report, versions
from .._system.errors import SettingsError, SourceError, failing_as
from .._system.formats import Lock


@failing_as(SourceError)
def run(settings: Settings, target: str | None = None, *, refresh: bool = False) -> Lock:
    """Write the lock, for `target` if one is given. With `refresh`, the patches follow."""
    if refresh and not target:
        raise SettingsError("--refresh needs a new pin", "Name one, as in `pin 1.35.1 --refresh`.")
    old, host = lockfile.read(settings.root), Pyproject(settings.root / "pyproject.toml")
    new = current = resolve.read(settings._replace(accept=None, prebuilt=False), old)
    before = pinfiles.wanted_by(old or (current.to_lock() if target else None), settings)
    if target:
        new, named = current.move(
            settings, published.latest(settings) if target == "latest" else target
        )
        host.set(SETTINGS, named)
    command = ["pin", str(target), "--refresh"]
    queue = rebase.onto(settings, old, current, new, command) if refresh else None
    after = queue.listed_in(host) if queue else settings

    pin = pinfiles.locked(
        after, resolve.complete(after, new, old, queue.rewritten if queue else {})
    )
    files = pinfiles.of(after, pin, before, host.changes()) | (queue.files(pin) if queue else {})
    written = plans.commit(settings.root, Plan(files, pin.folder, pin.commit))

    if queue:
        queue.say()
    _warn(pin, before and versions.public(before.version))
    pinfiles.finish(settings, written)
    return pin.to_lock()


def _warn(pin: Pin, before: str | None) -> None:
    pin.warn_unless_release()
    if before and versions.satisfies(pin.version, f"<{before}"):
        report.warn(f"this moves the pin backwards, from {before} to {pin.version}")
    for name, defect in identity.defects(pin.version, pin.patch_records).items():
        report.warn(f"{pin.version} has the defect {name}: {defect['effect']}; {defect['remedy']}")
