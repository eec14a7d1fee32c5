"""Run a search over some trials, and explain why it could not start or go on."""

from .._runs.results import RunResult
from .._system import report
from .._system.errors import SettingsError
from . import next_commands
from .next_commands import paragraph
from .search import Boundary, Judge, Search, UntriedError
from .trials import Trials

GIVE_OTHER_ENDS = "Give one end that passes, and one that fails."


def find_boundary(trials: Trials, judge: Judge) -> Boundary:
    """Run the search. If it is interrupted, say how to go on from there."""
    search = Search(trials.history.ends, trials.history, judge)
    try:
        return search.run()
    except UntriedError as error:
        raise _untried(trials, error.name) from None
    except KeyboardInterrupt:
        command = next_commands.bisect(trials.request, *search.span)
        report.warn(paragraph("the search is not finished. To go on", command))
        raise


def _untried(trials: Trials, name: str) -> SettingsError:
    request = trials.request
    run = trials.runs[name][-1]
    result = trials.as_bullets([name]) + run.tail
    if name not in trials.history.ends:
        return SettingsError(
            f"the ends are on two branches, whose fork cannot be tried:{result}",
            "Give two commits of one branch.",
        )
    if run.result is RunResult.NOT_USED:
        remedy = "The command must use the candidate. The warning above says how."
    elif run.result in (RunResult.NO_WHEEL, RunResult.NOT_BUILT):
        remedy = "Give another end."
    elif request.is_metric:
        remedy = "With --metric, the command must pass at both ends."
    elif request.pattern:
        remedy = "Give one end that passes, and one whose failure matches --match."
    else:
        remedy = GIVE_OTHER_ENDS
    return SettingsError(f"an end cannot be tried:{result}", remedy)
