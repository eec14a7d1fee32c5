"""Get the files of a pin: from the checkout, a fetched commit, or a wheel."""

from .._context import Context
from .._system.errors import SourceError
from . import frontend_version, patch_applier, revisions, trees
from .pins import ResolvedPin
from .published import get as get_published_wheel
from .revisions import FetchedRevision, UnknownRevisionError
from .trees import Tree


def pristine(context: Context, pin: ResolvedPin, *, whole: bool = False) -> Tree:
    """Return the unpatched files.

    Of a release, they are only its wheel's, unless the patches or `whole` need more.
    """
    patches_fit_wheel = all(patch.is_within_wheel() for patch in pin.patches)
    if pin.has_source or whole or not patches_fit_wheel:
        return pin.source_tree(context)
    return published(context, pin)


def patched(context: Context, pin: ResolvedPin, *, whole: bool = False) -> Tree:
    """Return the `pristine` files, with the patches applied."""
    before = pristine(context, pin, whole=whole)
    if not pin.patches:
        return before
    after = patch_applier.apply(before, pin.patches)
    patched_version = frontend_version.read(after, "patched")
    if patched_version != frontend_version.read(before, "the frontend"):
        raise SourceError(
            f"the patches change the frontend's version from {pin.version}",
            "Take that change out: a patched build gets a local version of its own.",
        )
    return after


def shipped(context: Context, pin: ResolvedPin) -> Tree:
    """Return at least the patched package and headers.

    A release's source is not fetched for them.
    """
    if pin.has_source:
        return patched(context, pin)
    from_wheel = published(context, pin)
    return patch_applier.apply(from_wheel, pin.patches, only=trees.in_wheel)


def published(context: Context, pin: ResolvedPin) -> Tree:
    """Return the package and the headers of the pinned release's wheel."""
    return trees.of_wheel(get_published_wheel(context, pin.version, pin.lock))


def release_source(context: Context, pin: ResolvedPin) -> FetchedRevision:
    """Return the source of a `version` pin, checked against the lock or the wheel."""
    tag = f"v{pin.version}"
    locked_commit = pin.lock.release_commit if pin.lock else None
    locked_digest = pin.lock.release_source if pin.lock else None
    try:
        fetched = revisions.fetch_verified(context, tag, locked_commit, locked_digest)
    except UnknownRevisionError as error:
        raise _no_matching_tag(error.cause) from None
    if locked_digest:  # The `pin` that recorded it has compared it with the wheel.
        return fetched
    if name := trees.first_conflict(fetched.checkout.tree, published(context, pin)):
        raise _no_matching_tag(f"{name} of {tag} is not the published wheel's")
    return fetched


def _no_matching_tag(reason: str) -> UnknownRevisionError:
    return UnknownRevisionError(
        f"no tag matches the release: {reason}",
        "To patch its C++, pin its commit with `revision`, in place of `version`.",
    )
