"""`bisect`: find the release or the commit at which a command's result changes."""

import os
import re
import sys
from argparse import Namespace
from contextlib import AbstractContextManager, nullcontext
from typing import TextIO

from .._bisecting import by_metric, by_result, histories
from .._bisecting.conclusions import Conclusion
from .._bisecting.histories import Commits, Releases
from .._bisecting.request import Request, Varied
from .._bisecting.trials import Trials
from .._runs import table
from .._runs.results import Run
from .._runs.steps import Job
from .._system import report
from .._system.errors import SettingsError
from .._wheels import compile_count
from ._front import Output, context_of

_NOT_STEADY = 1
_ENDS = 2


def main(arguments: Namespace) -> Output:
    """List the candidates, search them, and return what was found."""
    conclude = by_metric.conclude if arguments.metric else by_result.conclude
    with _echo(arguments) as echo:
        request = _request(arguments, echo)
        with histories.between_ends(request, arguments.old, arguments.new) as history:
            report.note(_cost(history))
            trials = Trials(request, history)
            conclusion = conclude(trials)
            data = _as_data(conclusion, trials.in_order())

    text = "\n\n".join(conclusion.paragraphs)
    if arguments.json:
        report.note(text)
    return Output(data, text, 0 if conclusion.boundary else _NOT_STEADY)


def _as_data(conclusion: Conclusion, runs: list[Run]) -> dict[str, object]:
    boundary = conclusion.boundary
    return {
        "before": boundary.before if boundary else None,
        "after": boundary.after if boundary else None,
        "skipped": boundary.skipped if boundary else [],
        "failures_differ": conclusion.failures_differ,
        "runs": table.as_data(runs),
    }


def _echo(arguments: Namespace) -> AbstractContextManager[TextIO]:
    """Return where the command's output goes. It would bury the progress lines."""
    if arguments.verbose:
        return nullcontext(sys.stderr)
    return open(os.devnull, "w", encoding="utf-8")


def _request(arguments: Namespace, echo: TextIO) -> Request:
    """Check the flags, before any work is done."""
    if arguments.metric and arguments.match is not None:
        raise SettingsError(
            "--match picks a failure, and --metric needs a command that passes",
            "Give only one of them.",
        )
    varied = _varied(arguments)
    pattern = _pattern(arguments.match)
    job = Job(context_of(arguments), arguments.words, arguments.timeout, echo)
    return Request(
        job,
        varied,
        pattern,
        is_metric=arguments.metric,
        project_flags=_project_flags(arguments),
        python=arguments.python,
    )


def _varied(arguments: Namespace) -> Varied:
    if arguments.backend and arguments.dsl:
        raise SettingsError(
            "--backend and --dsl each say what OLD and NEW are",
            "Give only one of them.",
        )
    if arguments.backend:
        return Varied.BACKEND
    return Varied.DSL if arguments.dsl else Varied.FRONTEND


def _pattern(text: str | None) -> re.Pattern[str] | None:
    if text is None:
        return None
    if not text:
        raise SettingsError("--match is empty", "Give some words of the failure.")
    try:
        return re.compile(text)
    except (re.error, OverflowError) as error:
        raise SettingsError(
            f"--match {text!r} is not a regular expression: {error}",
            "Put a backslash before a character such as ( or [ to match it as it is.",
        ) from None


def _project_flags(arguments: Namespace) -> list[str]:
    flags = []
    if arguments.root:
        flags.append(f"--root={arguments.root}")
    if arguments.cache_dir:
        flags.append(f"--cache-dir={arguments.cache_dir}")
    if arguments.offline:
        flags.append("--offline")
    return flags


def _cost(history: Releases | Commits) -> str:
    """Say what the search may cost, while there is still time to stop it."""
    if isinstance(history, Releases):
        return f"Searching {len(history.names)} releases, of which none needs a compile"
    commits = history.reachable()
    modules = compile_count.at_most(history.context, history.repository, commits)
    halvings = (len(commits) - _ENDS).bit_length()
    compiles = min(modules, _ENDS + halvings)
    noun = "compile" if compiles == 1 else "compiles"
    cost = f"Searching {len(commits)} commits, which may need {compiles} {noun}"
    if history.must_be_compiled:
        return (
            f"{cost}, less any that are cached. "
            "--metric takes no published module, whose speed may differ from ours"
        )
    return f"{cost}, less any that are cached or published"
