"""The cache folder: items that appear whole, are verified on read, and are pruned oldest first."""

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
    "sources",
    "include",
    "headers",
    "requirements",
    "environments",
    "apart",
    "logs",
    "pip",
]
_CHECKSUMS = "contents.json"
_GRACE_SECONDS = (
    3600  # another process may be using an item that it found this recently
)
_MEMO_SECONDS = 30 * 86400


class Checksums(NamedTuple):
    files: tuple[FileHash, ...]


class Item(NamedTuple):
    kind: Kind
    path: Path
    size: int
    used: float


class Cache:
    """Reads the chosen folder. Writes there too if it can, and otherwise to one of the user's."""

    def __init__(self, settings: Settings) -> None:
        self._named = settings.cache_dir
        self.limit = settings.cache_limit
        self._usual = user_cache_path("cudnn-vendor").absolute() / f"v{FORMAT}"
        self.chosen = (settings.cache_dir or self._usual.parent) / self._usual.name

    @cached_property
    def root(self) -> Path:
        """The folder that is written to."""
        if _is_ours(self.chosen):
            return self.chosen
        if self._named and not os.path.isdir(self.chosen):
            raise SettingsError(
                f"the cache folder {self._named} cannot be written to",
                "Set `cache-dir` to another.",
            )
        return (
            self._usual if _is_ours(self._usual) else _spare_folder() / self.chosen.name
        )

    def digests(self, folder: Path, purpose: str = "sha256") -> Digests:
        home = self.chosen if _is_ours(self.chosen) else self._usual
        return Digests(home / "digests", folder, purpose)

    def mutex(self, name: str, *, wait: bool = True) -> AbstractContextManager[bool]:
        return mutex.held(self.root / "locks" / name, wait=wait)

    def names(self, kind: Kind, pattern: str) -> list[str]:
        """The names of the items that match a glob."""
        roots = {self.root, self.chosen}
        return sorted(
            {path.name for root in roots for path in (root / kind).glob(pattern)}
        )

    def get(self, kind: Kind, name: str) -> Path | None:
        """An item's folder, if it is there and undamaged."""
        _mark_in_use(self.root)
        for root in dict.fromkeys([self.root, self.chosen]):
            folder = root / kind / name
            if not os.path.exists(folder):
                continue
            with suppress(OSError):
                os.utime(folder)
            if self._is_intact(folder):
                return folder
            report.warn(f"the cache entry {folder} is damaged, so it is not used")
            self.discard(folder)
        return None

    def _is_intact(self, folder: Path) -> bool:
        try:
            listed, digests = (
                records.read(Checksums, folder / _CHECKSUMS),
                self.digests(folder),
            )
            intact = all(digests.get(file.name) == file.sha256 for file in listed.files)
        except (_files.UnreadableError, OSError):
            return False
        digests.save()
        return intact

    def put(self, kind: Kind, name: str, fill: Callable[[Path], object]) -> Path:
        """Make an item. The caller holds a mutex that covers its name."""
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
            paths = sorted(disk.files_in(draft))
            files = tuple(
                FileHash(str(at.relative_to(draft)), disk.sha256(at)) for at in paths
            )
            (draft / _CHECKSUMS).write_bytes(records.to_bytes(Checksums(files)))
            self.discard(folder)
            folder.parent.mkdir(exist_ok=True)
            draft.rename(folder)
        self.prune(self.limit, spare_recent=True)
        return folder

    def ensure(self, kind: Kind, name: str, fill: Callable[[Path], object]) -> Path:
        """Get an item, or make it."""
        with self.mutex(f"{kind}-{name}"):
            return self.get(kind, name) or self.put(kind, name, fill)

    def discard(self, path: Path) -> None:
        """Rename before deleting, so that nobody sees half an item."""
        if path.exists() and path.is_relative_to(self.root):
            with self.scratch() as scratch, suppress(OSError):
                path.rename(scratch / "discarded")
            disk.remove(path)  # overlayfs cannot rename a folder of a container's image

    @contextmanager
    def scratch(self, name: str | None = None) -> Iterator[Path]:
        """An empty folder on the cache's file system. One left by a killed process is swept up."""
        self._sweep()
        folder = self.root / "scratch" / (name or "tmp" + os.urandom(8).hex())
        with mutex.held(folder), disk.writing_to(folder):
            try:
                disk.remove(folder)
                folder.mkdir()
                yield folder
            finally:
                disk.remove(folder)

    def _sweep(self) -> None:
        for folder in _stems(self.root / "scratch"):
            with mutex.held(folder, wait=False) as abandoned:
                if abandoned:
                    disk.remove(folder)

    def _is_in_use_elsewhere(self) -> bool:
        for stem in _stems(self.root / "locks") - {_mark_in_use(self.root)}:
            with mutex.held(stem, wait=False) as abandoned:
                if not abandoned:
                    return True
        return False

    def new_log(self, name: str) -> Path:
        path = (
            self.root
            / "logs"
            / f"{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}-{name}.log"
        )
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def items(self) -> list[Item]:
        """Every item, the least recently used first."""
        found = []
        for kind in get_args(Kind):
            for path in _children(self.root / kind):
                with suppress(FileNotFoundError):
                    found.append(Item(kind, path, _size(path), path.stat().st_mtime))
        return sorted(found, key=lambda item: item.used)

    def prune(self, limit: int, *, spare_recent: bool = False) -> list[Item]:
        """Remove the oldest items until the rest fit. While others run, recent ones are spared."""
        items, removed = self.items(), []
        total = sum(item.size for item in items)
        self._sweep()
        spare_recent = spare_recent or self._is_in_use_elsewhere()
        for item in items:
            if limit and total <= limit:
                break
            with self.mutex(f"{item.kind}-{item.path.name}", wait=False) as idle:
                if idle and _age(item.path) >= _GRACE_SECONDS * spare_recent:
                    self.discard(item.path)
                    removed.append(item)
                    total -= item.size
        for memo in _children(self.root / "digests"):
            if not (limit or spare_recent) or _age(memo) > _MEMO_SECONDS:
                memo.unlink(missing_ok=True)
        return removed


