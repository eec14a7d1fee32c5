"""What commands call a patch: its file's name, without the folder or the extension."""

import re
from pathlib import Path

from .._system.errors import SettingsError, suggest

_VALID_NAME = r"\w[\w .+-]{0,99}"


def name_of(entry: str) -> str:
    """Return the name of a patch, from its entry in the `patches` setting."""
    return Path(entry).stem


def checked(typed: str) -> str:
    """Return the name that the user means, who may have typed the patch's file."""
    name = name_of(typed) if typed.endswith((".patch", ".diff")) else typed
    if not re.fullmatch(_VALID_NAME, name):
        raise SettingsError(
            f"{name!r} cannot name a patch", "Use letters, digits, `-`, `_` and `.`."
        )
    return name


def entry_for(typed: str, entries: tuple[str, ...]) -> str:
    """Return the entry of `patches` that the user means, by its name or its file."""
    if typed in entries:
        return typed
    if not entries:
        raise SettingsError("the project has no patches", "There is nothing to drop.")
    named = [entry for entry in entries if name_of(entry) == typed]
    if not named:
        named = [entry for entry in entries if Path(entry).name == Path(typed).name]
    if not named:
        names = map(name_of, entries)
        raise SettingsError(f"no patch is named {typed!r}", suggest(typed, names))
    if len(named) > 1:
        raise SettingsError(
            f"{len(named)} patches are named {typed}",
            f"Give one of these: {', '.join(named)}.",
        )
    return named[0]


def to_type(entry: str, entries: tuple[str, ...]) -> str:
    """Return the word by which a command line names a listed patch."""
    name = name_of(entry)
    is_unique = [name_of(other) for other in entries].count(name) == 1
    if is_unique and re.fullmatch(_VALID_NAME, name):
        return name
    return entry
