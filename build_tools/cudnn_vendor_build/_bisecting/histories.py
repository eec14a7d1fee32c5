"""The candidates between two ends: releases from an index, or commits from git."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from packaging.version import Version

from .._context import Context
from .._pin import published, resolve, revisions
from .._pin.kinds import ReleasePin
from .._pin.pins import ResolvedPin
from .._project import release_names
from .._runs import candidates
from .._runs.candidates import Candidate
from .._system import git, report
from .._system.errors import SettingsError, SourceError, ToolchainError
from .request import Request, Varied
from .search import Span


@dataclass(frozen=True)
class Releases:
    """Releases of the frontend, the backend or the DSL."""

    # These go from one end to the other, oldest first.
    names: list[str]
    varied: Varied
    # This is the frontend beside a backend or a DSL. None is the installed one.
    frontend: ResolvedPin | None = None

    @property
    def ends(self) -> Span:
        """The oldest and the newest."""
        return Span(self.names[0], self.names[-1])

    def between(self, span: Span) -> list[str]:
        return self.names[self.names.index(span.old) + 1 : self.names.index(span.new)]

    def fork(self, span: Span) -> str:
        return span.old

    def merged_branches(self, span: Span) -> list[Span]:
        return []

    def in_order(self, names: Iterable[str]) -> list[str]:
        """Return some releases, oldest first."""
        return sorted(names, key=self.names.index)

    def candidate(self, name: str) -> Candidate:
        """Return what to run the command with, to try a release."""
        if self.varied is Varied.BACKEND:
            return Candidate(self.frontend, backend=name)
        if self.varied is Varied.DSL:
            return Candidate(self.frontend, dsl=name)
        return Candidate(ReleasePin(name))


@dataclass(frozen=True)
class Commits:
    """Commits of the frontend, in a repository that is only read."""

    context: Context
    repository: Path
    ends: Span
    # NVIDIA's module is optimized otherwise than ours, which would move a metric.
    must_be_compiled: bool

    def between(self, span: Span) -> list[str]:
        # No commit comes before its parent, so the middle one halves the list.
        names = self._list("--ancestry-path", f"{span.old}..{span.new}")
        return [name for name in names if name != span.new]

    def fork(self, span: Span) -> str:
        # Commits with no common history are refused at the start.
        return _merge_base(self.repository, span) or span.old

    def merged_branches(self, span: Span) -> list[Span]:
        branches = []
        for parent in self._ask("rev-parse", f"{span.new}^@").split():
            start = _merge_base(self.repository, Span(span.old, parent))
            if start and start not in (span.old, parent):
                branches.append(Span(start, parent))
        return branches

    def in_order(self, names: Iterable[str]) -> list[str]:
        """Return some commits, parents first."""
        wanted = set(names)
        return [name for name in self._list(*self.ends) if name in wanted]

    def candidate(self, name: str) -> Candidate:
        """Return what to run the command with, to try a commit."""
        frontend = candidates.at_commit(self.context, self.repository, name)
        return Candidate(frontend, must_be_compiled=self.must_be_compiled)

    def reachable(self) -> list[str]:
        """Return each commit that a search may try: those that only one end has.

        The parents of those are among them too.
        """
        listed = self._list("--boundary", f"{self.ends.old}...{self.ends.new}")
        return [name.removeprefix("-") for name in listed]

    def subject(self, commit: str) -> str:
        """Return the first line of a commit's message."""
        return self._ask("log", "-1", "--no-show-signature", "--format=%s", commit)

    def changed_files(self, span: Span) -> list[str]:
        """Return the paths that differ between two commits."""
        listing = self._ask("diff-tree", "-r", "--name-only", "-z", *span)
        return [path for path in listing.split("\0") if path]

    def _list(self, *arguments: str) -> list[str]:
        return self._ask("rev-list", "--topo-order", "--reverse", *arguments).split()

    def _ask(self, *arguments: str) -> str:
        result = git.run(self.repository, *arguments)
        if result.code:
            raise SourceError(
                f"git could not read the history in {self.repository}:{result.tail(3)}",
                "Check that repository with `git fsck`.",
            )
        return result.text.strip()


@contextmanager
def between_ends(request: Request, old: str, new: str) -> Iterator[Releases | Commits]:
    """Yield the candidates between the ends that the user gave, in either order."""
    context = request.context
    frontend = None
    if request.varied is not Varied.FRONTEND:
        frontend = candidates.default_pin(context)

    ends = [_end(request, which, frontend) for which in (old, new)]
    if all(map(release_names.is_version, ends)):
        yield _releases(request, Span(*sorted(ends, key=Version)), frontend)
        return
    tags = [f"v{end}" if release_names.is_version(end) else end for end in ends]
    with revisions.repository_with(context, tags, depth=None) as (repository, commits):
        yield _commits(request, repository, Span(*commits))


def _end(request: Request, which: str, frontend: ResolvedPin | None) -> str:
    """Return the one version, tag or commit that a word stands for."""
    name, *others = _names(request, which, frontend)
    if others:
        raise SettingsError(
            f"{which} is {len(others) + 1} releases", "Give one for each end."
        )
    return _pinned(request.context) if name == "pin" else name


def _names(request: Request, which: str, frontend: ResolvedPin | None) -> list[str]:
    if request.varied is Varied.BACKEND:
        return candidates.backend_names(request.context, which)
    if request.varied is Varied.DSL:
        return candidates.dsl_names(request.context, which, frontend)
    if revisions.is_ancestor_name(which):
        return [which]
    return release_names.of_frontends(request.context, which)


def _pinned(context: Context) -> str:
    """Return the release or the commit that the project pins."""
    pin = resolve.resolve(context, describe=True)
    if pin.patches or pin.edited:
        report.warn(
            "the pin is tried without its patches and edits, "
            "as the other candidates are"
        )
    if pin.files_match_release:
        return pin.version
    if not pin.commit:
        raise SettingsError(
            "the pin is neither a release nor a commit", "Name another end."
        )
    return pin.commit


def _releases(request: Request, ends: Span, frontend: ResolvedPin | None) -> Releases:
    oldest, newest = map(Version, ends)
    if oldest == newest:
        raise _same_ends(ends.old)
    if request.context.settings.offline:
        raise ToolchainError(
            f"only an index can list the releases between {ends.old} and {ends.new}",
            "Leave out --offline, or try those that you have with `run`.",
        )
    specifier = f">={ends.old},<={ends.new}"
    if request.varied is Varied.FRONTEND:
        listed = list(published.releases(request.context, specifier))
    else:
        listed = _names(request, specifier, frontend)
    inner = [name for name in listed if oldest < Version(name) < newest]
    names = [ends.old, *sorted(inner, key=Version), ends.new]
    return Releases(names, request.varied, frontend)


def _commits(request: Request, repository: Path, ends: Span) -> Commits:
    if ends.old == ends.new:
        raise _same_ends(f"commit {ends.old:.12}")
    base = _merge_base(repository, ends)
    if not base:
        raise SettingsError(
            f"commits {ends.old:.12} and {ends.new:.12} have no history in common",
            "Give two commits of one branch, or two versions.",
        )
    if base == ends.new:
        ends = Span(ends.new, ends.old)
    return Commits(request.context, repository, ends, request.is_metric)


def _merge_base(repository: Path, span: Span) -> str | None:
    return git.answer(repository, "merge-base", *span)


def _same_ends(name: str) -> SettingsError:
    return SettingsError(f"both ends are {name}", "Give two that differ.")
