"""Turn the words that a user gives for a release, such as `lowest`, into versions."""

import re

from cudnn_vendor._records import DISTRIBUTION

from .. import _settings
from .._context import Context
from .._pin import kinds, published
from .._system import versions
from .._system.errors import SettingsError


def of_frontends(context: Context, which: str) -> list[str]:
    """Return the versions that a word stands for, oldest first.

    A tag, a commit and `pin` stand for themselves.
    """
    if which == "latest":
        return [published.latest(context)]
    if which == "lowest":
        return [published.lowest(context, _promised(context, which))]
    if which == "accept":
        return matching(context, DISTRIBUTION, _promised(context, which))
    if is_specifier(which):
        return matching(context, DISTRIBUTION, which)
    if is_version(which):
        return [_settings.version(which)]
    return [kinds.as_revision(which)]


def is_version(which: str) -> bool:
    """Return whether a word is a version. With a `v` before it, it is a tag."""
    return bool(re.match(r"\d+\.", which)) and versions.is_valid(which)


def is_specifier(which: str) -> bool:
    """Return whether a word starts as a range does."""
    return which.lstrip().startswith(("<", ">", "=", "!", "~"))


def matching(context: Context, name: str, which: str) -> list[str]:
    """Return a distribution's releases in a range, oldest first."""
    try:
        specifier = _settings.specifier(which)
    except ValueError as error:
        raise SettingsError(f"{which!r} names no release of {name}: {error}") from None
    newest_first = list(published.releases(context, specifier, name))
    if not newest_first:
        raise SettingsError(f"no index lists {name}{specifier}", "Check the version.")
    return newest_first[::-1]


def _promised(context: Context, word: str) -> str:
    # Its parsers are slow to import, and most words need none.
    from . import promised_range

    specifier = promised_range.of_project(context.settings)
    if specifier is None:
        raise SettingsError(
            f"`{word}` needs a range, but {promised_range.not_stated()}",
            'Give a version or a range instead, such as ">=1.25".',
        )
    return specifier
