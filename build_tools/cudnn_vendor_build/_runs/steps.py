"""Run the command once, with one candidate. Nothing is installed."""

import shutil
import signal
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, TextIO

from cudnn_vendor._backend import LIBCUDNN
from cudnn_vendor._dsl import DSL
from cudnn_vendor._libraries import find_library
from cudnn_vendor._records import DISTRIBUTION

from .._compiling import build_environment
from .._context import Context
from .._installers.interface import NoWheelError
from .._installing import dependencies
from .._system import interpreter, process, report, requirements
from .._system.errors import BuildError, SettingsError
from .._system.interpreter import Interpreter
from .._system.probes import steering
from . import candidates, evidence, overlay
from .candidates import Candidate
from .evidence import Lapse, Objection
from .overlay import Overlay
from .results import SIGNALLED, Run, RunResult

__all__ = ["Candidate", "Job", "Run", "RunResult", "run_once"]

_PARTS = (steering.FRONTEND, steering.BACKEND, steering.DSL)
_FRONTEND_UNUSED = Objection(steering.FRONTEND, Lapse.NEVER_USED)
_KILLED_CODES = (SIGNALLED + signal.SIGKILL, SIGNALLED + signal.SIGTERM)
_TAIL_LINES = 12
_SECONDS_TO_IMPORT_TORCH = 300


class Job(NamedTuple):
    """The user's command, and how to run it."""

    context: Context
    command: list[str]
    timeout: float | None
    echo: TextIO  # where the command's output goes


def run_once(job: Job, candidate: Candidate, log: Path | None = None) -> Run:
    """Run the command with a candidate. With a log, the whole output is in that file.

    On Ctrl-C the command gets SIGINT and time to end, and KeyboardInterrupt is raised.
    """
    context = job.context
    _require_program(job)
    row = _row_for(context.python, candidate)
    label = _label(candidate, row)
    report.note(f"Trying {label}")
    try:
        with _kept_in_cache(context, candidate) as folders:
            run = _run_with(job, candidate, folders, replace(row, log=log))
    except (NoWheelError, BuildError) as error:
        run = without_wheel(context, row, error)

    if run.log:
        report.note(f"{label}: {run.summary}. The log is {run.log}")
    else:
        report.note(f"{label}: {run.summary}")
    return run


def without_wheel(context: Context, row: Run, error: NoWheelError | BuildError) -> Run:
    """Fill in the row of a candidate that could be neither downloaded nor built."""
    if isinstance(error, NoWheelError):
        note = f"it has no wheel for Python {context.python.short_version}"
        return replace(row, result=RunResult.NO_WHEEL, notes=(note,))
    report.warn(str(error))
    return replace(row, result=RunResult.NOT_BUILT)


def _require_program(job: Job) -> None:
    """Refuse a mistyped command, before anything is downloaded or compiled for it."""
    program = job.command[0]
    search_path = build_environment.search_path(job.context.python)
    # The overlay has a `python`, even where the environment has only `python3`.
    if program != "python" and not shutil.which(program, path=search_path):
        raise _cannot_start(job, "it was not found")


def _cannot_start(job: Job, reason: str) -> SettingsError:
    return SettingsError(
        f"`{job.command[0]}` cannot be started: {reason}",
        "Give a program and its arguments as separate words, after `--`.",
    )


def _row_for(python: Interpreter, candidate: Candidate) -> Run:
    """Return the row of a run that has yet to start."""
    installed = python.versions()
    frontend = installed.get(DISTRIBUTION)
    if candidate.frontend:
        frontend = candidates.frontend_name(candidate.frontend)
    backend = candidate.backend or _installed_backend(python)
    return Run(
        frontend, backend, candidate.dsl or installed.get(DSL), RunResult.NOT_USED
    )


def _installed_backend(python: Interpreter) -> str | None:
    wheels = python.backends()
    # If the system has a cuDNN too, it is not known which of them loads.
    if not wheels or find_library(LIBCUDNN):
        return None
    return wheels[0].version


