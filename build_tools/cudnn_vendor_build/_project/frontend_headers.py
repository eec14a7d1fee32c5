"""The pinned, patched C++ headers, and a CMake package for them, with no compile."""

import re
from pathlib import Path

from cudnn_vendor._comparison import Match, compare, patches_only_in
from cudnn_vendor._records import BUILD_RECORD, Build

from .._compiling import choose_headers, download_headers
from .._context import Context
from .._formats import identity, records
from .._formats.records import BuildRecord
from .._installing import inspection
from .._installing.inspection import Installed
from .._pin import content, kinds, resolve, trees
from .._pin.pins import ResolvedPin
from .._system import disk, interpreter, report, versions
from .._system.errors import COMMAND, SourceError, ToolchainError
from . import tried_frontend

_TEMPLATES = Path(__file__).parent / "data"
_CMAKE_PACKAGE = "lib/cmake/cudnn_frontend"


def pin_for_headers(context: Context) -> ResolvedPin:
    """Resolve the pin. The checkout may be empty if the installed headers are used."""
    tried = tried_frontend.find()
    if tried and not context.settings.is_pinned:
        return kinds.ReleasePin(versions.public(tried.version))
    uses_installed = bool(tried) or context.settings.compile_against == "installed"
    return resolve.resolve(context, describe=uses_installed)


def include_dir(context: Context, pin: ResolvedPin) -> Path:
    """Return the folder of the headers to compile against."""
    if installed := _installed_to_compile_against(context, pin):
        _prepare_to_use(installed, pin)
        return installed.site / "include"
    if pin.folder and not pin.patches:
        return pin.folder / "include"
    return _export(context, pin, files(context, pin), fallbacks=[]) / "include"


def cmake_dir(context: Context, pin: ResolvedPin) -> Path:
    """Return the CMake package's folder. It offers CUDA's and cuDNN's headers too."""
    headers = files(context, pin)
    version = build_record(context, pin).version
    try:
        newest_tested = choose_headers.newest_tested(headers)
        fallbacks = download_headers.folders(context, version, newest_tested)
    except ToolchainError as error:
        report.warn(
            f"no CUDA and cuDNN headers are offered, so add your own: {error.cause}"
        )
        fallbacks = []
    exported = _export(context, pin, headers, fallbacks)
    return tried_frontend.for_this_run_only(exported) / _CMAKE_PACKAGE


def files(context: Context, pin: ResolvedPin) -> trees.Tree:
    """Return the headers to compile against, by their paths in a checkout."""
    if installed := _installed_to_compile_against(context, pin):
        _prepare_to_use(installed, pin)
        return _headers_in(installed.site)
    headers = _headers_of_pin(context, pin)
    if not headers:
        raise SourceError(
            f"the published {pin.version} wheel holds no headers",
            "Pin a later release, or pin this one's source with `revision`.",
        )
    return headers


def build_record(context: Context, pin: ResolvedPin) -> BuildRecord:
    """Return the record of what a framework is compiled against."""
    record = pin.build_record()
    installed = _installed_to_compile_against(context, pin)
    if installed is None:
        return record
    copy = inspection.build_of(installed, pin)
    return record._replace(
        version=versions.public(installed.version),
        commit=copy.commit,
        source=copy.source,
        patches=installed.provenance.patches if installed.provenance else (),
        release=bool(copy.release),
    )


def _installed_to_compile_against(
    context: Context, pin: ResolvedPin
) -> Installed | None:
    """Return the frontend whose headers are used, if they are not the pin's.

    That is the candidate under `run`, or the one that `compile-against` asks for.
    """
    if tried := tried_frontend.find():
        return tried
    if context.settings.compile_against == "pin":
        return None
    # An isolated build has a frontend of its own, from build-system.requires.
    installed = inspection.first_in(interpreter.inspect().path)
    if installed is None:
        installed = inspection.first_in(context.python.path)
    if installed is None:
        raise _cannot_compile_against(pin, "none is installed")

    if fault := _why_not_compile_against(installed, pin):
        cause = f"{installed.version} in {installed.site} {fault}"
        loss = identity.loss(inspection.build_of(installed, pin), pin.build())
        raise _cannot_compile_against(pin, cause, loss)
    return installed


