"""Find where a number that the command prints moves from one end's to the other's."""

import math
import re

from .._runs import candidates
from .._runs.results import RunResult
from .._system.errors import SettingsError, bullets
from .._wheels import candidate_wheel
from . import advice, conclusions, next_commands, running
from .conclusions import Conclusion
from .histories import Commits, Releases
from .measures import MeasureJudge
from .next_commands import paragraph
from .request import Varied
from .search import AlikeEndsError, Boundary, Span, UnsteadyError
from .trials import Trials

_NUMBER = r"""(?x)
    (?<![\w.])                # not the end of a name, such as p50
    [-+]?(?:\d+\.?\d*|\.\d+)
    (?:[eE][-+]?\d+)?
"""
_PRINT_A_NUMBER = (
    "With --metric, the last line of standard output must hold one number, "
    'such as "12.5" or "time: 12.5 ms".'
)
# A move beside the boundary is worth a search if it is this much of the whole.
_SHARE_WORTH_A_SEARCH = 0.1


def conclude(trials: Trials) -> Conclusion:
    """Run the search, and return what it found."""
    judge = MeasureJudge(_Meter(trials).measure)
    try:
        boundary = running.find_boundary(trials, judge)
    except AlikeEndsError:
        numbers = bullets(_numbers_of(judge, end) for end in trials.history.ends)
        raise SettingsError(
            f"the ends differ by no more than repeated runs do:{numbers}",
            "Have the command measure for longer, or give ends that differ more.",
        ) from None
    except UnsteadyError:
        lines = [
            "The results are not steady, so no boundary is named.",
            "The number is too noisy, or it moves too gradually for one step to show.",
        ]
        paragraphs = conclusions.with_evidence(trials, lines)
        return Conclusion(None, [*paragraphs, _all_numbers(trials, judge)])
    return Conclusion(boundary, _describe(trials, judge, boundary))


class _Meter:
    """Reads the number of each run."""

    def __init__(self, trials: Trials) -> None:
        self._trials = trials
        self._first_line: str | None = None

    def measure(self, name: str) -> float | None:
        """Run the command with a candidate. Return None unless it passes."""
        run = self._trials.run(name)
        if run.result is not RunResult.PASSED:
            return None
        line = run.last_line.strip()
        numbers = [float(text) for text in re.findall(_NUMBER, line)]
        if len(numbers) != 1 or not math.isfinite(numbers[0]):
            fault = "several numbers" if len(numbers) > 1 else "no number"
            raise SettingsError(
                f"with {name}, the command's last line holds {fault}: {line!r:.200}",
                _PRINT_A_NUMBER,
            )
        self._require_same_words(line)
        return numbers[0]

    def _require_same_words(self, line: str) -> None:
        """Refuse to compare 900 us with 1.2 ms."""
        first = self._first_line = self._first_line or line
        if _around_number(first) != _around_number(line):
            raise SettingsError(
                f"the command's last line was {first!r:.200}, and now is {line!r:.200}",
                "Print the same words around the number each time, and the same unit.",
            )


def _around_number(line: str) -> list[str]:
    return re.sub(_NUMBER, " ", line).split()


def _describe(trials: Trials, judge: MeasureJudge, boundary: Boundary) -> list[str]:
    """Return the boundary, the runs, their numbers and the advice."""
    before, after, _ = boundary
    lines = [
        f"The number is {_shown(judge.level(before))} with {before}, "
        f"and {_shown(judge.level(after))} with {after}."
    ]
    others = _other_moves(trials, judge, boundary)
    if others:
        old, new = trials.history.ends
        lines.append(
            f"That is not the whole move, which is from {_shown(judge.level(old))} "
            f"with {old} to {_shown(judge.level(new))} with {new}."
        )
    if isinstance(trials.history, Commits):
        lines += _about_unlike_builds(trials.history, boundary)
    paragraphs = conclusions.of_boundary(trials, boundary, lines)
    paragraphs.append(_all_numbers(trials, judge))

    request = trials.request
    if others:
        commands = [next_commands.bisect(request, *span) for span in others]
        paragraphs.append(paragraph("To find the rest of the move", *commands))
    if isinstance(trials.history, Releases) and request.varied is Varied.FRONTEND:
        paragraphs.append(advice.finding_the_commit(request, boundary))
    return paragraphs


def _about_unlike_builds(history: Commits, boundary: Boundary) -> list[str]:
    """If the two sides were not built alike, say so. A cache keeps old builds."""
    sides = boundary.before, boundary.after
    builds = {commit: _how_built(history, commit) for commit in sides}
    if builds[boundary.before] == builds[boundary.after]:
        return []
    heading = "They were not built alike, which may be the cause"
    return [paragraph(heading, *(f"{side:.12}: {builds[side]}" for side in sides))]


def _how_built(history: Commits, commit: str) -> str:
    """Return what shaped a commit's module, and is no part of its key in the cache."""
    frontend = candidates.at_commit(history.context, history.repository, commit)
    provenance = candidate_wheel.compiled(history.context, frontend).provenance()
    if provenance is None:
        return "unknown"
    module = provenance.module
    return (
        f"{module.compiler}, strategy {module.split}, "
        f"headers of cuDNN {module.cudnn} and CUDA {module.cuda}"
    )


def _other_moves(trials: Trials, judge: MeasureJudge, boundary: Boundary) -> list[Span]:
    """Return the spans beside the boundary in which the number moves too."""
    old, new = trials.history.ends
    near_old, near_new = boundary.before, boundary.after
    whole = judge.level(new) - judge.level(old)
    if (judge.level(near_new) - judge.level(near_old)) * whole < 0:
        # The change is on the old end's own branch, which is walked from the fork.
        near_old, near_new = near_new, near_old

    spans = []
    for span in (Span(old, near_old), Span(near_new, new)):
        move = abs(judge.level(span.new) - judge.level(span.old))
        if move >= _SHARE_WORTH_A_SEARCH * abs(whole) and judge.differ(span):
            spans.append(span)
    return spans


def _all_numbers(trials: Trials, judge: MeasureJudge) -> str:
    names = trials.history.in_order(judge.numbers)
    return paragraph("The numbers", *(_numbers_of(judge, name) for name in names))


def _numbers_of(judge: MeasureJudge, name: str) -> str:
    return f"{name}: {', '.join(map(_shown, judge.numbers[name]))}"


def _shown(number: float) -> str:
    """Write a number in full, but without the rounding error of a median."""
    return f"{number:.12g}"
