"""Adopting the shim as one file, ranges, and several pins in one environment."""

import json
import shutil

import pytest

import cudnn_vendor_build
import downloads
from cudnn_vendor_build._project import shim_joiner
from cudnn_vendor_build._system import own
from projects import (
    REPOSITORY,
    Venv,
    metadata_of,
    replace,
    run,
    snapshot,
    unzip,
    write,
)

INIT = "from ._cudnn_vendor import *\nfrontend = Frontend(__file__)\n"
PROJECT = '[project]\nname = "mine"\nversion = "1"\ndependencies = ["packaging", "nvidia-cudnn-frontend{}"]\n'
NEW_FILE = "--- /dev/null\n+++ b/python/cudnn/ours.py\n@@ -0,0 +1 @@\n+VALUE = 5\n"
GATES = (
    "import mine; print([bool(mine.supports(each)) for each in (None, '>=1', '>=1.1')])"
)
NOTICE = '# Copyright (c) Someone\n"""Licensed under their terms."""\n\n'


@pytest.fixture
def host(by_version):
    write(by_version.root / "mine/__init__.py", INIT)
    write(by_version.root / "pyproject.toml", PROJECT.format(">=1.23"))
    by_version.shim = by_version.root / "mine/_cudnn_vendor.py"
    return by_version


@pytest.fixture
def adopted(host):
    host.tool("init", "1.23.0", "--shim", "mine", "--offline")
    return host


def built(host):
    run(
        host.venv.python,
        "-m",
        "pip",
        "wheel",
        "--no-build-isolation",
        "--no-deps",
        "-w",
        host.base / "dist",
        host.root,
        env=host.env(),
    )
    shutil.rmtree(host.root / "build")
    return next(host.base.glob("dist/mine-*.whl"))


def user_of(host, wheel, frontend):
    user = Venv(host.base / f"user-{frontend}").link(downloads.unpacked("packaging"))
    shutil.unpack_archive(wheel, user.site, "zip")
    return user.link(downloads.frontend(frontend)) if frontend else user


def test_the_shim_starts_with_its_licence_and_version(adopted):
    lines = adopted.shim.read_text().splitlines()
    assert "MIT" in lines[0] and f"cudnn-vendor {own.version()}," in lines[2]


def test_the_example_holds_this_releases_shim(by_version):
    example = REPOSITORY / "examples/tinynn"
    assert (
        "is up to date"
        in by_version.tool(
            "check", "--no-installed", cwd=example, PYTHONDONTWRITEBYTECODE=1
        ).stdout
    )


def test_a_plain_wheel_takes_its_range_in_silence_and_warns_once_outside_it(adopted):
    assert adopted.settings() == {
        "version": "1.23.0",
        "shim": "mine",
        "accept": ">=1.23",
    }
    assert set(snapshot(adopted.root)) >= {
        "cudnn-frontend.lock",
        "mine/_cudnn_vendor.py",
    }
    wheel = built(adopted)
    adopted.tool("verify", wheel)
    inside, outside = (user_of(adopted, wheel, each) for each in ("1.28.0", "1.22.1"))
    assert run(inside.python, "-c", GATES).output == "[True, True, True]\n"
    done = run(outside.python, "-c", GATES)
    assert done.stdout == "[False, False, False]\n"
    (warning,) = done.stderr.splitlines()
    assert "1.22.1" in warning and "--no-deps 'nvidia-cudnn-frontend>=1.23'" in warning

    adopted.tool(
        "install"
    )  # the project's own pin is met, and the installed framework's is not
    (adopted.venv.site / "theirs").mkdir()
    (adopted.venv.site / "theirs/_cudnn_vendor.py").write_text(
        adopted.shim.read_text().replace("1.23", "1.30")
    )
    assert "problem pin: theirs pins 1.30.0" in adopted.tool("doctor", code=1).stdout


def test_a_requirement_that_is_wider_than_the_shim_allows_is_a_problem(adopted):
    replace(adopted.root / "pyproject.toml", "frontend>=1.23", "frontend>=1.22")
    assert (
        "admits 1.22.0, which the shim rejects"
        in adopted.tool("check", "--no-installed", code=1).stdout
    )
    assert (
        "which the shim rejects"
        in adopted.tool("verify", built(adopted), code=1).stdout
    )


