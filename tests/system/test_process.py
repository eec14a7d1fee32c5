"""Children, and the interpreter that a command means."""

import os
import sys

import pytest

from cudnn_vendor_build import CudnnVendorError
from cudnn_vendor_build._system import disk, interpreter, process
from projects import Venv, snapshot, write


def test_the_silence_timer_starts_again_with_each_line(monkeypatch):
    real, quiet = process.select.select, iter([True, False] * 3)

    def select(*arguments):  # a silent second before each line, without the wait
        return ([], [], []) if next(quiet, False) else real(*arguments[:3], 30)

    monkeypatch.setattr(process.select, "select", select)
    script = "echo 1; sleep 0.2; echo 2; sleep 0.2; echo 3; sleep 0.2"
    assert process.run(["sh", "-c", script], seconds=2)[:2] == (0, b"1\n2\n3")


def test_a_silent_child_is_stopped():
    result = process.run(["sleep", "600"], seconds=1)
    assert result.code < 0 and "no answer" in result.text


@pytest.mark.parametrize("atomic", [True, False])
def test_two_folders_change_places(tmp_path, monkeypatch, atomic):
    if not atomic:
        monkeypatch.setattr(
            disk, "_RENAME_EXCHANGE", -1
        )  # which the kernel refuses, as NFS does
    write(tmp_path / "new/a", "")
    write(tmp_path / "old/b", "")
    disk.exchange(tmp_path / "new", tmp_path / "old")
    assert sorted(snapshot(tmp_path)) == ["new", "new/b", "old", "old/a"]


def test_a_version_names_an_interpreter(monkeypatch):
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable))
    assert interpreter.inspect("{}.{}".format(*sys.version_info)).prefix == sys.prefix


@pytest.mark.slow
@pytest.mark.parametrize("own", ["uv/archive-v0/abc", "pipx-venv"])
def test_from_uvx_or_pipx_the_target_is_the_users_environment(
    tmp_path, monkeypatch, own
):
    write(
        tmp_path / own / ("pipx_metadata.json" if "pipx" in own else "pyvenv.cfg"), ""
    )
    monkeypatch.setattr(sys, "prefix", str(tmp_path / own))
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    with pytest.raises(CudnnVendorError, match="--python") as caught:
        interpreter.target(None, tmp_path, required=True)
    assert caught.value.exit_code == 2
    project, active = Venv(tmp_path / ".venv").folder, Venv(tmp_path / "active").folder
    assert interpreter.target(None, tmp_path, required=True).prefix == str(project)
    monkeypatch.setenv("VIRTUAL_ENV", str(active))
    assert interpreter.target(None, tmp_path, required=True).prefix == str(active)
