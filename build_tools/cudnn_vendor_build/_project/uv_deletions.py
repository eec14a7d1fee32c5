"""Make uv notice that a file was deleted from the checkout.

uv builds again when the newest change time among the files of `cache-keys` moves. A
file that is gone has no time. But deleting one of a file's names sets its change time,
so each file gets a second name, a hard link, in a folder that uv watches.
"""

import os
from contextlib import suppress
from pathlib import Path

from .._pin import folder_scan

# This is in the small project. Build backends keep a folder so named out of an sdist.
LINKS = "__pycache__"


def watch(checkout: Path, small_project: Path) -> None:
    """Keep one link to each of the checkout's build inputs, where links can be made."""
    # A link is named by its inode, so a file that was replaced gets a new one.
    files = {
        str(status.st_ino): checkout / name
        for name, status in folder_scan.build_inputs(checkout)
    }
    with suppress(OSError):  # The project may be read-only.
        _update_links(small_project / LINKS, files)


def _update_links(folder: Path, files: dict[str, Path]) -> None:
    folder.mkdir(exist_ok=True)
    gitignore = folder / ".gitignore"
    links = set(os.listdir(folder)) - {gitignore.name}
    obsolete = links - files.keys()
    if obsolete or not gitignore.exists():
        # Else the newest time would go back to that of the build before the deletion.
        gitignore.write_text("*\n")
    for name in obsolete:
        (folder / name).unlink(missing_ok=True)
    for name in files.keys() - links:
        with suppress(OSError):  # It may be another user's, or on another file system.
            os.link(files[name].resolve(), folder / name)
