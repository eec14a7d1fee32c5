"""A step of `run` that hangs, is interrupted, prints a lot, or takes hours."""

import os
import signal
import sys
import time
from pathlib import Path

import pytest

from projects import run, write

pytestmark = pytest.mark.slow
WAITING = """
    import cudnn, os, subprocess, sys, time
    open("started", "w").close()
    while not os.path.exists("go"):
        time.sleep(0.02)
    subprocess.run([sys.executable, "-c", "import cudnn; print('got', cudnn.__version__)"])
"""


def wait_for(path, tool):
    while not path.exists():
        assert tool.poll() is None, tool.communicate()[0]
        time.sleep(0.02)


def is_alive(pid):
    try:
        return ") Z " not in Path(f"/proc/{pid}/stat").read_text()
    except OSError:
        return False


def test_a_step_that_hangs_is_stopped_with_all_that_it_started(host):
    script = """
        python -c 'import cudnn'
        grep -q 1.21 "$CUDNN_VENDOR_ROOT/frontend/cudnn/__init__.py" || exit 0
        (setsid sh -c 'echo $$ >daemon; trap "" TERM; exec sleep 600' &)
        sleep 600
    """
    frontends = ("--frontend", "1.21.0", "--frontend", "1.22.0")
    words = ("run", *frontends, "--timeout", "3", "--", "sh", "-c", script)
    data = host.json(*words, code=1)
    assert [row["result"] for row in data["runs"]] == ["timed-out", "passed"]
    assert data["runs"][0]["seconds"] >= 3
    assert not is_alive(int((host.root / "daemon").read_text()))


def test_a_step_that_exits_0_when_it_is_stopped_has_still_timed_out(host):
    script = "trap 'exit 0' TERM; sleep 600 & wait"
    done = host.tool("run", "--timeout", "0.5", "--", "sh", "-c", script, code=1)
    assert "timed out" in done.stdout


def test_ctrl_c_reaches_the_command_as_sigint_and_the_ended_runs_are_shown(host):
    code = """
        import cudnn, time
        try:
            if cudnn.__version__ == "1.22.0":
                open("started", "w").close()
                time.sleep(600)
        except KeyboardInterrupt:
            time.sleep(0.2)
            print("work saved")
    """
    write(host.root / "work.py", code)
    # A child would inherit it, if the signal were being ignored.
    old = signal.signal(signal.SIGINT, signal.default_int_handler)
    tool = host.start("run", "--frontend", ">=1.21", "--", "python", "work.py")
    signal.signal(signal.SIGINT, old)
    wait_for(host.root / "started", tool)
    tool.send_signal(signal.SIGINT)
    output = tool.communicate(timeout=120)[0]
    assert tool.returncode == 130
    assert "work saved" in output and "1.23.0" not in output
    assert "1.21.0" in output.partition("These runs had ended")[2]


def test_pruning_the_cache_spares_the_candidate_of_a_long_run(host):
    write(host.root / "wait.py", WAITING)
    tool = host.start("run", "--frontend", "1.21.0", "--", "python", "wait.py")
    wait_for(host.root / "started", tool)
    two_hours_ago = time.time() - 2 * 3600
    for item in [*host.cache.glob("v1/unpacked/*"), *host.cache.glob("v1/published/*")]:
        os.utime(item, (two_hours_ago, two_hours_ago))
    host.tool("cache", "prune", "--all")
    assert not list(host.cache.glob("v1/published/*"))
    (host.root / "go").touch()
    assert "got 1.21.0" in tool.communicate(timeout=120)[0]
    assert tool.returncode == 0

    host.tool("cache", "prune", "--all")
    assert not list(host.cache.glob("v1/unpacked/*"))


def test_there_is_no_result_if_the_candidate_is_deleted_meanwhile(host):
    script = f"python -c 'import cudnn'; rm -r '{host.cache}/v1/unpacked'"
    done = host.tool("run", "--", "sh", "-c", script, code=1)
    assert "not tried; the frontend was deleted from the cache" in done.stdout


@pytest.mark.parametrize("source", ["yes 'a line of a build log'", "cat /dev/zero"])
def test_output_is_not_kept_in_memory(tmp_path, source):
    """This is as `bisect` runs a step. `run` does not read the output at all."""
    code = f"""
        import os, pathlib, resource
        from cudnn_vendor_build._system import process
        resource.setrlimit(resource.RLIMIT_DATA, (80 << 20, 80 << 20))
        command = ["sh", "-c", "{source} | head -c 100000000; echo; echo 42"]
        nowhere = pathlib.Path(os.devnull)
        ending = process.supervise(command, env=os.environ, echo=nowhere.open("w"), log=nowhere)
        print(ending.last_line)
    """
    assert run(sys.executable, write(tmp_path / "big.py", code)).stdout == "42\n"
