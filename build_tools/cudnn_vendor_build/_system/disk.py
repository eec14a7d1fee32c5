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

# These are from Linux's <fcntl.h> and <linux/fs.h>.
_AT_FDCWD = -100
_RENAME_EXCHANGE = 2

_BLOCK_BYTES = 1 << 20
# A script and a compiled program start with these.
_EXECUTABLE_STARTS = (b"#!", b"\x7fELF")
# A file that is being written has this many random hex digits in its name.
_PARTIAL_DIGITS = 8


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
            _copy_owner_and_mode(path, partial)


def _copy_owner_and_mode(source: Path, target: Path) -> None:
    status = source.stat()
    # Only root may give a file away.
    with suppress(OSError):
        os.chown(target, status.st_uid, status.st_gid)
    target.chmod(status.st_mode)


def copy(source: Path, target: Path) -> None:
    """Copy a large file, so that it appears whole."""
    with _replacing(target) as partial:
        shutil.copyfile(source, partial)


@contextmanager
def _replacing(path: Path) -> Iterator[Path]:
    """Yield a file to write, which then takes the place of `path` in one step."""
    digits = os.urandom(_PARTIAL_DIGITS // 2).hex()
    partial = path.with_name(f".{path.name}.{digits}.partial")
    try:
        with writing_to(path.parent):
            yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def remove_partial(folder: Path) -> None:
    """Remove what a killed `write` left in a folder."""
    digits = "[0-9a-f]" * _PARTIAL_DIGITS
    for path in folder.glob(f".*.{digits}.partial"):
        path.unlink()


@contextmanager
def writing_to(folder: Path) -> Iterator[None]:
    """Name the folder in the error of a failed write(), which names no file itself."""
    try:
        yield
    except OSError as error:
        if error.errno and not error.filename:
            error.filename = str(folder)
        raise


def write_tree(folder: Path, files: Mapping[str, bytes]) -> None:
    """Write files with modes that depend on nothing but their content."""
    for name, data in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
        path.chmod(0o755 if data.startswith(_EXECUTABLE_STARTS) else 0o644)


def exchange(one: Path, other: Path) -> None:
    """Swap what two paths hold. On failure, nothing has changed.

    One of them may hold nothing.
    """
    if not os.path.lexists(other):
        move(one, other)
    elif not os.path.lexists(one):
        move(other, one)
    elif not _exchange_in_one_step(one, other):
        _exchange_by_moves(one, other)


def _exchange_in_one_step(one: Path, other: Path) -> bool:
    """Ask the kernel to swap two paths, and return whether it did.

    NFS cannot, nor can overlayfs with a lower layer.
    """
    rename = getattr(ctypes.CDLL(None), "renameat2", None)
    if rename is None:
        return False
    code: int = rename(_AT_FDCWD, bytes(one), _AT_FDCWD, bytes(other), _RENAME_EXCHANGE)
    return code == 0


def _exchange_by_moves(one: Path, other: Path) -> None:
    """Swap two paths, with a short gap in which `other` holds nothing."""
    aside = one.with_name(f"{one.name}.old")
    move(other, aside)
    try:
        move(one, other)
    finally:
        has_arrived = os.path.lexists(other)
        move(aside, one if has_arrived else other)


def move(old: Path, new: Path) -> None:
    """Rename, or else copy and delete: a container image's folder cannot be renamed."""
    new.parent.mkdir(parents=True, exist_ok=True)
    try:
        old.rename(new)
        return
    except OSError as error:
        if error.errno not in (errno.EXDEV, errno.EBUSY):
            raise
    if _is_real_folder(old):
        _move_folder_by_copying(old, new)
    else:
        shutil.move(old, new)


def _move_folder_by_copying(old: Path, new: Path) -> None:
    shutil.copytree(old, new, symlinks=True, dirs_exist_ok=True)
    try:
        shutil.rmtree(old)
    except BaseException:
        # Put back what has been deleted so far.
        shutil.copytree(new, old, symlinks=True, dirs_exist_ok=True)
        raise


def remove(path: Path) -> None:
    """Delete a file, a link or a folder, if it is there."""
    if _is_real_folder(path):
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)


def _is_real_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


def files_in(folder: Path) -> Iterator[Path]:
    """Yield every file below a folder. Links to folders are not followed."""
    for parent, _, names in os.walk(folder):
        for name in names:
            yield Path(parent, name)


def is_writable(folder: Path) -> bool:
    """Return whether the folder can be written to, or could be created."""
    existing = next(path for path in (folder, *folder.parents) if os.path.exists(path))
    return existing.is_dir() and os.access(existing, os.W_OK | os.X_OK)


def sha256(path: str | Path) -> str:
    """Return the SHA-256 of a file, in hex."""
    digest = hashlib.sha256()
    with open(path, "rb") as file:
        while block := file.read(_BLOCK_BYTES):
            digest.update(block)
    return digest.hexdigest()


def digest_of(value: object) -> str:
    """Return the SHA-256 of anything that JSON can hold, in hex."""
    text = json.dumps(value, sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()
