"""Make uv notice that a file or a folder has left the checkout.

uv builds again when one of its `cache-keys` changes. Of the files there, it knows only
the newest change time, and a file that is gone has no time. So we keep two things for
it to watch:

- Each file gets a second name, a hard link. Deleting either name sets the change time.
- Moving a folder changes none of its files. So we keep a route: a symbolic link whose
  path goes into each folder and out again. If one has moved, the link is broken.
"""

import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from .._pin import folder_scan
from .._system import report

# This is in the small project. Build backends keep a folder so named out of an sdist.
_WATCHED = "__pycache__"
_ROUTE = "route"
# This keeps the folder out of git. Writing it again makes uv build.
_STAMP = ".gitignore"
# For the `dir` key, uv follows the route to its end. If it is broken, uv finds none.
CACHE_KEYS = [{"file": f"{_WATCHED}/*"}, {"dir": f"{_WATCHED}/{_ROUTE}/0"}]

# A link's path has at most 4,095 bytes, so the route is a chain of links: 0, 1, 2...
_FOLDERS_PER_LINK = 50


def watch(checkout: Path, small_project: Path) -> None:
    """Bring the links up to date. If they cannot be made, have uv build every time."""
    watched = small_project.resolve() / _WATCHED
    checkout = checkout.resolve()
    inputs = list(folder_scan.build_inputs(checkout))
    # A hard link is named by its inode, so a file that was replaced gets a new one.
    files = {str(status.st_ino): checkout / name for name, status in inputs}
    folders = sorted({(checkout / name).parent for name, _ in inputs})
    try:
        if not (watched / _STAMP).exists():
            _mark_changed(watched)
        _refuse_symbolic_links(checkout / name for name, _ in inputs)
        _link_files(watched, files)
        _link_folders(watched, folders)
    except OSError as error:  # The checkout may be another user's, or on another disk.
        report.warn(f"uv will install the frontend again at every sync: {error}")
        with suppress(OSError):  # The project may be read-only.
            _mark_changed(watched)


def _mark_changed(watched: Path) -> None:
    """Write a file that uv watches, so that no earlier build counts as current."""
    watched.mkdir(exist_ok=True)
    (watched / _STAMP).write_text("*\n")


def _refuse_symbolic_links(files: Iterable[Path]) -> None:
    """Raise for a link to a file, since deleting it changes no time that uv reads."""
    for file in files:
        if file.is_symlink():
            raise OSError(f"{file} is a symbolic link")


def _link_files(watched: Path, files: dict[str, Path]) -> None:
    links = set(os.listdir(watched)) - {_STAMP, _ROUTE}
    obsolete = links - files.keys()
    if obsolete:
        _mark_changed(watched)
    for name in obsolete:
        (watched / name).unlink(missing_ok=True)
    for name in files.keys() - links:
        os.link(files[name], watched / name)


def _link_folders(watched: Path, folders: list[Path]) -> None:
    route = watched / _ROUTE
    links = _route_links(route, folders)
    existing = {
        link: os.readlink(link) for link in route.glob("*") if link.is_symlink()
    }
    end = route / str(len(links))  # an empty folder, to which the last link leads
    if existing != links or not end.is_dir():
        _mark_changed(watched)
        shutil.rmtree(route, ignore_errors=True)
        end.mkdir(parents=True)
        for link, path in links.items():
            link.symlink_to(path)
    # This raises if the chain is longer than the system follows, which is 40 links.
    (route / "0").stat()


def _route_links(route: Path, folders: list[Path]) -> dict[Path, str]:
    """Return each link of the chain, with a path that ends at the next link."""
    links = {}
    for number, first in enumerate(range(0, len(folders), _FOLDERS_PER_LINK)):
        stops = folders[first : first + _FOLDERS_PER_LINK]
        next_link = str(number + 1)
        links[route / str(number)] = f"{_round_trip(route, stops)}/{next_link}"
    return links


def _round_trip(start: Path, stops: list[Path]) -> str:
    """Return a relative path that goes through each stop, and back to the start."""
    steps = []
    here = start
    for stop in (*stops, start):
        steps.append(os.path.relpath(stop, here))
        here = stop.resolve()  # After a link, ".." leads to the parent of its target.
    return "/".join(steps)
