"""Run the command once, with one frontend and one backend. Nothing is installed."""

import os
import re
import shutil
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from cudnn_vendor._backend import LIBCUDNN
from cudnn_vendor._libraries import find_library
from cudnn_vendor._records import BUILD_RECORD, DISTRIBUTION

from .._compiling import build_environment
from .._context import Context
from .._formats import records
from .._installers.interface import NoWheelError
from .._installing import dependencies
from .._pin.pins import ResolvedPin
from .._project import release_names
from .._settings import RUN_PREFIX
from .._system import disk, interpreter, process, report, requirements
from .._system.errors import BuildError, SettingsError, ToolchainError
from .._system.interpreter import Interpreter
from . import candidates
from .candidates import Candidate
from .results import Result, Run

__all__ = ["Candidate", "Job", "Result", "Run", "run_once"]

# With no requirement, a record pins nothing. That is so for every release of the shim.
_NO_PIN = records.BuildRecord("0", None, None, (), False, None)
_BESIDE = ("cu13", "cublas", "cuda_nvrtc")
_CHECK = "import sitecustomize; sitecustomize.check()"
_ESCAPE = r"PYTHONPATH=(?!\S*PYTHONPATH)|python[\d.t]*(?: -[WX] ?\S+| -[BOPbsu]+)* -[BOPbsu]*[EIS]"
_WORDS = "Give a program and its arguments as separate words, after `--`."


class Job(NamedTuple):
    """The user's command, and how to run it."""

    context: Context
    command: list[str]
    timeout: float | None = None
    output_to_stderr: bool = False  # so that ours can be JSON


def run_all(job: Job, frontends: list[str], backends: list[str]) -> list[Run]:
    """`run`: each combination, in the order given."""
    context = job.context
    names = (
        name for it in frontends for name in release_names.of_frontends(context, it)
    )
    pins = [candidates.pin(context, name) for name in dict.fromkeys(names)]
    versions = [
        name for it in backends for name in candidates.backend_names(context, it)
    ]
    chosen: Sequence[ResolvedPin | None] = pins or [candidates.default_pin(context)]
    return [
        run_once(job, Candidate(it, name))
        for it in chosen
        for name in dict.fromkeys(versions) or [None]
    ]


def run_once(job: Job, candidate: Candidate, log: Path | None = None) -> Run:
    """Run the command with a candidate. With a log, the whole output is in it."""
    pin, backend = candidate.frontend, candidate.backend
    context = job.context
    settings, python = context.settings, context.python
    if not shutil.which(job.command[0], path=build_environment.search_path(python)):
        raise SettingsError(
            f"`{job.command[0]}` cannot be started: it was not found", _WORDS
        )
    name = python.versions().get(DISTRIBUTION)
    if pin:
        is_commit = pin.revision and pin.revision == pin.commit and not pin.patches
        name = pin.commit if is_commit else pin.wanted_version
    wheels = (
        [] if find_library(LIBCUDNN) else python.backends()
    )  # or which one loads is not known
    run = Run(
        name,
        backend or (wheels[0].version if wheels else None),
        candidate.dsl,
        Result.PASSED,
    )
    report.note(
        f"Trying frontend {run.frontend}" + f" on backend {backend}" * bool(backend)
    )
    try:
        folders = candidates.unpacked(context, pin, backend)
    except NoWheelError:
        report.note(text := f"it has no wheel for Python {python.short_version}")
        return replace(run, result=Result.NO_WHEEL, notes=(text,))
    except BuildError as error:
        report.warn(str(error))
        return replace(run, result=Result.NOT_BUILT)
    infos = (info for folder in folders.values() for info in folder.glob("*.dist-info"))
    lines = dependencies.select(
        (it for info in infos for it in requirements.declared(info)), settings, python
    )
    notes = [f"needs {each}" for each in requirements.unmet(lines, python)]
    with tempfile.TemporaryDirectory(prefix=RUN_PREFIX) as root:
        env = _steering(python, Path(root), folders)
        _refuse_others(job, env)
        disk.remove(mark := Path(root, "imported"))
        output = sys.stderr if job.output_to_stderr else sys.stdout
        started = time.monotonic()
        result = process.run(job.command, env=env, log=log, echo=output)
        if pin and not mark.exists() and not result.errors:
            report.warn(
                f"the command never imported frontend {name}. Does it keep PYTHONPATH?"
            )
            notes.append("the command never imported it")
    if result.errors:
        raise SettingsError(
            f"`{job.command[0]}` cannot be started: {result.errors}", _WORDS
        )
    code = (
        result.code if result.code >= 0 else 128 - result.code
    )  # as a shell gives a signal
    run = replace(
        run,
        result=Result.FAILED if code else Result.PASSED,
        exit_code=code,
        seconds=time.monotonic() - started,
        notes=tuple(notes),
        log=log,
        tail=result.tail(12),
        last_line=result.text.strip().rpartition("\n")[2],
    )
    report.note(f"{backend or name}: {run.summary}" + f". The log is {log}" * bool(log))
    return run


def _steering(
    python: Interpreter, root: Path, folders: dict[str, Path]
) -> dict[str, str]:
    """The variables that make every process of the command take the candidates."""
    shutil.copy(interpreter.PROBES / "steering.py", root / "sitecustomize.py")
    for (
        name,
        folder,
    ) in folders.items():  # links, since the cache's path may hold a colon
        (root / name).symlink_to(folder)
    env = process.environment(PATH=build_environment.search_path(python))
    paths = {
        "PYTHONPATH": [root, *(root / name for name in folders), env.get("PYTHONPATH")]
    }
    if "frontend" in folders:  # a shim then sees no pin and no private build
        (root / BUILD_RECORD).write_bytes(records.to_bytes(_NO_PIN))
        env["CUDNN_VENDOR_ROOT"] = str(root)
    if "backend" in folders:
        # cuDNN looks for cuBLAS and NVRTC beside its own wheel, where this one has none.
        beside = (
            Path(site, "nvidia", name, "lib")
            for site in python.path
            for name in _BESIDE
        )
        ours, theirs = root / "backend/nvidia/cudnn/lib", env.get("LD_LIBRARY_PATH")
        paths["LD_LIBRARY_PATH"] = [ours, theirs, *filter(Path.is_dir, beside)]
        paths["LD_PRELOAD"] = [
            LIBCUDNN,
            env.get("LD_PRELOAD"),
        ]  # or torch's RPATH would choose
    return env | {
        name: ":".join(str(at) for at in each if at) for name, each in paths.items()
    }


def _refuse_others(job: Job, env: dict[str, str]) -> None:
    """Ask the command's own Python, if it starts with one."""
    is_python = re.fullmatch(r"python[\d.]*t?", os.path.basename(job.command[0]))
    python = job.command[0] if is_python else job.context.python.executable
    result = process.run([python, "-B", "-c", _CHECK], env=env, seconds=300)
    causes = [
        f"{python} gets {it}" for it in re.findall(r"(?m)^wrong: (.*)", result.text)
    ]
    causes += [f"{python} ignores PYTHONPATH:{result.tail(2)}"] * (
        "steered" not in result.text
    )
    causes += [
        f"`{it}` drops PYTHONPATH" for it in re.findall(_ESCAPE, " ".join(job.command))
    ]
    if causes:
        remedy = "Remove what does that. You can set PYTHONPATH before you start cudnn-vendor."
        raise ToolchainError(
            f"the candidate would not be used, since {causes[0]}", remedy
        )