def _why_not_compile_against(installed: Installed, pin: ResolvedPin) -> str | None:
    if not _has_headers(installed):
        return "has no headers"
    copy = inspection.build_of(installed, pin)
    match, reason = compare(copy, pin.build(), pin.accept, in_project=False)
    if match in (Match.SAME, Match.ACCEPTED):
        return None
    if pin.accept:
        return f"{reason}, nor in `accept`"
    return reason


def _has_headers(installed: Installed) -> bool:
    return (installed.site / "include/cudnn_frontend_version.h").is_file()


def _prepare_to_use(installed: Installed, pin: ResolvedPin) -> None:
    """Check a frontend whose headers are about to be handed out."""
    if not tried_frontend.find():
        _warn_of_missing_patches(installed, pin)
    elif _has_headers(installed):
        tried_frontend.mark_as_used()
    else:
        raise SourceError(
            f"the {installed.version} wheel that `run` is trying holds no headers",
            "Try a later release.",
        )


def _warn_of_missing_patches(installed: Installed, pin: ResolvedPin) -> None:
    """Warn if `accept` lets in headers that lack a patch of the project's."""
    to_headers = tuple(
        patch.record
        for patch in pin.patches
        if any(map(trees.is_header, patch.files()))
    )
    wanted = Build(pin.version, patches=to_headers)
    if missing := patches_only_in(wanted, inspection.build_of(installed, pin)):
        report.warn(
            f"the headers of the installed {installed.version} lack the patches "
            f"{missing}. For those, run `{COMMAND} install` first."
        )


def _cannot_compile_against(
    pin: ResolvedPin, cause: str, loss: str = ""
) -> ToolchainError:
    return ToolchainError(
        f'`compile-against` is "installed", but of the cuDNN frontend, {cause}',
        f"Install '{pin.requirement()}'. "
        f"An isolated build needs it in build-system.requires.{loss}",
    )


def _headers_in(site: Path) -> trees.Tree:
    headers = {}
    for path in site.glob("include/**/*"):
        if path.is_file():
            headers[str(path.relative_to(site))] = path.read_bytes()
    return trees.of_files(headers)


def _headers_of_pin(context: Context, pin: ResolvedPin) -> trees.Tree:
    try:
        return content.shipped(context, pin).only(trees.is_header)
    except ToolchainError:
        # No download can be had, but an intact install of the pin has the same headers.
        installed = inspection.verified_first_in(context.python.path, context.cache)
        if installed is None or not _is_intact_copy_of(pin, installed):
            raise
    report.note(f"The headers are taken from the installed {installed.version}")
    site = installed.site
    tree = trees.Tree(installed.files, lambda name: (site / name).read_bytes())
    return tree.only(trees.is_header).only(trees.is_input)


def _is_intact_copy_of(pin: ResolvedPin, installed: Installed) -> bool:
    if installed.damage or installed.editable:
        return False
    return inspection.compare(installed, pin).match is Match.SAME


def _export(
    context: Context, pin: ResolvedPin, headers: trees.Tree, fallbacks: list[Path]
) -> Path:
    """Return a folder in the cache with the headers, their record and CMake package.

    It is named by its content, so a build system sees a new pin as a new path.
    `fallbacks` are folders of CUDA's and cuDNN's headers.
    """
    record = build_record(context, pin)
    added = _cmake_package(record.version)
    added[BUILD_RECORD] = records.to_bytes(record)
    tree = headers.changed(added)

    def fill(folder: Path) -> None:
        disk.write_tree(folder, tree)
        # They are links, so that no path is read as CMake code.
        for number, target in enumerate(fallbacks):
            (folder / f"fallback{number}").symlink_to(target)

    digest = disk.digest_of([trees.digest(tree.hashes), *map(str, fallbacks)])
    return context.cache.ensure("include", f"{record.version}-{digest[:16]}", fill)


def _cmake_package(version: str) -> dict[str, bytes]:
    """Return the files of the CMake package, whose version is only three numbers."""
    numbers = re.findall(r"\d+", version)[:3]
    cmake_version = ".".join(numbers).encode()
    package = {}
    for template in _TEMPLATES.glob("cudnn_frontend-config*.cmake"):
        code = template.read_bytes().replace(b"@VERSION@", cmake_version)
        package[f"{_CMAKE_PACKAGE}/{template.name}"] = code
    return package
