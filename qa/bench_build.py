"""Benchmarks of a build from source. All work on a copy of the checkout."""

from __future__ import annotations

import os
import sys
from pathlib import Path

from cudnn_vendor._checkouts import DEFAULT_CHECKOUT
from cudnn_vendor_build import _settings
from cudnn_vendor_build._compiling import builder, parallelism, toolchain
from cudnn_vendor_build._context import Context
from cudnn_vendor_build._pin import content, resolve
from cudnn_vendor_build._system import disk, interpreter
from timing import row, run

TOOL = ("-m", "build_tools.cudnn_frontend")


def copy_project(checkout: Path, folder: Path) -> Path:
    """A host with the checkout as its submodule, so that git's work is timed too."""
    run("git", "init", "-q", folder)
    run("git", "clone", "-q", checkout, folder / DEFAULT_CHECKOUT)
    run("git", "add", DEFAULT_CHECKOUT, cwd=folder)
    return folder


def _prepared(checkout: Path, folder: Path) -> tuple[Path, toolchain.Toolchain]:
    """A project whose cache holds the headers and build tools, and no build."""
    settings = _settings.load(
        copy_project(checkout, folder), {"cache_dir": folder / "cache"}
    )
    context = Context(settings, interpreter.inspect())
    tree = content.patched(context, resolve.resolve(context))
    return folder, toolchain.prepare(context, tree)


def cold(checkout: Path, work: Path) -> None:
    root, toolchain = _prepared(checkout, work / "cold")
    ours = run(
        sys.executable, *TOOL, "wheel", work / "first", "--cache-dir", "cache", cwd=root
    )

    # pip gets the same tools and headers, ready made, and keeps the frontend's own settings.
    (work / "pip").mkdir()
    env = builder._environment(work / "pip", toolchain, builder.Strategy("upstream"))
    del env["CMAKE_BUILD_PARALLEL_LEVEL"]
    pip = (
        sys.executable,
        "-m",
        "pip",
        "--python",
        toolchain.environment.python.executable,
    )
    options = ("--no-build-isolation", "--no-deps", "--wheel-dir", work / "pip")
    peer = run(*pip, "wheel", *options, root / DEFAULT_CHECKOUT, env=env)

    cores = parallelism.cores()
    row(
        f"cold build, CPU time, {cores} cores",
        ours.cpu,
        peer.cpu,
        "s",
        0.3 if cores == 2 else None,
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
            run(
                sys.executable,
                *TOOL,
                "wheel",
                work / name,
                "--cache-dir",
                "cache",
                cwd=root,
            )
            os.umask(old)
        digests.append(disk.sha256(next((work / name).glob("*.whl"))))
    verdict = "identical" if len(set(digests)) == 1 else "DIFFERENT"
    print(
        f"| builds from two folders | {digests[0]:.12} | {digests[1]:.12} | {verdict} | |"
    )
