"""A hatchling project on uv: after `init --uv`, `git clone` and `uv sync` are all that anyone types."""

import json
import re
import shutil
import sys
import sysconfig
from pathlib import Path

import pytest

import downloads
import shown_output
from installers.installer_versions import OLDEST_UV, uv_program
from projects import (
    ANSWER_PATCH,
    GREETING_PATCH,
    SUBMODULE,
    commit,
    git,
    refer_to_our_wheel,
    replace,
    run,
    write,
)

HATCHLING = """\
[project]
name = "mine"
version = "1"
requires-python = "=={}.{}.*"
dependencies = ["packaging", "tomli"]

[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"
""".format(*sys.version_info)
WHEEL_PROJECT = "3rdparty/cudnn-frontend-wheel"
PROGRAMS = (
    "uv",
    "git",
    "c++",
    "cc",
    "as",
    "ld",
    "ar",
    "sh",
    "basename",
    "sed",
    "uname",
)


def on_uv(host, our_wheels, patch, settings=""):
    downloads.wheel("tomli")
    write(host.root / "patches/0.patch", patch)
    write(
        host.root / "pyproject.toml",
        f'{HATCHLING}\n[tool.cudnn-vendor]\npatches = ["patches/0.patch"]\n{settings}',
    )
    write(
        host.root / "mine/__init__.py",
        "from ._cudnn_vendor import Frontend\nfrontend = Frontend(__file__)\n",
    )
    done = host.finding_wheels_in(our_wheels).tool(
        "init", "--uv", "--shim", "mine", "--record-in", "mine"
    )
    assert "is a local path" in done.stderr and "setup.py" not in done.stdout
    shown_output.assert_shown("docs/uv.md", "Wrote", done.stdout)
    refer_to_our_wheel(host.root / WHEEL_PROJECT / "pyproject.toml", our_wheels)
    return host


def ask(host, code):
    script = f"import json, mine; f = mine.frontend; print(json.dumps(({code}, f.info()['warning'])))"
    value, warning = json.loads(host.uv("run", "python", "-c", script).stdout)
    assert warning is None
    return value


def changes(host):
    return re.findall(r"(?m)^ [-+~] (\S+?)==", host.uv("sync").stderr)


def test_a_fresh_clone_of_a_patched_checkout(warm, our_wheels):
    host = on_uv(warm, our_wheels, GREETING_PATCH)
    commit(host.root)
    git(host.base, "clone", "-q", host.root, "clone")
    host.root, host.checkout = host.base / "clone", host.base / "clone" / SUBMODULE
    assert "nvidia-cudnn-frontend" in changes(host)
    assert ask(host, "f.get_symbol('GREETING')") == "patched"
    assert changes(host) == [] and git(host.checkout, "status", "--short") == ""
    host.tool("check", "--python", ".venv")
    assert host.json("install", "--python", ".venv")["changed"] is False

    replace(host.root / "patches/0.patch", "patched", "again")
    host.tool("pin", "--offline")
    assert ask(host, "f.get_symbol('GREETING')") == "again"
    write(host.checkout / "python/cudnn/new.py", "")
    host.uv("sync")
    assert list(host.root.glob(".venv/lib/*/*/cudnn/new.py")) and host.compiles() == []


