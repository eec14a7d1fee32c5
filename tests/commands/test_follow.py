"""Upgrades that a bot starts: `pin --follow`, and what other commands say meanwhile."""

import json

import pytest

from indexes import frontend_wheel
from projects import (
    GREETING_PATCH,
    SUBMODULE,
    commit,
    git,
    refer_to_our_wheel,
    replace,
    snapshot,
    write,
)

PATCH = "--- a/python/cudnn/a.py\n+++ b/python/cudnn/a.py\n@@ -1,2 +1,2 @@\n-old\n+new\n end\n"


@pytest.fixture
def host(by_version):
    """It pins and requires 1.23.0, with a patch. 1.25.0 has taken that patch."""
    links = by_version.base / "links"
    for version, text in (("1.23.0", "old"), ("1.24.0", "old"), ("1.25.0", "new")):
        files = {"cudnn/a.py": f"{text}\nend\n", "cudnn/b.py": version}
        files |= {f"cudnn/kernels/{version}-{number}.cu": "" for number in range(3)}
        frontend_wheel(links, version, files=files)
    by_version.links = links
    by_version.variables.update(
        PIP_FIND_LINKS=links, UV_FIND_LINKS=links, UV_NO_CACHE=1
    )
    write(
        by_version.root / "uv.toml", "no-index = true"
    )  # uv is quicker; one test deletes this
    by_version.patch(PATCH, version="1.23.0")
    by_version.file = by_version.root / "pyproject.toml"
    line = 'dependencies = ["nvidia-cudnn-frontend==1.23.0"]\n[tool'
    replace(by_version.file, "\n[tool", line)
    write(
        by_version.root / "Dockerfile",
        "RUN pip install nvidia-cudnn-frontend==1.23.0\n",
    )
    git(by_version.root, "init", "-q")
    commit(by_version.root)
    by_version.tool("pin")
    by_version.required = by_version.json("version")["requirement"]
    return by_version


def assert_follows(host, version):
    assert host.json("pin", "--follow")["version"] == version
    assert host.json("version")["requirement"] in host.file.read_text()
    assert f"=={version}\n" in (host.root / "Dockerfile").read_text()
    host.tool("check", "--no-installed")
    before = snapshot(host.root)
    host.tool("pin", "--follow")
    assert snapshot(host.root) == before


@pytest.mark.parametrize(
    "written", ["==1.24.0", "==1.24", "==1.24.0+vendored.g0123456789ab"]
)
def test_a_bot_raises_the_requirement(host, written):
    replace(host.file, host.required, f"nvidia-cudnn-frontend{written}")
    assert "pin --follow" in host.tool("check", "--no-installed", code=1).stdout
    assert_follows(host, "1.24.0")
    assert "==1.24.0+vendored.g" in host.file.read_text()


def test_a_bot_raises_only_a_dockerfile_and_the_patch_is_dropped(host):
    (host.root / "uv.toml").unlink()
    replace(host.root / "Dockerfile", "1.23.0", "1.25.0")
    assert_follows(host, "1.25.0")
    assert host.settings()["patches"] == []


@pytest.mark.parametrize("written", [">=1.25,<2", ">1.24.0", ">=1.24,!=1.24.0"])
def test_a_raised_range_moves_the_pin_to_its_lowest_release(host, written):
    replace(host.file, host.required, f"nvidia-cudnn-frontend{written}")
    assert host.json("pin", "--follow")["version"] == "1.25.0"


def test_a_test_of_an_older_release_is_not_followed(host):
    write(host.root / "requirements-lowest.txt", "nvidia-cudnn-frontend==1.22.0\n")
    assert host.json("pin", "--follow")["version"] == "1.23.0"
    replace(host.file, host.required, "nvidia-cudnn-frontend==1.24.0")
    assert host.json("pin", "--follow")["version"] == "1.24.0"


