"""Find the frontend that each side of a comparison names."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from cudnn_vendor._checkouts import is_checkout
from cudnn_vendor._records import DISTRIBUTION, Build

from .._context import Context
from .._formats.wheel_reader import Wheel
from .._pin import (
    checkouts,
    content,
    frontend_pyproject,
    frontend_version,
    published,
    resolve,
    revisions,
    trees,
)
from .._pin.frontend_pyproject import Metadata
from .._pin.pins import ResolvedPin
from .._pin.trees import Tree
from .._project import release_names
from .._system import report, versions
from .._system.errors import COMMAND, SettingsError, ToolchainError, first_few
from .._wheels import metadata
from . import api_tables
from .table import ApiTable

PIN = "pin"

_RELEASE_WORDS = ("latest", "lowest", "accept")
# Any other word is more likely a mistyped path than a name to ask a server for.
_TAG_OR_COMMIT = re.compile(r"v\d[\w.+-]*|[0-9a-f]{7,64}")


@dataclass(frozen=True)
class Side:
    """One of the two frontends that `diff` compares."""

    build: Build
    metadata: Metadata
    # The pin's files are without its patches.
    files: Tree
    # If this is false, the files are only the package and the headers.
    has_source: bool
    read_table: Callable[[], ApiTable]


def default_name(context: Context, other: str) -> str:
    """Name the frontend to compare another with: the pin, or else the installed one."""
    if context.settings.is_pinned:
        return PIN
    installed = context.python.versions().get(DISTRIBUTION)
    if installed and versions.public(installed) == installed:
        report.note(f"The project has no pin, so OLD is the installed {installed}.")
        return installed
    raise SettingsError(
        f"there is nothing to compare {other} with: the project has no pin, "
        "and no published release of the frontend is installed",
        f"Name both frontends, as in `{COMMAND} diff lowest latest`.",
    )


def named(context: Context, name: str) -> Side:
    """Return the frontend that a version, a path or one of `run`'s words names."""
    if name == PIN:
        return _of_pin(context)
    if name in _RELEASE_WORDS:
        return _of_release(context, name)
    if is_checkout(name):
        checkout = checkouts.Checkout(Path(name).absolute(), context.cache)
        return _of_source(checkout.tree, name)
    if Path(name).is_file():
        return _of_wheel(context, Wheel(Path(name)))
    if release_names.is_version(name) or release_names.is_specifier(name):
        return _of_release(context, name)
    if _TAG_OR_COMMIT.fullmatch(name):
        return _of_revision(context, name)
    raise SettingsError(
        f"{name} is not a version, a wheel or a checkout of the frontend",
        "Give a version such as 1.23.0, a tag, a commit, `pin`, `lowest` or `latest`. "
        "Or check the path.",
    )


def comparable_files(old: Side, new: Side) -> tuple[Tree, Tree]:
    """Return the files of two sides. If one lacks the source, give only a wheel's."""
    if old.has_source and new.has_source:
        return old.files, new.files
    return old.files.only(trees.in_wheel), new.files.only(trees.in_wheel)


def _of_release(context: Context, which: str) -> Side:
    releases = release_names.of_frontends(context, which)
    if len(releases) > 1:
        raise SettingsError(
            f"{which} stands for {len(releases)} releases: {first_few(releases)}",
            "Each side of `diff` is one frontend. Give a version, or `lowest`.",
        )
    version = releases[0]
    wheel = published.of_any_platform(context, version, None)
    return Side(
        Build(version),
        metadata.parse(wheel.metadata()),
        trees.of_wheel(wheel),
        has_source=False,
        read_table=partial(api_tables.of_release, context, version),
    )


def _of_wheel(context: Context, wheel: Wheel) -> Side:
    files = trees.of_wheel(wheel)
    version = frontend_version.read(files, wheel.path)
    build = Build(version)
    if built := wheel.provenance():
        build = Build(version, patches=built.patches, cudnn_headers=built.module.cudnn)
    return Side(
        build,
        metadata.parse(wheel.metadata()),
        files,
        has_source=False,
        read_table=partial(api_tables.of_files, context, version, files, wheel),
    )


def _of_revision(context: Context, name: str) -> Side:
    offline = context.settings.offline
    with revisions.repository_with(context, [name]) as (repository, [commit]):
        exported = checkouts.exported(
            repository, commit, context.cache, offline=offline
        )
    side = _of_source(exported.tree, name)
    version = side.build.version
    if name != f"v{version}":
        return side
    table = partial(_table_at_release, context, version, side.files, side.files)
    return replace(side, read_table=table)


def _of_source(files: Tree, name: str) -> Side:
    version = frontend_version.read(files, name)
    return Side(
        Build(version),
        frontend_pyproject.read(files).metadata,
        files,
        has_source=True,
        read_table=partial(api_tables.of_source, version, files),
    )


def _of_pin(context: Context) -> Side:
    pin = resolve.from_lock(context)
    unpatched = content.shipped(context, replace(pin, patches=()))
    return Side(
        Build(pin.version, patches=pin.patch_records),
        metadata.of_pin(context, pin),
        unpatched,
        pin.has_source,
        read_table=partial(_table_of_pin, context, pin, unpatched),
    )


def _table_of_pin(context: Context, pin: ResolvedPin, unpatched: Tree) -> ApiTable:
    if not pin.has_source and not pin.patches:
        return api_tables.of_release(context, pin.version)
    patched = content.shipped(context, pin)
    is_at_release = not replace(pin, patches=()).why_not_published_module()
    # A patch to the bindings may change the compiled names. One to a header cannot.
    keeps_bindings = all(patch.is_within_wheel() for patch in pin.patches)
    if is_at_release and keeps_bindings:
        return _table_at_release(context, pin.version, unpatched, patched)
    return api_tables.of_source(pin.version, patched)


def _table_at_release(
    context: Context, version: str, unpatched: Tree, patched: Tree
) -> ApiTable:
    """Return the table of a release's source, around its published compiled module."""
    try:
        wheel = published.get(context, version)
    except ToolchainError:
        why_not = "it is not built, and its published wheel cannot be had"
        return api_tables.of_source(version, patched, why_not)
    if trees.first_conflict(unpatched.only(trees.is_header), trees.of_wheel(wheel)):
        return api_tables.of_source(version, patched)
    return api_tables.of_files(context, version, patched, wheel)
