"""Say whether a command really used the candidates.

There are two witnesses. A Python that is steered leaves marks. One that is not, such
as the environment's own under -E, is seen when it opens the installed copy.
"""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple

from .._system import report
from .._system.errors import ToolchainError
from .._system.file_watch import FileWatch
from .._system.probes import steering
from .overlay import Overlay

_NAMES = {
    steering.FRONTEND: "frontend",
    steering.BACKEND: "backend",
    steering.DSL: "DSL",
}
_LONGEST_ERROR = 200


class Lapse(Enum):
    """A way in which a command did not try a part of the candidate."""

    NEVER_USED = auto()
    DID_NOT_LOAD = auto()
    # With these three, even a failure says nothing about the candidate.
    USED_ANOTHER = auto()
    OTHER_PYTHON = auto()
    REMOVED = auto()


class Objection(NamedTuple):
    """A reason not to believe a command's exit code."""

    part: str
    lapse: Lapse
    detail: str = ""

    @property
    def spoils_a_failure(self) -> bool:
        """Whether it also makes a failure meaningless, and not only a pass."""
        return self.lapse not in (Lapse.NEVER_USED, Lapse.DID_NOT_LOAD)

    @property
    def cause(self) -> str:
        """What happened, for the table."""
        text = _CAUSES[self.lapse].format(part=_NAMES[self.part], detail=self.detail)
        return report.safe(text)

    @property
    def remedy(self) -> str:
        """What the user can do about it."""
        return _REMEDIES[self.lapse]


_CAUSES = {
    Lapse.NEVER_USED: "the command never used the {part}",
    Lapse.DID_NOT_LOAD: "the {part} could not be imported ({detail})",
    Lapse.USED_ANOTHER: "a process loaded another {part}, from {detail}",
    Lapse.OTHER_PYTHON: "the {part} is not built for {detail}",
    Lapse.REMOVED: "the {part} was deleted from the cache meanwhile",
}
_START_BY_NAME = (
    "Have the command start Python as `python` or `sys.executable`. "
    "Any other Python must keep PYTHONPATH, and have no -E or -I. "
    "In tox, name PYTHONPATH in `pass_env`."
)
_REMEDIES = {
    Lapse.NEVER_USED: f"Give a command that uses it. {_START_BY_NAME}",
    Lapse.DID_NOT_LOAD: "Install what it needs, or leave this release out.",
    Lapse.USED_ANOTHER: (
        f"{_START_BY_NAME} Let no other job load that copy during the run."
    ),
    Lapse.OTHER_PYTHON: "Name the command's Python with --python.",
    Lapse.REMOVED: "Run the command again.",
}


