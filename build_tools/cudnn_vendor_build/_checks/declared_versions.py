"""Judge each line of the project that asks for a version of the frontend."""

import re
from collections.abc import Iterator
from pathlib import Path

from packaging.specifiers import SpecifierSet

from .._pin.pins import ResolvedPin
from .._project import find_requirements, following, shims
from .._project.find_requirements import Declaration
from .._project.project_files import ProjectFile
from .._settings import Settings
from .._system import own, versions
from .._system.errors import COMMAND
from .findings import Finding, note, ok, problem

_TOPIC = "declaration"
_COMMIT = re.compile("[0-9a-f]{7,64}")


def findings(
    settings: Settings, pin: ResolvedPin, files: list[ProjectFile]
) -> Iterator[Finding]:
    """Judge the requirements, then the mere mentions, then those of cudnn-vendor."""
    shim_enforces_pin = shims.enforces_pin(settings)
    mentions = []
    for declaration in find_requirements.in_files(settings.root, files):
        if declaration.kind == "specifier":
            yield _of_specifier(declaration, pin, shim_enforces_pin=shim_enforces_pin)
        elif declaration.kind == "reference":
            yield _of_reference(declaration, pin)
        else:
            mentions.append(declaration)
    yield from _of_mentions(mentions, pin)
    yield from map(_of_our_bare_name, find_requirements.bare_names_of_ours(files))


def _of_specifier(
    declaration: Declaration, pin: ResolvedPin, *, shim_enforces_pin: bool
) -> Finding:
    specifier = SpecifierSet(declaration.value)
    if not specifier.contains(pin.wanted_version, prereleases=True):
        return _excludes_pin(declaration, pin)
    if declaration.run_time and shim_enforces_pin:
        record = pin.build_record()
        if too_wide := shims.rejected(declaration.value, record):
            text = f"{declaration.place} {too_wide}"
            return problem(_TOPIC, text, shims.narrowing(declaration.value, record))
    if pin.accept and (release := versions.first_beyond(declaration.value, pin.accept)):
        text = f"{declaration.place} admits {release}, which `accept` does not"
        return note(_TOPIC, text, f"Change that line to {pin.requirement()}.")
    return ok(_TOPIC, declaration.place)


def _of_reference(declaration: Declaration, pin: ResolvedPin) -> Finding:
    if not pin.commit or not _COMMIT.fullmatch(declaration.value):
        return note(_TOPIC, f"{declaration.place} cannot be compared with the pin")
    if not pin.commit.startswith(declaration.value):
        text = f"{declaration.place} excludes the pinned {pin.wanted_version}"
        return problem(_TOPIC, text, f"Change that commit to {pin.commit}.")
    return ok(_TOPIC, declaration.place)


def _excludes_pin(declaration: Declaration, pin: ResolvedPin) -> Finding:
    if declaration.run_time:
        remedy = f"Change that line to {pin.requirement()}."
    else:
        remedy = f"Change the version in that line to {pin.version}."
    if following.would_follow(declaration, pin.version):
        remedy += f" Or, to move the pin there, run `{COMMAND} pin --follow`."
    text = f"{declaration.place} excludes the pinned {pin.wanted_version}"
    return problem(_TOPIC, text, remedy)


def _of_mentions(mentions: list[Declaration], pin: ResolvedPin) -> Iterator[Finding]:
    """Note the first mention of another version in each file, which is enough."""
    allowed = pin.accept or f"=={pin.version}"
    noted: set[Path] = set()
    for mention in mentions:
        if mention.path in noted or versions.satisfies(mention.value, allowed):
            continue
        noted.add(mention.path)
        text = f"{mention.place} (not the pin)"
        yield note(_TOPIC, text, "If it installs that, change it.")


def _of_our_bare_name(place: str) -> Finding:
    return note(
        _TOPIC,
        f"{place} requires cudnn-vendor by name alone, "
        "and a package of that name on PyPI is not ours",
        f"For a build, write `{own.requirement() or own.PLACEHOLDER}`. "
        f"At run time, use `{COMMAND} init --shim PACKAGE_DIR`.",
    )
