"""Benchmarks of the build tool. All work on a copy of the checkout."""

from __future__ import annotations

import os
import shutil
import sys
import time
from itertools import count
from pathlib import Path

from cudnn_vendor._project import DEFAULT_SOURCE
from cudnn_vendor_build import _settings
from cudnn_vendor_build._compile import assemble, builder, jobs, stage
from cudnn_vendor_build._source import pinned, trees
from cudnn_vendor_build._store.cache import Cache
from cudnn_vendor_build._system import disk, interpreter
from timing import REPOSITORY, interleaved, row, run

TOOL = ("-m", "build_tools.cudnn_frontend")


def copy_project(checkout: Path, folder: Path) -> Path:
    """A host with the checkout as its submodule, so that git's work is timed too."""
    run("git", "init", "-q", folder)
    run("git", "clone", "-q", checkout, folder / DEFAULT_SOURCE)
    run("git", "add", DEFAULT_SOURCE, cwd=folder)
    return folder


def _prepared(checkout: Path, folder: Path) -> tuple[Path, assemble.Toolchain]:
    """A project whose cache holds the headers and build tools, and no build."""
    settings = _settings.load(copy_project(checkout, folder), {"cache_dir": folder / "cache"})
    files = pinned.resolve(settings).files
    return folder, assemble.prepare(settings, files, interpreter.inspect(), Cache(settings))


def cold(checkout: Path, work: Path) -> None:
    root, toolchain = _prepared(checkout, work / "cold")
    ours = run(sys.executable, *TOOL, "wheel", work / "first", "--cache-dir", "cache", cwd=root)

    # pip gets the same tools and headers, ready made, and keeps the frontend's own settings.
    (work / "pip").mkdir()
    env = builder._environment(work / "pip", toolchain, builder.Strategy("upstream"))
    del env["CMAKE_BUILD_PARALLEL_LEVEL"]
    pip = (sys.executable, "-m", "pip", "--python", toolchain.environment.python.executable)
    options = ("--no-build-isolation", "--no-deps", "--wheel-dir", work / "pip")
    peer = run(*pip, "wheel", *options, root / DEFAULT_SOURCE, env=env)

    cores = jobs.cores()
    row(
        f"cold build, CPU time, {cores} cores", ours.cpu, peer.cpu, "s", 0.3 if cores == 2 else None
    )
    row(
        f"cold build, wall time, {cores} cores",
        ours.wall,
        peer.wall,
        "s",
        0.5 if cores == 2 else 1.0,
    )
    row("peak memory of a job", ours.memory, peer.memory, "GB", 1.1)


def identical(checkout: Path, work: Path) -> None:
    digests = []
    for name, umask in (("first", 0o022), ("second one", 0o077)):
        if not (work / name).exists():  # `cold` makes the first
            old = os.umask(umask)
            root, _ = _prepared(checkout, work / f"{name} project")
            run(sys.executable, *TOOL, "wheel", work / name, "--cache-dir", "cache", cwd=root)
            os.umask(old)
        digests.append(disk.sha256(next((work / name).glob("*.whl"))))
    verdict = "identical" if len(set(digests)) == 1 else "DIFFERENT"
    print(f"| builds from two folders | {digests[0]:.12} | {digests[1]:.12} | {verdict} | |")


def install(checkout: Path, work: Path) -> None:
    root, python = copy_project(checkout, work / "install"), work / "venv/bin/python"
    run(sys.executable, "-m", "venv", work / "venv")
    run(python, "-m", "pip", "install", "--upgrade", "pip", REPOSITORY)
    shared = ("--remote-cache", work / "shared")
    run(python, *TOOL, "wheel", work / "wheel", *shared, "--push", cwd=root)
    wheel, cache, edits = next(work.glob("wheel/*.whl")), work / "install-cache", count()

    def ours(*options: object) -> float:
        # A build would fail on this launcher, so no figure here can hide one.
        env = {**os.environ, "CMAKE_CXX_COMPILER_LAUNCHER": "false"}
        return run(python, *TOOL, "install", "--cache-dir", cache, *options, cwd=root, env=env).wall

    def pip() -> float:
        return run(python, "-m", "pip", "install", wheel).wall

    def removed() -> float:
        return 0 * run(python, "-m", "pip", "uninstall", "-y", "nvidia-cudnn-frontend").wall

    def from_remote() -> float:
        shutil.rmtree(cache, ignore_errors=True)
        return removed() + ours(*shared)

    def edited() -> float:
        with open(root / DEFAULT_SOURCE / "python/cudnn/graph.py", "a") as file:
            file.write(f"# {next(edits)}\n")
        return ours()

    remote, local, peer = interleaved(
        7, from_remote, lambda: removed() + ours(), lambda: removed() + pip()
    )
    idle, idle_peer = interleaved(15, ours, pip)
    row("`install`, nothing to do", idle, idle_peer, "s", 0.35)
    row("`install` from the local cache", local, peer, "s", 1.5)
    row("`install` from a remote folder", remote, peer, "s", 1.5)
    peer, after_edit = interleaved(7, lambda: removed() + pip(), edited)
    row("`install` after editing one Python file", after_edit, peer, "s", 3)


def scaling(checkout: Path, work: Path) -> None:
    files = trees.read(checkout)
    disk.write_tree(work / "one", files)
    disk.write_tree(
        work / "ten", {f"copy{n}/{name}": files[name] for n in range(10) for name in files}
    )

    def hash_and_stage(name: str) -> float:
        shutil.rmtree(work / "source", ignore_errors=True)
        start = time.process_time()
        tree = trees.read(work / name)
        trees.digests(tree)
        stage.source(work, tree, unity=True)
        return time.process_time() - start

    ten, one = interleaved(7, lambda: hash_and_stage("ten"), lambda: hash_and_stage("one"))
    row("hashing and staging ten times the files, against the tree", ten, one, "s", None)