@pytest.mark.parametrize(
    ("files", "accept"),
    [
        ({"pyproject.toml": PROJECT.format(">=1.20,<2")}, "<2,>=1.20"),
        ({"pyproject.toml": PROJECT.format("")}, ">=1"),
        ({"pyproject.toml": PROJECT.format("==1.23.0")}, None),
        (
            {
                "pyproject.toml": '[build-system]\nrequires = ["nvidia-cudnn-frontend>=1.20"]\n'
            },
            None,
        ),
        (
            {
                "pyproject.toml": '[tool.setuptools.dynamic]\ndependencies.file = ["requirements.txt"]\n',
                "requirements.txt": "nvidia-cudnn-frontend>=1.21\n",
                "docs/requirements.txt": "nvidia-cudnn-frontend>=1.1\n",
            },
            ">=1.21",
        ),
        (
            {
                "setup.cfg": "[options]\ninstall_requires =\n  nvidia-cudnn-frontend>=1.21\n"
            },
            ">=1.21",
        ),
        (
            {
                "setup.py": "setup(setup_requires=['nvidia-cudnn-frontend>=1.1'], extras_require={'a': ['nvidia-cudnn-frontend>=1.22']})",
                "build_tools/a.py": "def install_requirements():\n    return ['nvidia-cudnn-frontend>=1.21']",
            },
            ">=1.21",
        ),
    ],
)
def test_init_takes_the_projects_own_run_time_range(host, files, accept):
    for name, text in {"pyproject.toml": "", **files}.items():
        write(host.root / name, text)
    host.tool("init", "1.23.0", "--record-in", "mine", "--offline", "--root", host.root)
    assert host.settings().get("accept") == accept
    assert (
        json.loads((host.root / "mine/cudnn-frontend.json").read_text()).get("accept")
        == accept
    )


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
def test_a_formatter_and_a_notice_are_no_edit_and_pin_changes_only_the_pin(
    adopted, line_end
):
    run(
        "ruff",
        "format",
        "--isolated",
        "--no-cache",
        "--line-length=79",
        "--config=format.quote-style='single'",
        adopted.shim,
    )
    before = (NOTICE + adopted.shim.read_text()).encode().replace(b"\n", line_end)
    adopted.shim.write_bytes(before)
    adopted.tool("check", "--no-installed")
    assert adopted.json("init", "--shim", "mine")["written"] == []
    adopted.tool("pin", "1.28.0", "--offline")
    adopted.tool("check", "--no-installed")
    after = adopted.shim.read_bytes()
    assert after.partition(b"PIN: ")[0] == before.partition(b"PIN: ")[0]
    assert (
        after.partition(b"\n}")[2] == before.partition(b"\n}")[2]
        and b"1.28.0" in after.partition(b"\n}")[0]
    )
    assert adopted.evaluate("import mine\nmine.info()['pin']['version']") == "1.28.0"


def test_a_patchs_name_stays_text_in_the_pin(host):
    name = 'a "b" \\n \'\u00e9\U0001f600.patch'
    write(host.root / name, NEW_FILE)
    write(
        host.root / "pyproject.toml",
        f"[tool.cudnn-vendor]\npatches = [{json.dumps(name, ensure_ascii=False)}]",
    )
    host.tool("init", "1.23.0", "--shim", "mine")
    assert host.evaluate("import mine\nmine.info()['pin']['patches']") == [name]


@pytest.mark.parametrize(
    ("folder", "text", "cause"),
    [
        ("absent", None, "is not a Python package"),
        ("..", None, "is not a Python package inside"),
        ("mine", "import os\n", "is not the shim"),
        ("mine", shim_joiner.joined().decode().replace("4096", "1"), "may hold edits"),
    ],
    ids=["missing", "outside", "not ours", "edited"],
)
def test_bad_input_changes_no_file(host, folder, text, cause):
    if text:
        write(host.shim, text)
    before = snapshot(host.root)
    assert cause in host.tool("init", "1.23.0", "--shim", folder, code=2).stderr
    assert snapshot(host.root) == before


def test_the_one_file_prefers_a_private_build_with_no_tool_and_a_record_wins(adopted):
    adopted.tool("install", "--private")
    user = (
        Venv(adopted.base / "user")
        .link(downloads.unpacked("packaging"))
        .link(downloads.frontend("1.28.0"))
    )
    code = "import mine\nfound = mine.info()\nfound['origin'], found['version'], found['pin']['place']"
    assert user.evaluate(code, cwd=adopted.root) == [
        "private",
        "1.23.0",
        str(adopted.shim),
    ]
    record = cudnn_vendor_build.write_record(adopted.root / "mine", adopted.root)
    assert user.evaluate(code, cwd=adopted.root)[2] == str(record)


def test_a_user_may_patch_an_accepted_release_and_no_remedy_hides_that_loss(adopted):
    wheel = built(adopted)
    user = user_of(adopted, wheel, None)
    # With the framework's metadata there, `install` would refuse to leave its range.
    shutil.rmtree(next(user.site.glob("mine-*.dist-info")))
    write(adopted.root / "fix.patch", NEW_FILE)
    for version, silent in (("1.23.0", True), ("1.22.1", False)):
        downloads.frontend_wheel(version)
        adopted.lock.unlink(missing_ok=True)
        adopted.configure(version=version, patches=["fix.patch"])
        adopted.tool("install", "--python", user.python)
        assert (run(user.python, "-c", GATES).stderr == "") is silent
    assert "patches: fix.patch" in run(user.python, "-c", GATES).stderr
    assert (
        "patches: fix.patch"
        in adopted.tool("doctor", "--python", user.python, code=1).stdout
    )
    adopted.configure(version="1.22.1")
    assert (
        "patches: fix.patch"
        in adopted.tool("check", "--python", user.python, code=1).stdout
    )


