"""Benchmarks of installing, on the published 1.35.1 and on a checkout made of its files."""

from __future__ import annotations

import os
import shutil
import sys
from collections.abc import Callable
from functools import partial
from itertools import count
from pathlib import Path

from bench_build import TOOL
from cudnn_vendor._checkouts import DEFAULT_CHECKOUT
from cudnn_vendor_build._formats.wheel_reader import Wheel
from cudnn_vendor_build._pin import trees
from cudnn_vendor_build._system import disk
from timing import REPOSITORY, Cost, interleaved, row, run

VERSION = "1.35.1"
PATCH = "--- /dev/null\n+++ b/python/cudnn/ours.py\n@@ -0,0 +1 @@\n+VALUE = 5\n"
_edits = count()


def _environment(work: Path) -> Path:
    """A Python with pip and this project. The cache is in the work folder too."""
    os.environ["CUDNN_VENDOR_CACHE_DIR"] = str(work / "cache")
    python = work / "venv/bin/python"
    if not python.exists():
        run(sys.executable, "-m", "venv", work / "venv")
        run(python, "-m", "pip", "install", "--upgrade", "pip", REPOSITORY)
    return python


def _project(folder: Path, settings: str) -> Path:
    floor = "{}.{}".format(*sys.version_info)
    header = (
        f'[project]\nname = "host"\nversion = "1"\nrequires-python = "=={floor}.*"\n'
    )
    disk.write(
        folder / "pyproject.toml",
        f"{header}\n[tool.cudnn-vendor]\n{settings}\n".encode(),
    )
    return folder


def _published(python: Path, work: Path, version: str) -> Path:
    root = _project(work / f"published-{version}", f'version = "{version}"')
    return Path(run(python, *TOOL, "wheel", "-q", root, cwd=root).output.split()[-1])


def _checkout(python: Path, folder: Path, wheel: Path, more_files: int = 0) -> Path:
    """A project whose submodule holds a wheel's files. Its module is the wheel's."""
    source = _project(folder, "prebuilt = true") / DEFAULT_CHECKOUT
    disk.write_tree(source, trees.of_wheel(Wheel(wheel)))
    disk.write_tree(source, {"pyproject.toml": b""})
    for n in range(more_files):
        disk.write_tree(
            source, {f"python/cudnn/more{n // 100}/file{n}.py": b"# %9d\n" % n * 200}
        )
    git = (
        "git",
        "-c",
        "user.name=bench",
        "-c",
        "user.email=bench@example.invalid",
        "-c",
        "gc.auto=0",
    )
    for words in (
        ("init", "-q"),
        ("add", "-A"),
        ("commit", "-qm", "files"),
        ("tag", f"v{wheel.name.split('-')[1]}"),
    ):
        run(*git, *words, cwd=source)
    run("git", "init", "-q", cwd=folder)
    run("git", "add", DEFAULT_CHECKOUT, cwd=folder)
    run(python, *TOOL, "pin", cwd=folder)
    return folder


def _edit_and_install(python: Path, root: Path, *options: object) -> Cost:
    with open(root / DEFAULT_CHECKOUT / "python/cudnn/graph.py", "a") as file:
        file.write(f"# {next(_edits)}\n")
    return run(python, *TOOL, "install", *options, cwd=root)


def install(work: Path) -> None:
    """The frontend's requirements are installed. Ours checks them, and the peers do not."""
    python = _environment(work)
    wheel = _published(python, work, VERSION)
    root, checkout = wheel.parent, _checkout(python, work / "checkout", wheel)
    shutil.rmtree(work / "cache")
    log = run(python, *TOOL, "pin", cwd=root).output
    downloads = log.count("Downloading") + len(list(work.glob("cache/v1/published/*")))
    run(python, *TOOL, "install", cwd=root)
    run("uv", "venv", "--python", python, work / "uv")
    peaks = []

    def ours(trial: Callable[[], Cost]) -> float:
        peaks.append((cost := trial()).memory)
        return cost.wall

    def tool(folder: Path, *options: object) -> Callable[[], float]:
        return partial(
            ours, partial(run, python, *TOOL, "install", *options, cwd=folder)
        )

    def peer(*command: object) -> Callable[[], float]:
        return lambda: run(*command, "--no-deps", wheel).wall

    pip = (python, "-m", "pip", "install")
    by_version, by_checkout, idle = interleaved(
        15, tool(root), tool(checkout), peer(*pip)
    )
    row("nothing to do, `version` pin", by_version, idle, "s", 0.30)
    row("nothing to do, checkout", by_checkout, idle, "s", 0.45)
    reinstall = peer(*pip, "--no-compile", "--force-reinstall")
    row("from the cache, with pip", *_pair(tool(root, "--force"), reinstall), "s", 1.0)
    uv = peer("uv", "pip", "install", "--python", work / "uv", "--reinstall")
    without_pip = tool(root, "--force", "--no-deps", "--python", work / "uv")
    row(
        "from the cache, in an environment without pip", *_pair(without_pip, uv), "s", 3
    )
    edited = partial(ours, partial(_edit_and_install, python, checkout))
    row("after editing one Python file", *_pair(edited, reinstall), "s", 1.0)
    print(
        f"| peak memory of any process of ours | {max(peaks) * 1024:.0f} MB | | | 100 MB |"
    )
    print(f"| wheels that `pin` downloads | {downloads} | | | 1 |")


