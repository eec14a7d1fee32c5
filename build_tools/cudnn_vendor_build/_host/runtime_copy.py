"""A framework's own copy of the shim: what belongs in it, and how it has drifted."""

from __future__ import annotations

from pathlib import Path

import cudnn_vendor
from cudnn_vendor import _records

FOLDER = "_cudnn_vendor"
ORIGINAL = Path(cudnn_vendor.__file__).parent


def read(folder: Path = ORIGINAL) -> dict[str, bytes]:
    return {path.name: _records.read_bytes(path) for path in sorted(folder.glob("*.py"))}


def differences(folder: Path) -> list[str]:
    ours, theirs = read(), read(folder)
    return sorted(name for name in {*ours, *theirs} if ours.get(name) != theirs.get(name))
