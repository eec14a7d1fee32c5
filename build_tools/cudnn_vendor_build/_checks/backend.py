"""Check what lies under the frontend: cuDNN's parts, NVRTC and the CUDA runtime."""

import os
from collections.abc import Iterator

from cudnn_vendor._cuda import RUNTIME_VARIABLE
from cudnn_vendor._errors import Failure

from .._installers.interface import Installer
from .._system import versions
from . import backend_remedies, graphs, libraries
from .findings import Finding, note, ok, problem
from .libraries import Library
from .probe import BackendFault, FrontendInfo, LibrarySurvey, ProbeReport

_RAISES_WITH_TWO_RUNTIMES = ">=1.12,<1.25"


def findings(probe: ProbeReport, installer: Installer) -> Iterator[Finding]:
    """Say which libraries a test process got, and whether they work together."""
    info = probe.info
    if info is None or not info.available:
        return
    survey = probe.libraries
    loaded = [libraries.describe(path) for path in survey.loaded]
    for library in loaded:
        yield ok("library", f"{library.path.name} {library.place()}")

    loadable = [libraries.describe(path) for path in survey.found.values()]
    cudnns = _one_for_each_cudnn(loaded + loadable)
    graph = graphs.of_planned_matmul(probe)
    fault = probe.backend_refusal or _fault_shown_by(graph)
    yield from _of_cudnn(info, survey, cudnns, fault, installer)
    if cudnns:
        yield graph
    yield from _of_nvrtc(survey, installer)
    yield _of_cuda_runtime(info, survey, installer)


def _one_for_each_cudnn(found: list[Library]) -> list[Library]:
    """Return one library of each folder with parts of cuDNN, libcudnn.so's first."""
    parts = [library for library in found if "libcudnn" in library.path.name]
    by_folder = {part.path.parent: part for part in parts}
    return list(by_folder.values())


def _fault_shown_by(graph: Finding) -> BackendFault | None:
    if graph.status == "problem":
        return BackendFault(Failure.BACKEND, "the graph below fails")
    return None


def _of_cudnn(
    info: FrontendInfo,
    survey: LibrarySurvey,
    cudnns: list[Library],
    fault: BackendFault | None,
    installer: Installer,
) -> Iterator[Finding]:
    is_loaded_twice = len(info.backend_paths) > 1
    is_mixed = len(cudnns) > 1
    mixture_may_be_the_cause = is_mixed and fault and fault.kind is not Failure.CUBLAS
    mixture = "cuDNN is mixed from " + ", and ".join(map(Library.place, cudnns))

    if is_loaded_twice or mixture_may_be_the_cause:
        yield problem("backend", mixture, backend_remedies.separate(cudnns, installer))
    elif fault:
        cudnn = cudnns[0] if cudnns else None
        yield backend_remedies.of_fault(fault, cudnn, survey, installer)
    else:
        path = "".join(info.backend_paths)
        yield ok("backend", f"cuDNN {info.backend_version} from {path}")
        if is_mixed:
            remedy = backend_remedies.separate(cudnns, installer)
            yield note("backend", f"{mixture}, which works", remedy)


def _of_nvrtc(survey: LibrarySurvey, installer: Installer) -> Iterator[Finding]:
    if not survey.cuda_major:
        return
    name = f"libnvrtc.so.{survey.cuda_major}"
    if name not in survey.found:
        text = f"cuDNN finds no {name}, so it cannot compile kernels at run time"
        remedy = backend_remedies.install("cuda-nvrtc", survey.cuda_major, installer)
        yield note("NVRTC", text, remedy)


def _of_cuda_runtime(
    info: FrontendInfo, survey: LibrarySurvey, installer: Installer
) -> Finding:
    topic = "CUDA runtime"
    if len(survey.runtimes) > 1:
        both = f"{' and '.join(survey.runtimes)} are both visible"
        if versions.satisfies(str(info.version), _RAISES_WITH_TWO_RUNTIMES):
            remedy = "Hide one from the loader, or use 1.25.0 or later."
            return problem(topic, f"{both}, so this frontend raises on use", remedy)
        if not info.cuda_runtime_paths:
            taken = os.environ.get(RUNTIME_VARIABLE, "CUDA 12")
            text = f"{both}, and the frontend takes {taken}"
            return note(topic, text, f"Choose with {RUNTIME_VARIABLE}.")

    paths = info.cuda_runtime_paths or survey.runtimes or survey.runtimes_in_wheels[:1]
    if paths:
        return ok(topic, ", ".join(libraries.describe(path).place() for path in paths))
    cuda_major = survey.cuda_major or backend_remedies.DEFAULT_CUDA
    remedy = backend_remedies.install("cuda-runtime", cuda_major, installer)
    return note(topic, "none was found, and graphs need one", remedy)
