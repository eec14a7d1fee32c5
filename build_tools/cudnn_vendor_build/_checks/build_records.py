"""Check that the project's build records, and the pin in its shim, are the pin's."""

from collections.abc import Iterator
from pathlib import Path

from cudnn_vendor import _files
from cudnn_vendor._records import BUILD_RECORD

from .._formats.records import BuildRecord
from .._pin.pins import ResolvedPin
from .._project import pin_files, shims
from .._settings import Settings
from .._system.errors import COMMAND
from .findings import Finding, ok, problem
from .pinned_source import RUN_PIN


def findings(settings: Settings, pin: ResolvedPin) -> Iterator[Finding]:
    """Yield one finding for each file that records the pin."""
    for folder in settings.record_in:
        yield _of_record(
            folder / BUILD_RECORD, [pin_files.project_record(pin)], RUN_PIN
        )
    shim = settings.shim
    if shim and shim.is_file():
        correct = [pin_files.record_of_shim(settings, pin)]
        if not shims.is_current(shim):
            # An older shim may not know of the checkout.
            correct.append(pin_files.project_record(pin))
        # `pin` changes only the one statement, which it must be able to find.
        yield _of_record(shim, correct, f"Run `{COMMAND} init`.")


def _of_record(path: Path, correct: list[BuildRecord], if_unreadable: str) -> Finding:
    try:
        record = shims.record_in(_files.read_bytes(path), path)
    except _files.UnreadableError as error:
        return problem("record", str(error), if_unreadable)
    if record not in correct:
        return problem("record", f"{path} is stale", RUN_PIN)
    return ok("record", f"{path} is the pin's")
