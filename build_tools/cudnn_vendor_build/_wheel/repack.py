"""Make a wheel that says what it is, from a compiled module and the pinned package.

A fresh compile and a reused module both end here, so they give the same bytes. What did not change
is copied from the old wheel still compressed.
"""

import re
from pathlib import Path

from .._archive.wheelfile import PROVENANCE, Wheel
from .._archive.wheelwriter import Writer
from .._source import trees
from .._system import formats
from .._system.formats import Provenance
from . import contents


def write(
    folder: Path, base: Wheel, tree: trees.Tree, version: str, provenance: Provenance
) -> Path:
    """Put the wheel in a folder. All that is not the package's own source comes from `base`."""
    old = trees.of_wheel(base)
    package = contents.shipped(provenance.module, tree, old)
    replaced = {name for name in old if trees.in_package(name)} - {
        *provenance.module.generated
    }
    stem, old_stem = (
        f"nvidia_cudnn_frontend-{version}",
        base.info.removesuffix(".dist-info"),
    )
    kept = (name for name in base.hashes if f"python/{name}" not in replaced)
    copied = {name.replace(f"{old_stem}.", f"{stem}.", 1): name for name in kept}
    line = f"Version: {version}".encode()
    metadata = re.sub(rb"(?m)^Version:.*$", line, base.metadata(), count=1)
    written = {
        f"{stem}.dist-info/METADATA": metadata,
        PROVENANCE: formats.to_bytes(provenance),
    }
    names = {*copied, *written, *(name.removeprefix("python/") for name in package)}

    path = folder / "-".join([stem, *base.path.name.split("-")[-3:]])
    with Writer(path, f"{stem}.dist-info") as wheel:
        for name in sorted(names, key=lambda name: (name.startswith(stem), name)):
            source = f"python/{name}"
            if name in written:
                wheel.add(name, written[name])
            elif source not in package or package.hashes[source] == old.hashes.get(
                source
            ):
                wheel.copy(name, base, copied.get(name, name))
            else:
                executable = source in old and base.is_executable(name)
                wheel.add(name, package[source], executable=executable)
    return path
