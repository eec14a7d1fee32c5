"""Benchmarks of installing, on the published 1.35.1 and on a checkout of its files."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import NamedTuple

from bench_build import TOOL
from cudnn_vendor._checkouts import DEFAULT_CHECKOUT
from cudnn_vendor_build._formats.wheel_reader import Wheel
from cudnn_vendor_build._pin import trees
from cudnn_vendor_build._system import disk
from timing import REPOSITORY, Cost, interleaved, row, run

VERSION = "1.35.1"
PATCH = "--- /dev/null\n+++ b/python/cudnn/ours.py\n@@ -0,0 +1 @@\n+VALUE = 5\n"
_GIT_SETTINGS = ("user.name=bench", "user.email=bench@example.invalid", "gc.auto=0")
_MB_PER_GB = 1024
_edit_numbers = count()

# A trial does some work once, and returns the time that it took.
Trial = Callable[[], float]


class _Installs:
    """Makes trials of our `install`, and keeps the most memory that any has used."""

    def __init__(self, python: Path) -> None:
        self._python = python
        self.peak_mb = 0.0

    def trial(self, root: Path, *options: object) -> Trial:
        return lambda: self._seconds(_install(self._python, root, *options))

    def trial_after_edit(self, root: Path) -> Trial:
        return lambda: self._seconds(_edit_and_install(self._python, root))

    def _seconds(self, cost: Cost) -> float:
        self.peak_mb = max(self.peak_mb, cost.memory * _MB_PER_GB)
        return cost.wall


def install(work: Path) -> None:
    """Time `install`. Unlike its peers, it checks the frontend's requirements too."""
    python = _environment(work)
    wheel = _published(python, work, VERSION)
    release = wheel.parent
    checkout = _checkout(python, work / "checkout", wheel)
    run(python, *TOOL, "pin", cwd=release)
    _install(python, release)
    uv_environment = work / "uv"
    run("uv", "venv", "--python", python, uv_environment)

    ours = _Installs(python)
    pip = (python, "-m", "pip", "install", "--no-deps", wheel)
    pip_again = _trial(*pip, "--no-compile", "--force-reinstall")
    uv = ("uv", "pip", "install", "--python", uv_environment, "--no-deps", wheel)
    uv_again = _trial(*uv, "--reinstall")

    idle_release, idle_checkout, idle_pip = interleaved(
        15, ours.trial(release), ours.trial(checkout), _trial(*pip)
    )
    row("nothing to do, `version` pin", idle_release, idle_pip, "s", 0.30)
    row("nothing to do, checkout", idle_checkout, idle_pip, "s", 0.45)

    cached = ours.trial(release, "--force")
    _compare("from the cache, with pip", cached, pip_again, 0.5)
    no_pip = ours.trial(release, "--force", "--no-deps", "--python", uv_environment)
    _compare("from the cache, in an environment without pip", no_pip, uv_again, 4)
    edited = ours.trial_after_edit(checkout)
    _compare("after editing one Python file", edited, pip_again, 1.0)

    peak = f"{ours.peak_mb:.0f} MB"
    print(f"| peak memory of any process of ours | {peak} | | | 100 MB |")


def run_step(work: Path) -> None:
    """Time a cached step of `run`, against other ways to try a release."""
    python = _environment(work)
    wheel = _published(python, work, VERSION)
    code = ("-c", "import cudnn")
    step = (python, *TOOL, "run", "--frontend", VERSION, "--", "python", *code)
    with_uv = ("uv", "run", "--no-project", "--python", python, "--with", wheel)

    def with_pip() -> float:
        options = ("--no-compile", "--force-reinstall", "--no-deps")
        installing = run(python, "-m", "pip", "install", *options, wheel)
        return installing.wall + run(python, *code).wall

    ours, by_pip, by_uv = interleaved(
        7,
        _trial(*step, cwd=work),
        with_pip,
        _trial(*with_uv, "python", *code, cwd=work),
    )
    row("a cached step of `run`, against pip", ours, by_pip, "s", 0.3)
    row("the same, against `uv run --with`", ours, by_uv, "s", 1.5)


def scaling(work: Path) -> None:
    """Time `install` on ten times the files.

    They are small, since ten times 1.35.1's bytes are past the limit on a checkout.
    """
    python = _environment(work)
    wheel = _published(python, work, "1.23.0")
    small = _costs_of_size(python, work, wheel, files=4_000)
    large = _costs_of_size(python, work, wheel, files=40_000)
    _compare_sizes("nothing to do", small.idle, large.idle)
    _compare_sizes("after an edit", small.edited, large.edited)