def test_compiling_against_the_installed_frontend(adopted):
    replace(
        adopted.root / "pyproject.toml",
        "shim =",
        'compile-against = "installed"\nshim =',
    )
    assert "none is installed" in adopted.tool("headers", code=4).stderr
    adopted.venv.pip("install", "--no-compile", downloads.frontend_wheel("1.22.1"))
    assert "nor in `accept`" in adopted.tool("headers", code=4).stderr
    adopted.venv.pip("install", "--no-compile", downloads.frontend_wheel("1.28.0"))
    assert adopted.tool("headers").stdout == f"{adopted.venv.site}/include\n"
    package = (
        adopted.root
        / adopted.tool("headers", "--cmake-dir", "--offline").stdout.strip()
    )
    assert '"1.28.0"' in (package / "cudnn_frontend-config-version.cmake").read_text()
    assert (
        json.loads((package / "../../../cudnn-frontend.json").read_text())["version"]
        == "1.28.0"
    )

    write(
        adopted.root / "x.cpp",
        "#include <cudnn_frontend_version.h>\nstatic_assert(CUDNN_FRONTEND_VERSION == 12800);",
    )
    write(
        adopted.root / "setup.py",
        "from setuptools import *\nfrom cudnn_vendor_build.hooks import setup_kwargs\nsetup(**setup_kwargs(packages=['mine'], ext_modules=[Extension('mine.x', ['x.cpp'])]))",
    )
    wheel = built(adopted)
    record = json.loads(unzip(wheel)["mine/cudnn-frontend.json"])
    assert (record["version"], record["accept"]) == ("1.28.0", ">=1.23")
    assert "nvidia-cudnn-frontend>=1.23" in metadata_of(wheel, "Requires-Dist")
    adopted.tool("verify", wheel)


@pytest.mark.parametrize(
    ("files", "flags", "said", "unsaid"),
    [
        (
            {
                "pyproject.toml": '[build-system]\nrequires = ["setuptools"]\nbuild-backend = "own"\nbackend-path = ["."]\n'
            },
            ["--record-in", "mine"],
            "package-data",
            "setup.py",
        ),
        (
            {"pyproject.toml": "", "requirements.txt": "numpy"},
            [],
            "In requirements.txt",
            "In pyproject.toml",
        ),
        ({}, [], "init --shim mine", "among your dependencies"),
        ({"mine/__init__.py": None}, [], "Wrote", "--shim"),
    ],
)
def test_the_advice_suits_the_project(host, files, flags, said, unsaid):
    for name, text in files.items():
        (host.root / name).unlink() if text is None else write(host.root / name, text)
    advice = host.tool("init", "1.23.0", "--offline", *flags).stdout
    assert said in advice and unsaid not in advice


@pytest.mark.parametrize("where", ["elsewhere", "nowhere"])
def test_the_shims_remedy_works_wherever_the_tool_is(adopted, where):
    user = Venv(adopted.base / "user").link(downloads.unpacked("packaging"))
    path = adopted.env()["PATH"] if where == "elsewhere" else "/nowhere"
    reason = user.evaluate(
        "import mine\nmine.supports().reason", cwd=adopted.root, PATH=path
    )
    command = reason.split("`")[1]
    if where == "nowhere":
        assert command == "pip install 'nvidia-cudnn-frontend>=1.23'"
    else:
        run("sh", "-c", command, cwd=adopted.root, env=adopted.env())
        assert user.evaluate("import mine\nbool(mine.supports())", cwd=adopted.root)


def test_importing_it_changes_nothing_that_a_user_could_notice(user):
    assert user.evaluate("""
        import logging, os, sys, threading
        state = lambda: (dict(os.environ), list(sys.path), list(sys.meta_path), threading.active_count(), list(logging.root.handlers), "libcud" in open("/proc/self/maps").read())
        before = state()
        import cudnn_vendor
        state() == before
    """)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("pyproject.toml", '[project]\nname = "mine"\nrequires-python = ">=3.9"\n'),
        ("setup.py", 'setup(python_requires=">=3.9")'),
        ("setup.cfg", "[options]\npython_requires = >=3.9\n"),
    ],
)
def test_a_python_that_is_too_old_for_the_shim_is_named(host, name, text):
    write(host.root / name, text)
    said = host.tool("init", "1.23.0", "--shim", "mine", "--offline").stderr
    assert "the shim needs 3.10" in said
    assert "the shim needs 3.10" in host.tool("check", "--no-installed", code=1).stdout
    replace(host.root / name, "3.9", "3.10")
    host.tool("check", "--no-installed")
