"""What a bot has changed since the lock was written: a requirement, a setting or the submodule."""

import re

from packaging.specifiers import SpecifierSet

from .._context import Context
from .._formats.records import Lock
from .._pin import published
from .._settings import Settings
from .._system import git, versions
from .._system.errors import SettingsError, bullets
from . import find_requirements
from .find_requirements import Declaration, Wanted

_EXACT = r"==v?(\d+(?:\.\d+)+)(\+[\w.]+)?"


def requirements(settings: Settings, lock: Lock) -> list[Declaration]:
    """Those that `pin` would not rewrite. A test of an older release is no bot's work either."""
    ours, older = SpecifierSet(f"=={lock.version}"), f"<{lock.version}"
    found = (it for it in find_requirements.find(settings) if it.kind == "specifier")
    found = (it for it in found if SpecifierSet(_public(it)) != ours)
    return [
        it for it in found if it.run_time or any(versions.beyond(_public(it), older))
    ]


def excluding(version: str, found: list[Declaration]) -> list[Declaration]:
    return [each for each in found if not versions.satisfies(version, _public(each))]


def target(context: Context, lock: Lock, found: list[Declaration]) -> str | None:
    """What the changes ask for. Of a range, that is its lowest release above the pin."""
    places = {
        "`version`": context.settings.version,
        "`revision`": context.settings.revision,
    }
    if folder := context.settings.source:
        places["the checkout"] = git.head(folder)
        places["the gitlink"] = git.gitlink(context.settings.root, folder)
    locked = (None, git.CONFLICT, lock.version, lock.revision, lock.commit)
    moves = {
        at: f"{name} is at {at}" for name, at in places.items() if at not in locked
    }
    if len(moves) > 1:
        raise _contradiction(*moves.values())
    raised = excluding(lock.version, found)
    exact = [match[1] for each in raised if (match := re.fullmatch(_EXACT, each.value))]
    if moves or exact or not raised:
        return next(iter([*moves, *exact]), None)
    specifier = ",".join([f">{lock.version}", *map(_public, raised)])
    if not (listed := [*published.releases(context, specifier)]):
        raise _contradiction(
            "no newer release satisfies", *(each.place for each in raised)
        )
    return listed[-1]


def stated(version: str, found: list[Declaration]) -> list[Wanted]:
    """The exact requirements, which a patch must make local again. All must admit the new pin."""
    if against := excluding(version, found):
        raise _contradiction(
            f"the pin would be {version}", *(each.place for each in against)
        )
    return [
        Wanted(each.value[2:], None)
        for each in found
        if re.fullmatch(_EXACT, each.value)
    ]


def _public(found: Declaration) -> str:
    return re.sub(r"\+[\w.]+", "", found.value)


def _contradiction(*lines: str) -> SettingsError:
    return SettingsError(
        "the changes contradict each other:" + bullets(lines), "Make them agree."
    )
