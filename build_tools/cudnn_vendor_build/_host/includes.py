"""The pinned, patched C++ headers, and a CMake package for them, with no compile."""

from __future__ import annotations

import re
from pathlib import Path

from .._compile import cudnn
from .._install import inspection
from .._settings import Settings
from .._source import content, trees
from .._source.pinned import Source
from .._store.cache import Cache
from .._system import disk, interpreter, report
from .._system.errors import SourceError, ToolchainError

_DATA = Path(__file__).parent / "data"
_PACKAGE = "lib/cmake/cudnn_frontend"


def files(settings: Settings, source: Source) -> trees.Tree:
    """The headers, by their path in a checkout."""
    cache = Cache(settings)
    try:
        tree = content.shipped(cache, source).only(trees.is_header)
    except ToolchainError:
        if (installed := _installed(cache, source)) is None:
            raise
        tree = installed
    if not tree:
        raise SourceError(
            f"the published {source.version} wheel holds no headers",
            "Pin a later release, or pin this one's source with `revision`.",
        )
    return tree


def _installed(cache: Cache, source: Source) -> trees.Tree | None:
    """With no download to be had, an intact install of the pin has the same headers."""
    found = inspection.in_environment(cache, interpreter.target(None, cache.settings.root))
    if (
        not found
        or found.damage
        or found.editable
        or inspection.compare(found, source).result != "same"
    ):
        return None
    report.note(f"The headers are taken from the installed {found.version}")
    site = found.site
    return trees.Tree(found.files, lambda name: (site / name).read_bytes()).only(
        lambda name: trees.is_header(name) and trees.is_input(name)
    )


def include_dir(settings: Settings, source: Source) -> Path:
    if source.checkout and not source.patches:
        return source.checkout.folder / "include"
    return _export(settings, source, files(settings, source), []) / "include"


def cmake_dir(settings: Settings, source: Source) -> Path:
    """The folder of the CMake package. It also offers the CUDA and cuDNN headers, if it can."""
    from .._compile import assemble

    tree, cache = files(settings, source), Cache(settings)
    try:
        fallback = assemble.header_folders(
            cache,
            interpreter.target(None, cache.settings.root),
            source.version,
            cudnn.newest_tested(tree),
        )
    except ToolchainError as error:
        report.warn(
            f"the CMake package has no CUDA and cuDNN headers, so add your own: {error.cause}"
        )
        fallback = []
    return _export(settings, source, tree, fallback) / _PACKAGE


def _export(settings: Settings, source: Source, tree: trees.Tree, fallback: list[Path]) -> Path:
    """The folder is named by its content, so a build system sees a new pin as a new path."""
    numbers = ".".join(re.findall(r"\d+", source.version)[:3]).encode()
    tree = tree.changed(
        {
            f"{_PACKAGE}/{path.name}": path.read_bytes().replace(b"@VERSION@", numbers)
            for path in _DATA.glob("cudnn_frontend-config*.cmake")
        }
    )

    def fill(folder: Path) -> None:
        disk.write_tree(folder, tree)
        for number, target in enumerate(fallback):  # links, so that no path is read as CMake code
            (folder / f"fallback{number}").symlink_to(target)

    name = disk.digest_of([trees.digest(tree.hashes), *map(str, fallback)])[:16]
    return Cache(settings).ensure("include", f"{source.version}-{name}", fill)
