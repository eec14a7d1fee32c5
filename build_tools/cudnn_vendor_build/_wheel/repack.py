"""Make a wheel that says what it is, from a compiled module and the pinned Python files.

A fresh compile and a reused module both end here, so they give the same bytes.
"""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

from .._compile.keys import Key
from .._source import trees
from .._source.pinned import Source
from .._store import wheelfile
from .._store.cache import Cache
from .._system import disk


def store(
    cache: Cache,
    name: str,
    base: trees.Files,
    tree: trees.Files,
    source: Source,
    key: Key,
    module: dict[str, Any],
) -> Path:
    provenance = {**source.record(), "edited": source.edited, "key": key.whole, "module": module}
    files = {
        **_renumber(base, source.local_version),
        **{path.removeprefix("python/"): tree[path] for path in tree if trees.is_python(path)},
        wheelfile.PROVENANCE: disk.record_bytes(provenance),
    }

    def fill(folder: Path) -> None:
        with cache.scratch() as scratch:
            wheelfile.pack(files, scratch, folder)

    return next(cache.put("wheels", name, fill).glob("*.whl"))


def _renumber(base: trees.Files, version: str) -> dict[str, bytes]:
    """The base wheel under a new version, without its Python files."""
    metadata = wheelfile.info_name(base, "METADATA")
    old = metadata.partition("/")[0].removesuffix(".dist-info")
    new = f"nvidia_cudnn_frontend-{version}"
    files = {
        new + name.removeprefix(old) if name.startswith(f"{old}.") else name: data
        for name, data in base.items()
        if not trees.is_python(f"python/{name}")
    }
    line = f"Version: {version}".encode()
    files[f"{new}.dist-info/METADATA"] = re.sub(rb"(?m)^Version:.*$", line, base[metadata], count=1)
    return files
