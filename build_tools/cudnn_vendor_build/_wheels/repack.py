"""Make a wheel that says what it is, from a compiled module and the pinned package.

A fresh compile and a reused module both end here, so they give the same bytes. What did not change
is copied from the old wheel still compressed.
"""

import re
from pathlib import Path

from .._formats import records
from .._formats.records import Module, OwnFile, Provenance
from .._formats.wheel_reader import PROVENANCE, Wheel
from .._formats.wheel_writer import Writer
from .._pin import trees
from . import contents


def write(
    folder: Path,
    base: Wheel,
    tree: trees.Tree,
    version: str,
    provenance: Provenance,
    own_files: list[str],
) -> Path:
    """Put the wheel in a folder. All that is not the package's own source comes from `base`."""
    stem = f"nvidia_cudnn_frontend-{version}"
    copied, written = _files_of_wheel(base, tree, provenance.module, stem)

    def hash_of(name: str) -> str | None:
        if name in written:
            return trees.sha256(written[name])
        return base.hashes[copied[name]] if name in copied else None

    hashes = tuple(OwnFile(name, hash_of(name)) for name in own_files)
    written[PROVENANCE] = records.to_bytes(provenance._replace(own_files=hashes))
    line = f"Version: {version}".encode()
    metadata = re.sub(rb"(?m)^Version:.*$", line, base.metadata(), count=1)
    written[f"{stem}.dist-info/METADATA"] = metadata

    tags = base.path.name.split("-")[-3:]
    path = folder / "-".join([stem, *tags])
    with Writer(path, f"{stem}.dist-info") as wheel:
        # By convention, a wheel's metadata comes last.
        for name in sorted(
            {*copied, *written}, key=lambda name: (name.startswith(stem), name)
        ):
            if name in written:
                in_package = trees.in_package(f"python/{name}")
                executable = (
                    in_package and name in base.hashes and base.is_executable(name)
                )
                wheel.add(name, written[name], executable=executable)
            else:
                wheel.copy(name, base, copied[name])
    return path


def _files_of_wheel(
    base: Wheel, tree: trees.Tree, module: Module, stem: str
) -> tuple[dict[str, str], dict[str, bytes]]:
    """Return the files to copy, each with its name in `base`, and the files to write."""
    old = trees.of_wheel(base)
    old_stem = base.info.removesuffix(".dist-info")
    replaced = {name for name in old if trees.in_package(name)} - set(module.generated)
    copied = {
        name.replace(f"{old_stem}.", f"{stem}.", 1): name
        for name in base.hashes
        if f"python/{name}" not in replaced
    }
    written = {}
    package = contents.shipped(module, tree, old)
    for source in package:
        name = source.removeprefix("python/")
        if package.hashes[source] == old.hashes.get(source):
            copied[name] = name
        else:
            written[name] = package[source]
    return copied, written
