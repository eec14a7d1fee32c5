"""The pinned, patched C++ headers, and a CMake package for them, with no compile."""

from __future__ import annotations

import re
from pathlib import Path

from .._settings import Settings
from .._source import trees
from .._source.pinned import Source
from .._store.cache import Cache
from .._system import disk, interpreter
from . import published

_DATA = Path(__file__).parent / "data"
_PACKAGE = "lib/cmake/cudnn_frontend"


def files(settings: Settings, source: Source) -> trees.Files:
    if source.checkout:
        return trees.headers(source.files)
    wheel = published.pinned(Cache(settings), interpreter.inspect(), source, settings.offline)
    return trees.headers(published.tree(wheel, source))


def include_dir(settings: Settings, source: Source) -> Path:
    if source.checkout and not source.patches:
        return source.checkout / "include"
    return _export(settings, source) / "include"


def cmake_dir(settings: Settings, source: Source) -> Path:
    return _export(settings, source) / _PACKAGE


def _export(settings: Settings, source: Source) -> Path:
    """The folder is named by its content, so a build system sees a new pin as a new path."""
    numbers = ".".join(re.findall(r"\d+", source.version)[:3]).encode()
    package = {
        f"{_PACKAGE}/{path.name}": path.read_bytes().replace(b"@VERSION@", numbers)
        for path in _DATA.glob("cudnn_frontend-config*.cmake")
    }
    content = {**files(settings, source), **package}
    name = f"{source.version}-{trees.digests(content)[0][:16]}"
    return Cache(settings).ensure("include", name, lambda to: disk.write_tree(to, content))
