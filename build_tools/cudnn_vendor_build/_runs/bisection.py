"""Find the release, the commit or the backend at which a command's result changes."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from packaging.version import Version

from cudnn_vendor._records import DISTRIBUTION

from .._pin import published, resolve, revisions
from .._pin.kinds import ReleasePin
from .._pin.pins import ResolvedPin
from .._project import release_names
from .._system import git, process, report
from .._system.errors import COMMAND, SettingsError, SourceError, bullets
from . import candidates, steps
from .steps import Candidate, Job, Result, Run

_SKIP = 125


class Found(NamedTuple):
    before: str
    after: str
    skipped: list[str]  # between those two, so any of them may be the first
    is_fix: bool
    runs: dict[str, Run]


class _Releases(NamedTuple):
    job: Job
    flags: list[str]
    names: list[str]  # oldest first, from one end to the other
    of_backend: bool
    pin: ResolvedPin | None  # the frontend beside the backends

    def between(self, olds: list[str], new: str) -> list[str]:
        """The best one to try comes first."""
        names = self.names[self.names.index(olds[-1]) + 1 : self.names.index(new)]
        return sorted(
            names, key=lambda name: abs(2 * names.index(name) + 1 - len(names))
        )

    def step(self, name: str, log: Path) -> Run:
        pin, backend = (self.pin, name) if self.of_backend else (ReleasePin(name), None)
        return steps.run_once(self.job, Candidate(pin, backend), log)

    def advice(self, found: Found) -> Iterator[str]:
        if self.of_backend:  # the library reports only three numbers
            limit = (">=" if found.is_fix else "<") + found.after.rpartition(".")[0]
            yield f'To keep users off the failing backends:\n  supports(backend="{limit}")'
            return
        yield f"To find the commit:\n  {_again(self.job, self.flags, f'v{found.before}', f'v{found.after}')}"
        settings, last = self.job.context.settings, self.names[-1]
        accept = settings.accept or f">={self.names[0]}"
        if found.is_fix:
            yield f"To take the fix:\n  {COMMAND} pin {found.after} --refresh"
            accept = f">={found.after}" + re.sub(r",[>~=][^,]*", "", f",{accept}")
        else:
            is_latest = last == published.latest(self.job.context)
            ends = (f"v{last}", "origin/HEAD") if is_latest else (last, "latest")
            yield f"To find a fix:\n  {_again(self.job, self.flags, *ends)}"
            accept = ",!=".join([accept, *self.names[self.names.index(found.after) :]])
        yield f'To exclude those that fail, pin one that passes, with:\n  accept = "{accept}"'


class _Commits(NamedTuple):
    job: Job
    flags: list[str]
    names: list[
        str
    ]  # the two ends; between them their merge base, if they have diverged
    repository: Path

    def between(self, olds: list[str], new: str) -> list[str]:
        """git puts the best one to try first, and knows how to halve merged branches."""
        listing = git.answer(
            self.repository, "rev-list", "--bisect-all", new, "--not", *olds
        )
        return [
            it
            for line in (listing or "").splitlines()
            if (it := line.split()[0]) != new
        ]

    def step(self, name: str, log: Path) -> Run:
        try:
            pin = candidates.at_commit(self.job.context, self.repository, name)
            return steps.run_once(self.job, Candidate(pin), log)
        except SourceError as error:  # such as a version that is raised in two commits
            report.warn(str(error))
            return Run(name, None, None, Result.NOT_BUILT)

    def advice(self, found: Found) -> Iterator[str]:
        if found.is_fix:
            yield f"To carry the fix:\n  {COMMAND} patch add {found.after}"
        else:
            yield f"To find a fix:\n  {_again(self.job, self.flags, self.names[-1], 'origin/HEAD')}"


def run(
    job: Job, old: str, new: str, flags: list[str], *, of_backend: bool
) -> tuple[Found, list[str]]:
    """What was found, and what the user can do next."""
    context = job.context
    ends = [_end(job, which, of_backend) for which in (old, new)]
    if all(map(release_names.is_version, ends)):
        old, new = sorted(ends, key=Version)
        name = candidates.backend_name(context) if of_backend else DISTRIBUTION
        names = [
            new,
            *published.releases(context, f">{old},<{new}", name),
            old,
        ][::-1]
        pin = candidates.default_pin(context) if of_backend else None
        return _search(_Releases(job, flags, names, of_backend, pin))
    tags = [f"v{end}" if release_names.is_version(end) else end for end in ends]
    with revisions.repository_with(context, tags, depth=None) as (repository, commits):
        base = git.answer(repository, "merge-base", *commits)
        old, new = commits[::-1] if base == commits[1] else commits
        names = [old, base, new] if base and base != old else [old, new]
        return _search(_Commits(job, flags, names, repository))


def _end(job: Job, which: str, of_backend: bool) -> str:
    find = candidates.backend_names if of_backend else release_names.of_frontends
    name, *more = find(job.context, which)
    if more:
        raise SettingsError(
            f"{which} is {len(more) + 1} releases", "Give one for each end."
        )
    if name != "pin":
        return name
    pin = resolve.resolve(job.context, describe=True)
    if pin.patches or pin.edited:
        report.warn(
            "the pin is tried without its patches and edits, as the other candidates are"
        )
    if not (pin.files_match_release or pin.commit):
        raise SettingsError(
            "the pin is neither a release nor a commit", "Name another end."
        )
    return pin.version if pin.files_match_release else str(pin.commit)


def _search(space: _Releases | _Commits) -> tuple[Found, list[str]]:
    runs: dict[str, Run] = {}

    def passes(name: str) -> bool | None:
        log = space.job.context.cache.new_log(f"bisect-{name:.16}")
        run = runs[name] = space.step(name, log)
        return None if run.exit_code in (None, _SKIP) else run.exit_code == 0

    olds, new = space.names[:1], space.names[-1]
    was, now = passes(olds[0]), passes(new)
    if was is None or now is None or was == now:
        fault = (
            "an end cannot be tried"
            if None in (was, now)
            else "both ends give the same result"
        )
        results = bullets(f"{name}: {run.summary}" for name, run in runs.items())
        raise SettingsError(
            f"{fault}:{results}", "Give one end that passes, and one that fails."
        )
    if (
        isinstance(space, _Commits)
        and space.names[2:]
        and passes(space.names[1]) == now
    ):
        olds, new, was, now = (
            [space.names[1]],
            olds[0],
            now,
            was,
        )  # it changed on OLD's own branch
    while left := [name for name in space.between(olds, new) if name not in runs]:
        report.note(f"{len(left)} left to try, in about {len(left).bit_length()} steps")
        if (result := passes(left[0])) == was:
            olds.append(left[0])
        elif result is not None:
            new = left[0]
    found = Found(olds[-1], new, space.between(olds, new), now, runs)
    return found, list(space.advice(found))


def _again(job: Job, flags: list[str], old: str, new: str) -> str:
    words = ["bisect", old, new, *flags, "--", *job.command]
    return f"{COMMAND} {process.pasteable(words)}"