@pytest.mark.parametrize(
    ("uv", "flags"), [(OLDEST_UV, []), ("uv", []), ("uv", ["--frozen"])]
)
def test_what_leaves_the_checkout_leaves_the_build(warm, our_wheels, uv, flags):
    host = on_uv(warm, our_wheels, GREETING_PATCH)
    program = uv_program(uv) if uv == OLDEST_UV else uv
    package = host.checkout / "python/cudnn"

    def run_uv(*words):
        return run(program, *words, "--no-index", cwd=host.root, env=host.env())

    def sync():
        return run_uv("sync", *flags).stderr

    def installed():
        """Sync, and list what the test looks for."""
        sync()
        found = host.root.glob(".venv/lib/*/*/cudnn/**/x?.py")
        names = sorted(str(path).partition("/cudnn/")[2] for path in found)
        # With --frozen, uv reads the times before the links change, and builds twice.
        # That second build must not be what notices the test's next change.
        if "--frozen" in flags:
            sync()
        assert "nvidia-cudnn-frontend" not in sync()
        return names

    for name in ("x1.py", "x2.py", "z/x3.py"):
        write(package / name, "")
    # With these, the route to `z` takes more than one link.
    for number in range(120):
        write(package / f"folder{number}/__init__.py", "")
    # Keep a newer file, so that a deletion alone does not change the newest time.
    write(package / "newest.py", "")
    run_uv("lock")
    assert installed() == ["x1.py", "x2.py", "z/x3.py"]
    (package / "x1.py").unlink()
    assert installed() == ["x2.py", "z/x3.py"]
    (package / "x2.py").rename(host.base / "trash")
    assert installed() == ["z/x3.py"]
    (package / "z").rename(package / "renamed")
    assert installed() == ["renamed/x3.py"]
    (package / "renamed").rename(host.base / "outside")
    assert installed() == []

    assert "__pycache__" not in git(host.root, "status", "--short", "-uall")
    assert host.compiles() == []


def test_where_no_link_can_be_made_uv_builds_every_time(warm, our_wheels):
    host = on_uv(warm, our_wheels, GREETING_PATCH)
    doomed = host.checkout / "python/cudnn/doomed.py"
    doomed.symlink_to(write(host.base / "elsewhere.py", ""))
    # Keep a newer file, so that a deletion alone does not change the newest time.
    write(host.checkout / "python/cudnn/newest.py", "")
    for _ in range(3):
        assert "nvidia-cudnn-frontend" in changes(host)
    assert list(host.root.glob(".venv/lib/*/*/cudnn/doomed.py"))
    doomed.unlink()
    host.uv("sync")
    assert not list(host.root.glob(".venv/lib/*/*/cudnn/doomed.py"))


@pytest.mark.parametrize("user", ["me:s3cret", "s3cret"])
def test_credentials_in_a_parents_settings_stay_out_of_the_project(warm, user):
    pyproject = write(warm.root / "pyproject.toml", HATCHLING)
    write(warm.base / "uv.toml", f'publish-url = "https://{user}@127.0.0.1:9/up"')
    done = warm.tool("init", "--uv", "--offline", code=2)
    assert "credentials" in done.stderr and "s3cret" not in done.output
    assert pyproject.read_text() == HATCHLING

    write(warm.base / "uv.toml", 'publish-url = "https://127.0.0.1:9/up"')
    warm.tool("init", "--uv", "--offline")
    assert 'publish-url = "https://127.0.0.1:9/up"' in pyproject.read_text()


def test_beside_a_range_uv_builds_the_patched_pin_until_it_is_dropped(warm, our_wheels):
    host = on_uv(warm, our_wheels, GREETING_PATCH, 'accept = ">=1.22"\n')
    assert "nvidia-cudnn-frontend>=1.22" in (host.root / "pyproject.toml").read_text()
    assert ask(host, "f.get_symbol('GREETING')") == "patched"
    host.tool("patch", "drop", "0")
    assert ask(host, "f.get_symbol('GREETING')") == "hello"


def test_locking_compiles_nothing_and_the_folder_builds_alone_from_its_sdist(
    cold, our_wheels
):
    replace(
        cold.checkout / "pyproject.toml",
        "requires-python",
        'optional-dependencies.x = ["six"]\nrequires-python',
    )
    downloads.wheel("six==1.16.0")
    host = on_uv(cold, our_wheels, GREETING_PATCH)
    replace(
        host.root / "pyproject.toml",
        '"nvidia-cudnn-frontend==',
        '"nvidia-cudnn-frontend[x]==',
    )
    host.uv("lock")
    assert (
        'name = "six"' in (host.root / "uv.lock").read_text() and host.entries() == []
    )
    host.uv("build", "--sdist", WHEEL_PROJECT, "-o", host.base / "out")
    shutil.unpack_archive(next(host.base.glob("out/*.tar.gz")), host.base / "alone")
    assert (
        host.json("version", cwd=next(host.base.glob("alone/*")))["requirement"]
        == host.json("version")["requirement"]
    )