class Witness:
    """What is known of one run's use of its candidates."""

    def __init__(self, overlay: Overlay, watch: FileWatch | None) -> None:
        self._overlay = overlay
        self._watch = watch
        self._opened: set[Path] = set()
        # An opening of one of these files shows that another copy was loaded.
        self._telltales: dict[Path, str] = {}
        self._sites: set[Path] = set()

    def watch_site(self, site: Path) -> None:
        """Watch the copies in a folder that the candidates stand in for."""
        if site in self._sites:
            return
        self._sites.add(site)
        for part, candidate in self._overlay.folders.items():
            if site.resolve() == candidate:
                continue
            files = _telltales(part, site)
            self._telltales.update(dict.fromkeys(files, part))
            for folder in {file.parent for file in files}:
                self.watch_folder(folder)

    def watch_folder(self, folder: Path) -> None:
        """Watch a folder, if it exists and the system allows."""
        if self._watch and folder.is_dir():
            try:
                self._watch.add(folder)
            except OSError as error:
                _warn_unwatched(error)

    def watch_other_environments(self, has_ended: threading.Event) -> None:
        """Watch each environment whose Python asks for it, until the command ends."""
        while not has_ended.wait(steering.POLL_SECONDS):
            for link in (self._overlay.root / steering.OTHER_SITES).glob("*"):
                self.watch_site(link.readlink())
                link.unlink()
            # The kernel's queue is short.
            self.collect()

    def collect(self) -> None:
        """Take note of the files that have been opened."""
        if self._watch:
            self._opened |= self._watch.opened()

    def objections(self) -> list[Objection]:
        """Return the most serious objection to each part. The command has ended.

        A frontend is always among the parts, if only the installed one.
        """
        parts = dict.fromkeys([steering.FRONTEND, *self._overlay.folders])
        objections = [
            objection for objection in map(self._objection_to, parts) if objection
        ]
        # A part that is at fault explains why the command did not get to the others.
        faults = [
            objection
            for objection in objections
            if objection.lapse is not Lapse.NEVER_USED
        ]
        return faults or objections

    def _objection_to(self, part: str) -> Objection | None:
        overlay = self._overlay
        folder = overlay.folders.get(part)
        if folder and not folder.is_dir():
            return Objection(part, Lapse.REMOVED)
        if other := self._other_copy(part):
            return Objection(part, Lapse.USED_ANOTHER, other)
        if python := _mark(overlay, part, steering.OTHER_PYTHON):
            return Objection(part, Lapse.OTHER_PYTHON, python)
        error = _mark(overlay, part, steering.BROKEN)
        # A test may break one import on purpose.
        if error and _mark(overlay, part, steering.LOADED) is None:
            first_line = error.splitlines()[0]
            return Objection(part, Lapse.DID_NOT_LOAD, first_line[:_LONGEST_ERROR])
        if not self._was_used(part):
            return Objection(part, Lapse.NEVER_USED)
        return None

    def _other_copy(self, part: str) -> str | None:
        if marked := _mark(self._overlay, part, steering.OTHER_COPY):
            return marked
        for file in sorted(self._opened):
            if self._telltales.get(file) == part:
                return str(file.parent).removesuffix("/__pycache__")
        return None

    def _was_used(self, part: str) -> bool:
        if _mark(self._overlay, part, steering.USED) is not None:
            return True
        if part != steering.BACKEND:
            return False
        # This is how a C++ program shows. Every process preloads libcudnn itself,
        # which opens its parts only when it is called.
        libraries = self._overlay.folders[part] / steering.BACKEND_LIBRARIES
        return any(
            file.parent == libraries and file.name.startswith("libcudnn_")
            for file in self._opened
        )


@contextmanager
def witnessed(overlay: Overlay) -> Iterator[Witness]:
    """Watch a command that runs in the block."""
    for mark in (overlay.root / steering.MARKS).iterdir():
        mark.unlink()
    with ExitStack() as stack:
        try:
            watch = FileWatch()
            stack.callback(watch.close)
        except OSError as error:
            _warn_unwatched(error)
            watch = None
        witness = Witness(overlay, watch)
        for site in overlay.python.path:
            witness.watch_site(Path(site))
        if backend := overlay.folders.get(steering.BACKEND):
            witness.watch_folder(backend / steering.BACKEND_LIBRARIES)
        has_ended = threading.Event()
        thread = threading.Thread(
            target=witness.watch_other_environments, args=[has_ended]
        )
        thread.start()
        stack.callback(thread.join)
        stack.callback(has_ended.set)
        yield witness
        witness.collect()


def refuse_if_overruled(overlay: Overlay) -> None:
    """Raise if the environment itself has put another copy before a candidate."""
    for part in overlay.folders:
        if path := _mark(overlay, part, steering.OVERRULED):
            raise ToolchainError(
                "the candidate would not be used, "
                f"since {overlay.python.executable} gets {path}",
                "Remove what loads that file, such as a .pth file in site-packages.",
            )


def _mark(overlay: Overlay, part: str, kind: str) -> str | None:
    """Return the text of a mark, or None if no process left it."""
    path = overlay.root / steering.MARKS / f"{part}.{kind}"
    return path.read_text("utf-8", "replace") if path.exists() else None


def _telltales(part: str, site: Path) -> list[Path]:
    """Return the files of which a process opens one, to load a part from a folder."""
    if part == steering.BACKEND:
        return list((site / steering.BACKEND_LIBRARIES).glob("libcudnn*"))
    name = steering.PACKAGES[part]
    packages = [site / name, *site.glob(f"{steering.DSL_FOLDER}/*/{name}")]
    files = []
    for package in packages:
        # An editor or a linter reads the Python files too, but no compiled module.
        if modules := list(package.glob("_compiled_module*.so")):
            files += modules
        elif (package / "__init__.py").is_file():
            files.append(package / "__init__.py")
            files += package.glob("__pycache__/__init__.*.pyc")
    return files


def _warn_unwatched(error: OSError) -> None:
    report.warn(
        "a process that loads the installed copy may go unseen, "
        f"since inotify cannot be used: {error}. Raise the limits in fs.inotify."
    )
