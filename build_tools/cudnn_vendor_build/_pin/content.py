"""The files of a pin, from wherever they are: the checkout, a fetched commit, or a wheel."""

from .._context import Context
from .._system.errors import SourceError
from . import patch_files, revisions, trees
from .pins import ResolvedPin
from .published import get as get_wheel
from .trees import Tree


def published(context: Context, pin: ResolvedPin) -> Tree:
    """The package and the headers of the pinned release's wheel."""
    return trees.of_wheel(get_wheel(context, pin.version, pin.lock))


def release(context: Context, pin: ResolvedPin) -> revisions.Fetched:
    """The source of a `version` pin, checked against the lock and the published wheel."""
    lock, tag = pin.lock, f"v{pin.version}"
    remedy = "To patch its C++, pin its commit with `revision`, in place of `version`."
    commit, digest = (
        (lock.release_commit, lock.release_source) if lock else (None, None)
    )
    try:
        found = revisions.locked(context, tag, commit, digest)
    except revisions.UnknownRevisionError as error:
        raise type(error)(
            f"no tag matches the release: {error.cause}", remedy
        ) from None
    if digest:  # the `pin` that recorded it has checked it
        return found
    if name := trees.first_conflict(
        found.checkout.tree,
        published(
            context,
            pin,
        ),
    ):
        cause = (
            f"no tag matches the release: {name} of {tag} is not the published wheel's"
        )
        raise revisions.UnknownRevisionError(cause, remedy)
    return found


def pristine(context: Context, pin: ResolvedPin, *, whole: bool = False) -> Tree:
    """The unpatched files: of a release, only its wheel's, unless patches or `whole` need more."""
    in_wheel = all(
        trees.in_wheel(name) for each in pin.patches for name in each.files()
    )
    if pin.has_source or whole or not in_wheel:
        return pin.source(
            context,
        )
    return published(
        context,
        pin,
    )


def patched(context: Context, pin: ResolvedPin, *, whole: bool = False) -> Tree:
    """`pristine`, with the patches applied."""
    before = pristine(context, pin, whole=whole)
    tree = patch_files.apply(before, pin.patches)
    if pin.patches and trees.version(tree, "patched") != trees.version(
        before, "the frontend"
    ):
        raise SourceError(
            f"the patches change the frontend's version from {pin.version}",
            "Take that change out: a patched build gets a local version of its own.",
        )
    return tree


def shipped(context: Context, pin: ResolvedPin) -> Tree:
    """At least the patched package and headers. A release's source is not fetched for them."""
    if pin.has_source:
        return patched(context, pin)
    return patch_files.apply(published(context, pin), pin.patches, only=trees.in_wheel)
