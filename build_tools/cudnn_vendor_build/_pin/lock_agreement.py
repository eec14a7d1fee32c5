"""Check that the pin is what the lock and the gitlink record.

The gitlink is the commit that the project's own repository records for the submodule.
"""

from pathlib import Path

from .._formats.records import Lock
from .._settings import Settings
from .._system import git, process, report
from .._system.errors import COMMAND, SourceError
from . import missing_checkout
from .pins import ResolvedPin


def check(settings: Settings, pin: ResolvedPin, lock: Lock | None) -> None:
    """Refuse a pin that disagrees with them. With `allow-unpinned`, only warn."""
    if settings.source:
        problem = _checkout_disagreement(settings.root, settings.source, pin, lock)
    else:
        problem = _setting_disagreement(settings, pin, lock)
    if not problem:
        return
    if settings.allow_unpinned:
        report.warn(problem)
        return
    remedy = (
        f"To accept this, run `{_command_to_accept(settings, pin)}`. To use it once, "
        "pass --allow-unpinned, or set CUDNN_VENDOR_ALLOW_UNPINNED=1."
    )
    if command := _command_to_go_back(settings.root, pin):
        remedy += f"\nTo go back to the gitlink, run `{command}`."
    raise SourceError(problem, remedy)


def _setting_disagreement(
    settings: Settings, pin: ResolvedPin, lock: Lock | None
) -> str | None:
    if not lock:
        return None
    revision = settings.revision
    if lock.revision != revision:
        return f"`revision` is {revision}, but the lock records {lock.revision}"
    if lock.version != pin.version:
        return f"`version` is {pin.version}, but the lock records {lock.version}"
    return None


def _checkout_disagreement(
    root: Path, source: Path, pin: ResolvedPin, lock: Lock | None
) -> str | None:
    # If the checkout is empty, the pin was read from the lock.
    subject = f"the checkout {source}" if pin.folder else "the lock"

    objections = []
    gitlink = git.gitlink(root, source)
    if gitlink and not gitlink.commit:
        objections.append("the gitlink records a merge conflict")
    elif gitlink and gitlink.commit != pin.commit:
        objections.append(f"the gitlink records {gitlink.commit}")
    if lock and lock.commit and lock.commit != pin.commit:
        objections.append(f"the lock records {lock.commit}")
    if pin.commit and objections:
        listed = " and ".join(objections)
        return f"{subject} is at {pin.commit} ({pin.version}), but {listed}"

    # The content counts only where there are not two commits to compare.
    if not lock or (pin.commit and lock.commit):
        return None
    if lock.source != pin.digest:
        return (
            f"{subject} ({pin.version}, content {pin.digest!s:.12}) is not what "
            f"the lock records ({lock.version}, content {lock.source!s:.12})"
        )
    return None


def _command_to_accept(settings: Settings, pin: ResolvedPin) -> str:
    """Return the command that moves the lock. It needs the checkout to be filled."""
    follow = f"{COMMAND} pin --follow"
    if not settings.source or pin.folder:
        return follow
    fill = missing_checkout.command_to_fill(settings.root, settings.source)
    return f"{fill} && {follow}"


def _command_to_go_back(root: Path, pin: ResolvedPin) -> str | None:
    """Return the command that puts the checkout at its gitlink, if it has left it."""
    if not pin.folder:
        return None
    if git.gitlink_commit(root, pin.folder) in (None, pin.commit):
        return None
    arguments = git.init_command(root, pin.folder, empty=False)
    return process.pasteable(["git", "-C", str(root), *arguments])
