"""Our files that a framework keeps: its copy of the shim, and the forwarder in its build_tools."""

from __future__ import annotations

from pathlib import Path

import cudnn_vendor
from cudnn_vendor import _records

from .._source.trees import sha256
from .._system import disk, report

FOLDER = "_cudnn_vendor"
ORIGINAL = Path(cudnn_vendor.__file__).parent
_FORWARDER = Path(__file__).parent / "data" / "forwarder.txt"
_RELEASED = {
    "623813f5d358170fa8c215ec5cd1f04486974bb18f3a1eb17fe5cb68fe59e072": "0.1.0",
    "975dd01075b777f91b22c3db38dc286cb499e8a5f2abf96aa3a4980899896e4b": "0.2.0",
}
_FORWARDER_0_1_0 = "525f15817f232700c712ad9b577b2fd377db884806a14cac925bd758c0b12442"


def read(folder: Path = ORIGINAL) -> dict[str, bytes]:
    return {path.name: _records.read_bytes(path) for path in sorted(folder.glob("*.py"))}


def differences(folder: Path) -> list[str]:
    """The files of a copy that are not this release's."""
    ours, theirs = read(), read(folder)
    return sorted(name for name in {*ours, *theirs} if ours.get(name) != theirs.get(name))


def release_of(folder: Path) -> str | None:
    """The earlier release whose shim this is an unedited copy of."""
    return _RELEASED.get(disk.digest_of({n: sha256(data) for n, data in read(folder).items()}))


def forwarder(root: Path) -> dict[Path, bytes]:
    """The host's own `build_tools` hides the one that we ship, so it needs the entry point too."""
    path, data = root / "build_tools" / "cudnn_frontend.py", _FORWARDER.read_bytes()
    theirs = _records.read_bytes(path) if path.exists() else None
    if path.parent.is_dir() and (theirs is None or sha256(theirs) == _FORWARDER_0_1_0):
        return {path: data}
    if theirs not in (None, data):
        report.warn(f"{path} is not ours, and is kept. Use the `cudnn-vendor` command instead.")
    return {}
