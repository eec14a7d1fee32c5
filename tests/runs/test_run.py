"""`run`: a command with frontends and backends that are not installed."""

import json
import re
import shutil
import signal
import sys
import time
import zipfile
from pathlib import Path
from types import NoneType

import pytest

import downloads
from indexes import frontend_wheel
from projects import (
    GREETING_PATCH,
    REPOSITORY,
    as_an_ordinary_user,
    git,
    replace,
    run,
    snapshot,
    tiny_wheel,
    write,
)

pytestmark = pytest.mark.slow
PYTHON = "{}.{}".format(*sys.version_info)
VERSION = ("python", "-c", "import cudnn; print('got', cudnn.__version__)")


def frontends(*names):
    return [word for name in names for word in ("--frontend", name)]


def got(done):
    return [line[4:] for line in done.output.splitlines() if line.startswith("got ")]


@pytest.mark.parametrize(
    ("names", "versions"),
    [
        ([], ["1.23.0"]),
        (["latest", "lowest", "pin", "1.20"], ["1.27.0", "1.22.0", "1.23.0", "1.20.0"]),
        (["accept"], ["1.22.0", "1.23.0", "1.25.0", "1.26.0"]),
        (["< 1.22", "1.21.0"], ["1.20.0", "1.21.0"]),
    ],
)
def test_each_way_of_naming_a_frontend(host, names, versions):
    before = snapshot(host.root), snapshot(host.venv.folder)
    assert got(host.tool("run", *frontends(*names), "--", *VERSION)) == versions
    assert (snapshot(host.root), snapshot(host.venv.folder)) == before


@pytest.mark.parametrize("installer", ["pip", "uv"])
def test_the_table_and_the_json(host, installer):
    if installer == "pip":
        (host.root / "uv.toml").unlink()
    check = (
        "import cudnn, sys; print('out'); sys.exit(3 * (cudnn.__version__ == '1.25.0'))"
    )
    words = (*frontends("1.25.0", ">=1.23,<1.25"), "--", "python", "-c", check)
    text = host.tool("run", *words, code=1).stdout
    assert re.sub(r" \d\.\d ", " 0.0 ", text).splitlines() == [
        "out",
        "out",
        "frontend  backend  dsl  seconds  result",
        "1.23.0    -        -    0.0      passed",
        f"1.24.0    -        -    -        skipped: it has no wheel for Python {PYTHON}",
        "1.25.0    -        -    0.0      failed (exit 3)",
    ]
    done = host.tool("run", "--json", *words, code=1)
    data = json.loads(done.stdout)
    assert [type(row.pop("seconds")) for row in data["runs"]] == [
        float,
        NoneType,
        float,
    ]
    others = {"backend": None, "dsl": None}
    assert data == {
        "ok": False,
        "runs": [
            {"frontend": "1.23.0", "result": "passed", "exit_code": 0, **others},
            {"frontend": "1.24.0", "result": "no-wheel", "exit_code": None, **others},
            {"frontend": "1.25.0", "result": "failed", "exit_code": 3, **others},
        ],
    }
    assert "out\n" in done.stderr


@pytest.mark.parametrize(
    ("words", "code", "text"),
    [
        (["--", "no-such-program"], 2, "cannot be started"),
        (["--", "./no-shebang"], 2, "cannot be started"),
        (["--"], 2, "COMMAND"),
        (["--frontend", "1.99.0", "--", "true"], 4, "no index lists"),
        (["--frontend", ">=2", "--", "true"], 2, "no index lists"),
        (["--frontend", ">=x", "--", "true"], 2, "names no release"),
        (["--frontend", "1.24.0", "--", "true"], 4, "skipped"),
        (["--frontend", "accept", "--offline", "--", "true"], 4, "needs an index"),
        (["--backend", "newest", "--", "true"], 2, "'newest' names no release"),
        (
            ["--frontend", "pin", "--frontend", "1.99.0", "--", "false"],
            4,
            "1.23.0: failed",
        ),
        (["--", "sh", "-c", "kill -SEGV $$"], 1, "failed (SIGSEGV)"),
        (["--", "sh", "-c", "kill -KILL $$"], 1, "killed (SIGKILL)"),
        (["--", "true"], 1, "not tried; the command never used the frontend"),
        (["--", "printf", "%s|", "--", "--json", "a b;$(x)"], 1, "--|--json|a b;$(x)|"),
    ],
)
def test_how_it_ends(host, words, code, text):
    write(host.root / "no-shebang", "\0", 0o755)
    assert text in host.tool("run", *words, code=code).output


