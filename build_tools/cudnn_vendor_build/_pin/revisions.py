"""Fetch a tag or a commit of the frontend with git."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from cudnn_vendor._checkouts import is_checkout

from .._context import Context
from .._settings import UPSTREAM, Settings
from .._system import git, process, report
from .._system.errors import COMMAND, CudnnVendorError, SourceError, ToolchainError
from . import checkouts
from .checkouts import Checkout

_SHA256_COMMIT_LENGTH = 64
_SHORT_COMMIT = r"[0-9a-fA-F]{4,39}"
_STEPS_BACK = r"([~^]\d*)+$"
_EVERY_BRANCH_AND_TAG = ["refs/heads/*:refs/remotes/*", "refs/tags/*:refs/tags/*"]
# git says one of these when the repository answers, and lacks what was asked for.
_SIGNS_OF_UNKNOWN_REVISION = ("find remote ref", "not our ref", "unadvertised object")


class UnknownRevisionError(SourceError):
    """The repository answered, and has no such tag or commit."""


class FetchedRevision(NamedTuple):
    """A revision's commit, and its files in the cache."""

    commit: str
    checkout: Checkout
    is_branch: bool = False


class CommitsInRepository(NamedTuple):
    """A repository, and the commit in it of each revision that was asked for."""

    repository: Path
    commits: list[str]


def fetch(context: Context, revision: str) -> FetchedRevision:
    """Fetch whatever a revision names now, and put its files in the cache."""
    # A pin takes no short commit, which a later one could make ambiguous.
    ref = "refs/wanted/pin"
    with _fetched(context, [revision], [_refspec(revision, ref)], 1) as repository:
        [commit] = _require(context, repository, [revision], [ref])
        fetch_head = (repository / ".git/FETCH_HEAD").read_bytes()
        is_branch = revision == "HEAD" or b"\tbranch '" in fetch_head
        checkout = checkouts.exported(repository, commit, context.cache, offline=True)
        return FetchedRevision(commit, checkout, is_branch)


def fetch_verified(
    context: Context, revision: str, commit: str | None, digest: str | None
) -> FetchedRevision:
    """Return a revision, which must have the commit and the digest of the lock."""
    found = _from_cache(context, commit) or fetch(context, revision)
    has_other_commit = commit is not None and commit != found.commit
    has_other_content = digest is not None and digest != found.checkout.digest
    if has_other_commit or has_other_content:
        raise SourceError(
            f"{revision} of {context.settings.repository} "
            f"is commit {found.commit:.12} with content {found.checkout.digest:.12}, "
            f"but the lock records {commit!s:.12} with {digest!s:.12}",
            "The tag was moved, or the mirror was changed. Find out why; "
            f"only if the new source is right, run `{COMMAND} pin {revision}`.",
        )
    return found


@contextmanager
def repository_with(
    context: Context, names: list[str], depth: int | None = 1
) -> Iterator[CommitsInRepository]:
    """Yield a repository of the user's that has these revisions, or else fetch them.

    `depth` is how many commits of history each one needs. None asks for all of it.
    """
    folders = _own_repositories(context.settings)
    for folder in folders:
        commits = _commits_in(folder, names)
        if commits and (depth or _share_history(folder, commits)):
            yield CommitsInRepository(folder, commits)
            return
    if folders:
        context = _preferring_remote_of(context, folders[0])
    with _temporary_repository(context, names, depth) as fetched:
        yield fetched


def is_ancestor_name(name: str) -> bool:
    """Return whether a name counts back from a revision, as `HEAD~3` does."""
    return bool(re.fullmatch(rf"\w[\w./+-]*{_STEPS_BACK}", name))


def surrounding_clone(settings: Settings) -> Path | None:
    """Return the source of the frontend that the user works in, if there is one."""
    here = Path.cwd()
    return next(filter(is_checkout, [settings.root, here, *here.parents]), None)


def _own_repositories(settings: Settings) -> list[Path]:
    """Return the project's checkout and the surrounding clone, if git knows them."""
    folders = (settings.source, surrounding_clone(settings))
    return [folder for folder in folders if folder and git.head(folder)]


def _from_cache(context: Context, commit: str | None) -> FetchedRevision | None:
    if not commit:
        return None
    entry = context.cache.get("sources", commit)
    if not entry:
        return None
    return FetchedRevision(commit, Checkout(entry / "source", context.cache))


