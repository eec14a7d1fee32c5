"""Find the frontend that each side of a comparison names."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from cudnn_vendor._checkouts import is_checkout
from cudnn_vendor._records import Build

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
from .._pin.trees import Tree
from .._project import release_names
from .._system.errors import SettingsError, first_few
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


def named(context: Context, name: str) -> Side:
    """Return the frontend that a version, a path or one of `run`'s words names."""
    if name == PIN:
        return _of_pin(context)
    if name in _RELEASE_WORDS:
        return _of_release(context, name)
    if is_checkout(name):
        checkout = checkouts.Checkout(Path(name).absolute(), context.cache)
        return _of_source(context, checkout.tree, name)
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


def _of_release(context: Context, which: str) -> Side:
    versions = release_names.of_frontends(context, which)
    if len(versions) > 1:
        raise SettingsError(
            f"{which} stands for {len(versions)} releases: {first_few(versions)}",
            "Each side of `diff` is one frontend. Give a version, or `lowest`.",
        )
    version = versions[0]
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
    return _of_source(context, exported.tree, name)


def _of_source(context: Context, files: Tree, name: str) -> Side:
    version = frontend_version.read(files, name)
    return Side(
        Build(version),
        frontend_pyproject.read(files).metadata,
        files,
        has_source=True,
        read_table=partial(api_tables.of_files, context, version, files),
    )


def _of_pin(context: Context) -> Side:
    pin = resolve.from_lock(context)
    unpatched = content.shipped(context, replace(pin, patches=()))

    def read_table() -> ApiTable:
        if not pin.has_source and not pin.patches:
            return api_tables.of_release(context, pin.version)
        # A patch to the bindings may change the compiled names. One to a header cannot.
        keeps_bindings = all(patch.is_within_wheel() for patch in pin.patches)
        wheel = None
        if keeps_bindings and not pin.has_source:
            wheel = published.get(context, pin.version, pin.lock)
        patched = content.shipped(context, pin)
        return api_tables.of_files(context, pin.version, patched, wheel)

    return Side(
        Build(pin.version, patches=pin.patch_records),
        metadata.of_pin(context, pin),
        unpatched,
        pin.has_source,
        read_table,
    )
