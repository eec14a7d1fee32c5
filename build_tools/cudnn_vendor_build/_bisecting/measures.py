"""Judge candidates by a number that the command prints, which may be noisy."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from statistics import median

from .search import AlikeEndsError, Span, UnsteadyError

_RUNS = 3
# If those leave doubt, there are this many. The two furthest from the median are then
# left out: a first run may have filled a cache, and another met a busy machine.
_RUNS_IF_IN_DOUBT = 8
_OUTLIERS = 2


class MeasureJudge:
    """A candidate's result is the median of its runs.

    Each step keeps the half in which the number moves more. So there is no threshold,
    on which the level between two moves could lie.
    """

    def __init__(self, measure: Callable[[str], float | None]) -> None:
        self._measure = measure
        self._skipped: set[str] = set()
        self.numbers: defaultdict[str, list[float]] = defaultdict(list)

    def level(self, name: str) -> float:
        """Return the number of a candidate that has a result."""
        return median(self.numbers[name])

    def noise(self, span: Span) -> float:
        """Return how far the runs of either of two candidates lie apart."""
        return max(max(usual) - min(usual) for usual in map(self._usual, span))

    def differ(self, span: Span) -> bool:
        """Return whether two candidates are further apart than their own runs are."""
        lower, higher = map(self._usual, sorted(span, key=self.level))
        return min(higher) - max(lower) > self.noise(span)

    def require_different(self, ends: Span) -> None:
        self._repeat(ends, _RUNS)
        # If no run differs from any other, more of them would tell nothing.
        if not self.differ(ends) and self.noise(ends):
            self._repeat(ends, _RUNS_IF_IN_DOUBT)
        if not self.differ(ends):
            raise AlikeEndsError

    def has_result(self, name: str) -> bool:
        if name not in self.numbers and name not in self._skipped:
            number = self._measure(name)
            if number is None:
                self._skipped.add(name)
            else:
                self.numbers[name].append(number)
        return name in self.numbers

    def is_like_old(self, name: str, span: Span) -> bool:
        level = self.level(name)
        return abs(level - self.level(span.old)) < abs(level - self.level(span.new))

    def repeat_one(self, boundary: Span, witnesses: Sequence[str]) -> bool:
        least_run = min(*boundary, *witnesses, key=self._count)
        if self._count(least_run) >= self._runs_needed(boundary):
            return False
        self._run_again(least_run)
        return True

    def require_clear(self, boundary: Span) -> None:
        if not self.differ(boundary):
            raise UnsteadyError

    def _runs_needed(self, boundary: Span) -> int:
        is_measured = min(map(self._count, boundary)) >= _RUNS
        if is_measured and not self.differ(boundary):
            return _RUNS_IF_IN_DOUBT
        return _RUNS

    def _count(self, name: str) -> int:
        return len(self.numbers[name])

    def _usual(self, name: str) -> list[float]:
        """Return a candidate's numbers, less the outliers if there are enough."""
        numbers = self.numbers[name]
        if len(numbers) < _RUNS_IF_IN_DOUBT:
            return numbers
        level = self.level(name)
        return sorted(numbers, key=lambda number: abs(number - level))[:-_OUTLIERS]

    def _repeat(self, span: Span, runs: int) -> None:
        """Run two candidates in turn, so that a machine which drifts shows on both."""
        while min(map(self._count, span)) < runs:
            self._run_again(min(span, key=self._count))

    def _run_again(self, name: str) -> None:
        # A failure may be chance, since this candidate has given a number before.
        for _ in range(_RUNS):
            number = self._measure(name)
            if number is not None:
                self.numbers[name].append(number)
                return
        raise UnsteadyError
