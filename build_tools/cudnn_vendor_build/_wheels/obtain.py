"""Choose the cheapest way to the pinned frontend's wheel.

Its compiled module is either NVIDIA's (`from_published`) or ours (`from_source`).
"""

from .._context import Context
from .._formats.wheel_reader import Wheel
from .._pin import published
from .._pin.pins import ResolvedPin
from .._settings import Settings
from .._system import report
from .._system.errors import COMMAND, BuildError, ToolchainError, failing_as
from . import cache_miss, from_published, from_source, wheel_request
from .wheel_request import WheelRequest


@failing_as(BuildError)
def obtain(context: Context, pin: ResolvedPin, *, local: bool = False) -> Wheel:
    """Return the pin's wheel, which lies in the cache.

    With `local`, even an unpatched release gets a local version.
    """
    settings = context.settings
    _warn_of_edits(pin)
    if pin.lock and pin.lock.patches != pin.patch_records:
        report.warn(
            f"the patches are not those that the lock records. Run `{COMMAND} pin`."
        )
    if settings.push and not settings.remote_cache:
        report.warn("nothing is pushed, since no `remote-cache` is set")

    request = wheel_request.for_pin(context, pin)
    if pin.may_be_published(settings):
        wheel = _try_published(request, local=local)
        if wheel:
            return wheel
    return from_source.get(request)


def to_share(context: Context, pin: ResolvedPin) -> Wheel:
    """Return the wheel for others. Under its published name, it has published bytes."""
    wheel = obtain(context, pin)
    if original := published.original(context, wheel):
        return original
    return obtain(context, pin, local=True)


def is_compiled(settings: Settings, pin: ResolvedPin) -> bool:
    """Return whether the module is compiled, and not taken from the published wheel."""
    return not pin.may_be_published(settings) or bool(pin.why_not_published_module())


def _try_published(request: WheelRequest, *, local: bool) -> Wheel | None:
    """Return a wheel with the published module, or else say why there is none."""
    try:
        reason = request.pin.why_not_published_module()
        if not reason:
            return from_published.get(request, local=local)
    except ToolchainError as error:
        if not request.pin.has_source:
            raise
        reason = error.cause
    report.note(f"The published wheel cannot be used, so it is built: {reason}")
    return None


def _warn_of_edits(pin: ResolvedPin) -> None:
    if not pin.edited:
        return
    edits = pin.edits or ["its content is not the lock's"]
    report.warn(
        f"the checkout's uncommitted edits are built: {cache_miss.some_of(edits)}"
    )