@cache
def _mark_in_use(root: Path) -> Path:
    """Hold a mutex until this process ends, since the paths that we return outlive a call."""
    stem, stack = root / "locks" / f"in-use-{os.urandom(8).hex()}", ExitStack()
    stack.enter_context(mutex.held(stem))
    atexit.register(stack.close)
    return stem


def _age(path: Path) -> float:
    try:
        return max(0.0, time.time() - path.stat().st_mtime)
    except FileNotFoundError:
        return -1


def _size(path: Path) -> int:
    walked = (f"{at}/{name}" for at, _, names in os.walk(path) for name in names)
    return sum(os.lstat(part).st_size for part in walked) or path.lstat().st_size


def _children(folder: Path) -> list[Path]:
    return list(folder.iterdir()) if os.path.isdir(folder) else []


def _stems(folder: Path) -> set[Path]:
    """The name of each mutex in a folder, and of each folder that one guards."""
    return {Path(str(path).removesuffix(mutex.SUFFIX)) for path in _children(folder)}


def _is_ours(root: Path) -> bool:
    """Another user's folders inside a shared one may be closed to us, even if it is open."""
    return disk.is_writable(root) and all(
        os.access(at, os.W_OK) for at in _children(root)
    )


def _spare_folder() -> Path:
    """Containers often run with no home. The name can be guessed, so check whose the folder is."""
    spare = Path(tempfile.gettempdir(), f"cudnn-vendor-{os.getuid()}")
    spare.mkdir(mode=0o700, exist_ok=True)
    status = spare.lstat()
    if status.st_uid != os.getuid() or status.st_mode & 0o077:
        raise SettingsError(
            f"the usual cache folder cannot be written to, and {spare} is not private to you",
            "Set CUDNN_VENDOR_CACHE_DIR to a folder of your own.",
        )
    return spare