def test_a_patched_version_pin_follows_a_moved_pin_and_pip_builds_it_too(
    by_version, our_wheels
):
    downloads.frontend_wheel("1.22.1")
    write(by_version.venv.site / "nvidia_cudnn_cu12-9.19.0.56.dist-info/METADATA", "")
    patch = "--- /dev/null\n+++ b/python/cudnn/ours.py\n@@ -0,0 +1 @@\n+VALUE = 5\n"
    host = on_uv(by_version, our_wheels, patch, 'version = "1.23.0"\n')
    assert (host.settings()["cudnn-headers"], host.settings()["cuda-headers"]) == (
        "9.19",
        "12",
    )
    assert host.json("init", "--uv")["written"] == []
    assert ask(host, "f.get_symbol('ours.VALUE')") == 5
    host.tool("pin", "1.22.1")
    assert ask(host, "str(f.cudnn_frontend_version())") == "1.22.1"
    run(
        host.venv.python,
        "-m",
        "pip",
        "install",
        "--no-compile",
        host.root / WHEEL_PROJECT,
        env=host.env(),
    )
    assert host.evaluate("get_symbol('ours.VALUE')") == 5


def test_install_says_what_uv_will_do(warm):
    write(warm.root / "uv.lock", "")
    warm.finding_wheels_in().uv("venv", "-q")
    assert "init --uv`" in warm.tool("install", "--python", ".venv").stderr
    assert (
        "uv run --no-sync"
        in warm.tool("install", "--editable", "--python", ".venv").stderr
    )
    assert "uv sync" not in warm.tool("install").stderr


def python_without_pip(prefix, search_path):
    """Install a Python as Debian's is, with no pip or ensurepip, beside a few programs."""
    stdlib = Path(sysconfig.get_path("stdlib"))
    library = prefix / "lib" / stdlib.name
    library.mkdir(parents=True)
    for path in stdlib.iterdir():
        if path.name not in ("ensurepip", "site-packages"):
            (library / path.name).symlink_to(path)
    (prefix / "include").symlink_to(Path(sysconfig.get_path("include")).parent)
    (prefix / "bin").mkdir()
    for name in PROGRAMS:
        (prefix / "bin" / name).symlink_to(shutil.which(name, path=search_path))
    return shutil.copy(Path(sys.executable).resolve(), prefix / "bin/python3")


def test_a_clone_made_under_umask_0_syncs_on_a_python_with_no_pip(
    cold, our_wheels, light_build_wheels
):
    host = on_uv(cold, our_wheels, ANSWER_PATCH)
    host.finding_wheels_in(our_wheels, light_build_wheels)
    commit(host.root)
    run("git", "clone", "-q", host.root, host.base / "clone", umask=0)
    host.root = host.base / "clone"
    python = python_without_pip(host.base / "python", host.env()["PATH"])
    write(host.base / "uv.toml", "no-index = true")
    env = host.env(
        PATH=host.base / "python/bin",
        UV_PYTHON=python,
        UV_CONFIG_FILE=host.base / "uv.toml",
    )
    for module in ("pip", "ensurepip"):
        run(python, "-c", f"import {module}", env=env, code=1)
    run("uv", "sync", cwd=host.root, env=env, umask=0)
    code = "import mine; print(mine.frontend.require().facts()['answer'], mine.frontend.info()['pin']['patches'])"
    assert (
        run(host.root / ".venv/bin/python", "-c", code).output
        == "43 ['patches/0.patch']\n"
    )
