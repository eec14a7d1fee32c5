"""Get the wheel of a frontend that `run` or `bisect` tries.

A commit takes the published module if its build would read just what the release's
tag holds. Nobody ships such a wheel, so this needs no `--prebuilt`.
"""

import os

from .._compiling import module_source, variables
from .._context import Context
from .._formats.wheel_reader import Wheel
from .._pin import revisions
from .._pin.checkouts import ExportedCommit
from .._pin.kinds import CheckoutPin
from .._pin.pins import ResolvedPin
from .._pin.trees import Tree
from .._system import report
from .._system.errors import BuildError, SourceError, ToolchainError, failing_as
from . import (
    cache_miss,
    from_published,
    from_source,
    obtain,
    reuse,
    stored_wheels,
    wheel_request,
)

# Whoever sets one of these wants a module that is built otherwise than NVIDIA's.
_COMPILER_OPTIONS = ("CXXFLAGS", "CPPFLAGS", "LDFLAGS", variables.TOOLCHAIN_FILE)

# This has the files of each tag that was looked for, by the repository and the tag.
_tags: dict[tuple[str, str], Tree | None] = {}


@failing_as(BuildError)
def get(context: Context, pin: ResolvedPin) -> Wheel:
    """Return a candidate's wheel. The project's own pin gets the one that it ships."""
    if isinstance(pin, CheckoutPin) and isinstance(pin.checkout, ExportedCommit):
        try:
            return _without_compiling(context, pin)
        except ToolchainError as error:
            report.note(f"The published module is not used: {error.cause}")
    return obtain.obtain(context, pin)


@failing_as(BuildError)
def compiled(context: Context, pin: ResolvedPin) -> Wheel:
    """Return a candidate's wheel with a module of our own, even under `prebuilt`."""
    return from_source.get(wheel_request.for_pin(context, pin))


def _without_compiling(context: Context, pin: CheckoutPin) -> Wheel:
    """Return a commit's wheel, or raise ToolchainError if it must be compiled."""
    request = wheel_request.for_pin(context, pin)
    if cached := reuse.cached_wheel(request):
        return cached

    _check_default_build(context)
    entry = stored_wheels.published_entry(request)
    if repacked := stored_wheels.get(context.cache, entry):
        return repacked

    tag = f"v{pin.version}"
    release = _files_of_tag(context, tag)
    if release is None:
        raise ToolchainError(f"the tag {tag} is not at hand")
    ours = module_source.of(pin.checkout.tree)
    if names := ours.differing_in_bytes(module_source.of(release)):
        raise ToolchainError(f"{tag} differs in {cache_miss.some_of(names)}")
    return from_published.around_module_of(request, release)


def _check_default_build(context: Context) -> None:
    for name in _COMPILER_OPTIONS:
        if os.environ.get(name, "").strip():
            raise ToolchainError(f"{name} is set")
    if context.settings.cudnn_headers:
        raise ToolchainError("`cudnn-headers` is set")


def _files_of_tag(context: Context, tag: str) -> Tree | None:
    """Return a tag's files, if they can be had. A search fetches each tag only once."""
    key = (context.settings.repository, tag)
    if key not in _tags:
        try:
            with revisions.repository_with(context, [f"refs/tags/{tag}"]) as found:
                pin = CheckoutPin.of_commit(context, found.repository, *found.commits)
            _tags[key] = pin.checkout.tree
        except (SourceError, ToolchainError):
            _tags[key] = None
    return _tags[key]
