"""Run commands for the benchmarks, and print each result as a ratio to its peer."""

import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

REPOSITORY = Path(__file__).resolve().parent.parent
_KIB_PER_GIB = 2**20


class Cost(NamedTuple):
    """What one command took, and what it printed."""

    wall: float
    cpu: float  # of the command and all its children
    memory: float  # of the largest single process, in GB
    output: str


def run(
    *command: object, cwd: Path | None = None, env: Mapping[str, str] | None = None
) -> Cost:
    """Run a command, and return its cost. A failure ends the benchmark."""
    words = [str(word) for word in command]
    with tempfile.TemporaryFile("w+") as log:
        start = time.perf_counter()
        child = subprocess.Popen(words, cwd=cwd, env=env, stdout=log, stderr=log)
        # Only wait4 tells what this one child used.
        _pid, status, usage = os.wait4(child.pid, 0)
        wall = time.perf_counter() - start
        child.returncode = status
        log.seek(0)
        output = log.read()
    if child.returncode:
        raise SystemExit(f"{' '.join(words)} failed:\n{output[-3000:]}")
    return Cost(
        wall=wall,
        cpu=usage.ru_utime + usage.ru_stime,
        memory=usage.ru_maxrss / _KIB_PER_GIB,
        output=output,
    )


def interleaved(rounds: int, *trials: Callable[[], float]) -> list[float]:
    """Return each trial's median, after one round to warm up.

    The trials take turns, so that drift in the machine hits them all alike.
    """
    for trial in trials:
        trial()
    results = [[trial() for trial in trials] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*results, strict=True)]


def row(work: str, ours: float, peer: float, unit: str, target: float | None) -> None:
    """Print one row of the table. `target` is the highest ratio that is wanted."""
    ratio = ours / peer
    if target is None:
        goal = ""
    elif ratio > target:
        goal = f"{target}, missed"
    else:
        goal = f"{target}"
    figures = f"{ours:.4g} {unit} | {peer:.4g} {unit}"
    print(f"| {work} | {figures} | {ratio:.2f} | {goal} |", flush=True)
