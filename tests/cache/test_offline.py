"""`fetch`, caches that were filled elsewhere, and where downloads come from."""

import hashlib
import shutil

import pytest

from cudnn_vendor_build import CudnnVendorError
from cudnn_vendor_build._context import Context
from cudnn_vendor_build._installers import pip
from cudnn_vendor_build._pin import published
from cudnn_vendor_build._system import interpreter
from projects import (
    Venv,
    as_an_ordinary_user,
    run,
    serving,
    settings_at,
    snapshot,
    tiny_wheel,
    write,
)


@pytest.mark.parametrize("installer", ["pip", "uv"])
def test_a_fetched_cache_builds_at_another_path_read_only_in_a_bare_python(
    by_revision, warm_cache, light_build_wheels, installer
):
    host = by_revision.with_cached(warm_cache, "headers")
    links = shutil.copytree(light_build_wheels, host.base / "links")
    tiny_wheel(links, "kernels", "1", ["helper"])
    tiny_wheel(links, "helper", "1")
    host.patch(
        '--- a/pyproject.toml\n+++ b/pyproject.toml\n@@ -7,0 +8 @@\n+dependencies = ["kernels"]\n'
    )
    host.finding_wheels_in(links).tool("pin")
    if installer == "uv":
        write(host.root / "uv.toml", "no-index = true")
    assert host.tool("fetch").stdout == f"{host.cache}\n"
    (host.root / "uv.toml").unlink(missing_ok=True)
    moved = shutil.copytree(host.cache, host.base / "moved")
    for folder in (host.cache, host.upstream, links):
        shutil.rmtree(folder)
    run("chmod", "-R", "a-w", moved)
    before, bare = snapshot(moved), Venv(host.base / "bare")
    with serving(
        host.base, lambda headers: pytest.fail("--offline made a request")
    ) as server:
        env = host.env(
            CUDNN_VENDOR_CACHE_DIR=moved,
            XDG_CACHE_HOME=host.base / "home",
            PIP_FIND_LINKS=f"http://{server}/",
            PATH="/usr/bin:/bin",
        )
        command = as_an_ordinary_user(
            *host.command("install", "--offline", "--python", bare.python)
        )
        done = run(*command, cwd=host.root, env=env)
    assert bare.evaluate("import cudnn\ncudnn.facts()['answer']") == 42
    assert list(bare.site.glob("helper-1*")) and "can only be read" in done.stderr
    assert snapshot(moved) == before and server not in done.stderr
    run("chmod", "-R", "u+w", moved)


def test_a_second_user_reads_a_cache_whose_top_folder_alone_is_open(warm):
    run("chmod", "-R", "a-w", *warm.cache.glob("v1/*"))
    env = warm.env(XDG_CACHE_HOME=warm.base / "home")
    assert (
        "Using the cached build"
        in run(
            *as_an_ordinary_user(*warm.command("wheel")), cwd=warm.root, env=env
        ).stderr
    )
    run("chmod", "-R", "u+w", warm.cache)


def test_pin_takes_hashes_from_the_listing_and_downloads_only_where_there_is_none(
    by_version,
):
    stem = "nvidia_cudnn_frontend-1.23.0"
    # The server lacks these files, so `pin` would fail if it tried to hash them.
    listed = {
        f"{stem}-cp399-cp399{t}-manylinux_2_28_{cpu}.whl": "ab" * 32
        for t in ("", "t")
        for cpu in ("x86_64", "aarch64")
    }
    others = [
        f"{stem}-cp311-cp311-win_amd64.whl",
        f"{stem}+mine-cp311-cp311-linux_x86_64.whl",
    ]
    newer = "nvidia_cudnn_frontend-{}-cp311-cp311-linux_x86_64.whl".format
    others += [newer("1.24.0"), newer("1.25.0rc1")]
    page = by_version.base / "simple/nvidia-cudnn-frontend/index.html"
    bare = write(
        page.with_name(f"{stem}-cp398-cp398-manylinux2014_x86_64.whl"), "content"
    )
    links = [
        f'<a href="{name}#sha256={"ab" * 32}">x</a>' for name in [*listed, *others]
    ]
    write(
        page,
        "".join(
            [
                *links,
                f'<a href="{bare.name}">x</a><a href="{newer("1.26.0")}" data-yanked="no">x</a>',
            ]
        ),
    )
    with serving(by_version.base, lambda headers: True) as server:
        index = {
            "PIP_NO_INDEX": None,
            "PIP_FIND_LINKS": None,
            "PIP_INDEX_URL": f"http://{server}/simple",
        }
        found = {
            each["name"]: each["sha256"]
            for each in by_version.json("pin", **index)["wheels"]
        }
        assert found == {**listed, bare.name: hashlib.sha256(b"content").hexdigest()}


def test_a_wheel_for_another_abi_is_never_cached(tmp_path, monkeypatch):
    def old_pip(self, requirement, folder, *options):
        return write(
            folder / "nvidia_cudnn_frontend-1.35.1-cp314-cp314-linux_x86_64.whl", ""
        )

    monkeypatch.setattr(pip.Pip, "download", old_pip)
    free_threaded = interpreter.inspect()._replace(
        suffix=".cpython-314t-x86_64-linux-gnu.so"
    )
    with pytest.raises(CudnnVendorError, match="not for cp314t"):
        published.get(Context(settings_at(tmp_path), free_threaded), "1.35.1")
    assert not list(tmp_path.rglob("*.whl"))
