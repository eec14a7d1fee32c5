"""Kill the tool, or fill its disk, at its steps. CUDNN_TESTS_ALL_FAULTS=1 tries every step."""

import os
import random
import resource
import shutil
import signal
import time
from contextlib import suppress
from pathlib import Path

import pytest

from projects import (
    GREETING_PATCH,
    REPOSITORY,
    SavedFolder,
    git,
    replace,
    run,
    run_forked,
    snapshot,
    write,
)

INJECT = REPOSITORY / "tests/inject.py"
SAMPLE = 2
# Each change to the tool tries other steps, and one version always tries the same.
SEED = b"".join(
    path.read_bytes() for path in sorted(REPOSITORY.glob("build_tools/**/*.py"))
)


def wait_for(condition):
    deadline = time.monotonic() + 120  # only so that a failure ends
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def processes_in(folder):
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if os.fsencode(folder) in (process / "cmdline").read_bytes():
                found.append(process.name)
    return found


def assert_nothing_half_done(project):
    assert not list(project.cache.glob("v1/scratch/*"))
    assert all((entry / "contents.json").exists() for entry in project.entries())


def state_of(project):
    """Every file and folder, and what git has staged."""
    return snapshot(project.root), git(project.root, "submodule", "status")


def prepare(project, scenario):
    """Set the scene, and return the command's arguments."""
    if scenario == "pin":
        project.tool("pin", "--offline")
        return ["pin", "1.22.0", "--offline"]
    if scenario.startswith("init"):
        write(project.root / "mine/__init__.py", "")
        return [*scenario.split(), "mine", "--offline", "--uv", "--record-in", "mine"]
    if scenario == "fetch":
        shutil.rmtree(project.cache / "v1/headers/apache-tvm-ffi-0.1.16")
        return ["fetch"]
    if scenario == "wheel":
        shutil.rmtree(project.cache / "v1/wheels")
    if scenario in ("wheel", "release"):
        return [scenario, project.base / "out"]
    project.tool(*scenario.split())
    replace(project.checkout / "python/cudnn/greeting.py", "hello", "new")
    return scenario.split()


def faults(warm, tmp_path_factory, fault, arguments):
    """Run the command from the same scene with a fault at each step, and yield how it went."""
    scene = SavedFolder(warm.base, tmp_path_factory)

    def attempt(fault, step):
        scene.restore()
        command = (warm.venv.python, INJECT, fault, step, *arguments)
        return run_forked(*command, cwd=warm.root, env=warm.env(), code=None)

    steps = range(1, int(attempt("count", 0).stdout.split()[-1]) + 1)
    undisturbed = state_of(warm)
    if not os.environ.get("CUDNN_TESTS_ALL_FAULTS"):
        steps = random.Random(SEED + f"{arguments[0]} {fault}".encode()).sample(
            steps, SAMPLE
        )
    for step in steps:
        done = attempt(fault, step)
        context = f"step {step}:\n{done.output}"
        wait_for(lambda: not processes_in(warm.base))
        if fault == "kill":
            # Whether a digest is worth remembering depends on the clock, so a run can be shorter.
            ended_first = done.returncode == 0 and int(done.stdout.split()[-1]) < step
            assert done.returncode == -signal.SIGKILL or ended_first, context
        elif done.returncode:
            assert "No space left" in done.stderr and "unexpected" not in done.stderr, (
                context
            )
        yield done, context, undisturbed


SCENARIOS = [
    "install",
    "install --private",
    "install --editable",
    "wheel",
    "pin",
    "release",
    "init --shim",
    "fetch",
]


@pytest.mark.parametrize("fault", ["kill", "full"])
@pytest.mark.parametrize("scenario", SCENARIOS)
def test_a_fault_at_any_step(
    warm, light_build_wheels, tmp_path_factory, scenario, fault
):
    warm.finding_wheels_in(light_build_wheels)
    arguments = prepare(warm, scenario)
    checkout, out = snapshot(warm.checkout), warm.base / "out"
    for done, context, undisturbed in faults(warm, tmp_path_factory, fault, arguments):
        if scenario != "pin" or (fault == "full" and done.returncode):
            assert snapshot(warm.checkout) == checkout, context
        if scenario.startswith("install"):
            assert warm.facts()["greeting"] in ("hello", "new"), context
        if scenario == "release" and out.exists():
            warm.tool("verify", out)
            shutil.rmtree(out)

        warm.tool(*arguments)
        if scenario.startswith("install"):
            assert warm.facts()["greeting"] == "new", context
        if scenario == "pin":
            assert warm.tool("version").stdout == "1.22.0\n", context
            assert git(warm.checkout, "status", "--short") == "", context
        if not scenario.startswith("install"):
            assert state_of(warm) == undisturbed, context
        warm.tool("cache", "prune")
        assert_nothing_half_done(warm)


