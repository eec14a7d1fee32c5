"""Run commands for the benchmarks, and print each result as a ratio to its peer."""

from __future__ import annotations

import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

REPOSITORY = Path(__file__).resolve().parent.parent


class Cost(NamedTuple):
    wall: float
    cpu: float  # of the command and all its children
    memory: float  # the largest single process, in GB
    output: str


def run(
    *command: object, cwd: Path | None = None, env: Mapping[str, str] | None = None
) -> Cost:
    with tempfile.TemporaryFile("w+") as log:
        start = time.perf_counter()
        child = subprocess.Popen(
            list(map(str, command)), cwd=cwd, env=env, stdout=log, stderr=log
        )
        _, child.returncode, usage = os.wait4(child.pid, 0)
        wall = time.perf_counter() - start
        log.seek(0)
        output = log.read()
    if child.returncode:
        raise SystemExit(f"{' '.join(map(str, command))} failed:\n{output[-3000:]}")
    return Cost(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 2**20, output)


def interleaved(rounds: int, *trials: Callable[[], float]) -> list[float]:
    """Each trial's median. They take turns, so that drift in the machine hits them all alike."""
    results = [[trial() for trial in trials] for _ in range(rounds + 1)][1:]
    return [statistics.median(column) for column in zip(*results, strict=True)]


def row(work: str, ours: float, peer: float, unit: str, target: float | None) -> None:
    goal = (
        ""
        if target is None
        else f"{target}" + (", missed" if ours / peer > target else "")
    )
    figures = " | ".join(f"{value:.4g} {unit}" for value in (ours, peer))
    print(f"| {work} | {figures} | {ours / peer:.2f} | {goal} |", flush=True)
