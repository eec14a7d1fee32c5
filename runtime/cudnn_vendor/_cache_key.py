"""Make a key for a cache of compiled kernels, from the frontend's content."""

import base64
import csv
import hashlib
import os
import time
from functools import lru_cache
from pathlib import Path

from ._checkouts import CHECKOUT_PACKAGE
from ._copies import Copy, sha256_of
from ._dsl import installed_dsl
from ._errors import CACHE_SIZE
from ._libraries import mapped_files
from ._memory import modified_ns
from ._versions import version_in_source

_SHIM_IMPORTED_NS = time.time_ns()


def cache_key(copy: Copy | None, backend: str | None) -> str:
    """Return a key that changes with the frontend's files, the backend and the DSL."""
    dsl = installed_dsl()
    facts: list[object] = [dsl.faults if dsl else None]
    if copy:
        facts += [copy.build.version, *_content_of_copy(copy)]
    digest = hashlib.sha256(ascii(facts).encode()).hexdigest()
    return f"{digest:.32}-{backend}-{dsl.version if dsl else None}"


def _content_of_copy(copy: Copy) -> list[object]:
    if copy.folder is None:
        return []
    packages = [copy.folder]
    if copy.editable:
        packages.append(copy.editable.folder / CHECKOUT_PACKAGE)

    content: list[object] = []
    for package in packages:
        files = _files_of_package(package)
        content.append(digest_of_files(package, files))
        if _was_replaced(copy, package) or _was_edited(files):
            # This process may run other code than is on disk, so it shares no key.
            content.append((os.getpid(), _SHIM_IMPORTED_NS))
    return content


def _files_of_package(package: Path) -> tuple[tuple[str, int], ...]:
    """List each file with its time, leaving out what Python and editors put there."""
    files = []
    for folder, subfolders, names in os.walk(package):
        subfolders[:] = [name for name in subfolders if name != "__pycache__"]
        for name in names:
            path = os.path.join(folder, name)
            if not name.startswith(".") and ".pyc" not in name and os.path.isfile(path):
                files.append((path, modified_ns(path) or 0))
    return tuple(sorted(files))


@lru_cache(CACHE_SIZE)
def digest_of_files(package: Path, files: tuple[tuple[str, int], ...]) -> str:
    """Hash some files' names and content. Their times only expire the cache."""
    digest = hashlib.sha256()
    for path, _ in files:
        name = os.path.relpath(path, package)
        try:
            content = sha256_of(Path(path))
        except OSError:
            content = _hash_when_installed(package, name)
        if content:
            digest.update(os.fsencode(f"{name}\0{content}\0"))
    return digest.hexdigest()


def _hash_when_installed(package: Path, name: str) -> str:
    """Return the hash that the installer recorded for a file, or "" for none."""
    for record in package.parent.glob("nvidia_cudnn_frontend-*.dist-info/RECORD"):
        for row in csv.reader(record.read_text("utf-8").splitlines()):
            if row and row[0] == f"cudnn/{name}":
                encoded = row[1].removeprefix("sha256=")
                return base64.urlsafe_b64decode(f"{encoded}==").hex()
    return ""


def _was_edited(files: tuple[tuple[str, int], ...]) -> bool:
    now = time.time_ns()
    return any(_SHIM_IMPORTED_NS < modified <= now for _, modified in files)


def _was_replaced(copy: Copy, package: Path) -> bool:
    """Return whether another frontend was installed after this one was imported."""
    for module in mapped_files("_compiled_module"):
        if module.endswith(" (deleted)"):
            return True
    init_file = package / "__init__.py"
    if not os.access(init_file, os.R_OK):
        return False
    source = init_file.read_text("utf-8-sig", "replace")
    return version_in_source(source) != copy.build.version