@pytest.mark.parametrize("fault", ["kill", "full"])
@pytest.mark.parametrize(
    "command",
    ["patch edit c", "patch save a", "patch add c.diff", "pin 1.31.0 --refresh"],
)
def test_a_fault_loses_no_patch_and_no_edit(project, tmp_path_factory, command, fault):
    """Both patches must be rewritten by `patch save a`, and by `pin --refresh` too."""
    header, arguments = "include/cudnn_frontend.h", [*command.split(), "--offline"]
    for name, old, new in (("a", '.h"\n', '.h" // a\n'), ("b", "once", "once // b")):
        folder = Path(project.tool("patch", "edit", name).stdout.strip())
        replace(folder / header, old, new)
        project.tool("patch", "save", name, "--offline")
    edited = project.root / ".cudnn-vendor/edit/a" / header
    replace(edited, "// a", "// a, edited")
    write(project.root / "c.diff", GREETING_PATCH)
    for _, context, undisturbed in faults(project, tmp_path_factory, fault, arguments):
        assert "// a, edited" in edited.read_text(), context
        again = project.tool(*arguments, code=None)
        assert again.returncode == 0 or "already listed" in again.stderr, (
            context + again.output
        )
        assert state_of(project) == undisturbed, context
        project.tool("patch", "save", "a", "--offline")
        project.tool("check", "--no-installed")
        text = Path(
            project.tool("headers").stdout.strip(), "cudnn_frontend.h"
        ).read_text()
        assert "// a, edited" in text and "// b" in text, context
        assert ("43" in text) == command.startswith("pin"), context


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_no_compiler_outlives_the_tool(cold, number):
    slow = write(
        cold.base / "slow",
        '#!/bin/sh\ncase "$*" in *unity*) touch "$0.started"; sleep 600;; esac\nexec "$@"\n',
        0o755,
    )
    # A child would inherit it, if the signal were being ignored.
    old = signal.signal(signal.SIGINT, signal.default_int_handler)
    tool = cold.start("install", CMAKE_CXX_COMPILER_LAUNCHER=slow)
    signal.signal(signal.SIGINT, old)
    wait_for(slow.with_suffix(".started").exists)
    tool.send_signal(number)
    output = tool.communicate()[0]
    assert tool.returncode == (-number if number == signal.SIGKILL else 128 + number)
    assert "Traceback" not in output
    wait_for(lambda: not processes_in(cold.base))
    cold.tool("install")
    assert_nothing_half_done(cold)


@pytest.mark.parametrize("moment", ["os.rename", "cudnn/greeting.py", "INSTALLER"])
def test_a_pip_that_dies_half_way_is_repaired(warm, moment):
    warm.tool("install")
    replace(warm.checkout / "python/cudnn/greeting.py", "hello", "new")
    write(
        warm.base / "trap/sitecustomize.py",
        f"""
        import os, sys
        def hook(event, arguments):
            if event in ("open", "os.rename") and {str(warm.venv.site)!r} in str(arguments):
                if event == {moment!r} and "dist-info" in str(arguments): os._exit(9)
                if event == "open" and arguments[1] == "w" and {moment!r} in str(arguments): os._exit(9)
                if event == "open" and arguments[2] & os.O_CREAT and {moment!r} in str(arguments): os._exit(9)
        if "pip" in sys.orig_argv: sys.addaudithook(hook)
        """,
    )
    pip = (warm.venv.python, "-m", "pip", "install", "--force-reinstall", warm.wheel())
    run(*pip, env=warm.env(PYTHONPATH=warm.base / "trap"), code=9)
    warm.tool("install")
    assert warm.facts()["greeting"] == "new"
    assert not list(warm.venv.site.glob("~*"))


def test_a_compiler_that_runs_out_of_room_is_explained(cold):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (12_000, 12_000))

    done = run(
        *cold.command("install"),
        cwd=cold.root,
        env=cold.env(),
        preexec_fn=limit,
        code=5,
    )
    assert "Free some space" in done.stderr
    cold.tool("install")
    assert_nothing_half_done(cold)
