"""Write files so that a crash leaves the old content or the new."""

import ctypes
import errno
import hashlib
import json
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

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


def is_writable(folder: Path) -> bool:
    """Whether the folder can be written to, or could be created."""
    existing = next(path for path in (folder, *folder.parents) if os.path.exists(path))
    return existing.is_dir() and os.access(existing, os.W_OK | os.X_OK)


@contextmanager
def _replacing(path: Path) -> Iterator[Path]:
    """A file to write, which then takes the place of `path` in one step."""
    partial = path.with_name(f".{path.name}.{os.urandom(4).hex()}.partial")
    try:
        with writing_to(path.parent):
            yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write(path: Path, data: bytes, *, durable: bool = True) -> None:
    """Replace a file in one step, keeping its mode, its owner and any link to it."""
    path = Path(os.path.realpath(path))
    path.parent.mkdir(parents=True, exist_ok=True)
    with _replacing(path) as partial, open(partial, "wb") as file:
        file.write(data)
        file.flush()
        if durable:
            os.fsync(file.fileno())
        if path.exists():
            with suppress(OSError):  # only root may give a file away
                os.chown(partial, path.stat().st_uid, path.stat().st_gid)
            partial.chmod(path.stat().st_mode)


def remove_partial(folder: Path) -> None:
    """Remove what a killed `write` left in a folder."""
    for path in folder.glob(f".*.{'[0-9a-f]' * 8}.partial"):
        path.unlink()


def write_tree(folder: Path, files: Mapping[str, bytes]) -> None:
    """Write files with modes that depend on nothing but their content."""
    for name, data in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
        path.chmod(0o755 if data.startswith((b"#!", b"\x7fELF")) else 0o644)


def copy(source: Path, target: Path) -> None:
    """Copy a large file, so that it appears whole."""
    with _replacing(target) as partial:
        shutil.copyfile(source, partial)


def exchange(one: Path, other: Path) -> None:
    """Swap what two paths hold; one of them may hold nothing. On failure, nothing has changed."""
    swap = getattr(ctypes.CDLL(None), "renameat2", None)
    if not os.path.lexists(other):
        move(one, other)
    elif not os.path.lexists(one):
        move(other, one)
    elif not swap or swap(
        _AT_FDCWD, bytes(one), _AT_FDCWD, bytes(other), _RENAME_EXCHANGE
    ):
        # NFS cannot exchange, nor can overlayfs with a lower layer, so there is a short gap.
        aside = one.with_name(f"{one.name}.old")
        move(other, aside)
        try:
            move(one, other)
        finally:
            move(aside, one if os.path.lexists(other) else other)


def move(old: Path, new: Path) -> None:
    """Rename, or else copy and delete: a folder of a container's image cannot be renamed."""
    new.parent.mkdir(parents=True, exist_ok=True)
    try:
        old.rename(new)
        return
    except OSError as error:
        if error.errno not in (errno.EXDEV, errno.EBUSY):
            raise
    if old.is_symlink() or not old.is_dir():
        shutil.move(old, new)
        return
    shutil.copytree(old, new, symlinks=True, dirs_exist_ok=True)
    try:
        shutil.rmtree(old)
    except BaseException:
        shutil.copytree(new, old, symlinks=True, dirs_exist_ok=True)
        raise


@contextmanager
def writing_to(folder: Path) -> Iterator[None]:
    """A failed write() names no file. This names the folder, so that the remedy can."""
    try:
        yield
    except OSError as error:
        if error.errno and not error.filename:
            error.filename = str(folder)
        raise


def files_in(folder: Path) -> Iterator[Path]:
    """Every file below a folder. Links to folders are not followed."""
    return (Path(at, name) for at, _, names in os.walk(folder) for name in names)


def remove(path: Path) -> None:
    """Delete a file, a link or a folder, if it is there."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)
