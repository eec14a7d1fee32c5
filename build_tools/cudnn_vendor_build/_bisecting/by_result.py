"""Find where the command starts or stops failing."""

from collections import Counter

from packaging.version import Version

from .._project import promised_range
from .._runs.results import Run, RunResult
from .._system import report
from .._system.errors import CudnnVendorError, SettingsError, bullets
from . import advice, conclusions, logs, next_commands, running, symptoms
from .advice import Discovery
from .conclusions import Conclusion
from .histories import Releases
from .next_commands import paragraph
from .request import Varied
from .search import AlikeEndsError, Boundary, UnsteadyError
from .symptoms import Symptom
from .trials import Trials
from .votes import Vote, VoteJudge

# `git bisect run` gives this exit code the same meaning.
_SKIP = 125


def conclude(trials: Trials) -> Conclusion:
    """Run the search, and return what it found."""
    voter = _Voter(trials)
    judge = VoteJudge(voter.vote_on)
    try:
        boundary = running.find_boundary(trials, judge)
    except AlikeEndsError:
        raise _alike_ends(trials, judge) from None
    except UnsteadyError:
        lines = ["The results are not steady, so no boundary is named."]
        lines += [voter.tally(name) for name in trials.history.in_order(judge.flaky())]
        return Conclusion(None, conclusions.with_evidence(trials, lines))
    return _at_boundary(voter, judge, boundary)


class _Voter:
    """Turns runs into votes, and remembers which run gave which."""

    def __init__(self, trials: Trials) -> None:
        self.trials = trials
        self._cast: list[tuple[str, Vote, Run]] = []
        self._is_an_end_always_killed = False

    def vote_on(self, name: str) -> Vote:
        """Run the command with a candidate, and return what that says of it."""
        is_end = name in self.trials.history.ends
        run = self.trials.run(name)
        if is_end and run.result is RunResult.KILLED:
            # Then that is the failure to look for, as when memory runs out.
            self._is_an_end_always_killed = True
        vote = self._vote_of(run)
        if is_end and vote is Vote.SKIPPED and self._has_failed(run):
            # The search cannot skip an end, and the other failure may be chance.
            run = self.trials.run(name)
            vote = self._vote_of(run)
        self._cast.append((name, vote, run))
        return vote

    def runs(self, name: str, vote: Vote) -> list[Run]:
        """Return the runs of a candidate that gave a vote."""
        return [run for who, how, run in self._cast if (who, how) == (name, vote)]

    def tally(self, name: str) -> str:
        """Say how the runs of a candidate ended."""
        counts = Counter(run.words for run in self.trials.runs[name])
        endings = ", ".join(f"{count} {words}" for words, count in counts.items())
        return f"Of the runs with {name}: {endings}."

    def _vote_of(self, run: Run) -> Vote:
        if run.result is RunResult.PASSED:
            return Vote.PASSES
        if not self._has_failed(run):
            return Vote.SKIPPED
        request = self.trials.request
        if not request.pattern:
            return Vote.FAILS
        if logs.first_match(run, request.job.command, request.pattern) is None:
            report.note("Its output does not match --match, so it does not count.")
            return Vote.SKIPPED
        return Vote.FAILS

    def _has_failed(self, run: Run) -> bool:
        if run.result is RunResult.KILLED:
            return self._is_an_end_always_killed
        if run.result is RunResult.FAILED:
            return run.exit_code != _SKIP
        return run.result is RunResult.TIMED_OUT