def test_an_error_does_not_lose_the_table_of_the_runs_before_it(host):
    done = host.tool("run", *frontends("pin", "1.99.0"), "--", *VERSION, code=4)
    assert re.search(r"(?m)^1\.23\.0 .* passed$", done.stderr)


def test_a_temporary_folder_that_path_cannot_hold_is_not_blamed_on_the_candidate(host):
    host.variables["TMPDIR"] = host.base / "12:00"
    host.variables["TMPDIR"].mkdir()
    assert "Set TMPDIR" in host.tool("run", "--", *VERSION, code=4).stderr


def test_it_works_outside_a_project_that_cannot_be_written_to_under_uv(host):
    run("uv", "venv", "--python", sys.executable, host.base / "uv", env=host.env())
    (empty := host.base / "empty").mkdir()
    run("chmod", "-R", "a-w", empty, host.base / "uv")
    words = ("run", "--python", host.base / "uv", *frontends("<1.22"), "--", *VERSION)
    env = host.env(
        UV_NO_INDEX=1, UV_CONFIG_FILE=write(host.base / "uv.toml", "no-index = true")
    )
    done = run(*as_an_ordinary_user(*host.command(*words)), cwd=empty, env=env)
    assert got(done) == ["1.20.0", "1.21.0"]
    assert (
        "pins no"
        in host.tool("run", *frontends("pin"), "--", "true", cwd=empty, code=2).stderr
    )


def test_a_row_names_the_requirements_that_are_not_met(host):
    metadata = "Metadata-Version: 2.1\nName: nvidia-cudnn-frontend\nVersion: 1.28.0\n"
    lines = ("absent>=2", "packaging<1", "pytest", 'unwanted; extra == "x"')
    metadata += "".join(f"Requires-Dist: {line}\n" for line in lines)
    files = {"nvidia_cudnn_frontend-1.28.0.dist-info/METADATA": metadata}
    frontend_wheel(host.links, "1.28.0", files=files)
    row = host.tool("run", *frontends("latest"), "--", *VERSION).stdout.splitlines()[-1]
    assert "passed; needs absent>=2 (not installed); needs packaging<1 (" in row
    assert "pytest" not in row and "unwanted" not in row


def test_the_candidate_wins_over_every_other_copy(host):
    host.tool("install")
    write(host.root / "cudnn/__init__.py", "__version__ = 'working folder'")
    finder = """
        import importlib.machinery as m, sys
        class Finder:
            find_spec = lambda name, *_: m.PathFinder.find_spec(name, ["."]) if name == "cudnn" else None
        sys.meta_path.insert(0, Finder)
    """
    write(host.venv.site / "editable.py", finder)
    write(host.venv.site / "editable.pth", "import editable")
    theirs = write(
        host.base / "path/sitecustomize.py", "print('got theirs too')"
    ).parent
    done = host.tool("run", *frontends("1.21.0"), "--", *VERSION, PYTHONPATH=theirs)
    assert got(done)[-2:] == ["theirs too", "1.21.0"]


def test_a_module_that_the_candidate_lacks_is_not_taken_from_an_editable_install(host):
    finder = """
        import importlib.machinery as m, sys
        class Finder:
            find_spec = lambda name, *_: m.PathFinder.find_spec(name, ["theirs"])
        sys.meta_path.append(Finder)
    """
    write(host.venv.site / "editable.py", finder)
    write(host.root / "theirs/added.py", "")
    write(host.venv.site / "editable.pth", "import editable")
    done = host.tool("run", "--", "python", "-c", "import cudnn.added", code=1)
    assert "No module named 'cudnn.added'" in done.stderr


def test_it_stops_if_another_copy_would_win(host):
    host.tool("install")
    write(host.venv.site / "early.pth", "import cudnn")
    write(
        host.venv.site / "a.pth",
        f"import sys; sys.path.insert(0, {str(host.venv.site)!r})",
    )
    done = host.tool("run", *frontends("1.21.0"), "--", *VERSION, code=4)
    assert f"gets {host.venv.site}/cudnn/__init__.py" in done.stderr and not got(done)


def old_shim(release, folder):
    name = {"0.1.0": "patched/written-by-init.zip", "0.2.0": "0.2.0/project.zip"}[
        release
    ]
    with zipfile.ZipFile(REPOSITORY / "tests/samples/1" / name) as archive:
        for member in (
            each for each in archive.namelist() if "/_cudnn_vendor/" in each
        ):
            if member.endswith(".py"):
                write(folder / Path(member).name, archive.read(member).decode())


