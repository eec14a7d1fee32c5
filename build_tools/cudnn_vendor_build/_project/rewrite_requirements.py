"""Rewrite the project's requirements for the frontend, when the pin moves."""

import codecs
import re
from typing import NamedTuple

from packaging.specifiers import SpecifierSet

from .._settings import Settings
from .._system import git, report, versions
from .._system.errors import COMMAND
from . import (
    entries,
    find_requirements,
    packaging_files,
    project_files,
    requirement_spellings,
    shims,
)
from .find_requirements import FrontendEntry
from .losses import Dispensable
from .plans import Files
from .project_files import ProjectFile

_VERSION_IN_SPECIFIER = re.compile(r"v?\d.*")


class PinRequirement(NamedTuple):
    """What a pin asks for."""

    # This has the local part, if only our build will do.
    version: str
    accept: str | None


class _Move(NamedTuple):
    """The pin's requirement before and after a command."""

    # The old pin's is the first. Any others are what a bot has written since.
    before: list[PinRequirement]
    new: PinRequirement
    # This says whether the project's users get a shim that insists on its patches.
    is_enforced: bool


def rewritten(
    settings: Settings,
    before: list[PinRequirement],
    new: PinRequirement,
    planned: Files,
) -> Files:
    """Return the files that state an old requirement, changed to state the new one.

    A file that is in `planned` is changed as it is there.
    """
    if not before:
        return {}
    is_enforced = bool(settings.patches) and shims.enforces_pin(settings)
    move = _Move(before, new, is_enforced)
    changed: Files = {}
    for file in project_files.mentioning_cudnn(settings):
        if file.format is None or file.path.is_symlink():
            continue
        data = planned.get(file.path) or file.path.read_bytes()
        encoding = _encoding_of(data)
        text = _rewritten_text(file, data.decode(encoding, "surrogateescape"), move)
        if not find_requirements.is_stray_list(settings.root, file):
            for entry in _entries_in(file, text):
                _note_what_is_left(file, entry, move)
        after = text.encode(encoding, "surrogateescape")
        if after == data:
            continue
        if packaging_files.is_own(settings.root, file.path) or _follows_pin(file):
            changed[file.path] = after
        else:
            changed[file.path] = Dispensable(after)
    return changed


def _encoding_of(data: bytes) -> str:
    """Return an encoding that gives the same bytes back, byte-order mark and all."""
    if data.startswith(codecs.BOM_UTF16_LE):
        return "utf-16-le"
    if data.startswith(codecs.BOM_UTF16_BE):
        return "utf-16-be"
    return "utf-8"


def _rewritten_text(file: ProjectFile, text: str, move: _Move) -> str:
    """Return a file's text with each entry that stated the old pin changed."""
    found = _entries_in(file, text)
    wanted: dict[int, str] = {}
    for entry in found:
        # Its hashes would be those of the old version.
        if entry.has_hashes:
            continue
        specifier = _new_specifier(entry, move)
        if specifier and not _same(specifier, entry.asked.specifier):
            wanted[entry.number] = specifier
    if not wanted:
        return text

    edited = _with_specifiers(text, wanted)
    # The result is read again, since a ">" outside quotes would be a redirection.
    if _differ_only_as_wanted(found, _entries_in(file, edited), wanted):
        return edited
    return text


def _entries_in(file: ProjectFile, text: str) -> list[FrontendEntry]:
    """Return the entries with a specifier that a file would have with some text."""
    found = find_requirements.frontend_entries(file._replace(text=_clean(text)))
    return [entry for entry in found if entry.asked.specifier]


def _clean(text: str) -> str:
    return project_files.with_plain_line_ends(text.removeprefix("\ufeff"))


def _differ_only_as_wanted(
    before: list[FrontendEntry], after: list[FrontendEntry], wanted: dict[int, str]
) -> bool:
    specifiers = {entry.number: entry.asked.specifier for entry in after}
    for entry in before:
        specifier = specifiers.get(entry.number)
        is_unchanged = _same(specifier, entry.asked.specifier)
        if not is_unchanged and not _same(specifier, wanted.get(entry.number)):
            return False
    return True


def _new_specifier(entry: FrontendEntry, move: _Move) -> str | None:
    """Return what an entry is to ask for, or None if it did not state the old pin."""
    specifier = entry.asked.specifier
    for old in move.before:
        if _same(specifier, old.accept):
            return _after_range(entry, move)
        for version in (old.version, versions.public(old.version)):
            if _same(specifier, f"=={version}"):
                return _after_exact_version(entry, old, move)
    return None


