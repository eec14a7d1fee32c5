"""What the hooks make of a project's own requirements, sub-projects, and the forwarder's functions."""

import json
import shutil
import sys
from pathlib import Path

import pytest

from cudnn_vendor_build.hooks import setup_kwargs
from projects import (
    ANSWER_PATCH,
    GREETING_PATCH,
    Venv,
    metadata_of,
    replace,
    run,
    tiny_wheel,
    write,
)

NAME = "nvidia-cudnn-frontend"
MARKED = NAME + '[cutedsl]{}; sys_platform == "linux"'


@pytest.fixture
def hooks(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def call(project='dynamic = ["dependencies"]', settings=None, **arguments):
        write(
            tmp_path / "pyproject.toml",
            f'[project]\n{project}\n[tool.cudnn-vendor]\nversion = "1.30.0"\n',
        )
        result = setup_kwargs(settings=settings, **arguments)
        return {key: value for key, value in result.items() if key != "distclass"}

    return call


@pytest.mark.parametrize(
    ("given", "accept", "expected"),
    [
        (f"{NAME}>=1.25", None, f"{NAME}==1.30.0"),
        (f"{NAME}>=1.25", ">=1.29", f"{NAME}>=1.29"),
        (f"{NAME}==1.30.0", ">=1.29", f"{NAME}>=1.29"),
        (f"{NAME}>=1.30,<2", ">=1.29", f"{NAME}<2,>=1.29,>=1.30"),
        (MARKED.format("==1.30.0"), None, MARKED.format("==1.30.0")),
    ],
)
def test_a_declared_line_gets_the_pin_and_keeps_its_extras_and_marker(
    hooks, given, accept, expected
):
    assert hooks(settings={"accept": accept}, install_requires=["a", given]) == {
        "install_requires": ["a", expected]
    }


def test_the_suggested_static_line_keeps_them_too(hooks):
    with pytest.raises(SystemExit) as caught:
        hooks(f"dependencies = [{json.dumps(MARKED.format('>=1.25'))}]")
    line = str(caught.value).split("\n")[2]
    assert json.loads(line.rstrip(",")) == MARKED.format("==1.30.0")
    assert hooks(f"dependencies = [{line}]") == {}


def test_a_frontend_that_is_optional_stays_optional(hooks):
    assert (
        hooks(f'dependencies = []\noptional-dependencies.gpu = ["{NAME}>=1.25"]') == {}
    )
    assert hooks(extras_require={"gpu": [NAME]}) == {
        "install_requires": [],
        "extras_require": {"gpu": [f"{NAME}==1.30.0"]},
    }
    with pytest.raises(SystemExit, match="contradicts the pin"):
        hooks(f'dependencies = []\noptional-dependencies.gpu = ["{NAME}==1.26.0"]')


def test_settings_override_the_projects_for_one_call(hooks):
    assert hooks(settings={"delivery": "none"}) == {}
    assert hooks() == {"install_requires": [f"{NAME}==1.30.0"]}


SETUP = """
from setuptools import setup
from cudnn_vendor_build.hooks import setup_kwargs
setup(**setup_kwargs(name="sub", version="1", packages=["sub"]))
"""


def sub_project(host):
    write(host.root / "plugins/sub/sub/__init__.py", "")
    return write(host.root / "plugins/sub/setup.py", SETUP).parent


@pytest.mark.parametrize("pin", ["project", "by_revision"])
@pytest.mark.slow
def test_a_sub_projects_sdist_builds_alone_with_the_roots_pin(request, pin):
    host = request.getfixturevalue(pin)
    host.patch(GREETING_PATCH)
    run(
        sys.executable,
        "-m",
        "build",
        "-nx",
        "-o",
        host.base / "out",
        sub_project(host),
        env=host.env(),
    )
    (wheel,), (sdist,) = (host.base.glob(f"out/*.{end}") for end in ("whl", "tar.gz"))
    assert metadata_of(wheel, "Requires-Dist") == [host.json("version")["requirement"]]
    assert not (host.root / "plugins/sub/pyproject.toml").exists()
    host.tool("verify", wheel)
    host.tool("verify", sdist)
    host.patch(ANSWER_PATCH)
    assert "records another frontend" in host.tool("verify", sdist, code=1).stdout


def test_a_release_takes_an_sdist(by_version):
    run(
        by_version.venv.python,
        "setup.py",
        "sdist",
        cwd=sub_project(by_version),
        env=by_version.env(),
    )
    by_version.tool(
        "release",
        by_version.base / "out",
        "--add",
        *by_version.root.glob("plugins/sub/dist/*"),
    )
    with open(by_version.base / "out/sub-1.tar.gz", "ab") as file:
        file.write(b"\0")
    assert (
        "sub-1.tar.gz"
        in by_version.tool("verify", by_version.base / "out", code=1).stdout
    )
    assert (
        "not a usable sdist"
        in by_version.tool(
            "verify", write(by_version.base / "x.tar.gz", ""), code=1
        ).stdout
    )


def test_offline_the_headers_come_from_an_installed_pin_that_is_intact(by_version):
    by_version.tool("install")
    shutil.rmtree(by_version.cache)
    assert Path(
        by_version.tool("headers", "--offline").stdout.strip(), "cudnn_frontend.h"
    ).exists()
    write(by_version.venv.site / "include/cudnn_frontend.h", "")
    by_version.tool("headers", "--offline", code=4)


def test_delivery_install_under_uv_never_waits_for_uvs_own_lock(cold, our_wheels):
    links = cold.base / "links"
    tiny_wheel(links, "kernels", "1")
    replace(
        cold.checkout / "pyproject.toml",
        "requires-python",
        'dependencies = ["kernels"]\nrequires-python',
    )
    cold.finding_wheels_in(our_wheels, links).wheel()
    cold.configure(delivery="install")
    bare = Venv(cold.base / "bare")
    cold.uv(
        "pip",
        "install",
        "--no-index",
        "-p",
        bare.python,
        "setuptools",
        next(our_wheels.glob("cudnn_vendor*.whl")),
    )
    cold.uv(
        "pip",
        "install",
        "--no-index",
        "-p",
        bare.python,
        "--no-build-isolation",
        sub_project(cold),
    )
    assert bare.evaluate("import cudnn\ncudnn.facts()['answer']") == 42 and list(
        bare.site.glob("kernels*")
    )


def test_the_drafts_functions_act_on_the_framework_whatever_the_working_folder(warm):
    write(warm.root / "build_tools/__init__.py", "")
    run("cudnn-vendor", "init", "--offline", cwd=warm.root, env=warm.env())
    write(
        warm.root / "helper.py",
        "from cudnn_vendor import *\nFACTS = vendored_source_version(), vendored_python_path(), vendored_python_package_is_built()",
    )
    code = """
        import helper
        from build_tools.cudnn_frontend import *
        before = installed_cudnn_frontend_version()
        install_from_submodule()
        wheel = build_wheel("wheels", no_build_isolation=False)
        PACKAGE_NAME, cudnn_frontend_root(), cudnn_frontend_version(), before, installed_cudnn_frontend_version(), wheel.exists(), *helper.FACTS
    """
    assert warm.venv.evaluate(code, PYTHONPATH=warm.root, **warm.variables) == [
        *(NAME, str(warm.checkout), "1.23.0", None, "1.23.0", True),
        *("1.23.0", f"{warm.checkout}/python", False),
    ]
    assert (
        warm.tool("version", cwd=warm.venv.folder, PYTHONPATH=warm.root).stdout
        == "1.23.0\n"
    )
