"""Judge the test process's graphs: a matmul that is planned, and two that are run."""

from collections.abc import Iterator

from .findings import Finding, note, ok, problem
from .probe import LibrarySurvey, Measured, NotMeasured, ProbeReport

# It is relative to the largest value. Half precision rounds at about 5e-4.
_TOLERANCE = 5e-3


def of_planned_matmul(probe: ProbeReport) -> Finding:
    """Say whether the backend's libraries work together.

    With no GPU, planning ends by finding no engine. By then each library was used.
    """
    step, finished, error = probe.planning
    remedy = "Correct the backend, as above."
    if not finished:
        ending = f"{probe.result.ending()}:{probe.result.tail(8)}"
        return problem("graph", f"{step} a matmul, the process {ending}", remedy)

    # These words are parts of the names of cuDNN's statuses.
    part_is_faulty = "SUBLIBRARY" in error
    part_did_not_load = "SUBLIBRARY_LOADING" in error
    cannot_plan_here = part_did_not_load and _is_jit_without_driver(probe.libraries)
    if step == "describing" or cannot_plan_here:
        return note("graph", f"none could be planned here: {error}")
    if part_is_faulty or (error and step == "building"):
        return problem("graph", f"{step} a matmul failed: {error}", remedy)
    return ok("graph", "a matmul was built, and the backend was asked for plans")


def of_gpu_trials(probe: ProbeReport) -> Iterator[Finding]:
    """Say whether each graph that ran on the GPU gave the right numbers."""
    for name, trial in probe.trials.items():
        yield _of_trial(name, trial)
    yield note(
        "normal",
        "create_handle() returns a plain int up to 1.27.0, "
        "and build_plans() returns None when it succeeds. "
        "Neither is a sign of a broken install.",
    )


def _is_jit_without_driver(libraries: LibrarySurvey) -> bool:
    """Return whether cuDNN finds neither precompiled engines nor the driver."""
    has_engines = any("precompiled" in name for name in libraries.found)
    has_driver = any("libcuda." in name for name in libraries.found)
    return not has_engines and not has_driver


def _of_trial(name: str, trial: Measured | NotMeasured) -> Finding:
    remedy = "Check that the backend, the CUDA runtime and the driver belong together."
    if isinstance(trial, NotMeasured):
        # An error of the shim's has its own remedy in it.
        return problem(name, trial.cause, "" if trial.is_from_shim else remedy)
    if trial.error <= _TOLERANCE:
        return ok(name, f"agrees with a float64 reference, to {trial.error:.1e}")
    return problem(name, f"is off by {trial.error:.1e} of the largest value", remedy)
