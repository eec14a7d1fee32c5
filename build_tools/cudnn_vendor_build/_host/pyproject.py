"""Change settings in the host's pyproject.toml, keeping its comments, layout and line ends."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from cudnn_vendor import _records

from .._system.errors import SettingsError


def with_settings(path: Path, values: dict[str, str]) -> bytes:
    text = _records.read_text(path) if path.exists() else ""
    try:
        document: Any = tomlkit.parse(text)
        if "cudnn-vendor" in document.get("tool", {}):
            document["tool"]["cudnn-vendor"].update(values)
            text = tomlkit.dumps(document)
        else:
            text = f"{text.rstrip()}\n\n[tool.cudnn-vendor]\n{tomlkit.dumps(values)}".lstrip()
            tomlkit.parse(text)
    except TOMLKitError as error:
        raise SettingsError(
            f"{path} cannot be updated: {error}", "Fix it, or add [tool.cudnn-vendor] by hand."
        ) from error
    if path.exists() and b"\r\n" in path.read_bytes():
        text = text.replace("\n", "\r\n")
    return text.encode("utf-8", "surrogateescape")