def test_a_bot_changes_the_version(host):
    replace(host.file, '"1.23.0"', '"1.24.0"')
    assert "pin --follow" in host.tool("install", code=3).stderr
    assert host.json("diff", "1.25.0")["old"] == "1.23.0"
    assert_follows(host, "1.24.0")


@pytest.mark.parametrize(
    ("name", "old", "new", "text"),
    [
        ("Dockerfile", "1.23.0", "1.25.0", "contradict"),
        ("pyproject.toml", 'version = "1.23.0"', 'version = "1.25.0"', "contradict"),
        ("pyproject.toml", "==1.24.0", ">=1.20,<1.23", "no newer release"),
        ("Dockerfile", "==1.23.0", "'>=1.20,<1.24'", "contradict"),
    ],
)
def test_changes_that_contradict_each_other_change_no_file(host, name, old, new, text):
    replace(host.file, host.required, "nvidia-cudnn-frontend==1.24.0")
    replace(host.root / name, old, new)
    before = snapshot(host.root)
    assert text in host.tool("pin", "--follow", code=2).stderr
    host.tool("pin", "1.24.0", "--follow", code=2)
    assert snapshot(host.root) == before


@pytest.mark.parametrize("checked_out", [True, False])
def test_a_bot_moves_the_submodule_under_a_patch(project, checked_out):
    project.patch(GREETING_PATCH)
    project.tool("pin", "--offline")
    new, other = (
        git(project.checkout, "rev-parse", tag) for tag in ("v1.31.0", "v1.22.0")
    )
    git(project.root, "update-index", "--cacheinfo", "160000", new, SUBMODULE)
    git(project.checkout, "checkout", "-q", other)
    assert "contradict" in project.tool("pin", "--follow", "--offline", code=2).stderr
    git(project.checkout, "checkout", "-q", new if checked_out else "v1.23.0")
    assert project.json("diff", project.checkout)["old"] == "1.23.0"
    assert project.json("pin", "--follow", "--offline")["commit"] == new
    assert git(project.checkout, "rev-parse", "HEAD") == new
    project.tool("check", "--no-installed")


def test_a_bot_changes_the_revision(by_revision):
    by_revision.patch(GREETING_PATCH)
    by_revision.tool("pin", "--offline")
    replace(by_revision.root / "pyproject.toml", "v1.23.0", "v1.31.0")
    assert by_revision.json("pin", "--follow", "--offline")["version"] == "1.31.0"
    by_revision.tool("check", "--no-installed")


def test_uv_sync_fails_until_the_pin_follows(host, our_wheels):
    host.finding_wheels_in(host.links, our_wheels)
    host.variables["UV_FIND_LINKS"] = f"{host.links},{our_wheels}"
    host.variables["UV_CONFIG_FILE"] = write(host.base / "uv.toml", "no-index = true")
    host.tool("init", "--uv")
    refer_to_our_wheel(
        host.root / "3rdparty/cudnn-frontend-wheel/pyproject.toml", our_wheels
    )
    host.uv("sync")
    replace(host.file, host.required, "nvidia-cudnn-frontend==1.24.0")
    done = host.uv("sync", code=None)
    assert done.returncode and "pin --follow" in done.stderr
    host.tool("pin", "--follow")
    assert "+ nvidia-cudnn-frontend==1.24.0+vendored" in host.uv("sync").stderr


def test_diff_names_the_changed_files_and_those_that_patches_touch(host):
    text = host.tool("diff", "1.24.0").stdout
    assert "  python/cudnn/kernels/: 3 added, 3 removed\n" in text
    assert "  python/cudnn/b.py: changed\n" in text and "a.py" not in text
    text = host.tool("diff", "1.25.0", "--used-by", ".").stdout
    assert (
        "that your patches touch:\n  python/cudnn/a.py (0)\n" in text
        and "b.py" not in text
    )
    files = json.loads(host.tool("diff", "1.25.0", "--json").stdout)["files"]
    assert files["python/cudnn/kernels/1.25.0-0.cu"] == "added"
