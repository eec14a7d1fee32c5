"""The cache folder. Its items appear whole, are verified on use, and are pruned."""

import atexit
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from functools import cache, cached_property
from pathlib import Path
from typing import Literal, NamedTuple, get_args

from platformdirs import user_cache_path

from cudnn_vendor import _files
from cudnn_vendor._records import FORMAT

from .._formats import records
from .._formats.records import FileHash
from .._settings import Settings
from .._system import disk, mutex, report
from .._system.errors import SettingsError
from .digests import Digests

Kind = Literal[
    "wheels",
    "published",
    "unpacked",
    "tables",
    "sources",
    "include",
    "headers",
    "requirements",
    "environments",
    "apart",
    "logs",
    "pip",
]
Fill = Callable[[Path], object]

_FORMAT_FOLDER = f"v{FORMAT}"
_CHECKSUMS = "contents.json"
# Another process may still be using an item that it found this recently.
_GRACE_SECONDS = 60 * 60
_MEMO_SECONDS = 30 * 24 * 60 * 60
_GROUP_AND_OTHERS = 0o077


class Checksums(NamedTuple):
    """The record, inside an item, of the files that it was made with."""

    files: tuple[FileHash, ...]


class Item(NamedTuple):
    """An entry of the cache, with its size in bytes and the time of its last use."""

    kind: Kind
    path: Path
    size: int
    used: float


