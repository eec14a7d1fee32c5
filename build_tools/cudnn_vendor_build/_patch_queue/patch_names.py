"""What commands call a patch: its file's name, without the folder or the extension."""

import re
from pathlib import Path

from .._system.errors import SettingsError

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
