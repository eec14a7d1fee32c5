"""Make a wheel that says what it is, from a compiled module and the pinned package.

A fresh compile and a reused module both end here, so they give the same bytes. What
did not change is copied from the old wheel still compressed.
"""

import re
from pathlib import Path
from typing import NamedTuple

from .._formats import records
from .._formats.records import CompiledModule, OwnFile, Provenance
from .._formats.wheel_reader import PROVENANCE, Wheel
from .._formats.wheel_writer import Writer
from .._pin import frontend_pyproject, trees
from . import contents


class _NewFiles(NamedTuple):
    """The files of the new wheel. One that is in both tables is written."""

    copied: dict[str, str]  # each with its name in the old wheel
    written: dict[str, bytes]  # each with its content


def write(
    folder: Path,
    base: Wheel,
    tree: trees.Tree,
    version: str,
    provenance: Provenance,
    own_files: list[str],
) -> Path:
    """Put the wheel in a folder. All but the package's own source comes from `base`."""
    stem = f"nvidia_cudnn_frontend-{version}"
    files = _choose_files(base, tree, provenance.module, stem)
    hashes = tuple(OwnFile(name, _hash_of(name, files, base)) for name in own_files)
    files.written[PROVENANCE] = records.to_bytes(provenance._replace(own_files=hashes))
    files.written[f"{stem}.dist-info/METADATA"] = _metadata(base, tree, version)

    # A wheel's name ends in its tags for the Python, the ABI and the platform.
    tags = base.path.name.split("-")[-3:]
    path = folder / "-".join([stem, *tags])
    _write_archive(path, stem, files, base)
    return path


def _choose_files(
    base: Wheel, tree: trees.Tree, module: CompiledModule, stem: str
) -> _NewFiles:
    files = _NewFiles(copied={}, written={})
    old = trees.of_wheel(base)
    old_stem = base.info.removesuffix(".dist-info")
    replaced = {name for name in old if trees.in_package(name)} - set(module.generated)
    for name in base.hashes:
        if f"python/{name}" not in replaced:
            # The names of the .dist-info and .data folders hold the version.
            new_name = name.replace(f"{old_stem}.", f"{stem}.", 1)
            files.copied[new_name] = name

    package = contents.shipped(module, tree, old)
    for source in package:
        name = source.removeprefix("python/")
        if package.hashes[source] == old.hashes.get(source):
            files.copied[name] = name
        else:
            files.written[name] = package[source]
    return files


def _hash_of(name: str, files: _NewFiles, base: Wheel) -> str | None:
    """Return the hash of a file in the new wheel, or None if it is left out."""
    if name in files.written:
        return trees.sha256(files.written[name])
    if name in files.copied:
        return base.hashes[files.copied[name]]
    return None


def _metadata(base: Wheel, tree: trees.Tree, version: str) -> bytes:
    """Return the old metadata with the new version, and the tree's own readme."""
    line = f"Version: {version}".encode()
    metadata = re.sub(rb"(?m)^Version:.*$", line, base.metadata(), count=1)
    readme = frontend_pyproject.read(tree).readme
    if readme is None or readme not in tree:
        return metadata
    # An empty line parts the fields from the description.
    fields = re.split(rb"\n\r?\n", metadata)[0].rstrip(b"\n")
    return fields + b"\n\n" + tree[readme].removesuffix(b"\n") + b"\n"


def _write_archive(path: Path, stem: str, files: _NewFiles, base: Wheel) -> None:
    names = sorted({*files.copied, *files.written})
    # By convention, a wheel's metadata comes last.
    names.sort(key=lambda name: name.startswith(stem))
    with Writer(path, f"{stem}.dist-info") as wheel:
        for name in names:
            if name in files.written:
                executable = _was_executable(name, base)
                wheel.add(name, files.written[name], executable=executable)
            else:
                wheel.copy(name, base, files.copied[name])


def _was_executable(name: str, base: Wheel) -> bool:
    """Return whether this is a file of the package that `base` holds as executable."""
    if not trees.in_package(f"python/{name}") or name not in base.hashes:
        return False
    return base.is_executable(name)
