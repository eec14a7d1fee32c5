"""Write files so that a crash leaves the old content or the new, and hold locks."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from cudnn_vendor._records import FORMAT

from . import report


def sha256(path: Path) -> str:
    digest = hashlib.sha256()
    with open(path, "rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()


def digest_of(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def record_bytes(record: Mapping[str, object]) -> bytes:
    """A numbered JSON record, as every one of our formats is written."""
    return json.dumps({"format": FORMAT, **record}, indent=2).encode() + b"\n"


def write(path: Path, data: bytes) -> None:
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


def remove(path: Path) -> None:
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
