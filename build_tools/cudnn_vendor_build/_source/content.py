"""The files of a pin, from wherever they are: the checkout, a fetched commit, or a wheel."""

from __future__ import annotations

from .._store.cache import Cache
from .._system import interpreter
from .._system.errors import COMMAND, SourceError
from .._system.interpreter import Interpreter
from . import applier, revisions, trees
from .pins import Source
from .trees import Tree


def published(cache: Cache, source: Source, python: Interpreter | None = None) -> Tree:
    """The package and the headers of the pinned release's wheel."""
    from .._index import published

    python = python or interpreter.target(None, cache.settings.root)
    return trees.of_wheel(published.get(cache.settings, python, source.version, source.lock))


def release(cache: Cache, source: Source, python: Interpreter | None = None) -> revisions.Fetched:
    """The source of a `version` pin, checked against the lock and the published wheel."""
    lock, tag = source.lock, f"v{source.version}"
    remedy = "To patch its C++, pin its commit with `revision`, in place of `version`."
    try:
        found = revisions.locked(
            cache, tag, *((lock.release_commit, lock.release_source) if lock else (None, None))
        )
    except revisions.UnknownRevisionError as error:
        raise type(error)(f"no tag matches the release: {error.cause}", remedy) from None
    checked = lock and lock.release_source  # by the `pin` that recorded it
    name = (
        None
        if checked
        else trees.first_conflict(found.checkout.tree, published(cache, source, python))
    )
    if name:
        raise revisions.UnknownRevisionError(
            f"no tag matches the release: {name} of {tag} is not the published wheel's", remedy
        )
    return found


def pristine(
    cache: Cache, source: Source, python: Interpreter | None = None, *, whole: bool = False
) -> Tree:
    """The unpatched files: of a release, only its wheel's, unless patches or `whole` need more."""
    if source.checkout:
        return source.checkout.tree
    if source.revision:
        return revisions.locked(cache, source.revision, source.commit, source.digest).checkout.tree
    if not whole and all(trees.in_wheel(name) for each in source.patches for name in each.files()):
        return published(cache, source, python)
    if source.kind == "lock":
        raise needs_checkout(source)
    return release(cache, source, python).checkout.tree


def patched(
    cache: Cache, source: Source, python: Interpreter | None = None, *, whole: bool = False
) -> Tree:
    """`pristine`, with the patches applied."""
    before = pristine(cache, source, python, whole=whole)
    tree = applier.apply(before, source.patches)
    if source.patches and trees.version(tree, "patched") != trees.version(before, "the frontend"):
        raise SourceError(
            f"the patches change the frontend's version from {source.version}",
            "Take that change out: a patched build gets a local version of its own.",
        )
    return tree


def shipped(cache: Cache, source: Source) -> Tree:
    """At least the patched package and headers. A release's source is not fetched for them."""
    if source.kind in ("checkout", "revision"):
        return patched(cache, source)
    return applier.apply(published(cache, source), source.patches, only=trees.in_wheel)


def needs_checkout(source: Source) -> SourceError:
    return SourceError(
        f"{source.why_not_published_module()}, so the published wheel cannot serve",
        f"The frontend must be compiled. Fill the submodule: `{COMMAND} install --init`.",
    )