def _label(candidate: Candidate, row: Run) -> str:
    """Name a run, for the lines that show progress."""
    names = {
        "frontend": row.frontend,
        "backend": candidate.backend,
        "DSL": candidate.dsl,
    }
    parts = [f"{part} {name}" for part, name in names.items() if name]
    return ", ".join(parts) or "the environment as it is"


@contextmanager
def _kept_in_cache(context: Context, candidate: Candidate) -> Iterator[dict[str, Path]]:
    """Yield the folder of each part of a candidate. No pruning takes it meanwhile."""
    folders = {}
    with ExitStack() as stack:
        for part in _PARTS:
            if folder := candidates.unpacked(context, part, candidate):
                stack.enter_context(context.cache.keeping(folder))
                folders[part] = folder
        yield folders


def _run_with(
    job: Job, candidate: Candidate, folders: Mapping[str, Path], row: Run
) -> Run:
    """Run the command with the unpacked candidate, and fill in its row."""
    needs = _unmet_requirements(job.context, folders)
    with overlay.made(job.context.python, folders) as made:
        if candidate.backend:
            _check_backend(made)
        with evidence.witnessed(made) as witness:
            ending = _supervise(job, made, row.log)
        evidence.refuse_if_overruled(made)
        objections = witness.objections()

    code = ending.result.code
    exit_code = code if code >= 0 else SIGNALLED - code
    if row.frontend is None and folders:
        # A backend or a DSL is being tried by itself.
        objections = [
            objection for objection in objections if objection != _FRONTEND_UNUSED
        ]
    serious = [
        objection
        for objection in objections
        if _matters(objection, candidate, exit_code)
    ]
    result = _result_of(ending, exit_code, serious)
    if result is RunResult.NOT_USED:
        report.warn(f"{serious[0].cause}. {serious[0].remedy}")
    return replace(
        row,
        result=result,
        exit_code=exit_code,
        seconds=ending.seconds,
        notes=(*(objection.cause for objection in objections), *needs),
        tail=ending.result.tail(_TAIL_LINES),
        last_line=ending.last_line,
    )


def _unmet_requirements(context: Context, folders: Mapping[str, Path]) -> list[str]:
    """Return a note for each thing that the candidate needs, and will not find."""
    declared = []
    for folder in folders.values():
        for distribution in interpreter.distributions_in(folder):
            declared += requirements.declared(distribution.metadata)
    path = [*map(str, folders.values()), *context.python.path]
    python = context.python._replace(path=path)
    needed = dependencies.select(declared, context.settings, python)
    unmet = requirements.unmet(dict.fromkeys(needed), python)
    return [f"needs {each}" for each in unmet]


def _check_backend(made: Overlay) -> None:
    """Stop before a long command if torch or the frontend brings its own cuDNN."""
    code = f"import {overlay.MODULE}; {overlay.MODULE}.check_backend()"
    command = [str(made.executable), "-B", "-c", code]
    process.run(command, env=made.variables(), seconds=_SECONDS_TO_IMPORT_TORCH)
    evidence.refuse_if_overruled(made)


def _supervise(job: Job, made: Overlay, log: Path | None) -> process.Ending:
    try:
        return process.supervise(
            made.command(job.command),
            env=made.variables(),
            echo=job.echo,
            log=log,
            timeout=job.timeout,
        )
    except process.CannotStartError as error:
        raise _cannot_start(job, str(error)) from None


def _matters(objection: Objection, candidate: Candidate, exit_code: int) -> bool:
    """Return whether an objection keeps the exit code from being the result."""
    if exit_code:
        return objection.spoils_a_failure
    if objection == _FRONTEND_UNUSED:
        return candidate.is_frontend_named or not (candidate.backend or candidate.dsl)
    return True


def _result_of(
    ending: process.Ending, exit_code: int, objections: list[Objection]
) -> RunResult:
    if any(objection.spoils_a_failure for objection in objections):
        return RunResult.NOT_USED
    if ending.timed_out:
        return RunResult.TIMED_OUT
    if objections:
        return RunResult.NOT_USED
    if exit_code in _KILLED_CODES:
        return RunResult.KILLED
    return RunResult.FAILED if exit_code else RunResult.PASSED
