"""What every way of getting one wheel needs to know."""

from typing import NamedTuple

from .._compiling import keys
from .._context import Context
from .._formats import records
from .._pin.pins import ResolvedPin
from .._system import disk
from .remote_cache import Remote

STAMP_LENGTH = 16


class WheelRequest(NamedTuple):
    """One wheel to get."""

    context: Context
    pin: ResolvedPin
    # This is the digest of the wheel's content.
    key: str
    # This covers the provenance's other facts too: one content can have many commits.
    stamp: str
    remote: Remote | None


def for_pin(context: Context, pin: ResolvedPin) -> WheelRequest:
    """Return the request for a pin's wheel, on the context's Python."""
    key = keys.of_wheel(pin, context.python, context.settings.profile)
    patches = records.as_json_data(pin.patch_records)
    facts = [key, pin.commit, patches, pin.edited, pin.files_match_release]
    stamp = disk.digest_of(facts)[:STAMP_LENGTH]
    return WheelRequest(context, pin, key, stamp, _reachable_remote(context))


def _reachable_remote(context: Context) -> Remote | None:
    location = context.settings.remote_cache
    if not location:
        return None
    remote = Remote(location)
    if not remote.is_folder and context.is_offline:
        return None
    return remote