def _at_boundary(voter: _Voter, judge: VoteJudge, boundary: Boundary) -> Conclusion:
    """Return the boundary, the runs, the failure's output and the advice."""
    trials = voter.trials
    before, after, _ = boundary
    was, now = judge.majority(before), judge.majority(after)
    lines = [f"The command {was.value} with {before}, and {now.value} with {after}."]
    for name in trials.history.in_order(judge.flaky()):
        lines.append(f"{voter.tally(name)} The odd ones are taken for chance.")
    paragraphs = conclusions.of_boundary(trials, boundary, lines)

    is_fix = now is Vote.PASSES
    failing, passing = (before, after) if is_fix else (after, before)
    failed = voter.runs(failing, Vote.FAILS)[-1]
    if failed.tail:
        paragraphs.append(f"Its output with {failing} ends:{failed.tail}")
    passed = voter.runs(passing, Vote.PASSES)[-1]
    if notes := [note for note in failed.notes if note not in passed.notes]:
        heading = f"These notes are on {failing} and not on {passing}, so rule them out"
        paragraphs.append(paragraph(heading, *notes))

    if warning := _about_another_failure(voter, judge, failing, passing):
        return Conclusion(boundary, [*paragraphs, warning], failures_differ=True)
    tried = trials.history.in_order(trials.runs)
    found = Discovery(
        boundary,
        is_fix,
        tried,
        failing=[name for name in tried if judge.majority(name) is Vote.FAILS],
        message=_message(voter, failing, passing),
        output=logs.last_lines(failed, trials.request.job.command),
    )
    return Conclusion(boundary, paragraphs + _advice(trials, found))


def _advice(trials: Trials, found: Discovery) -> list[str]:
    try:
        return advice.after(trials.request, trials.history, found)
    except CudnnVendorError as error:
        # An index that has gone away must not cost the answer to a long search.
        report.warn(f"no advice can be given: {error.cause}")
        return []


def _symptoms(voter: _Voter, failing: str, passing: str) -> list[Symptom]:
    passed = voter.runs(passing, Vote.PASSES)[-1]
    command = voter.trials.request.job.command
    return [
        symptoms.of(run, passed, command) for run in voter.runs(failing, Vote.FAILS)
    ]


def _message(voter: _Voter, failing: str, passing: str) -> str:
    """Return the line that says why a candidate fails. --match can pick it."""
    request = voter.trials.request
    if request.pattern:
        failed = voter.runs(failing, Vote.FAILS)[-1]
        return logs.first_match(failed, request.job.command, request.pattern) or ""
    return _symptoms(voter, failing, passing)[-1].message


def _about_another_failure(
    voter: _Voter, judge: VoteJudge, failing: str, passing: str
) -> str | None:
    """If the failure at the boundary is not that of the failing end, say so."""
    request = voter.trials.request
    if request.pattern:
        return None
    ends = voter.trials.history.ends
    [end] = [name for name in ends if judge.majority(name) is Vote.FAILS]
    here = _symptoms(voter, failing, passing)
    there = _symptoms(voter, end, passing)
    if any(one.is_like(other) for one in here for other in there):
        return None

    both = bullets([f"{failing}: {here[-1]}", f"{end}: {there[-1]}"])
    text = (
        f"The failures differ, so this may not be the change that you look for:{both}"
    )
    pattern = there[-1].pattern()
    if not pattern or pattern.search(here[-1].message):
        return (
            f"{text}\nTo count only one of them, give its words as --match, "
            f"or have the command exit {_SKIP} on the other."
        )
    command = next_commands.bisect(request._replace(pattern=pattern), *ends)
    heading = f"To count only the failure of {end}, use --match"
    return f"{text}\n{paragraph(heading, command)}"


def _alike_ends(trials: Trials, judge: VoteJudge) -> SettingsError:
    ends = trials.history.ends
    cause = f"both ends give the same result:{trials.as_bullets(ends)}"
    if judge.majority(ends.new) is Vote.FAILS:
        output = trials.runs[ends.new][-1].tail
        return SettingsError(cause + output, running.GIVE_OTHER_ENDS)
    remedies = [running.GIVE_OTHER_ENDS, *_looking_between(trials)]
    return SettingsError(cause, "\n".join(remedies))


def _looking_between(trials: Trials) -> list[str]:
    """Return how to find a failing end, as a break and its fix may both lie between."""
    request, history = trials.request, trials.history
    if not isinstance(history, Releases) or not history.between(history.ends):
        return []
    old, new = history.ends
    paragraphs = []
    which = f">{old},<{new}"
    if request.varied is Varied.FRONTEND:
        pinned = advice.pinned_version(request.context)
        if pinned and Version(old) < Version(pinned) < Version(new):
            heading = f"The pin, {pinned}, lies between them. If it fails"
            command = next_commands.bisect(request, "pin", new)
            paragraphs.append(paragraph(heading, command))
        if promised_range.of_project(request.context.settings):
            which = "accept"
    command = next_commands.run(request, [which])
    return [*paragraphs, paragraph("To look for one that fails", command)]
