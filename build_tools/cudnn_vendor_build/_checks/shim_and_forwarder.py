"""Check the files of ours that a project keeps."""

import os
import shlex
from collections.abc import Iterator
from pathlib import Path

from .._project import forwarder, oldest_python, shims
from .._settings import Settings
from .._system.errors import COMMAND
from .findings import Finding, note, ok, problem


def findings(settings: Settings) -> Iterator[Finding]:
    """Say whether each such file can be used, and whether it is this release's."""
    if settings.shim:
        yield _of_shim(settings.shim)
        if fault := oldest_python.fault(settings.root):
            yield problem("shim", fault, oldest_python.REMEDY)
    if copied := settings.runtime_copy:
        text = f"{copied} is a copy of a whole package, which the one file has replaced"
        yield note("shim", text, _shim_remedy(copied))
    entry_point = settings.root / forwarder.NAME
    if forwarder.is_outdated(entry_point):
        text = f"{entry_point} differs from this release's"
        yield note("forwarder", text, f"To replace it, run `{COMMAND} init`.")


def _of_shim(shim: Path) -> Finding:
    if not shim.is_file():
        return problem("shim", f"{shim} is missing", f"Run `{COMMAND} init`.")
    package = shim.with_suffix("")
    if (package / "__init__.py").exists():
        return problem("shim", f"{package} hides {shim}", _shim_remedy(shim))
    if not shims.is_current(shim):
        return note("shim", f"{shim} differs from this release's", _shim_remedy(shim))
    return ok("shim", f"{shim} is up to date")


def _shim_remedy(shim: Path) -> str:
    package = shlex.quote(os.path.relpath(shim.parent))
    return f"To replace it, run `{COMMAND} init --shim {package}`."