def _pair(ours: Callable[[], float], peer: Callable[[], float]) -> tuple[float, float]:
    first, second = interleaved(7, ours, peer)
    return first, second


def run_step(work: Path) -> None:
    """One cached step of `run`, against the other ways to run a command with that release."""
    python = _environment(work)
    wheel, command = _published(python, work, VERSION), ("python", "-c", "import cudnn")
    reinstall = (
        "-m",
        "pip",
        "install",
        "--no-compile",
        "--force-reinstall",
        "--no-deps",
        wheel,
    )
    with_uv = ("uv", "run", "--no-project", "--python", python, "--with", wheel)
    ours, by_pip, by_uv = interleaved(
        7,
        lambda: (
            run(
                python, *TOOL, "run", "--frontend", VERSION, "--", *command, cwd=work
            ).wall
        ),
        lambda: run(python, *reinstall).wall + run(python, *command[1:]).wall,
        lambda: run(*with_uv, *command, cwd=work).wall,
    )
    row("a cached step of `run`, against pip", ours, by_pip, "s", 0.5)
    row("the same, against `uv run --with`", ours, by_uv, "s", None)


def scaling(work: Path) -> None:
    """The files are small, since ten times 1.35.1's bytes would be past the limit on a checkout."""
    python = _environment(work)
    wheel, costs = _published(python, work, "1.23.0"), []
    for files in (4_000, 40_000):
        root = _checkout(
            python, work / f"tree{files}", wheel, files - len(Wheel(wheel).members)
        )
        run(sys.executable, "-m", "venv", "--without-pip", root / ".venv")
        target = ("--python", root / ".venv")
        edited = [_edit_and_install(python, root, *target) for _ in range(6)][1:]
        idle = [run(python, *TOOL, "install", *target, cwd=root) for _ in range(6)][1:]
        costs.append([sorted(each)[2] for each in (idle, edited)])
    for name, one, ten in zip(("nothing to do", "after an edit"), *costs, strict=True):
        row(f"{name}: time, 40,000 files against 4,000", ten.wall, one.wall, "s", 10)
        row(f"{name}: memory", ten.memory * 1024, one.memory * 1024, "MB", 10)


def uv_sync(work: Path) -> None:
    """An idle `uv sync`, against the same project on the published wheel."""
    python = _environment(work)
    line = f'dependencies = ["nvidia-cudnn-frontend=={VERSION}"]\n\n[tool.cudnn-vendor]'
    plain = _project(work / "uv-plain", f'version = "{VERSION}"')
    patched = _project(
        work / "uv-patched", f'version = "{VERSION}"\npatches = ["ours.patch"]'
    )
    (patched / "ours.patch").write_text(PATCH)
    checkout = _checkout(
        python, work / "uv-checkout", _published(python, work, VERSION)
    )
    for root in (patched, checkout):
        run(python, *TOOL, "init", "--uv", cwd=root)
    settings = plain / "pyproject.toml"
    settings.write_text(settings.read_text().replace("\n[tool.cudnn-vendor]", line))
    for root in (plain, patched, checkout):
        run("uv", "sync", "--python", python, cwd=root)
    # That checkout's pyproject.toml is empty, so the frontend's requirements are added by hand.
    run("uv", "add", "nvidia-cutlass-dsl[cu13]", "apache-tvm-ffi", cwd=checkout)

    def sync(root: Path) -> float:
        return 1e3 * run("uv", "sync", cwd=root).wall

    peer, *ours = interleaved(
        30, *(partial(sync, root) for root in (plain, patched, checkout))
    )
    row("idle `uv sync`, patched `version` pin", ours[0], peer, "ms", 2)
    row("idle `uv sync`, checkout", ours[1], peer, "ms", None)