def uv_sync(work: Path) -> None:
    """Time an idle `uv sync`, against the same project on the published wheel."""
    python = _environment(work)
    pinned = f'version = "{VERSION}"'
    dependencies = f'dependencies = ["nvidia-cudnn-frontend=={VERSION}"]'
    plain = _project(work / "uv-plain", pinned, dependencies)
    patched = _project(work / "uv-patched", f'{pinned}\npatches = ["ours.patch"]')
    (patched / "ours.patch").write_text(PATCH)
    wheel = _published(python, work, VERSION)
    checkout = _checkout(python, work / "uv-checkout", wheel)

    for root in (patched, checkout):
        run(python, *TOOL, "init", "--uv", cwd=root)
    for root in (plain, patched, checkout):
        run("uv", "sync", "--python", python, cwd=root)
    # That checkout's pyproject.toml is empty, so it names no requirements.
    run("uv", "add", "nvidia-cutlass-dsl[cu13]", "apache-tvm-ffi", cwd=checkout)

    trials = [_trial("uv", "sync", cwd=root) for root in (plain, patched, checkout)]
    milliseconds = [1000 * seconds for seconds in interleaved(30, *trials)]
    of_plain, of_patched, of_checkout = milliseconds
    row("idle `uv sync`, patched `version` pin", of_patched, of_plain, "ms", 2)
    row("idle `uv sync`, checkout", of_checkout, of_plain, "ms", None)


def _trial(*command: object, cwd: Path | None = None) -> Trial:
    return lambda: run(*command, cwd=cwd).wall


def _compare(work: str, ours: Trial, peer: Trial, target: float) -> None:
    our_seconds, peer_seconds = interleaved(7, ours, peer)
    row(work, our_seconds, peer_seconds, "s", target)


class _CostsOfSize(NamedTuple):
    idle: Cost
    edited: Cost


def _costs_of_size(python: Path, work: Path, wheel: Path, files: int) -> _CostsOfSize:
    more_files = files - len(Wheel(wheel).members)
    root = _checkout(python, work / f"tree{files}", wheel, more_files)
    run(sys.executable, "-m", "venv", "--without-pip", root / ".venv")
    target = ("--python", root / ".venv")
    edited = _median_cost(lambda: _edit_and_install(python, root, *target))
    idle = _median_cost(lambda: _install(python, root, *target))
    return _CostsOfSize(idle, edited)


def _median_cost(work: Callable[[], Cost]) -> Cost:
    """Return the run of median time among five, after one that warms the caches."""
    work()
    costs = sorted(work() for _ in range(5))
    return costs[len(costs) // 2]


def _compare_sizes(work: str, small: Cost, large: Cost) -> None:
    row(f"{work}: time, 40,000 files against 4,000", large.wall, small.wall, "s", 10)
    small_mb = small.memory * _MB_PER_GB
    large_mb = large.memory * _MB_PER_GB
    row(f"{work}: memory", large_mb, small_mb, "MB", 10)


def _install(python: Path, root: Path, *options: object) -> Cost:
    return run(python, *TOOL, "install", *options, cwd=root)


def _edit_and_install(python: Path, root: Path, *options: object) -> Cost:
    with open(root / DEFAULT_CHECKOUT / "python/cudnn/graph.py", "a") as file:
        file.write(f"# {next(_edit_numbers)}\n")
    return _install(python, root, *options)


def _environment(work: Path) -> Path:
    """Return a Python with pip and this project, whose cache is in the work folder."""
    os.environ["CUDNN_VENDOR_CACHE_DIR"] = str(work / "cache")
    python = work / "venv/bin/python"
    if not python.exists():
        run(sys.executable, "-m", "venv", work / "venv")
        run(python, "-m", "pip", "install", "--upgrade", "pip", REPOSITORY)
    return python


def _project(folder: Path, settings: str, dependencies: str = "") -> Path:
    """Write a project's pyproject.toml, and return its folder."""
    version = sys.version_info
    lines = [
        "[project]",
        'name = "host"',
        'version = "1"',
        f'requires-python = "=={version.major}.{version.minor}.*"',
        dependencies,
        "[tool.cudnn-vendor]",
        settings,
    ]
    disk.write(folder / "pyproject.toml", "\n".join([*lines, ""]).encode())
    return folder


def _published(python: Path, work: Path, version: str) -> Path:
    """Return a release's wheel, inside a project that pins that release."""
    root = _project(work / f"published-{version}", f'version = "{version}"')
    output = run(python, *TOOL, "wheel", "-q", root, cwd=root).output
    return Path(output.split()[-1])


def _checkout(python: Path, folder: Path, wheel: Path, more_files: int = 0) -> Path:
    """Make a project whose submodule holds a wheel's files, and uses its module."""
    source = _project(folder, "prebuilt = true") / DEFAULT_CHECKOUT
    disk.write_tree(source, trees.of_wheel(Wheel(wheel)))
    disk.write_tree(source, {"pyproject.toml": b""})
    for number in range(more_files):
        name = f"python/cudnn/more{number // 100}/file{number}.py"
        line = f"# {number:9}\n".encode()
        disk.write_tree(source, {name: line * 200})

    version = wheel.name.split("-")[1]
    _git(source, "init", "-q")
    _git(source, "add", "-A")
    _git(source, "commit", "-qm", "files")
    _git(source, "tag", f"v{version}")
    _git(folder, "init", "-q")
    _git(folder, "add", DEFAULT_CHECKOUT)
    run(python, *TOOL, "pin", cwd=folder)
    return folder


def _git(folder: Path, *arguments: object) -> None:
    command = ["git"]
    for setting in _GIT_SETTINGS:
        command += ["-c", setting]
    run(*command, *arguments, cwd=folder)