class Cache:
    """The items in the chosen folder, which the settings name or is the usual one.

    If that can only be read, new items go to a folder of the user's own.
    """

    def __init__(self, settings: Settings) -> None:
        self.limit = settings.cache_limit
        self._named = settings.cache_dir
        self._usual = user_cache_path("cudnn-vendor").absolute() / _FORMAT_FOLDER
        self.chosen = self._named / _FORMAT_FOLDER if self._named else self._usual

    @cached_property
    def root(self) -> Path:
        """The folder that is written to."""
        if _is_open_to_us(self.chosen):
            return self.chosen
        if self._named and not os.path.isdir(self.chosen):
            raise SettingsError(
                f"the cache folder {self._named} cannot be written to",
                "Set `cache-dir` to another.",
            )
        if _is_open_to_us(self._usual):
            return self._usual
        return _spare_folder() / _FORMAT_FOLDER

    def ensure(self, kind: Kind, name: str, fill: Fill) -> Path:
        """Return an item's folder. If there is none that is undamaged, make it."""
        with self.mutex(f"{kind}-{name}"):
            return self.get(kind, name) or self.put(kind, name, fill)

    def get(self, kind: Kind, name: str) -> Path | None:
        """Return an item's folder, if it is there and undamaged."""
        _mark_in_use(self.root)
        for root in self._readable_roots():
            folder = root / kind / name
            if not os.path.exists(folder):
                continue
            # The folder's time says when the item was last used.
            with suppress(OSError):
                os.utime(folder)
            if self._is_intact(folder):
                return folder
            report.warn(f"the cache entry {folder} is damaged, so it is not used")
            self.discard(folder)
        return None

    def put(self, kind: Kind, name: str, fill: Fill) -> Path:
        """Make an item, and return its folder. The caller holds a mutex for it."""
        _mark_in_use(self.root)
        if self.root != self.chosen and os.path.isdir(self.chosen):
            report.note(
                f"{self.chosen} can only be read, so {name} goes to {self.root}"
            )
        folder = self.root / kind / name
        with self.scratch() as scratch:
            draft = scratch / "item"
            draft.mkdir()
            fill(draft)
            _write_checksums(draft)
            self.discard(folder)
            folder.parent.mkdir(exist_ok=True)
            draft.rename(folder)
        self.prune(self.limit, spare_recent=True)
        return folder

    @contextmanager
    def keeping(self, folder: Path) -> Iterator[None]:
        """Keep every command from pruning an item, however long the block takes."""
        with self.mutex(_kept_prefix(folder) + os.urandom(8).hex()):
            yield

    def names(self, kind: Kind, pattern: str) -> list[str]:
        """Return the names of the items that match a glob."""
        names: set[str] = set()
        for root in self._readable_roots():
            names.update(path.name for path in (root / kind).glob(pattern))
        return sorted(names)

    def discard(self, path: Path) -> None:
        """Delete an item, unless it is in a folder that can only be read."""
        if not path.exists() or not path.is_relative_to(self.root):
            return
        # It is renamed first, so that nobody sees half an item.
        with self.scratch() as scratch, suppress(OSError):
            path.rename(scratch / "discarded")
        # overlayfs cannot rename a folder of a container's image.
        disk.remove(path)

    def digests(self, folder: Path, purpose: str = "sha256") -> Digests:
        """Return the remembered digests of any folder's files."""
        # Unlike `root`, this choice never fails, and makes no folder.
        home = self.chosen if _is_open_to_us(self.chosen) else self._usual
        return Digests(home / "digests", folder, purpose)

    def mutex(self, name: str, *, wait: bool = True) -> AbstractContextManager[bool]:
        """Hold a mutex that all users of the cache share, for a `with` block."""
        return mutex.held(self.root / "locks" / name, wait=wait)

    @contextmanager
    def scratch(self, name: str | None = None) -> Iterator[Path]:
        """Yield an empty folder on the cache's file system, and then delete it."""
        self._remove_abandoned_scratch()
        name = name or f"tmp{os.urandom(8).hex()}"
        folder = self.root / "scratch" / name
        with mutex.held(folder), disk.writing_to(folder):
            try:
                disk.remove(folder)
                folder.mkdir()
                yield folder
            finally:
                disk.remove(folder)

    def new_log(self, name: str) -> Path:
        """Return the path for a new log file."""
        folder = self.root / "logs"
        folder.mkdir(parents=True, exist_ok=True)
        now = time.strftime("%Y%m%d-%H%M%S")
        return folder / f"{now}-{os.getpid()}-{name}.log"

    def items(self) -> list[Item]:
        """Return every item, the least recently used first."""
        items = []
        for kind in get_args(Kind):
            for path in _children(self.root / kind):
                with suppress(FileNotFoundError):
                    items.append(Item(kind, path, _size(path), path.stat().st_mtime))
        return sorted(items, key=lambda item: item.used)

    def prune(self, limit: int, *, spare_recent: bool = False) -> list[Item]:
        """Remove the oldest items until the rest fit, and return those removed.

        A limit of 0 removes everything. While other commands run, recent items stay,
        and so do those that they are keeping.
        """
        items = self.items()
        self._remove_abandoned_scratch()
        spare_recent = spare_recent or self._is_in_use_elsewhere()
        minimum_age = _GRACE_SECONDS if spare_recent else 0
        remove_all = limit == 0

        total = sum(item.size for item in items)
        removed = []
        for item in items:
            if total <= limit and not remove_all:
                break
            if self._discard_if_unused(item, minimum_age):
                removed.append(item)
                total -= item.size
        self._prune_memos(remove_all=remove_all and not spare_recent)
        return removed

    def _readable_roots(self) -> list[Path]:
        if self.root == self.chosen:
            return [self.root]
        return [self.root, self.chosen]

    def _is_intact(self, folder: Path) -> bool:
        try:
            checksums = records.read(Checksums, folder / _CHECKSUMS)
            digests = self.digests(folder)
            is_intact = all(
                digests.get(file.name) == file.sha256 for file in checksums.files
            )
        except (_files.UnreadableError, OSError):
            return False
        digests.save()
        return is_intact

    def _discard_if_unused(self, item: Item, minimum_age: float) -> bool:
        """Discard an item that is old enough and not being made. Return if it was."""
        with self.mutex(f"{item.kind}-{item.path.name}", wait=False) as is_held:
            age = _age(item.path)
            if not is_held or age is None or age < minimum_age:
                return False
            if self._is_kept(item.path):
                return False
            self.discard(item.path)
            return True

    def _is_kept(self, folder: Path) -> bool:
        prefix = _kept_prefix(folder)
        stems = _mutex_stems(self.root / "locks")
        return any(_is_held(stem) for stem in stems if stem.name.startswith(prefix))

    def _prune_memos(self, *, remove_all: bool) -> None:
        for memo in _children(self.root / "digests"):
            age = _age(memo)
            if age is not None and (remove_all or age > _MEMO_SECONDS):
                memo.unlink(missing_ok=True)

    def _remove_abandoned_scratch(self) -> None:
        """Delete the scratch folders of processes that were killed."""
        for folder in _mutex_stems(self.root / "scratch"):
            with mutex.held(folder, wait=False) as is_abandoned:
                if is_abandoned:
                    disk.remove(folder)

    def _is_in_use_elsewhere(self) -> bool:
        """Return whether another process holds any mutex of this cache."""
        stems = _mutex_stems(self.root / "locks")
        stems.discard(_mark_in_use(self.root))
        return any(map(_is_held, stems))


