"""The pinned, patched C++ headers, and a CMake package for them, with no compile."""

import re
from pathlib import Path

from cudnn_vendor._comparison import Match, compare
from cudnn_vendor._records import BUILD_RECORD

from .._compiling import choose_headers, download_headers
from .._context import Context
from .._formats import identity, records
from .._formats.records import BuildRecord
from .._installing import inspection
from .._installing.inspection import Installed
from .._pin import content, resolve, trees
from .._pin.pins import ResolvedPin
from .._system import disk, interpreter, report, versions
from .._system.errors import SourceError, ToolchainError

_DATA = Path(__file__).parent / "data"
_PACKAGE = "lib/cmake/cudnn_frontend"


def pin_for_headers(context: Context) -> ResolvedPin:
    """The installed frontend's headers need no checkout."""
    return resolve.resolve(
        context, describe=context.settings.compile_against == "installed"
    )


def files(context: Context, pin: ResolvedPin) -> trees.Tree:
    """The headers, by their path in a checkout."""
    if found := installed_to_compile_against(context, pin):
        paths = {
            str(at.relative_to(found.site)): at
            for at in found.site.glob("include/**/*")
        }
        return trees.of_files(
            {name: at.read_bytes() for name, at in paths.items() if at.is_file()}
        )
    try:
        tree = content.shipped(context, pin).only(trees.is_header)
    except ToolchainError:
        if (installed := _installed(context, pin)) is None:
            raise
        tree = installed
    if not tree:
        raise SourceError(
            f"the published {pin.version} wheel holds no headers",
            "Pin a later release, or pin this one's source with `revision`.",
        )
    return tree


def installed_to_compile_against(
    context: Context, pin: ResolvedPin
) -> Installed | None:
    """With compile-against = "installed", the frontend whose headers are used."""
    if context.settings.compile_against == "pin":
        return None
    # An isolated build has a frontend of its own, from build-system.requires.
    found = inspection.first_in(interpreter.inspect().path)
    found = found or inspection.first_in(context.python.path)
    cause = "none is installed"
    if found:
        copy = inspection.build_of(found, pin)
        result, reason = compare(copy, pin.build(), pin.accept, in_project=False)
        has_headers = (found.site / "include/cudnn_frontend_version.h").is_file()
        if result in (Match.SAME, Match.ACCEPTED) and has_headers:
            return found
        fault = reason if has_headers else "has no headers"
        cause = f"{found.version} in {found.site} {fault}"
        cause += ", nor in `accept`" if has_headers and pin.accept else ""
    raise ToolchainError(
        f'`compile-against` is "installed", but of the cuDNN frontend, {cause}',
        f"Install '{pin.requirement()}'. An isolated build needs it in build-system.requires."
        + (identity.loss(copy, pin.build()) if found else ""),
    )


def build_record(context: Context, pin: ResolvedPin) -> BuildRecord:
    """The record of what a framework is compiled against."""
    record = pin.build_record()
    if not (found := installed_to_compile_against(context, pin)):
        return record
    copy = inspection.build_of(found, pin)
    return record._replace(
        version=versions.public(found.version),
        commit=copy.commit,
        source=copy.source,
        patches=found.provenance.patches if found.provenance else (),
        release=bool(copy.release),
    )


def _installed(context: Context, pin: ResolvedPin) -> trees.Tree | None:
    """With no download to be had, an intact install of the pin has the same headers."""
    found = inspection.first_in(context.python.path, context.cache)
    intact = found and not (found.damage or found.editable)
    if (
        not found
        or not intact
        or inspection.compare(found, pin).match is not Match.SAME
    ):
        return None
    report.note(f"The headers are taken from the installed {found.version}")
    tree = trees.Tree(found.files, lambda name: (found.site / name).read_bytes())
    return tree.only(trees.is_header).only(trees.is_input)


def include_dir(context: Context, pin: ResolvedPin) -> Path:
    if found := installed_to_compile_against(context, pin):
        return found.site / "include"
    if pin.folder and not pin.patches:
        return pin.folder / "include"
    return _export(context, pin, files(context, pin), []) / "include"


def cmake_dir(context: Context, pin: ResolvedPin) -> Path:
    """The folder of the CMake package. It also offers the CUDA and cuDNN headers, if it can."""
    tree = files(context, pin)
    try:
        fallback = download_headers.folders(
            context, pin.version, choose_headers.newest_tested(tree)
        )
    except ToolchainError as error:
        report.warn(
            f"no CUDA and cuDNN headers are offered, so add your own: {error.cause}"
        )
        fallback = []
    return _export(context, pin, tree, fallback) / _PACKAGE


def _export(
    context: Context, pin: ResolvedPin, tree: trees.Tree, fallback: list[Path]
) -> Path:
    """The folder is named by its content, so a build system sees a new pin as a new path."""
    record = build_record(context, pin)
    numbers = ".".join(re.findall(r"\d+", record.version)[:3]).encode()
    templates = _DATA.glob("cudnn_frontend-config*.cmake")
    added = {
        f"{_PACKAGE}/{at.name}": at.read_bytes().replace(b"@VERSION@", numbers)
        for at in templates
    }
    tree = tree.changed({**added, BUILD_RECORD: records.to_bytes(record)})

    def fill(folder: Path) -> None:
        disk.write_tree(folder, tree)
        for number, target in enumerate(
            fallback
        ):  # links, so that no path is read as CMake code
            (folder / f"fallback{number}").symlink_to(target)

    name = disk.digest_of([trees.digest(tree.hashes), *map(str, fallback)])[:16]
    return context.cache.ensure("include", f"{record.version}-{name}", fill)
