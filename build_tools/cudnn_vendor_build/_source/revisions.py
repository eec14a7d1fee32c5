"""Fetch one commit of the frontend into the cache."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from .._index import installers
from .._settings import Settings
from .._store.cache import Cache
from .._system import disk, report
from .._system.errors import COMMAND, SourceError, ToolchainError
from . import git
from .checkouts import Checkout


class UnknownRevisionError(SourceError):
    """The repository answered, and has no such tag or commit."""


class Fetched(NamedTuple):
    commit: str
    checkout: Checkout
    is_branch: bool = False


@contextmanager
def repository_with(
    settings: Settings, revision: str, depth: int = 1
) -> Iterator[tuple[Path, str]]:
    """A temporary repository that holds only the revision, and its commit."""
    offline = installers.is_offline(settings)
    with Cache(settings).scratch() as scratch:
        with report.step(f"Fetching {revision} from {settings.repository}"):
            words = (f"--depth={depth}", "--no-tags", "--", settings.repository, revision)
            for hash_name in ("sha1", "sha256")[len(revision) == 64 :]:
                git.create(scratch, hash_name)
                result = git.run(scratch, "-c", "gc.auto=0", "fetch", *words, offline=offline)
                if "mismatched algorithms" not in result.errors:
                    break
            commit = None if result.code else git.find_commit(scratch, "FETCH_HEAD")
            if not commit:
                raise _failure(settings, revision, result.tail(3), offline)
        yield scratch, commit


def _failure(settings: Settings, revision: str, output: str, offline: bool) -> Exception:
    place = settings.repository
    if any(sign in output for sign in ("find remote ref", "not our ref", "unadvertised object")):
        return UnknownRevisionError(
            f"{place} has no {revision}", "Check the spelling. A commit must be given in full."
        )
    remedy = "Check that git is installed, your network, and the `repository` setting."
    if offline:
        remedy = f"It is not in the cache. Run `{COMMAND} fetch` on a connected machine."
    return ToolchainError(f"git could not fetch {revision} from {place}:{output}", remedy)


def fetch(settings: Settings, revision: str) -> Fetched:
    """Whatever the revision names now."""
    with repository_with(settings, revision) as (scratch, commit):

        def fill(folder: Path) -> None:
            # A real checkout, so that links are followed as they are in a submodule.
            result = git.run(scratch, "checkout", "--quiet", "--detach", commit, plain=True)
            if result.code:
                raise SourceError(f"git could not check out {revision}:{result.tail(3)}")
            disk.write_tree(folder / "source", Checkout(scratch, Cache(settings)).tree)

        is_branch = b"\tbranch '" in (scratch / ".git/FETCH_HEAD").read_bytes()
        folder = Cache(settings).ensure("sources", commit, fill)
    return Fetched(
        commit, Checkout(folder / "source", Cache(settings)), is_branch or revision == "HEAD"
    )


def locked(settings: Settings, revision: str, commit: str | None, digest: str | None) -> Fetched:
    """The revision as the lock records it, from the cache if it is there."""
    folder = Cache(settings).get("sources", commit) if commit else None
    found = (
        Fetched(commit, Checkout(folder / "source", Cache(settings))) if commit and folder else None
    )
    found = found or fetch(settings, revision)
    if (commit or found.commit, digest or found.checkout.digest) != (
        found.commit,
        found.checkout.digest,
    ):
        raise SourceError(
            f"{revision} of {settings.repository} is commit {found.commit:.12} with content "
            f"{found.checkout.digest:.12}, but the lock records {commit!s:.12} with {digest!s:.12}",
            "The tag was moved, or the mirror was changed. Find out why; only if the new source is "
            f"right, run `{COMMAND} pin {revision}`.",
        )
    return found