def _commits_in(repository: Path, names: list[str]) -> list[str] | None:
    """Return the commit of each name, or None if the repository lacks any."""
    commits = []
    for name in names:
        commit = git.find_commit(repository, name)
        if not commit:
            return None
        commits.append(commit)
    return commits


def _share_history(repository: Path, commits: list[str]) -> bool:
    return bool(git.answer(repository, "merge-base", *commits))


def _preferring_remote_of(context: Context, checkout: Path) -> Context:
    """Return a context that fetches where the checkout does, unless told otherwise."""
    url = git.answer(checkout, "remote", "get-url", git.remote(checkout))
    if url and context.settings.repository == UPSTREAM:
        return context.with_settings(context.settings._replace(repository=url))
    return context


@contextmanager
def _temporary_repository(
    context: Context, names: list[str], depth: int | None
) -> Iterator[CommitsInRepository]:
    """Fetch some revisions into a new repository."""
    refspecs = []
    local_names = []
    for number, name in enumerate(names):
        start = re.sub(_STEPS_BACK, "", name)
        steps_back = name.removeprefix(start)
        if re.fullmatch(_SHORT_COMMIT, start):
            # No server finds a commit by its start.
            refspecs += _EVERY_BRANCH_AND_TAG
            local_names.append(name)
            depth = None
        else:
            ref = f"refs/wanted/{number}"
            refspecs.append(_refspec(start, ref))
            local_names.append(ref + steps_back)
    with _fetched(context, names, refspecs, depth) as folder:
        yield CommitsInRepository(folder, _require(context, folder, names, local_names))


def _refspec(name: str, ref: str) -> str:
    return f"{name.removeprefix('origin/')}:{ref}"


def _remote_name(name: str) -> str:
    """Return what to ask a server for, which is `main` for `origin/main~3`."""
    return re.sub(_STEPS_BACK, "", name).removeprefix("origin/")


@contextmanager
def _fetched(
    context: Context, names: list[str], refspecs: list[str], depth: int | None
) -> Iterator[Path]:
    """Yield a new repository, into which some refs have been fetched."""
    url = context.settings.repository
    offline = context.is_offline
    arguments = ["-c", "gc.auto=0", "fetch"]
    if depth:
        arguments.append(f"--depth={depth}")
    arguments += ["--no-tags", "--", url, *refspecs]

    with context.cache.scratch() as scratch:
        with report.step(f"Fetching {' and '.join(names)} from {url}"):
            result = _create_and_fetch(scratch, arguments, names[0], offline=offline)
            if result.code:
                raise _fetch_failure(url, names, result.tail(3), offline=offline)
        yield scratch


def _require(
    context: Context, repository: Path, names: list[str], local_names: list[str]
) -> list[str]:
    """Return the commit of each local name. `names` has what the user calls them."""
    commits = []
    for name, local_name in zip(names, local_names, strict=True):
        commit = git.find_commit(repository, local_name)
        if not commit:
            raise _unknown(context.settings.repository, [name])
        commits.append(commit)
    return commits


def _create_and_fetch(
    folder: Path, arguments: list[str], revision: str, *, offline: bool
) -> process.Result:
    """Fetch into a new repository, which must use the same hash as the remote one."""
    if len(revision) != _SHA256_COMMIT_LENGTH:
        git.create(folder, "sha1")
        result = git.run(folder, *arguments, offline=offline)
        if "mismatched algorithms" not in result.errors:
            return result
    git.create(folder, "sha256")
    return git.run(folder, *arguments, offline=offline)


def _fetch_failure(
    url: str, names: list[str], output: str, *, offline: bool
) -> CudnnVendorError:
    wanted = " or ".join(names)
    if any(sign in output for sign in _SIGNS_OF_UNKNOWN_REVISION):
        # git names the first one that it did not find.
        named = [name for name in names if _remote_name(name) in output.split()]
        return _unknown(url, named or names)
    cause = f"git could not fetch {wanted} from {url}:{output}"
    if offline:
        return ToolchainError(
            cause,
            f"It is not in the cache. Run `{COMMAND} fetch` on a connected machine.",
        )
    return ToolchainError(
        cause,
        "Check that git is installed, your network, and the `repository` setting.",
    )


def _unknown(url: str, names: list[str]) -> UnknownRevisionError:
    return UnknownRevisionError(
        f"{url} has no {' or '.join(names)}",
        "Check the spelling. If it is a commit, give it in full.",
    )
