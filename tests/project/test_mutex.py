"""One command at a time changes a project, whatever happens to the mutex's holder."""

import os
import resource
import signal
import subprocess
import sys

import pytest

from cudnn_vendor_build import CudnnVendorError
from cudnn_vendor_build._project import plans
from cudnn_vendor_build._system import disk, mutex
from projects import environment, run, snapshot, write

MUTEX = ".cudnn-vendor-journal.mutex"
START = """
import os, pathlib, signal, sys
from cudnn_vendor_build._project import plans
from cudnn_vendor_build._system import mutex
root = pathlib.Path(sys.argv[1])
"""
SUSPENDED = f"""{START}
mutex._LEASE_SECONDS = 0.3
with plans.exclusive(root):
    listed = (root / "list").read_bytes()
    os.kill(os.getpid(), signal.SIGSTOP)
    plans.commit(root, plans.Plan({{root / "list": listed + b"a"}}))
"""
CONTENDER = f"""{START}
with mutex.held(root / "shared", wait=False) as taken:
    print(taken)
"""


def test_the_empty_file_of_a_killed_command_expires(tmp_path, monkeypatch):
    monkeypatch.setattr(mutex, "_LEASE_SECONDS", 0.3)
    monkeypatch.setattr(mutex, "_PATIENCE_SECONDS", 5)
    write(tmp_path / MUTEX, "")
    with plans.exclusive(tmp_path):
        pass
    assert snapshot(tmp_path) == {}


def test_a_command_that_is_suspended_past_its_lease_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(mutex, "_LEASE_SECONDS", 0.3)
    listed = write(tmp_path / "list", "")
    command = [sys.executable, "-c", SUSPENDED, tmp_path]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as first:
        os.waitpid(first.pid, os.WUNTRACED)
        try:
            with plans.exclusive(tmp_path):
                plans.commit(tmp_path, plans.Plan({listed: b"b"}))
        finally:
            first.send_signal(signal.SIGCONT)
        assert "took over the project" in first.stderr.read()
    assert listed.read_text() == "b"


def test_a_mutex_that_is_lost_between_two_steps_ends_the_change(tmp_path, monkeypatch):
    def write_and_lose_mutex(path, data, real=disk.write, **options):
        real(path, data, **options)
        if path.name == "one":
            (tmp_path / MUTEX).unlink()

    monkeypatch.setattr(disk, "write", write_and_lose_mutex)
    plan = plans.Plan({tmp_path / "one": b"1", tmp_path / "two": b"2"})
    with pytest.raises(CudnnVendorError, match="took over"), plans.exclusive(tmp_path):
        plans.commit(tmp_path, plan)
    assert not (tmp_path / "two").exists()
    with plans.exclusive(tmp_path):
        pass
    assert snapshot(tmp_path) == {}


def test_another_container_with_the_same_host_name_must_wait(tmp_path):
    container = ["unshare", "--pid", "--fork", "--mount-proc"]
    if run(*container, "true", code=None).returncode:
        pytest.skip("needs a namespace for process ids")
    with mutex.held(tmp_path / "shared"):
        done = run(*container, sys.executable, "-c", CONTENDER, tmp_path)
    assert done.stdout == "False\n"


def test_a_full_disk_under_the_project_is_named_and_not_the_cache(tmp_path):
    settings = '[tool.cudnn-vendor]\nversion = "1.23.0"\n'
    root = write(tmp_path / "v1/host/pyproject.toml", settings).parent
    done = run(
        *(sys.executable, "-B", "-m", "cudnn_vendor_build", "pin", "--offline"),
        cwd=root,
        env=environment(CUDNN_VENDOR_CACHE_DIR=tmp_path / "store"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0)),
        code=3,
    )
    assert f"the disk that holds {root}" in done.stderr
    assert "cache prune" not in done.stderr
    assert snapshot(root) == {"pyproject.toml": settings.encode()}