def _after_range(entry: FrontendEntry, move: _Move) -> str | None:
    """Return what follows the old `accept`."""
    if move.new.accept:
        return move.new.accept
    # With no range left, users must get the pin. Any other line may stay loose.
    return f"=={move.new.version}" if entry.run_time else None


def _after_exact_version(entry: FrontendEntry, old: PinRequirement, move: _Move) -> str:
    """Return what follows the old pin's version, with its local part or without."""
    new = move.new
    was_local = _is_local(str(entry.asked.specifier))
    whole = f"=={new.version}"
    public = f"=={versions.public(new.version)}"
    if not entry.run_time:
        return whole if was_local else public
    if new.accept:
        # Beside a range, an exact line is the project's own choice.
        is_deliberate = old.accept and not was_local
        return public if is_deliberate else new.accept
    # A line that left out the old pin's local part leaves out the new one's too,
    # unless the shim would then refuse what users install.
    left_out_local_part = _is_local(old.version) and not was_local
    return public if left_out_local_part and not move.is_enforced else whole


def _with_specifiers(text: str, specifiers: dict[int, str]) -> str:
    """Return a text with other specifiers after the names that have those numbers."""
    positions = entries.positions(text)
    pieces = []
    copied_up_to = 0
    for number, specifier in sorted(specifiers.items()):
        span = requirement_spellings.span_of_value(text, positions[number])
        if span and span.start >= copied_up_to:
            pieces.append(text[copied_up_to : span.start])
            pieces.append(_in_style_of(text[span], specifier))
            copied_up_to = span.stop
    pieces.append(text[copied_up_to:])
    return "".join(pieces)


def _in_style_of(old_value: str, specifier: str) -> str:
    """Return a specifier as it is to be written. An exact one keeps its spacing."""
    old_specifier = versions.standard_form(old_value)
    if _is_exact(old_specifier) and _is_exact(specifier):
        return _VERSION_IN_SPECIFIER.sub(specifier.removeprefix("=="), old_value)
    return specifier


def _follows_pin(file: ProjectFile) -> bool:
    """Return whether git lacks only versions in a file, as after an earlier `pin`."""
    staged = git.run(file.path.parent, "cat-file", "blob", f":./{file.path.name}")
    if staged.code != 0:
        return False
    staged_text = _clean(staged.data.decode(_encoding_of(staged.data), "replace"))
    if staged_text == file.text:
        return False
    return _without_values(staged_text) == _without_values(file.text)


def _without_values(text: str) -> str:
    """Return a text with one and the same specifier after each name that has one."""
    numbers = range(len(entries.positions(text)))
    return _with_specifiers(text, dict.fromkeys(numbers, ">=0"))


def _note_what_is_left(file: ProjectFile, entry: FrontendEntry, move: _Move) -> None:
    """Say how an entry, as it is to be written, falls short of the new pin."""
    place = f"{file.name}:{entry.line.number}"
    specifier = str(entry.asked.specifier)
    old = move.before[0]
    new = move.new
    wanted = _new_specifier(entry, move)
    if wanted and not _same(wanted, specifier):
        how = "with its new hashes" if entry.has_hashes else "by hand"
        report.note(
            f"{place} still asks for {specifier}. Change it to {wanted}, {how}."
        )
    elif new.accept and new.accept != old.accept:
        if release := versions.first_beyond(specifier, new.accept):
            report.note(f"{place} admits {release}, which `accept` does not.")
    elif _is_local(new.version) and new.version != old.version:
        is_public_pin = _same(specifier, f"=={versions.public(new.version)}")
        if is_public_pin and not entry.asked.is_source and not new.accept:
            report.note(
                f"{place} installs the published wheel, since no index has "
                f"{new.version}. For the patched one, run `{COMMAND} wheel DIR`, "
                "and give DIR to the installer there as --find-links."
            )


def _same(one: str | None, other: str | None) -> bool:
    if one is None or other is None:
        return False
    return SpecifierSet(one) == SpecifierSet(other)


def _is_exact(specifier: str) -> bool:
    version = specifier.removeprefix("==")
    return version != specifier and versions.is_valid(version)


def _is_local(version: str) -> bool:
    return "+" in version
