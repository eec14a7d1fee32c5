"""Settings, locks and other files as people save them, and input past the limits."""

import json
import os
import pty
import struct
import subprocess
import tracemalloc
import zipfile

import pytest

from cudnn_vendor._files import UnreadableError
from cudnn_vendor_build import CudnnVendorError, _settings
from cudnn_vendor_build._formats import wheel_reader
from cudnn_vendor_build._system import report
from projects import SUBMODULE, git, replace, tiny_wheel, write

SAVED = {
    "bom": lambda text: b"\xef\xbb\xbf" + text.encode(),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "no last newline": lambda text: text.rstrip("\n").encode(),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
}


@pytest.mark.parametrize("way", SAVED)
def test_files_as_people_save_them_give_the_same_result(project, way):
    git(project.root, "mv", SUBMODULE, "3rdparty/elsewhere")
    project.configure(profile="upstream")
    project.tool("pin", "--offline")
    pin = "info()['pin']"
    expected = project.json("check", "--no-installed"), project.evaluate(pin)
    names = ["pyproject.toml", "cudnn-frontend.lock", ".gitmodules"]
    if way in ("bom", "crlf"):  # the others do change a source file
        names += ["3rdparty/elsewhere/python/cudnn/__init__.py"]
        names += ["3rdparty/elsewhere/include/cudnn_frontend_version.h"]
    for path in (project.root / name for name in names):
        path.write_bytes(SAVED[way](path.read_text()))
    assert (project.json("check", "--no-installed"), project.evaluate(pin)) == expected


@pytest.mark.parametrize(
    "line",
    [
        "__version__='1.23.0'",
        '__version__: str = "1.23.0"  # c',
        "__version__ = ('''1.23.0''')",
    ],
)
def test_other_quoting_of_the_version(project, line):
    replace(
        project.checkout / "python/cudnn/__init__.py", '__version__ = "1.23.0"', line
    )
    assert project.tool("version").stdout == "1.23.0\n"


@pytest.mark.parametrize(
    "entry",
    [
        'path = "deps/a b" # why\nurl = "https://example.invalid/NVIDIA/cudnn-frontend.git/"',
        "URL=git@example.invalid:cudnn_frontend ; why\n\tPath=deps/a b",
    ],
)
def test_other_quoting_in_gitmodules(tmp_path, entry):
    other = '[submodule "cudnn-frontend"]\npath = x\nurl = ../cudnn-frontend/other\n'
    write(tmp_path / ".gitmodules", f'{other}[submodule "y"]\n{entry}\n')
    assert _settings.load(tmp_path, {}).source == tmp_path / "deps/a b"


def test_flag_then_variable_then_file_then_default(tmp_path, monkeypatch):
    write(
        tmp_path / "pyproject.toml",
        "[tool.cudnn-vendor]\njobs = 1\npush = true\ncache-limit = '1.5 GB'",
    )
    monkeypatch.setenv("CUDNN_VENDOR_JOBS", "2")
    monkeypatch.setenv("CUDNN_VENDOR_PUSH", "No")
    loaded = _settings.load(tmp_path, {"jobs": 3})
    assert (loaded.jobs, loaded.push, loaded.cache_limit, loaded.profile) == (
        3,
        False,
        3 << 29,
        "fast",
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("cache_dir = 'x'", "Did you mean `cache-dir`"),
        ("profile = 'Fast'", "Did you mean `fast`"),
        ("version = 1.23", "in quotes"),
        ("version = '>=1.23'", "one exact version"),
        ("jobs = 0", "whole number"),
        ("jobs = true", "whole number"),
        ("patches = [1]", "`patches`"),
        ("source = 'x'\nversion = '1.23.0'", "both"),
        ("jobs = ", "not valid TOML"),
        ("revision = 'v1'\nversion = '1.23.0'", "both"),
        ("accept = '1.29'", "a specifier in quotes"),
        ("accept = '^1.29'", "a specifier in quotes"),
        ("cudnn-headers = 9.20", "in quotes"),
        ("cuda-headers = '12.4'", "a major version"),
        ("record-in = ['../x']", "not inside the project"),
        ("[tool.cudnn_vendor]", r"write \[tool.cudnn-vendor\]"),
    ],
)
def test_bad_settings_name_the_cause(tmp_path, text, message):
    write(tmp_path / "pyproject.toml", f"[tool.cudnn-vendor]\n{text}\n")
    with pytest.raises(CudnnVendorError, match=message) as caught:
        _settings.load(tmp_path, {})
    assert caught.value.exit_code == 2


