"""Find where a bot has asked the pin to go, since the lock was written.

It may have changed a requirement, a setting or the submodule.
"""

import re

from packaging.specifiers import SpecifierSet

from .._context import Context
from .._formats.records import Lock
from .._pin import published
from .._settings import Settings
from .._system import git, versions
from .._system.errors import SettingsError, bullets
from . import find_requirements
from .find_requirements import Declaration
from .rewrite_requirements import PinRequirement

_LOCAL_PART = r"\+[\w.]+"
_EXACT = re.compile(rf"==v?(?P<release>\d+(?:\.\d+)+)(?:{_LOCAL_PART})?")


def requirements(settings: Settings, lock: Lock) -> list[Declaration]:
    """Return the requirements that a bot may have changed."""
    found = find_requirements.in_project(settings)
    return [
        declaration
        for declaration in found
        if _may_be_raised(declaration, lock.version)
    ]


def excluding(version: str, found: list[Declaration]) -> list[Declaration]:
    """Return the requirements that do not admit a version."""
    return [
        requirement
        for requirement in found
        if not versions.satisfies(version, _public_specifier(requirement))
    ]


def target(context: Context, lock: Lock, found: list[Declaration]) -> str | None:
    """Return the version or commit that the changes ask for, if they ask for one."""
    moved_to = _moved_to(context.settings, lock)
    if moved_to is not None:
        return moved_to
    raised = excluding(lock.version, found)
    if not raised:
        return None
    for requirement in raised:
        if exact := _EXACT.fullmatch(requirement.value):
            return exact["release"]
    return _lowest_newer_release(context, lock, raised)


def require_admitted(version: str, found: list[Declaration]) -> None:
    """Raise unless every requirement admits `version`, which is the new pin."""
    if against := excluding(version, found):
        raise _contradiction(f"the pin would be {version}", *_places_of(against))


def exact_requirements(found: list[Declaration]) -> list[PinRequirement]:
    """Return the exact requirements, which a patch must make local again."""
    return [
        PinRequirement(requirement.value.removeprefix("=="), accept=None)
        for requirement in found
        if _EXACT.fullmatch(requirement.value)
    ]


def would_follow(declaration: Declaration, version: str) -> bool:
    """Return whether a requirement asks `pin --follow` to move a pin from `version`."""
    if not _may_be_raised(declaration, version):
        return False
    specifier = _public_specifier(declaration)
    if versions.satisfies(version, specifier):
        return False
    return bool(_EXACT.fullmatch(specifier)) or _admits_from(version, specifier)


def _may_be_raised(declaration: Declaration, version: str) -> bool:
    if declaration.kind != "specifier":
        return False
    specifier = _public_specifier(declaration)
    if SpecifierSet(specifier) == SpecifierSet(f"=={version}"):
        # `pin` rewrites this one itself.
        return False
    # Any other that admits only older releases is a test of those, and no bot's work.
    return declaration.run_time or _admits_from(version, specifier)


def _admits_from(version: str, specifier: str) -> bool:
    """Return whether a specifier admits a version, or any later one."""
    return versions.first_beyond(specifier, f"<{version}") is not None


def _moved_to(settings: Settings, lock: Lock) -> str | None:
    """Return where the settings or the submodule are, if they have left the lock."""
    positions = {"`version`": settings.version, "`revision`": settings.revision}
    if settings.source:
        positions["the checkout"] = git.head(settings.source)
        positions["the gitlink"] = git.gitlink_commit(settings.root, settings.source)

    # The lock names one place in up to three ways, and a setting may use any of them.
    names_of_locked = (lock.version, lock.revision, lock.commit)
    moves = {}
    for name, position in positions.items():
        if position and position not in names_of_locked:
            moves[position] = f"{name} is at {position}"
    if len(moves) > 1:
        raise _contradiction(*moves.values())
    return next(iter(moves), None)


def _lowest_newer_release(
    context: Context, lock: Lock, raised: list[Declaration]
) -> str:
    specifier = ",".join([f">{lock.version}", *map(_public_specifier, raised)])
    newest_first = list(published.releases(context, specifier))
    if not newest_first:
        raise _contradiction("no newer release satisfies", *_places_of(raised))
    return newest_first[-1]


def _public_specifier(requirement: Declaration) -> str:
    return re.sub(_LOCAL_PART, "", requirement.value)


def _places_of(found: list[Declaration]) -> list[str]:
    return [requirement.place for requirement in found]


def _contradiction(*lines: str) -> SettingsError:
    return SettingsError(
        "the changes contradict each other:" + bullets(lines), "Make them agree."
    )