def _is_held(stem: Path) -> bool:
    with mutex.held(stem, wait=False) as is_abandoned:
        return not is_abandoned


def _kept_prefix(folder: Path) -> str:
    """Return how the name of each mutex that keeps an item starts."""
    return f"kept-{folder.parent.name}-{folder.name}-"


@cache
def _mark_in_use(root: Path) -> Path:
    """Hold a mutex until this process ends, and return its stem.

    The paths that a cache hands out are used long after the call has returned.
    """
    stem = root / "locks" / f"in-use-{os.urandom(8).hex()}"
    stack = ExitStack()
    stack.enter_context(mutex.held(stem))
    atexit.register(stack.close)
    return stem


def _write_checksums(folder: Path) -> None:
    files = tuple(
        FileHash(name=str(path.relative_to(folder)), sha256=disk.sha256(path))
        for path in sorted(disk.files_in(folder))
    )
    (folder / _CHECKSUMS).write_bytes(records.to_bytes(Checksums(files)))


def _age(path: Path) -> float | None:
    """Return the seconds since a path was last used, or None if it is gone."""
    try:
        return max(0.0, time.time() - path.stat().st_mtime)
    except FileNotFoundError:
        return None


def _size(path: Path) -> int:
    """Return the size of the files in a folder, or else that of the path itself."""
    total = 0
    for folder, _subfolders, files in os.walk(path):
        total += sum(os.lstat(f"{folder}/{name}").st_size for name in files)
    return total or path.lstat().st_size


def _children(folder: Path) -> list[Path]:
    if not os.path.isdir(folder):
        return []
    return list(folder.iterdir())


def _mutex_stems(folder: Path) -> set[Path]:
    """Return the stem of each mutex in a folder, and each folder that one guards."""
    return {folder / path.name.removesuffix(mutex.SUFFIX) for path in _children(folder)}


def _is_open_to_us(root: Path) -> bool:
    """Return whether we can write to a cache, and to each folder directly in it."""
    if not disk.is_writable(root):
        return False
    # In a shared cache, the folders that another user made may be closed to us.
    return all(os.access(child, os.W_OK) for child in _children(root))


def _spare_folder() -> Path:
    """Return a private temporary folder, since containers often run with no home."""
    spare = Path(tempfile.gettempdir(), f"cudnn-vendor-{os.getuid()}")
    spare.mkdir(mode=0o700, exist_ok=True)
    # The name can be guessed, so another user may have made the folder first.
    status = spare.lstat()
    if status.st_uid != os.getuid() or status.st_mode & _GROUP_AND_OTHERS:
        raise SettingsError(
            "the usual cache folder cannot be written to, "
            f"and {spare} is not private to you",
            "Set CUDNN_VENDOR_CACHE_DIR to a folder of your own.",
        )
    return spare
