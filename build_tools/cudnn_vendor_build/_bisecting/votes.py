"""Judge candidates by whether the command passes, when a run may err by chance."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from enum import Enum

from .search import AlikeEndsError, Span, UnsteadyError


class Vote(Enum):
    """What one run says of its candidate."""

    PASSES = "passes"
    FAILS = "fails"
    SKIPPED = "skipped"


# A candidate's vote is certain when it leads the others by this many runs.
_LEAD = 3
# Once any two runs have disagreed, the command is known to be flaky.
_LEAD_IF_FLAKY = 4
# Ends that are alike blame nobody, and the user is waiting to hear of the mistake.
_LEAD_OF_ALIKE_ENDS = 2
# With more runs than this outvoted, over all candidates, no boundary is named.
_MOST_OUTVOTED = 2


class VoteJudge:
    """A candidate's result is what most of its runs say."""

    def __init__(self, vote_on: Callable[[str], Vote]) -> None:
        self._vote_on = vote_on
        self._votes: defaultdict[str, Counter[Vote]] = defaultdict(Counter)

    def majority(self, name: str) -> Vote:
        """Return what most runs say of a candidate, running it until there are such."""
        while not self._lead(name):
            self._run(name)
        [(vote, _)] = self._votes[name].most_common(1)
        return vote

    def flaky(self) -> list[str]:
        """Return the candidates whose runs disagree."""
        return [name for name, votes in self._votes.items() if len(votes) > 1]

    def require_different(self, ends: Span) -> None:
        while self.majority(ends.old) is self.majority(ends.new):
            least_certain = min(ends, key=self._lead)
            if self._lead(least_certain) < _LEAD_OF_ALIKE_ENDS:
                self._run(least_certain)
            elif self.flaky():
                raise UnsteadyError
            else:
                raise AlikeEndsError

    def has_result(self, name: str) -> bool:
        return self.majority(name) is not Vote.SKIPPED

    def is_like_old(self, name: str, span: Span) -> bool:
        return self.majority(name) is self.majority(span.old)

    def repeat_one(self, boundary: Span, witnesses: Sequence[str]) -> bool:
        names = [*boundary, *witnesses]
        uncertain = [name for name in names if not self._is_certain(name)]
        if not uncertain:
            return False
        # The sides take turns, so that a machine which goes bad shows on both.
        self._run(min(uncertain, key=self._lead))
        return True

    def require_clear(self, boundary: Span) -> None:
        if self.majority(boundary.old) is self.majority(boundary.new):
            raise UnsteadyError

    def _is_certain(self, name: str) -> bool:
        needed = _LEAD_IF_FLAKY if self.flaky() else _LEAD
        return self._lead(name) >= needed

    def _lead(self, name: str) -> int:
        """Return by how many runs a candidate's commonest vote leads the next."""
        counts = sorted((self._votes[name][vote] for vote in Vote), reverse=True)
        return counts[0] - counts[1]

    def _run(self, name: str) -> None:
        vote = self._vote_on(name)
        self._votes[name][vote] += 1
        outvoted = sum(
            votes.total() - max(votes.values(), default=0)
            for votes in self._votes.values()
        )
        if outvoted > _MOST_OUTVOTED:
            raise UnsteadyError
