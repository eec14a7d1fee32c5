"""Fetch one commit of the frontend into the cache."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import NamedTuple

from .._context import Context
from .._settings import UPSTREAM, Settings
from .._system import git, report
from .._system.errors import COMMAND, SourceError, ToolchainError
from .checkouts import Checkout, exported

Held = tuple[
    Path, list[str]
]  # a repository, and the commit of each revision that was asked for


class UnknownRevisionError(SourceError):
    """The repository answered, and has no such tag or commit."""


class Fetched(NamedTuple):
    commit: str
    checkout: Checkout
    is_branch: bool = False


@contextmanager
def _fetched(context: Context, names: list[str], depth: int | None) -> Iterator[Held]:
    offline, wanted = context.is_offline, " and ".join(names)
    refs = [f"refs/wanted/{number}" for number in range(len(names))]
    words = [
        *[f"--depth={depth}"] * bool(depth),
        "--no-tags",
        "--",
        context.settings.repository,
    ]
    words += (
        f"{it.removeprefix('origin/')}:{ref}"
        for it, ref in zip(names, refs, strict=True)
    )
    with context.cache.scratch() as scratch:
        with report.step(f"Fetching {wanted} from {context.settings.repository}"):
            for hash_name in ("sha1", "sha256")[len(names[0]) == 64 :]:
                git.create(scratch, hash_name)
                result = git.run(
                    scratch, "-c", "gc.auto=0", "fetch", *words, offline=offline
                )
                if "mismatched algorithms" not in result.errors:
                    break
            commits = [git.find_commit(scratch, ref) or "" for ref in refs]
            if result.code or not all(commits):
                raise _failure(
                    context.settings, " or ".join(names), result.tail(3), offline
                )
        yield scratch, commits


def holding(
    context: Context, names: list[str], depth: int | None = 1
) -> AbstractContextManager[Held]:
    """The project's checkout if it has these revisions, or else a temporary repository."""
    if (folder := context.settings.source) and git.head(folder):
        commits = [git.find_commit(folder, name) or "" for name in names]
        if all(commits) and (depth or git.answer(folder, "merge-base", *commits)):
            return nullcontext((folder, commits))
        url = git.answer(folder, "remote", "get-url", git.remote(folder))
        if url and context.settings.repository == UPSTREAM:
            context = context.with_settings(context.settings._replace(repository=url))
    return _fetched(context, names, depth)


def _failure(
    settings: Settings, revision: str, output: str, offline: bool
) -> Exception:
    place = settings.repository
    if any(
        sign in output
        for sign in ("find remote ref", "not our ref", "unadvertised object")
    ):
        return UnknownRevisionError(
            f"{place} has no {revision}",
            "Check the spelling. A commit must be given in full.",
        )
    remedy = "Check that git is installed, your network, and the `repository` setting."
    if offline:
        remedy = (
            f"It is not in the cache. Run `{COMMAND} fetch` on a connected machine."
        )
    return ToolchainError(
        f"git could not fetch {revision} from {place}:{output}", remedy
    )


def fetch(context: Context, revision: str) -> Fetched:
    """Whatever the revision names now."""
    with _fetched(context, [revision], 1) as (scratch, (commit,)):
        fetched = (scratch / ".git/FETCH_HEAD").read_bytes()
        is_branch = revision == "HEAD" or b"\tbranch '" in fetched
        return Fetched(
            commit, exported(scratch, commit, context.cache, True), is_branch
        )


def locked(
    context: Context, revision: str, commit: str | None, digest: str | None
) -> Fetched:
    """The revision as the lock records it, from the cache if it is there."""
    if commit and (folder := context.cache.get("sources", commit)):
        found = Fetched(commit, Checkout(folder / "source", context.cache))
    else:
        found = fetch(context, revision)
    if commit not in (None, found.commit) or digest not in (
        None,
        found.checkout.digest,
    ):
        raise SourceError(
            f"{revision} of {context.settings.repository} "
            f"is commit {found.commit:.12} with content "
            f"{found.checkout.digest:.12}, but the lock records {commit!s:.12} with {digest!s:.12}",
            "The tag was moved, or the mirror was changed. Find out why; only if the new source is "
            f"right, run `{COMMAND} pin {revision}`.",
        )
    return found
