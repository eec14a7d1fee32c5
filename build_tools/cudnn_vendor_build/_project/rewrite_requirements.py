"""Rewrite the project's requirements for the frontend, when the pin moves."""

import re
from pathlib import Path
from typing import NamedTuple

from packaging.specifiers import SpecifierSet

from .._settings import Settings
from .._system import report, versions
from .._system.errors import COMMAND
from . import project_files, runtime_requirements
from .plans import Files
from .requirement_spellings import Occurrence, Spelling, occurrences

# It maps bytes to characters one to one, so all other bytes stay as they are.
_ENCODING = "latin-1"
_VERSION_IN_SPECIFIER = re.compile(r"v?\d.*")


class PinRequirement(NamedTuple):
    """What a pin asks for."""

    version: str  # with the local part, if only our build will do
    accept: str | None


def rewritten(
    settings: Settings, old: PinRequirement, new: PinRequirement, planned: Files
) -> Files:
    """Return the files that state the old requirement, changed to state the new one.

    A file that is in `planned` is changed as it is there.
    """
    if old == new:
        return {}
    changed: Files = {}
    for file in project_files.mentioning_cudnn(settings):
        if not file.is_acted_on or file.path.is_symlink():
            continue
        before = planned.get(file.path) or file.path.read_bytes()
        # The hashes would be those of the old version.
        if b"--hash=" in before:
            continue
        text = _rewritten_text(file.path, before.decode(_ENCODING), old, new)
        after = text.encode(_ENCODING)
        if after != before:
            changed[file.path] = after
    return changed


def _rewritten_text(
    path: Path, text: str, old: PinRequirement, new: PinRequirement
) -> str:
    found = occurrences(text, Spelling.REQUIREMENT, Spelling.TABLE)
    # The last is replaced first, so that the others stay where they were found.
    found.sort(key=lambda occurrence: occurrence.match.start(), reverse=True)
    for occurrence in found:
        run_time = runtime_requirements.is_run_time(occurrence, path)
        value = _new_value(occurrence, old, new, run_time=run_time)
        if not value:
            continue
        start, end = occurrence.span
        text = text[:start] + value + text[end:]
        if _is_local(new.version) and not _is_local(value):
            _note_unpatched(f"{path}:{occurrence.line.number}", new.version)
    return text


def _new_value(
    occurrence: Occurrence, old: PinRequirement, new: PinRequirement, *, run_time: bool
) -> str | None:
    """Return what a requirement is to ask for, or None if it stays as it is.

    A range or a local version is put only where the framework's users get it.
    """
    specifier = occurrence.specifier
    if specifier is None:
        return None

    if old.accept and SpecifierSet(specifier) == SpecifierSet(old.accept):
        if not run_time or new.accept == old.accept:
            return None
        return new.accept or f"=={new.version}"

    if not _is_exactly(specifier, old.version):
        return None
    if run_time and new.accept and not old.accept:
        return new.accept
    # A line that left out the old pin's local part leaves out the new one's too.
    # Beside `accept`, users are never made to have our own build.
    gains_local_part = run_time and not new.accept and not _is_local(old.version)
    if _is_local(specifier) or gains_local_part:
        version = new.version
    else:
        version = versions.public(new.version)
    return _VERSION_IN_SPECIFIER.sub(version, occurrence.value)


def _is_exactly(specifier: str, version: str) -> bool:
    """Return whether a specifier names just a version, with its local part or not."""
    whole = SpecifierSet(f"=={version}")
    public = SpecifierSet(f"=={versions.public(version)}")
    return SpecifierSet(specifier) in (whole, public)


def _is_local(version: str) -> bool:
    return "+" in version


def _note_unpatched(place: str, version: str) -> None:
    report.note(
        f"{place} installs the published wheel, since no index has {version}. "
        f"For the patched one, run `{COMMAND} wheel DIR`, "
        "and give DIR to the installer there as --find-links."
    )