@pytest.mark.parametrize("shim", ["--shim", "0.1.0", "0.2.0"])
def test_no_shim_rejects_the_candidate_or_prefers_a_private_build(by_version, shim):
    host = by_version
    downloads.frontend_wheel("1.26.0")
    write(host.root / "mine/__init__.py", "")
    if shim.startswith("--"):
        host.tool("init", shim, "mine", "--record-in", "mine")
    else:
        old_shim(shim, host.root / "mine/_cudnn_vendor")
    host.tool("install", "--private")
    code = """if True:
        import cudnn_vendor_build, mine._cudnn_vendor as shim
        print("got", (cudnn := shim.import_cudnn_frontend()).__version__)
        print("got", cudnn_vendor_build.pinned_version())
        shim.check_cudnn_frontend_version_match(cudnn, 12300)
    """
    done = host.tool("run", *frontends("1.26.0"), "--", "python", "-c", code, code=1)
    assert (
        got(done) == ["1.26.0", "1.23.0"] and "VersionMismatchError" in done.stderr
    ), done.output


def test_only_the_pin_has_the_patches_and_the_checkout_is_untouched(warm):
    warm.patch(GREETING_PATCH)
    head, before = git(warm.checkout, "rev-parse", "HEAD"), snapshot(warm.root)
    code = "import cudnn; print('got', cudnn.GREETING)"
    done = warm.tool(
        "run", "--json", *frontends("pin", "v1.23.0"), "--", "python", "-c", code
    )
    assert got(done) == ["patched", "hello"] and not warm.compiles()
    assert '"1.23.0+vendored.g' in done.stdout and f'"{head}"' in done.stdout
    assert snapshot(warm.root) == before


def test_a_candidate_that_does_not_build_fails(cold):
    replace(cold.checkout / "include/cudnn_frontend.h", "return 42", "return nonsense")
    assert "does not build" in cold.tool("run", "--", "true", code=1).stdout


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_stops_the_command_and_its_children(host, number):
    # A child would inherit it, if the signal were being ignored.
    old = signal.signal(signal.SIGINT, signal.default_int_handler)
    script = "(trap '' TERM; exec sleep 600) & echo $! >pid.tmp; mv pid.tmp pid; wait"
    tool = host.start("run", *frontends("accept"), "--", "sh", "-c", script)
    signal.signal(signal.SIGINT, old)
    while not (host.root / "pid").exists():
        assert tool.poll() is None
        time.sleep(0.02)
    tool.send_signal(number)
    assert (
        "Traceback" not in tool.communicate(timeout=120)[0]
    )  # a survivor would hold the pipe
    assert tool.returncode == 128 + number


def test_the_backend_is_of_the_environments_cuda(host):
    write(host.venv.site / "nvidia_cublas_cu12-12.9.1.4.dist-info/METADATA", "")
    tiny_wheel(host.links, "nvidia-cudnn-cu13", "9.20.0.48")
    done = host.tool("run", "--backend", "9.20", "--", "true", code=2)
    assert "no index lists nvidia-cudnn-cu12==9.20.*" in done.stderr


def test_a_real_backend_wins_over_the_environments_even_after_torch(by_version):
    """1.23.0 and torch both open the environment's library by its whole path."""
    downloads.wheel(downloads.BACKEND)
    downloads.lay_out(
        by_version.venv.site, "nvidia-cudnn-jit-cu13==9.21.1.3", downloads.CUBLAS
    )
    library = next(by_version.venv.site.glob("nvidia/*/lib/libcudnn.so.9"))
    write(
        by_version.venv.site / "torch.py",
        f"import ctypes; ctypes.CDLL({str(library)!r})",
    )
    code = "import torch, cudnn_vendor as v; print('got', v.require(backend='>=9').backend_version())"
    words = ("run", "--backend", "9.24", "--", "python", "-c", code)
    done = by_version.tool(*words)
    assert got(done) == ["92400"]
    assert re.search(r"1.23.0 +9.24.0.43 .* passed\n", done.stdout)

    write(
        by_version.venv.site / "torch.py",
        f"import _ctypes; _ctypes.dlopen({str(library)!r})",
    )
    done = by_version.tool(*words, code=4)
    assert f"gets {library.resolve()}" in done.stderr and not got(done)
    shutil.rmtree(by_version.cache)
