"""The frontend that `run` is trying, for a command of ours that it has started."""

import os
from contextlib import suppress
from pathlib import Path

from .._installing import inspection
from .._installing.inspection import Installed
from .._settings import RUN_PREFIX
from .._system.errors import SourceError
from .._system.probes import steering


def find() -> Installed | None:
    """Return the candidate, or None if this process is not under `run`."""
    root = _folder_of_run()
    if root is None:
        return None
    folder = (root / steering.FRONTEND).resolve()
    candidate = inspection.first_in([str(folder)])
    if candidate is None:
        raise SourceError(
            f"the frontend that `run` was trying is no longer in {folder}",
            "Start `run` again, or unset CUDNN_VENDOR_ROOT.",
        )
    return candidate


def mark_as_used() -> None:
    """Tell `run` that its command has used the candidate."""
    if root := _folder_of_run():
        with suppress(OSError):
            (root / steering.MARKS / f"{steering.FRONTEND}.{steering.USED}").touch()


def for_this_run_only(folder: Path) -> Path:
    """Return a path to a folder. Under `run`, it is a link that ends with the run.

    A build folder that has remembered it then cannot go on using the candidate.
    """
    root = _folder_of_run()
    if root is None:
        return folder
    link = root / folder.name
    with suppress(FileExistsError):
        link.symlink_to(folder)
    return link


def _folder_of_run() -> Path | None:
    root = Path(os.environ.get("CUDNN_VENDOR_ROOT", ""))
    return root if root.name.startswith(RUN_PREFIX) else None
