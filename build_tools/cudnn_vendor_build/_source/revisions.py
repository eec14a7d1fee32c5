"""Fetch one commit of the frontend into the cache."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from .._index import installers
from .._settings import Settings
from .._store.cache import Cache
from .._system import report
from .._system.errors import COMMAND, SourceError, ToolchainError
from . import git
from .checkouts import Checkout, exported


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
        is_branch = (
            revision == "HEAD" or b"\tbranch '" in (scratch / ".git/FETCH_HEAD").read_bytes()
        )
        return Fetched(commit, exported(scratch, commit, Cache(settings), True), is_branch)


def locked(settings: Settings, revision: str, commit: str | None, digest: str | None) -> Fetched:
    """The revision as the lock records it, from the cache if it is there."""
    if commit and (folder := Cache(settings).get("sources", commit)):
        found = Fetched(commit, Checkout(folder / "source", Cache(settings)))
    else:
        found = fetch(settings, revision)
    if commit not in (None, found.commit) or digest not in (None, found.checkout.digest):
        raise SourceError(
            f"{revision} of {settings.repository} is commit {found.commit:.12} with content "
            f"{found.checkout.digest:.12}, but the lock records {commit!s:.12} with {digest!s:.12}",
            "The tag was moved, or the mirror was changed. Find out why; only if the new source is "
            f"right, run `{COMMAND} pin {revision}`.",
        )
    return found
