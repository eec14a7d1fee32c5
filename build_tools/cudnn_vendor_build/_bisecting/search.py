"""Halve a history until two neighbours differ. Nothing here runs a command.

After each repeated run, the search starts again from its ends. That costs nothing,
since the judge remembers every run, and it undoes a turn that was taken by chance.
"""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from .._system import report


class Span(NamedTuple):
    """Two candidates, the older first."""

    old: str
    new: str


class Boundary(NamedTuple):
    """The two candidates between which the result changes."""

    before: str
    after: str
    # These lie between the two, and could not be tried.
    skipped: list[str]


class NoBoundaryError(Exception):
    """The search cannot name a boundary. The caller has the runs that show why."""


class UnsteadyError(NoBoundaryError):
    """Repeated runs disagree too much to name a boundary."""


class AlikeEndsError(NoBoundaryError):
    """The two ends do not differ."""


class UntriedError(NoBoundaryError):
    """A candidate that the search cannot do without has no result."""

    def __init__(self, name: str) -> None:
        self.name = name


class History(Protocol):
    """Candidates in their order. Only commits fork and merge."""

    def between(self, span: Span) -> list[str]:
        """Return those that lead from one candidate to another, oldest first."""

    def fork(self, span: Span) -> str:
        """Return the newest candidate that two others both come from, or are."""

    def merged_branches(self, span: Span) -> list[Span]:
        """Return the start and the tip of each branch that `new` brings to `old`."""


class Judge(Protocol):
    """Runs the command as often as needed, and compares the results."""

    def require_different(self, ends: Span) -> None:
        """Raise AlikeEndsError unless the two ends differ."""

    def has_result(self, name: str) -> bool:
        """Return whether a candidate can be tried. It is run, if it has not been."""

    def is_like_old(self, name: str, span: Span) -> bool:
        """Return whether a candidate's result is that of `old`, and not of `new`."""

    def repeat_one(self, boundary: Span, witnesses: Sequence[str]) -> bool:
        """Run one again whose result may be chance. Return False if there is none."""

    def require_clear(self, boundary: Span) -> None:
        """Raise UnsteadyError if chance could explain the difference at a boundary."""


class Search:
    """One search. `span` is what is left of it, for one who interrupts it."""

    def __init__(self, ends: Span, history: History, judge: Judge) -> None:
        self.span = ends
        self._ends = ends
        self._history = history
        self._judge = judge
        self._middles: set[str] = set()

    def run(self) -> Boundary:
        """Return the boundary, once every result that it rests on has been repeated."""
        while True:
            self._start()
            self._halve()
            while branch := self._branch_with_the_change():
                self.span = branch
                self._halve()
            if not self._judge.repeat_one(self.span, self._witnesses()):
                break
        self._judge.require_clear(self.span)
        return Boundary(*self.span, skipped=self._history.between(self.span))

    def _start(self) -> None:
        """Check the ends. If they have diverged, choose the branch with the change."""
        self.span = ends = self._ends
        for end in ends:
            self._require_result(end)
        self._judge.require_different(ends)

        fork = self._history.fork(ends)
        if fork == ends.old:
            return
        self._require_result(fork)
        if self._judge.is_like_old(fork, ends):
            self.span = Span(fork, ends.new)
        else:
            self.span = Span(fork, ends.old)

    def _require_result(self, name: str) -> None:
        if not self._judge.has_result(name):
            raise UntriedError(name)

    def _halve(self) -> None:
        """Narrow the span until nothing in it can be tried."""
        while middle := self._middle():
            if self._judge.is_like_old(middle, self.span):
                self.span = Span(middle, self.span.new)
            else:
                self.span = Span(self.span.old, middle)

    def _middle(self) -> str | None:
        """Return the candidate nearest to the middle of the span that can be tried."""
        names = self._history.between(self.span)
        centre = (len(names) - 1) / 2
        for index in sorted(range(len(names)), key=lambda index: abs(index - centre)):
            name = names[index]
            if name not in self._middles:
                _announce(left=len(set(names) - self._middles))
                self._middles.add(name)
            if self._judge.has_result(name):
                return name
        return None

    def _branch_with_the_change(self) -> Span | None:
        """If the span ends in a merge, return the branch that brought the change."""
        judge = self._judge
        for branch in self._history.merged_branches(self.span):
            start, tip = branch
            if not judge.has_result(tip) or judge.is_like_old(tip, self.span):
                continue
            if judge.has_result(start) and judge.is_like_old(start, self.span):
                return branch
        return None

    def _witnesses(self) -> list[str]:
        """Return the commits whose results put the blame on a merge itself."""
        names = []
        for start, tip in self._history.merged_branches(self.span):
            if not self._judge.has_result(tip):
                continue
            names.append(tip)
            is_changed = not self._judge.is_like_old(tip, self.span)
            if is_changed and self._judge.has_result(start):
                names.append(start)
        return names


def _announce(left: int) -> None:
    if left == 1:
        report.note("1 left to try")
    else:
        report.note(f"{left} left to try, in about {left.bit_length()} steps")
