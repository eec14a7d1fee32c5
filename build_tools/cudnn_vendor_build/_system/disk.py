"""Write files so that a crash leaves the old content or the new, and hold locks."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from cudnn_vendor._records import FORMAT
from cudnn_vendor._value import Value

from . import report

_AT_FDCWD, _RENAME_EXCHANGE = -100, 2


def sha256(path: str | Path) -> str:
    digest = hashlib.sha256()
    with open(path, "rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()


def digest_of(value: object) -> str:
    """The SHA-256 of plain data."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def plain(value: object) -> object:
    """A record as JSON data, without the fields that hold their default."""
    if isinstance(value, Value):
        fields = {name: getattr(value, name) for name in value.FIELDS}
        return {n: plain(v) for n, v in fields.items() if v != value.DEFAULTS.get(n, ...)}
    return [plain(item) for item in value] if isinstance(value, tuple) else value


def record_bytes(record: Value) -> bytes:
    """A numbered JSON record, as every one of our formats is written."""
    fields = plain(record)
    assert isinstance(fields, dict)
    return json.dumps({"format": FORMAT, **fields}, indent=2).encode() + b"\n"


def is_writable(folder: Path) -> bool:
    """Whether the folder can be written to, or could be created."""
    existing = next(path for path in (folder, *folder.parents) if os.path.exists(path))
    return existing.is_dir() and os.access(existing, os.W_OK | os.X_OK)


def write(path: Path, data: bytes) -> None:
    """Replace a file in one step, keeping its mode and any link to it."""
    path = Path(os.path.realpath(path))
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.urandom(4).hex()}.partial")
    try:
        with open(partial, "wb") as file:
            file.write(data)
            os.fsync(file.fileno())
        if path.exists():
            partial.chmod(path.stat().st_mode)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_tree(folder: Path, files: Mapping[str, bytes]) -> None:
    """Write files with modes that depend on nothing but their content."""
    for name, data in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
        path.chmod(0o755 if data.startswith((b"#!", b"\x7fELF")) else 0o644)


def copy(source: Path, target: Path) -> None:
    """Copy a large file, so that it appears whole."""
    import shutil

    partial = target.with_name(f".{target.name}.{os.urandom(4).hex()}.partial")
    try:
        shutil.copyfile(source, partial)
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def copy_into(source: str, target: BinaryIO) -> None:
    """Copy in the kernel, which shares the blocks where the file system can."""
    with open(source, "rb", buffering=0) as file:
        try:
            while os.copy_file_range(file.fileno(), target.fileno(), 1 << 30):
                pass
        except (OSError, AttributeError):  # not every kernel and C library has it
            target.write(file.read())


def exchange(new: Path, old: Path) -> None:
    """Put `new` at `old`'s path. What was there, if anything, ends up at `new`'s."""
    import ctypes

    if not os.path.lexists(old):
        new.rename(old)
        return
    swap = getattr(ctypes.CDLL(None), "renameat2", None)
    if swap and swap(_AT_FDCWD, bytes(new), _AT_FDCWD, bytes(old), _RENAME_EXCHANGE) == 0:
        return
    aside = new.with_name(f"{new.name}.old")  # NFS cannot exchange, so there is a short gap
    old.rename(aside)
    try:
        new.rename(old)
    finally:
        aside.rename(new if os.path.lexists(old) else old)


def remove(path: Path) -> None:
    """Delete a file, a link or a folder, if it is there."""
    import shutil

    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)


@contextmanager
def locked(path: Path, *, wait: bool = True) -> Iterator[bool]:
    """Hold a lock that the kernel frees if we die. Yields False if it is busy and not `wait`."""
    from filelock import FileLock, Timeout

    path.parent.mkdir(parents=True, exist_ok=True)
    lock, waited = FileLock(path, mode=0o666), 0
    while not lock.is_locked:
        try:
            lock.acquire(timeout=1 if wait else 0, poll_interval=0.02)
        except Timeout:
            if not wait:
                break
            if (waited := waited + 1) % 60 == 1:
                report.note(f"Waiting for another cudnn-vendor, which holds {path}")
    try:
        yield lock.is_locked
    finally:
        lock.release()
