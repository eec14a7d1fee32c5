"""Say why an installed frontend is not the one that `install` would put there."""

from dataclasses import replace

from cudnn_vendor._comparison import Match

from .._cache.cache import Cache
from .._compiling import choose_headers, keys
from .._context import Context
from .._formats.records import Editable, Provenance
from .._pin.pins import ResolvedPin
from .._system.errors import ToolchainError
from . import editable, inspection
from .inspection import Installed


def why_replace(
    context: Context, installed: Installed, pin: ResolvedPin, wanted: Editable | None
) -> str | None:
    """Say why a copy will not do. `wanted` describes an editable install."""
    if wanted:
        reason = _why_not_the_editable(context.cache, installed, wanted)
    else:
        reason = why_not_the_pin(installed, pin)
    return reason or _why_not_this_build(context, installed, pin)


def why_not_the_pin(installed: Installed, pin: ResolvedPin) -> str | None:
    """Say why a copy is not an undamaged, ordinary install of the pinned source."""
    if installed.damage:
        return installed.damage
    if installed.editable:
        return "it is an editable install"
    # Another release in the accepted range is not what was asked for.
    exact_pin = replace(pin, accept=None)
    match, reason = inspection.compare(installed, exact_pin)
    if match is Match.SAME:
        return None
    return f"it {reason}"


def _why_not_the_editable(
    cache: Cache, installed: Installed, wanted: Editable
) -> str | None:
    if installed.editable and installed.editable.folder != wanted.folder:
        return f"it runs {installed.editable.folder}"
    return installed.damage or editable.staleness(installed, cache)


def _why_not_this_build(
    context: Context, installed: Installed, pin: ResolvedPin
) -> str | None:
    """Say how a copy of the pinned source was built otherwise than it would be here."""
    provenance = installed.provenance
    if provenance and installed.metadata and installed.version != pin.local_version:
        if installed.editable:
            return "its source has changed since it was installed"
        return "it was built from another kind of pin"
    if provenance and provenance.module.origin != "published":
        return _why_not_compiled_for_here(context, provenance, pin)
    if not pin.may_be_published(context.settings):
        return "its module is the published one, not a build of ours"
    return None


def _why_not_compiled_for_here(
    context: Context, provenance: Provenance, pin: ResolvedPin
) -> str | None:
    python = context.python
    settings = context.settings
    module = provenance.module
    if provenance.key != keys.of_wheel(pin, python, settings.profile):
        return "it was built with other settings"
    try:
        if reason := keys.other_headers(module, pin.version, python, settings):
            return reason
    except ToolchainError as error:
        return error.cause
    if reason := keys.incompatibility(module, python, context.cache):
        return reason

    # The copy stays, so no build will follow that could report a wrong variable.
    choose_headers.warn_of_cuda_variable(python, settings)
    return None
