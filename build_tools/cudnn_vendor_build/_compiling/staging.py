"""Lay out a workspace: a copy of the source to build, and what CMake needs beside it."""

import os
import re
from pathlib import Path

from .._pin import trees
from .._system import disk
from .toolchain import Toolchain

DATA = Path(__file__).parent / "data"


def source(workspace: Path, files: trees.Tree, *, unity: bool) -> Path:
    """Write the copy that is built."""
    folder = workspace / "source"
    disk.write_tree(folder, files.changed(_guarded(files)) if unity else files)
    return folder


def _guarded(files: trees.Files) -> trees.Files:
    """A unity build includes the bindings' own headers twice. None of these ships in the wheel."""
    return {
        name: files[name]
        + b"\n#pragma once\n"  # at the end, so that line numbers stay true
        for name in files
        if name.startswith("python/")
        and not name.startswith(trees.PACKAGE)
        and name.endswith((".h", ".hpp"))
        and not re.search(rb"#\s*pragma\s+once", files[name])
    }


def dependencies(workspace: Path, toolchain: Toolchain) -> Path:
    """Write our CMake files, beside links to the headers."""
    folder = workspace / "dependencies"
    files = {path.name: path.read_bytes() for path in DATA.glob("*.cmake")}
    files["dlpack/CMakeLists.txt"] = files.pop("dlpack.cmake")
    disk.write_tree(folder, files)
    links = {"dlpack/include/dlpack": toolchain.dlpack / "dlpack"}
    links.update({f"cuda/{number}": path for number, path in enumerate(toolchain.cuda)})
    # File by file, since their folder may be /usr/include.
    links.update(
        {
            f"cudnn/include/{path.name}": path
            for path in toolchain.cudnn.glob("cudnn*.h")
        }
    )
    for library in sorted(toolchain.cudnn.parent.glob("lib*/libcudnn*.so*")):
        links.setdefault(f"cudnn/lib/{library.name.partition('.')[0]}.so", library)
    for name, target in links.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        os.symlink(target, folder / name)
    return folder
