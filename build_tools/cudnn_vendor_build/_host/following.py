"""What a bot has changed since the lock was written: a requirement, a setting or the submodule."""

import re

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from .._settings import Settings
from .._source import git
from .._system import versions
from .._system.errors import COMMAND, SettingsError, bullets
from .._system.formats import Lock
from . import declarations, pinfiles
from .declarations import Declaration, Wanted


def raised(settings: Settings, lock: Lock) -> list[Declaration]:
    """The requirements that exclude the locked frontend."""
    wanted = pinfiles.wanted_by(lock).version
    found = (each for each in declarations.find(settings) if each.kind == "specifier")
    return [it for it in found if not SpecifierSet(it.value).contains(wanted, prereleases=True)]


def target(settings: Settings, lock: Lock, changed: list[Declaration]) -> str | None:
    """What the changes ask for. Of a range, that is its lowest release."""
    places = {"`version`": settings.version, "`revision`": settings.revision}
    if folder := settings.source:
        places["the checkout"] = git.head(folder)
        places["the gitlink"] = git.gitlink(settings.root, folder)
    locked = (None, git.CONFLICT, lock.version, lock.revision, lock.commit)
    moves = {at: f"{name} is at {at}" for name, at in places.items() if at not in locked}
    if len(moves) > 1:
        raise _contradiction(*moves.values())
    floors = re.findall(r"[=>~]=v?(\d+(?:\.\d+)+)", " ".join(each.value for each in changed))
    if changed and not moves and not floors:
        raise SettingsError(f"{changed[0].place} names no release", f"Run `{COMMAND} pin VERSION`.")
    return next(iter(moves), None) or max(floors, key=Version, default=None)


def stated(version: str, changed: list[Declaration]) -> list[Wanted]:
    """The exact requirements, which a patch must make local again. All must admit the new pin."""
    if not all(versions.satisfies(version, re.sub(r"\+[\w.]+", "", it.value)) for it in changed):
        raise _contradiction(f"the pin would be {version}", *(each.place for each in changed))
    return [Wanted(it.value[2:], None) for it in changed if re.fullmatch(r"==[\w.+]+", it.value)]


def _contradiction(*lines: str) -> SettingsError:
    return SettingsError("the changes contradict each other:" + bullets(lines), "Make them agree.")
