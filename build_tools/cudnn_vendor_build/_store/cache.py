"""The cache folder: items that appear whole, are verified on read, and are pruned oldest first."""

from __future__ import annotations

import os
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from cudnn_vendor import _records

from .._settings import Settings
from .._system import disk, report
from .._system.errors import SettingsError

KINDS = ("wheels", "published", "include", "headers", "environments", "apart", "logs", "pip")
_CHECKSUMS = "contents.json"
_CHECKSUMS_SHAPE = {"files": [{"name": str, "sha256": str}]}
_GRACE_SECONDS = 3600  # another process may be using an item that it found this recently


class Item(NamedTuple):
    kind: str
    path: Path
    size: int
    used: float


class Cache:
    def __init__(self, settings: Settings) -> None:
        self.root = _folder(settings) / f"v{_records.FORMAT}"
        self.limit = settings.cache_limit

    def lock(self, name: str, *, wait: bool = True) -> AbstractContextManager[bool]:
        return disk.locked(self.root / "locks" / name, wait=wait)

    def get(self, kind: str, name: str) -> Path | None:
        """An item's folder, if it is there and undamaged."""
        folder = self.root / kind / name
        if not folder.exists():
            return None
        try:
            checksums = _records.parse_record(
                _records.read_bytes(folder / _CHECKSUMS), _CHECKSUMS, _CHECKSUMS_SHAPE
            )
            if all(disk.sha256(folder / f["name"]) == f["sha256"] for f in checksums["files"]):
                with suppress(OSError):
                    os.utime(folder)
                return folder
        except (_records.UnreadableError, OSError):
            pass
        report.warn(f"the cache entry {folder} is damaged, so it is thrown away")
        self.discard(folder)
        return None

    def put(self, kind: str, name: str, fill: Callable[[Path], object]) -> Path:
        """Make an item. The caller holds a lock that covers its name."""
        folder = self.root / kind / name
        with self.scratch() as scratch:
            draft = scratch / "item"
            draft.mkdir()
            fill(draft)
            files = [
                {"name": str(path.relative_to(draft)), "sha256": disk.sha256(path)}
                for path in sorted(draft.rglob("*"))
                if path.is_file()
            ]
            (draft / _CHECKSUMS).write_bytes(disk.record_bytes({"files": files}))
            self.discard(folder)
            folder.parent.mkdir(exist_ok=True)
            draft.rename(folder)
        self.prune(self.limit, _GRACE_SECONDS)
        return folder

    def ensure(self, kind: str, name: str, fill: Callable[[Path], object]) -> Path:
        with self.lock(f"{kind}-{name}"):
            return self.get(kind, name) or self.put(kind, name, fill)

    def discard(self, path: Path) -> None:
        """Rename before deleting, so that nobody sees half an item."""
        if path.exists():
            with self.scratch() as scratch, suppress(FileNotFoundError):
                path.rename(scratch / "discarded")

    @contextmanager
    def scratch(self, name: str | None = None) -> Iterator[Path]:
        """An empty folder on the cache's file system. One left by a killed process is swept up."""
        self._sweep()
        folder = self.root / "scratch" / (name or "tmp" + os.urandom(8).hex())
        with self.lock(f"scratch-{folder.name}"):
            try:
                disk.remove(folder)
                folder.mkdir(parents=True)
                yield folder
            finally:
                self._clear(folder)

    def _sweep(self) -> None:
        for folder in _children(self.root / "scratch"):
            with self.lock(f"scratch-{folder.name}", wait=False) as abandoned:
                if abandoned:
                    self._clear(folder)

    def _clear(self, folder: Path) -> None:
        disk.remove(folder)
        if folder.name.startswith("tmp"):  # a name that is never used again
            (self.root / "locks" / f"scratch-{folder.name}").unlink(missing_ok=True)

    def new_log(self, name: str) -> Path:
        path = self.root / "logs" / f"{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}-{name}.log"
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def items(self) -> list[Item]:
        """Every item, the least recently used first."""
        found = []
        for kind in KINDS:
            for path in _children(self.root / kind):
                with suppress(FileNotFoundError):
                    parts = [Path(at, name) for at, _, names in os.walk(path) for name in names]
                    size = sum(part.lstat().st_size for part in parts or [path])
                    found.append(Item(kind, path, size, path.stat().st_mtime))
        return sorted(found, key=lambda item: item.used)

    def prune(self, limit: int, grace: float = 0) -> list[Item]:
        """Remove the oldest items until the rest fit, sparing those in use."""
        items, removed = self.items(), []
        total = sum(item.size for item in items)
        self._sweep()
        # A build reads headers and an environment for minutes, and holds no lock on them.
        busy = bool(_children(self.root / "scratch"))
        for item in items:
            if limit and total <= limit:
                break
            if time.time() - item.used < (_GRACE_SECONDS if busy else grace):
                continue
            with self.lock(f"{item.kind}-{item.path.name}", wait=False) as idle:
                if idle:
                    self.discard(item.path)
                    removed.append(item)
                    total -= item.size
        return removed


def _children(folder: Path) -> list[Path]:
    return list(folder.iterdir()) if folder.is_dir() else []


def is_writable(folder: Path) -> bool:
    """Whether the folder can be written to, or could be created."""
    existing = next(path for path in (folder, *folder.parents) if os.path.exists(path))
    return existing.is_dir() and os.access(existing, os.W_OK | os.X_OK)


def _folder(settings: Settings) -> Path:
    if settings.cache_dir:
        if not is_writable(settings.cache_dir):
            raise SettingsError(
                f"the cache folder {settings.cache_dir} cannot be written to",
                "Set `cache-dir` to another. To read a shared cache, name it as `remote-cache`.",
            )
        return settings.cache_dir
    from platformdirs import user_cache_path

    if is_writable(usual := user_cache_path("cudnn-vendor").absolute()):
        return usual
    # Containers often run with no home. The name can be guessed, so check whose the folder is.
    spare = Path(tempfile.gettempdir(), f"cudnn-vendor-{os.getuid()}")
    spare.mkdir(mode=0o700, exist_ok=True)
    status = spare.lstat()
    if status.st_uid != os.getuid() or status.st_mode & 0o077:
        raise SettingsError(
            f"{usual} cannot be written to, and {spare} is not private to you",
            "Set CUDNN_VENDOR_CACHE_DIR to a folder of your own.",
        )
    return spare
