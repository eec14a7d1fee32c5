"""A download goes where the user's own installer would go, and nowhere else."""

import base64
import hashlib
import shutil
import sys
from pathlib import Path

import pytest

import downloads
from indexes import PLATFORM, certificate, frontend_wheel, index_of
from projects import (
    Project,
    refer_to_our_wheel,
    replace,
    run,
    snapshot,
    tiny_wheel,
    write,
)

pytestmark = pytest.mark.slow
OTHER_PLATFORM = "cp312-cp312-manylinux_2_28_" + (
    "x86_64" if "aarch64" in PLATFORM else "aarch64"
)
LOGIN = "Basic " + base64.b64encode(b"me:word").decode()


@pytest.fixture
def host(tmp_path):
    """A project, and three indexes. Both installers go to `public` unless they are told more."""
    host = Project(tmp_path)
    host.configure(version="1.23.0")
    host.certificate = certificate(tmp_path)
    with (
        index_of(tmp_path / "private") as host.private,
        index_of(tmp_path / "private", host.certificate) as host.secure,
        index_of(tmp_path / "public") as host.public,
    ):
        host.published = frontend_wheel(host.private.folder)
        frontend_wheel(host.private.folder, tag=OTHER_PLATFORM)
        frontend_wheel(host.public.folder, files={"cudnn/stranger.py": ""})
        write(
            tmp_path / "home/uv/uv.toml",
            f'[[index]]\nurl = "{host.public.url}"\ndefault = true',
        )
        host.pip_conf = write(
            tmp_path / "pip.conf", f"[global]\nindex-url = {host.public.url}\n"
        )
        host.variables.update(
            dict.fromkeys(
                ("PIP_NO_INDEX", "PIP_FIND_LINKS", "UV_OFFLINE", "REQUESTS_CA_BUNDLE")
            ),
            **dict.fromkeys(
                ("XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME"),
                tmp_path / "home",
            ),
            PIP_CONFIG_FILE=host.pip_conf,
            PIP_RETRIES=1,
            UV_HTTP_RETRIES=1,
        )
        yield host


def append(path, text):
    with open(path, "a") as file:
        file.write(f"\n{text}\n")


def default_index(url, more="", table="index"):
    return f'[[{table}]]\nname = "ours"\nurl = "{url}"\ndefault = true\n{more}\n'


def uv_login(host):
    write(host.root / "uv.toml", default_index(host.private.url))
    host.private.refuse = lambda headers: 401 * (headers["Authorization"] != LOGIN)
    host.uv("auth", "login", host.private.url, "--username=me", "--password=word")


def uv_init(host):
    write(
        host.base / "uv.toml",
        f'find-links = ["links"]\n{default_index(host.private.url)}',
    )
    (host.base / "links").mkdir()
    host.tool("init", "--uv")
    shown = host.uv("pip", "compile", "-", "--show-settings").stdout
    assert host.private.url in shown and str(host.base / "links") in shown


def uv_source(host):
    text = default_index(host.private.url, "explicit = true", "tool.uv.index")
    append(
        host.root / "pyproject.toml",
        f'{text}[tool.uv.sources]\nnvidia-cudnn-frontend.index = "ours"',
    )


def uv_constraint(host):
    rule = '[tool.uv]\nconstraint-dependencies = ["nvidia-cudnn-frontend==1.22.0"]\n'
    append(
        host.root / "pyproject.toml",
        rule + default_index(host.private.url, table="tool.uv.index"),
    )


def pip_conf(text, **variables):
    def configure(host):
        append(host.pip_conf, text.format(host=host))
        host.variables.update(
            {key: value.format(host=host) for key, value in variables.items()}
        )

    return configure


WAYS = {
    "uv: a parent's file": lambda host: write(
        host.base / "uv.toml", default_index(host.private.url)
    ),
    "uv: the workspace's root": lambda host: write(
        host.base / "pyproject.toml",
        '[tool.uv.workspace]\nmembers = ["host"]\n'
        + default_index(host.private.url, table="tool.uv.index"),
    ),
    "uv: a parent's file, after init --uv": uv_init,
    "uv: the first index": lambda host: write(
        host.root / "uv.toml", f'[[index]]\nurl = "{host.private.url}"'
    ),
    "uv: an explicit index": uv_source,
    "uv: a constraint on another version": uv_constraint,
    "uv: flat": lambda host: write(
        host.root / "uv.toml", default_index(host.private.flat, 'format = "flat"')
    ),
    "uv: allow-insecure-host": lambda host: write(
        host.root / "uv.toml",
        f'allow-insecure-host = ["{host.secure.host}"]\n{default_index(host.secure.url)}',
    ),
    "uv: auth login": uv_login,
    "pip: [install]": pip_conf(
        "[install]\nindex-url = {host.secure.url}\ntrusted-host = {host.secure.host}"
    ),
    "pip: REQUESTS_CA_BUNDLE": pip_conf(
        "", PIP_INDEX_URL="{host.secure.url}", REQUESTS_CA_BUNDLE="{host.certificate}"
    ),
    "pip: a proxy with trusted-host": pip_conf(
        "proxy = http://{host.private.host}\ntrusted-host = {host.public.host}",
        no_proxy="",
        NO_PROXY="",
    ),
    "pip: proxy = host:port": pip_conf(
        "proxy = {host.private.host}", no_proxy="", NO_PROXY=""
    ),
    "pip: a SOCKS all_proxy": pip_conf(
        "",
        PIP_INDEX_URL="{host.private.url}",
        all_proxy="socks5://{host.public.host}",
        no_proxy="127.0.0.1",
    ),
}


