"""Run the test process that imports the frontend, and read what it reports.

The process may crash at any point, so any part of its report may be missing.
"""

import json
from pathlib import Path
from typing import Any, Literal, NamedTuple

import packaging
import tomlkit

from cudnn_vendor._errors import (
    Failure,
    FrontendUnavailableError,
    VersionMismatchError,
)
from cudnn_vendor._records import Build, build_of_provenance

from .._context import Context
from .._project import shim_joiner
from .._system import interpreter, process

TRIALS = ("convolution", "attention")

_TIMEOUT_SECONDS = 300
_START_OF_REPORT = "cudnn-vendor:"
_LIST_OF_MODULES = "Extension modules:"  # a long line that faulthandler prints
_ERRORS_OF_THE_SHIM = (FrontendUnavailableError.__name__, VersionMismatchError.__name__)


class RecordedPin(NamedTuple):
    """The pin that the shim found."""

    version: str
    place: str
    patches: list[str]  # their names


class ReportedProvenance(NamedTuple):
    """What the imported frontend was built from, if cudnn-vendor built it."""

    build: Build
    module: dict[str, object]  # every field, since a later release may have added some


class FrontendInfo(NamedTuple):
    """What the shim's `info()` returned."""

    available: bool
    reason: str  # why it is not
    warning: str | None
    pin: RecordedPin | None
    version: str | None
    path: str | None
    origin: str | None
    provenance: ReportedProvenance | None
    passed_over: list[str]
    backend_version: str | None
    backend_paths: list[str]
    cuda_runtime_paths: list[str]


class BackendFault(NamedTuple):
    """Why the backend cannot be used."""

    kind: Failure
    cause: str
    remedy: str = ""


class LibrarySurvey(NamedTuple):
    """The paths of the shared libraries that the process has, or could have."""

    loaded: list[str]
    found: dict[str, str]  # what cuDNN would get for each name that it may ask for
    cublas: dict[int, Path]  # by CUDA's major version, whether or not cuDNN finds it
    runtimes: list[str]  # the CUDA runtimes that the loader finds
    runtimes_in_wheels: list[str]
    cuda_major: int | None  # the CUDA that the backend is built for


class Planning(NamedTuple):
    """How far the process came with a matmul, which needs no GPU."""

    step: Literal["describing", "building", "planning"] | None  # the last that it began
    finished: bool  # False if the process ended first
    error: str


class Measured(NamedTuple):
    """The result of a graph that ran on the GPU."""

    error: float  # relative to the largest value


class NotMeasured(NamedTuple):
    """Why a graph did not run on the GPU."""

    cause: str
    is_from_shim: bool = False


class ProbeReport(NamedTuple):
    """All that the process reported before it ended."""

    imported_torch: bool
    info: FrontendInfo | None  # None if it ended while importing the frontend
    backend_refusal: BackendFault | None
    libraries: LibrarySurvey
    planning: Planning
    trials: dict[str, Measured | NotMeasured]
    result: process.Result  # with the rest of its output


def run(
    context: Context, *, gpu: bool = False, torch_first: bool = False
) -> ProbeReport:
    """Run the process. It can also run graphs on the GPU, or import torch first."""
    settings = context.settings
    script = interpreter.PROBES / "inspection.py"
    # The interpreter need not have these packages, so it is lent ours.
    lent = [*packaging.__path__, *tomlkit.__path__, shim_joiner.PACKAGE]
    command = [context.python.executable, "-B", script, *lent, settings.root]
    if gpu:
        command.append("gpu")
    if torch_first:
        command.append("torch")
    env = process.environment(
        CUDNN_VENDOR_ROOT=str(settings.root),
        CUDNN_VENDOR_SOURCE=str(settings.source) if settings.source else None,
    )
    words = [str(word) for word in command]
    return _read(process.run(words, env=env, seconds=_TIMEOUT_SECONDS))


def _read(result: process.Result) -> ProbeReport:
    facts: dict[str, Any] = {}
    other_lines = []
    for line in result.text.splitlines():
        if line.startswith(_START_OF_REPORT):
            facts.update(json.loads(line.removeprefix(_START_OF_REPORT)))
        elif line and not line.startswith(_LIST_OF_MODULES):
            other_lines.append(line)
    return ProbeReport(
        imported_torch=facts.get("torch", False),
        info=_info(facts.get("info")),
        backend_refusal=_refusal(facts.get("backend_refusal")),
        libraries=_libraries(facts),
        planning=Planning(
            step=facts.get("step"),
            finished="error" in facts,
            error=facts.get("error", ""),
        ),
        trials={name: _trial(facts.get(name)) for name in TRIALS},
        result=result._replace(data="\n".join(other_lines).encode()),
    )


def _info(fields: dict[str, Any] | None) -> FrontendInfo | None:
    if not fields:
        return None
    return FrontendInfo(
        available=fields["available"],
        reason=fields["reason"] or "",
        warning=fields["warning"],
        pin=_pin(fields["pin"]),
        version=fields["version"],
        path=fields["path"],
        origin=fields["origin"],
        provenance=_provenance(fields["provenance"]),
        passed_over=fields["passed_over"],
        backend_version=fields["backend_version"],
        backend_paths=fields["backend_paths"],
        cuda_runtime_paths=fields["cuda_runtime_paths"],
    )


def _pin(fields: dict[str, Any] | None) -> RecordedPin | None:
    if not fields:
        return None
    return RecordedPin(fields["version"], fields["place"], fields["patches"])


def _provenance(fields: dict[str, Any] | None) -> ReportedProvenance | None:
    if not fields:
        return None
    return ReportedProvenance(build_of_provenance(fields), fields["module"])


def _refusal(fields: dict[str, str] | None) -> BackendFault | None:
    if not fields:
        return None
    return BackendFault(Failure[fields["kind"]], fields["cause"], fields["remedy"])


def _libraries(facts: dict[str, Any]) -> LibrarySurvey:
    cublas = {}
    for path in facts.get("cublas", []):
        cuda_major = int(path.rpartition(".")[2])  # as in libcublasLt.so.13
        cublas[cuda_major] = Path(path)
    return LibrarySurvey(
        loaded=facts.get("loaded", []),
        found=facts.get("found", {}),
        cublas=cublas,
        runtimes=facts.get("runtimes", []),
        runtimes_in_wheels=facts.get("wheel_runtimes", []),
        cuda_major=facts.get("cuda"),
    )


def _trial(fields: dict[str, Any] | None) -> Measured | NotMeasured:
    if fields is None:
        return NotMeasured("the test process ended first")
    if "failure" not in fields:
        return Measured(fields["error"])
    # A failure is reported as "ExceptionType: message".
    exception_type = fields["failure"].partition(":")[0]
    return NotMeasured(fields["failure"], exception_type in _ERRORS_OF_THE_SHIM)
