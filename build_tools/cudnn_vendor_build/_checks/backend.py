"""What lies under the frontend: cuDNN's parts, cuBLAS, NVRTC, the CUDA runtime and the driver."""

import os
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from cudnn_vendor._cuda import RUNTIME_VARIABLE
from cudnn_vendor._errors import Failure

from .._installers.interface import Installer
from .._system import versions
from . import libraries
from .findings import Finding, note, ok, problem
from .libraries import Library
from .probe import Probe


class _Fault(NamedTuple):
    """Why the backend cannot be used."""

    kind: Failure
    cause: str
    remedy: str = ""


def findings(probe: Probe, installer: Installer) -> Iterator[Finding]:
    facts, info = probe.facts, probe.facts["info"]
    if not info["available"]:
        return
    loaded = list(map(libraries.describe, facts.get("loaded", ())))
    yield from (ok("library", f"{each.path.name} {each.place()}") for each in loaded)
    found = {
        name: libraries.describe(path) for name, path in facts.get("found", {}).items()
    }
    # One library of each folder that cuDNN is taken from, starting with the dispatcher's.
    parts = [*loaded, *found.values()]
    places = [
        *{
            each.path.parent: each for each in parts if "libcudnn" in each.path.name
        }.values()
    ]
    mixture = "cuDNN is mixed from " + ", and ".join(each.place() for each in places)
    driverless_jit = not any(
        "precompiled" in name or "libcuda." in name for name in found
    )
    graph = _graph(probe, driverless_jit)
    fault = _fault(facts, graph)
    may_be_mixed = fault and fault.kind is not Failure.CUBLAS and len(places) > 1
    if len(info["backend_paths"]) > 1 or may_be_mixed:
        yield problem("backend", mixture, _separate(places, installer))
    elif fault:
        yield problem(
            "backend", *_repair(fault, facts, next(iter(places), None), installer)
        )
    else:
        path = "".join(info["backend_paths"])
        yield ok("backend", f"cuDNN {info['backend_version']} from {path}")
        if places[1:]:
            yield note(
                "backend", f"{mixture}, which works", _separate(places, installer)
            )
    if places:
        yield graph
    if (major := facts.get("cuda")) and f"libnvrtc.so.{major}" not in found:
        text = f"cuDNN finds no libnvrtc.so.{major}, so it cannot compile kernels at run time"
        yield note(
            "NVRTC", text, f"Run `{installer.advice(_wheel('cuda-nvrtc', major))}`."
        )
    yield _runtime(facts, installer)


def _fault(facts: dict[str, Any], graph: Finding) -> _Fault | None:
    if refusal := facts.get("backend_refusal"):
        return _Fault(Failure[refusal["kind"]], refusal["cause"], refusal["remedy"])
    if graph.status == "problem":
        return _Fault(Failure.BACKEND, "the graph below fails")
    return None


def _wheel(name: str, major: int) -> str:
    """NVIDIA dropped the suffix with CUDA 13, except from cuDNN."""
    has_suffix = major < 13 or name == "cudnn"
    return f"nvidia-{name}-cu{major}" if has_suffix else f"nvidia-{name}=={major}.*"


def _graph(probe: Probe, driverless_jit: bool) -> Finding:
    """With no GPU, planning ends by finding no engine. By then every library has been used."""
    step, error = probe.facts.get("step"), probe.facts.get("error", "")
    remedy = "Correct the backend, as above."
    if "error" not in probe.facts:
        ending = f"{probe.result.ending()}:{probe.result.tail(8)}"
        return problem("graph", f"{step} a matmul, the process {ending}", remedy)
    if step == "describing" or ("SUBLIBRARY_LOADING" in error and driverless_jit):
        return note("graph", f"none could be planned here: {error}")
    if error and (step == "building" or "SUBLIBRARY" in error):
        return problem("graph", f"{step} a matmul failed: {error}", remedy)
    return ok("graph", "a matmul was built, and the backend was asked for plans")


