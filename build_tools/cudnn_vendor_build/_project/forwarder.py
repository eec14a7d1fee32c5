"""Give our entry point to a framework whose own `build_tools` package hides ours."""

from pathlib import Path

from cudnn_vendor import _files

from .._system import own, report
from . import own_files
from .plans import Files

NAME = "build_tools/cudnn_frontend.py"


def updated(root: Path) -> Files:
    """Return the entry point, if the project needs it and lacks this release's."""
    path = root / NAME
    if not path.parent.is_dir():
        return {}
    if not path.exists():
        return {path: _current()}
    if not _is_ours(path):
        report.warn(
            f"{path} is not ours, and is kept. Use the `{own.NAME}` command instead."
        )
    if not is_outdated(path):
        return {}
    own_files.require_restorable(path)
    return {path: _current()}


def is_outdated(path: Path) -> bool:
    """Return whether a file is our entry point, and differs from this release's."""
    if not path.is_file() or not _is_ours(path):
        return False
    return not own_files.same_code(_files.read_bytes(path), _current())


def _is_ours(path: Path) -> bool:
    data = _files.read_bytes(path)
    return b"cudnn_vendor_build" in data and b"cudnn-vendor" in data


def _current() -> bytes:
    site = Path(__file__).parents[2]
    if (site / NAME).exists():
        return (site / NAME).read_bytes()
    return (site.parent / NAME).read_bytes()  # We are running from our repository.