@pytest.mark.parametrize("way", WAYS)
def test_only_the_installers_own_index_is_asked(host, way):
    WAYS[way](host)
    wheels = {each["name"]: each["sha256"] for each in host.json("pin")["wheels"]}
    assert wheels == {
        path.name: hashlib.sha256(path.read_bytes()).hexdigest()
        for path in host.private.folder.iterdir()
    }
    assert Path(
        host.tool("headers").stdout.strip(), "cudnn_frontend_version.h"
    ).exists()
    assert host.json("pin", "latest")["version"] == "1.23.0"
    wheel = host.wheel()
    if way in (
        "uv: allow-insecure-host",
        "uv: auth login",
    ):  # only uv can download there
        assert "+vendored" in wheel.name
    else:
        assert wheel.read_bytes() == host.published.read_bytes()
    assert host.public.asked == [] and host.private.asked + host.secure.asked


def test_an_explicit_default_index_leaves_uv_and_us_with_none(host):
    write(host.root / "uv.toml", default_index(host.private.url, "explicit = true"))
    host.tool("pin", code=4)
    assert host.public.asked == host.private.asked == []


def test_uvs_exclude_newer_and_offline_hold(host):
    (
        frontend_wheel(host.private.folder, "1.24.0"),
        frontend_wheel(host.private.folder, "1.25.0"),
    )
    host.private.uploaded["1.25.0"] = "2026-01-01T00:00:00Z"
    write(
        host.root / "uv.toml",
        f'exclude-newer = "2025-01-01"\n{default_index(host.private.url)}',
    )
    assert host.json("pin", "latest")["version"] == "1.24.0"
    host.private.asked.clear()
    replace(host.root / "uv.toml", "exclude-newer", "offline = true\nexclude-newer")
    host.tool("pin")
    shutil.rmtree(host.cache)
    host.tool("wheel", code=4, UV_NO_CACHE=1)
    assert host.private.asked == []


def test_a_build_tool_comes_from_uvs_first_index(host, upstream, warm_cache):
    shutil.copytree(upstream, host.checkout, ignore=shutil.ignore_patterns(".git"))
    host.with_cached(warm_cache, "headers").configure()
    replace(
        host.checkout / "pyproject.toml",
        '"setuptools>=64"',
        '"setuptools>=64", "helper"',
    )
    (
        tiny_wheel(host.private.folder, "helper", "1.0"),
        tiny_wheel(host.public.folder, "helper", "2.0"),
    )
    downloads.build_wheels()
    write(
        host.root / "uv.toml",
        f'find-links = ["{downloads.LINKS}"]\n[[index]]\nurl = "{host.private.url}"',
    )
    host.tool("install")
    assert host.provenance()["module"]["tools"]["helper"] == "1.0"
    assert not any("helper" in path for path in host.public.asked)


@pytest.mark.parametrize("installer", ["pip", "uv"])
def test_an_index_that_fails_is_retried_and_then_is_an_error(host, installer):
    shutil.copy(host.published, write(host.base / "links/x", "").parent)
    host.variables.update(
        PIP_INDEX_URL=host.private.url, PIP_FIND_LINKS=host.base / "links"
    )
    if installer == "uv":
        write(
            host.root / "uv.toml",
            f'find-links = ["../links"]\n{default_index(host.private.url)}',
        )
    host.tool("pin")
    before, answers = snapshot(host.root), [503]
    host.private.refuse = lambda headers: answers and answers.pop()
    assert len(host.json("pin")["wheels"]) == 2 and answers == []
    for status in (503, 401):
        host.private.refuse = lambda headers, status=status: status
        done = host.tool("pin", code=None)
        assert done.returncode == 4 or (installer, status) == (
            "uv",
            401,
        )  # uv has the folder's wheel
        assert snapshot(host.root) == before


@pytest.mark.parametrize("installer", ["pip", "uv"])
def test_the_locks_hashes_decide_which_wheel_is_accepted(host, installer):
    if installer == "uv":
        write(host.root / "uv.lock", "")
    host.tool("headers")  # cached before there is a lock
    private = {"PIP_INDEX_URL": host.private.url, "UV_DEFAULT_INDEX": host.private.url}
    # `pin` may download the wheel, which would replace the cached one.
    host.tool("pin", CUDNN_VENDOR_CACHE_DIR=host.base / "another-cache", **private)
    assert "but the lock records" in host.tool("wheel", code=3).stderr
    host.tool("wheel", **private)


def test_init_copies_no_password_into_the_project(host):
    write(
        host.base / "uv.toml",
        default_index(host.private.url.replace("//", "//me:word@")),
    )
    before = snapshot(host.root)
    assert "password" in host.tool("init", "--uv", code=2).stderr
    assert snapshot(host.root) == before


def test_uv_syncs_where_a_marker_leaves_out_a_frontend_that_has_no_wheel(
    host, our_wheels
):
    host.published.unlink()
    replace(
        host.root / "pyproject.toml",
        'version = "1"',
        'version = "1"\ndependencies = ["nvidia-cudnn-frontend; sys_platform == \'other\'"]',
    )
    write(
        host.root / "uv.toml",
        f'find-links = ["{our_wheels}"]\n{default_index(host.private.url)}',
    )
    host.tool("init", "--uv")
    refer_to_our_wheel(
        host.root / "3rdparty/cudnn-frontend-wheel/pyproject.toml", our_wheels
    )
    run("uv", "sync", "--python", sys.executable, cwd=host.root, env=host.env())
    assert 'name = "nvidia-cudnn-frontend"' in (host.root / "uv.lock").read_text()
    assert host.public.asked == [] and not list(host.root.glob(".venv/lib/*/*/cudnn"))
