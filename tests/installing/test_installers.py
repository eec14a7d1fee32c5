"""pip and uv as people configure them."""

import base64
import os
import shutil
import sys

import pytest

import downloads
from projects import Venv, replace, run, serving, write


@pytest.fixture
def bare(cold):
    """A Python with no build tools, so that a private environment is made for it."""
    downloads.build_wheels()
    return Venv(cold.base / "bare")


def test_pips_settings_serve_the_private_environment_and_do_not_divert_it(cold, bare):
    elsewhere = cold.base / "elsewhere"
    write(
        bare.folder / "pip.conf",
        f"[global]\nfind-links = {downloads.LINKS}\nno-binary = :all:\ntarget = {elsewhere}\n",
    )
    before = set(cold.venv.site.iterdir())
    outer_pip = {"_PIP_RUNNING_IN_SUBPROCESS": "1"}
    cold.tool(
        "install",
        "--python",
        bare.python,
        PIP_CONFIG_FILE=None,
        PIP_FIND_LINKS=None,
        **outer_pip,
    )
    assert bare.evaluate("import cudnn\ncudnn.facts()['answer']") == 42
    assert not elsewhere.exists() and set(cold.venv.site.iterdir()) == before


@pytest.mark.parametrize("setting", ["prefix = {}", "root = {}", "user = true"])
def test_pip_conf_does_not_divert_an_install_or_fail_a_release(warm, setting):
    conf = write(
        warm.base / "pip.conf", "[install]\n" + setting.format(warm.base / "elsewhere")
    )
    warm.tool("install", PIP_CONFIG_FILE=conf)
    assert warm.facts()["answer"] == 42
    warm.tool("verify", warm.wheel(), PIP_CONFIG_FILE=conf)
    assert not (warm.base / "elsewhere").exists()


def test_a_pip_too_old_to_act_for_another_python_is_not_asked_to(warm):
    other, old = Venv(warm.base / "other"), downloads.unpacked("pip==22.0.2")
    warm.venv.link(old)
    warm.tool("install", "--python", other.python, PATH="/usr/bin:/bin")
    assert other.evaluate("import cudnn\ncudnn.facts()['answer']") == 42


def test_find_links_may_be_relative(by_version):
    by_version.tool(
        "install", PIP_FIND_LINKS=os.path.relpath(downloads.LINKS, by_version.root)
    )
    assert by_version.evaluate("info()['version']") == "1.23.0"


def test_an_index_whose_password_is_in_a_keyring(by_version):
    login = "Basic " + base64.b64encode(b"me:word").decode()
    write(
        by_version.venv.site / "keyring.py",
        """
        from types import SimpleNamespace
        def get_credential(url, name): return SimpleNamespace(username="me", password="word")
        """,
    )
    with serving(
        downloads.LINKS, lambda sent: sent["Authorization"] == login, 401
    ) as server:
        done = by_version.tool("wheel", code=None, PIP_FIND_LINKS=f"http://{server}/")
    assert "1.23.0" in done.stdout, done.stderr


def test_offline_keeps_the_users_constraints(cold):
    downloads.wheel("six==1.16.0")
    replace(
        cold.checkout / "pyproject.toml",
        "[project]\n",
        '[project]\ndependencies = ["six==1.16.0"]\n',
    )
    constraint = write(cold.base / "constraints.txt", "six<1.16")
    assert (
        "six"
        in cold.tool("install", "--offline", code=6, PIP_CONSTRAINT=constraint).stderr
    )


def test_uv_installs_the_exact_wheel_and_repairs_it(warm):
    downloads.need(shutil.which("uv", path=warm.env()["PATH"]), "uv")
    run("uv", "venv", "-q", "--python", sys.executable, warm.base / "uv")
    with open(warm.root / "pyproject.toml", "a") as file:
        file.write(
            '[tool.uv]\noverride-dependencies = ["nvidia-cudnn-frontend==1.23.0"]\n'
        )
    warm.variables.update(
        UV_COMPILE_BYTECODE="1",
        UV_REQUIRE_HASHES="1",
        UV_CACHE_DIR=warm.base / "uv-cache",
        UV_FIND_LINKS=downloads.frontend_wheel("1.23.0").parent,
    )
    warm.tool("install", "--python", warm.base / "uv")
    installed = next(warm.base.glob("uv/lib/*/*/cudnn/greeting.py"))
    replace(installed, "hello", "edited")
    warm.tool("install", "--python", warm.base / "uv")
    assert "hello" in installed.read_text()
