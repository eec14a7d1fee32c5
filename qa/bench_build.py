"""Benchmarks of a build from source. All work on a copy of the checkout."""

import os
import sys
from pathlib import Path

from cudnn_vendor._checkouts import DEFAULT_CHECKOUT
from cudnn_vendor_build import _settings
from cudnn_vendor_build._compiling import (
    cmake_steering,
    parallelism,
    strategies,
    toolchain,
)
from cudnn_vendor_build._compiling.toolchain import Toolchain
from cudnn_vendor_build._context import Context
from cudnn_vendor_build._pin import content, resolve
from cudnn_vendor_build._system import disk, interpreter
from timing import Cost, row, run

TOOL = ("-m", "build_tools.cudnn_frontend")


def cold(checkout: Path, work: Path) -> None:
    """Compare our build with `pip wheel`, when neither has anything to download."""
    root = copy_project(checkout, work / "cold")
    tools = _fetch_toolchain(root)
    ours = _build_with_tool(root, work / "first")
    peer = _build_with_pip(root, tools, work / "pip")

    cores = parallelism.cores()
    cpu_target = 0.3 if cores == 2 else None
    wall_target = 0.5 if cores == 2 else 1.0
    row(f"cold build, CPU time, {cores} cores", ours.cpu, peer.cpu, "s", cpu_target)
    row(f"cold build, wall time, {cores} cores", ours.wall, peer.wall, "s", wall_target)
    row("peak memory of a job", ours.memory, peer.memory, "GB", 1.1)


def identical(checkout: Path, work: Path) -> None:
    """Compare the wheels of two builds, in other folders and under other umasks."""
    first = _hash_of_build(checkout, work / "first", umask=0o022)
    second = _hash_of_build(checkout, work / "second one", umask=0o077)
    verdict = "identical" if first == second else "DIFFERENT"
    print(f"| builds from two folders | {first:.12} | {second:.12} | {verdict} | |")


def copy_project(checkout: Path, folder: Path) -> Path:
    """Make a project with the checkout as a submodule, so that git is timed too."""
    run("git", "init", "-q", folder)
    run("git", "clone", "-q", checkout, folder / DEFAULT_CHECKOUT)
    run("git", "add", DEFAULT_CHECKOUT, cwd=folder)
    return folder


def _fetch_toolchain(root: Path) -> Toolchain:
    """Put the headers and the build tools in the project's own cache."""
    settings = _settings.load(root, {"cache_dir": root / "cache"})
    context = Context(settings, interpreter.inspect())
    tree = content.patched(context, resolve.resolve(context))
    return toolchain.prepare(context, tree)


def _build_with_tool(root: Path, output: Path) -> Cost:
    return run(sys.executable, *TOOL, "wheel", output, "--cache-dir", "cache", cwd=root)


def _build_with_pip(root: Path, tools: Toolchain, output: Path) -> Cost:
    """Give pip the same tools and headers, and keep the frontend's own settings."""
    output.mkdir()
    env = cmake_steering.prepare(output, tools, strategies.UPSTREAM)
    del env["CMAKE_BUILD_PARALLEL_LEVEL"]
    pip = (sys.executable, "-m", "pip", "--python", tools.environment.python.executable)
    options = ("--no-build-isolation", "--no-deps", "--wheel-dir", output)
    return run(*pip, "wheel", *options, root / DEFAULT_CHECKOUT, env=env)


def _hash_of_build(checkout: Path, output: Path, *, umask: int) -> str:
    """Return the hash of the wheel in a folder. It is built unless `cold` did that."""
    if not output.exists():
        old_umask = os.umask(umask)
        root = copy_project(checkout, output.with_name(f"{output.name} project"))
        _fetch_toolchain(root)
        _build_with_tool(root, output)
        os.umask(old_umask)
    return disk.sha256(next(output.glob("*.whl")))