def test_a_misspelt_variable_gets_a_suggestion(project):
    assert (
        "Did you mean `profile`"
        in project.tool("version", CUDNN_VENDOR_PROFIL="fast").stderr
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: "<<<<<<< HEAD\n" + text, "not valid JSON"),
        (
            lambda text: text.replace('"release": true', '"release": "yes"'),
            "malformed `release`",
        ),
        (lambda text: text.replace('"1.23.0"', '"newest"'), "malformed `version`"),
        (lambda text: text + " " * (4 << 20), "limit of 4 MiB"),
        (lambda text: "[" * 100_000, "not valid JSON"),
    ],
)
def test_a_damaged_lock_names_the_cause_and_the_remedy(project, change, message):
    project.tool("pin", "--offline")
    project.lock.write_text(change(project.lock.read_text()))
    error = project.json("version", code=3)["error"]
    assert message in error["cause"] and "cudnn_frontend pin" in error["remedy"]


def test_a_patch_that_is_missing_huge_or_a_pipe_is_refused(project):
    project.patch("")
    path = project.root / "patches/0.patch"
    os.truncate(path, 1 << 40)
    assert "limit of 32 MiB" in project.tool("wheel", code=3).stderr
    path.unlink()
    assert "is missing" in project.tool("wheel", code=3).stderr
    os.mkfifo(path)
    assert "not a file" in project.tool("wheel", code=3).stderr


def test_a_huge_checkout_is_refused(project):
    os.truncate(write(project.checkout / "core", ""), 1 << 40)
    assert "limit of 1 GiB" in project.tool("wheel", code=3).stderr


@pytest.mark.parametrize("kind", ["50000 files", "2 GiB"])
def test_a_wheel_past_the_limits_is_refused_before_it_is_unpacked(project, kind):
    path = project.base / "nvidia_cudnn_frontend-1.23.0-py3-none-any.whl"
    with zipfile.ZipFile(path, "w") as archive:
        for number in range(wheel_reader.COUNT_LIMIT + 1 if "files" in kind else 1):
            archive.writestr(str(number), b"")
        archive.infolist()[0].file_size = 3 << 30 if "GiB" in kind else 0
    assert f"limit of {kind}" in project.tool("verify", path, code=1).stdout


def test_tracebacks_need_v_and_results_stay_on_stdout(project):
    project.empty_checkout()
    assert "Traceback" not in project.tool("wheel", code=3).stderr
    assert "Traceback" in project.tool("wheel", "-v", code=3).stderr
    assert (
        json.loads(project.tool("wheel", "--json", code=3).stdout)["error"]["exit_code"]
        == 3
    )
    project.tool("wheel", "--nonsense", code=2)
    assert (
        "not a Python that works"
        in project.tool("wheel", "--python", "/bin/true", code=2).stderr
    )


def test_progress_is_a_live_line_on_a_terminal_and_quiet_with_q(cold):
    main, terminal = pty.openpty()
    with subprocess.Popen(
        cold.command("wheel"),
        cwd=cold.root,
        env=cold.env(TERM="xterm"),
        stderr=terminal,
        stdout=terminal,
    ) as tool:
        os.close(terminal)
        shown = b""
        with pytest.raises(OSError):  # how a terminal says that it is closed
            while True:
                shown += os.read(main, 4096)
    os.close(main)
    assert tool.returncode == 0
    assert b"\r\x1b[K0:0" in shown and b"jobs): done in " in shown
    assert cold.tool("wheel", "-q").stderr == ""


def test_progress_is_plain_lines_elsewhere(capsys):
    screen = report.Console(0)
    for second in range(70):
        screen.tick("Compiling", second)
    assert capsys.readouterr().err == "  0:30 Compiling\n  1:00 Compiling\n"


def test_a_wheel_that_understates_its_sizes_is_refused_at_what_it_stated(tmp_path):
    path = tiny_wheel(tmp_path, "bomb", "1", files={"bomb.py": bytes(50 << 20)})
    data = path.read_bytes()
    path.write_bytes(data.replace(struct.pack("<I", 50 << 20), struct.pack("<I", 100)))
    tracemalloc.start()
    with pytest.raises(UnreadableError, match=r"not a usable wheel: .*bomb\.py"):
        wheel_reader.Wheel(path).verify()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1 << 20


def test_the_exact_name_wins_among_submodules(tmp_path):
    entries = (
        f'[submodule "{n}"]\npath = deps/{n}\nurl = ../{n}.git\n'
        for n in ("cudnn-frontend-samples", "cudnn-frontend")
    )
    write(tmp_path / ".gitmodules", "".join(entries))
    assert _settings.load(tmp_path, {}).source == tmp_path / "deps/cudnn-frontend"


def test_a_wheel_with_no_headers_is_refused_by_headers(by_version):
    files = {"cudnn/__init__.py": b"__version__ = '1.4.0'"}
    tiny_wheel(by_version.base / "old", "nvidia-cudnn-frontend", "1.4.0", files=files)
    by_version.configure(version="1.4.0")
    assert (
        "holds no headers"
        in by_version.tool(
            "headers", code=3, PIP_FIND_LINKS=by_version.base / "old"
        ).stderr
    )