def _separate(places: list[Library], installer: Installer) -> str:
    """Keep the cuDNN that the frontend loaded first, if a variable brought in the other."""
    for library in (each for each in reversed(places) if each.variable):
        variable = str(library.variable)
        rest = ":".join(libraries.entries_without(variable, library.path))
        command = (
            f"export {variable}={shlex.quote(rest)}" if rest else f"unset {variable}"
        )
        return f"Take {library.path.parent} out of {variable}: run `{command}`."
    return f"Keep one cuDNN, and remove the other. {_reinstall(places[0], installer)}"


def _reinstall(library: Library | None, installer: Installer, major: int = 13) -> str:
    ours = installer.python.backends()
    sites = {each.metadata.parent.resolve() for each in ours}
    if library and sites.isdisjoint(library.path.parents):
        return f"Restore the cuDNN in {library.path.parent}, or remove it."
    if ours:
        return f"Run `{installer.advice(f'{ours[0].name}=={ours[0].version}', again=True)}`."
    return f"Run `{installer.advice(_wheel('cudnn', major))}`."


def _repair(
    fault: _Fault, facts: dict[str, Any], library: Library | None, installer: Installer
) -> tuple[str, str]:
    """The cause and the remedy. The gate's reason has a remedy too, from less knowledge."""
    cause = fault.cause
    blas = {int(at.rpartition(".")[2]): Path(at) for at in facts.get("cublas", ())}
    if fault.kind is Failure.DEFECT:
        return cause, fault.remedy
    if fault.kind is not Failure.CUBLAS or not library:
        return cause, _reinstall(library, installer, max(blas, default=13))
    major, have = facts["cuda"], installer.python.versions()
    cause = f"{cause}. The cuDNN {library.place()} is built for CUDA {major}"
    if major in blas:
        command = f"export LD_LIBRARY_PATH={shlex.quote(str(blas[major].parent))}:$LD_LIBRARY_PATH"
        return (
            f"{cause}, and does not look in {blas[major].parent}",
            f"Run `{command}`.",
        )
    if blas and library.package and library.package.name in have:
        swap = [installer.typed("uninstall", library.package.name)]
        swap += [installer.advice(_wheel("cudnn", max(blas)))]
        return (
            f"{cause}, and cuBLAS is for CUDA {max(blas)}",
            f"Run `{' && '.join(swap)}`.",
        )
    wheel = _wheel("cublas", major)
    command = installer.advice(wheel, again=wheel.partition("=")[0] in have)
    return cause, f"Run `{command}`" + ", and then `doctor` again" * (
        not library.package
    ) + "."


def _runtime(facts: dict[str, Any], installer: Installer) -> Finding:
    info, visible = facts["info"], facts.get("runtimes", [])
    both = f"{' and '.join(visible)} are both visible"
    if len(visible) > 1 and versions.satisfies(info["version"], ">=1.12,<1.25"):
        remedy = "Hide one from the loader, or use 1.25.0 or later."
        return problem(
            "CUDA runtime", f"{both}, so this frontend raises on use", remedy
        )
    if len(visible) > 1 and not info["cuda_runtime_paths"]:
        text = f"{both}, and the frontend takes {os.environ.get(RUNTIME_VARIABLE, 'CUDA 12')}"
        return note("CUDA runtime", text, f"Choose with {RUNTIME_VARIABLE}.")
    if (
        found := info["cuda_runtime_paths"]
        or visible
        or facts.get("wheel_runtimes", [])[:1]
    ):
        return ok(
            "CUDA runtime",
            ", ".join(libraries.describe(each).place() for each in found),
        )
    command = installer.advice(_wheel("cuda-runtime", facts.get("cuda") or 13))
    return note(
        "CUDA runtime", "none was found, and graphs need one", f"Run `{command}`."
    )
