"""Lay out a workspace: a copy of the source, and what CMake needs beside it."""

import re
from pathlib import Path

from .._pin import trees
from .._system import disk
from .toolchain import Toolchain

_DATA = Path(__file__).parent / "data"


def source(workspace: Path, tree: trees.Tree, *, unity: bool) -> Path:
    """Write the copy that is built, and return its folder."""
    if unity:
        tree = tree.changed(_guarded_headers(tree))
    folder = workspace / "source"
    disk.write_tree(folder, tree)
    return folder


def _guarded_headers(files: trees.FileContents) -> trees.FileContents:
    """Return the bindings' own headers that lack `#pragma once`, with it added.

    A unity build includes them twice. None of them ships in the wheel.
    """
    guarded = {}
    for name in filter(_is_header_of_bindings, files):
        text = files[name]
        if not re.search(rb"#\s*pragma\s+once", text):
            # It goes at the end, so that line numbers stay true.
            guarded[name] = text + b"\n#pragma once\n"
    return guarded


def _is_header_of_bindings(name: str) -> bool:
    is_binding = name.startswith("python/") and not trees.in_package(name)
    return is_binding and name.endswith((".h", ".hpp"))


def dependencies(workspace: Path, toolchain: Toolchain) -> Path:
    """Write our CMake files beside links to the headers, and return their folder."""
    folder = workspace / "dependencies"
    files = {path.name: path.read_bytes() for path in _DATA.glob("*.cmake")}
    files["dlpack/CMakeLists.txt"] = files.pop("dlpack.cmake")
    disk.write_tree(folder, files)

    for name, target in _links(toolchain).items():
        link = folder / name
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(target)
    return folder


def _links(toolchain: Toolchain) -> dict[str, Path]:
    """Return the target of each link that our CMake files expect."""
    links = {"dlpack/include/dlpack": toolchain.dlpack / "dlpack"}
    for number, folder in enumerate(toolchain.cuda):
        links[f"cuda/{number}"] = folder
    # cuDNN's headers are linked one by one, since their folder may be /usr/include.
    for header in toolchain.cudnn.glob("cudnn*.h"):
        links[f"cudnn/include/{header.name}"] = header
    for library in sorted(toolchain.cudnn.parent.glob("lib*/libcudnn*.so*")):
        unversioned = library.name.partition(".")[0]
        links.setdefault(f"cudnn/lib/{unversioned}.so", library)
    return links
