"""Run the command with the candidates of one search, and keep every run."""

from collections.abc import Iterable

from .._runs import steps
from .._runs.results import Run, RunResult
from .._system import report
from .._system.errors import SourceError, bullets
from .histories import Commits, Releases
from .request import Request

_TRIES_IF_KILLED = 3


class Trials:
    """The runs of one search, by the name of their candidate."""

    def __init__(self, request: Request, history: Releases | Commits) -> None:
        self.request = request
        self.history = history
        self.runs: dict[str, list[Run]] = {}

    def run(self, name: str) -> Run:
        """Run the command with a candidate, and again if something else kills it."""
        run = self._run_once(name)
        for _ in range(_TRIES_IF_KILLED - 1):
            if run.result is not RunResult.KILLED:
                break
            report.note("It was killed from outside, so it is tried again.")
            run = self._run_once(name)
        return run

    def in_order(self) -> list[Run]:
        """Return every run, those of the oldest candidate first."""
        names = self.history.in_order(self.runs)
        return [run for name in names for run in self.runs[name]]

    def as_bullets(self, names: Iterable[str]) -> str:
        """Return how the last run of some candidates ended, for an error message."""
        return bullets(f"{name}: {self.runs[name][-1].summary}" for name in names)

    def _run_once(self, name: str) -> Run:
        job = self.request.job
        runs = self.runs.setdefault(name, [])
        log = job.context.cache.new_log(f"bisect-{name:.16}-{len(runs) + 1}")
        try:
            with report.ticking(f"Running the command with {name:.12}"):
                run = steps.run_once(job, self.history.candidate(name), log)
        except SourceError as error:
            if isinstance(self.history, Releases):
                raise
            # One cause is a version that is raised over two commits.
            report.warn(str(error))
            run = Run(name, backend=None, dsl=None, result=RunResult.NOT_BUILT)
        runs.append(run)
        return run
