"""Moving the pin, and seeing beforehand what the move changes."""

import json
import shutil

import pytest

import downloads
from projects import (
    ANSWER_PATCH,
    SUBMODULE,
    commit,
    git,
    replace,
    run,
    snapshot,
    write,
)


def state(project):
    return (
        snapshot(project.root),
        git(project.checkout, "rev-parse", "HEAD"),
        git(project.root, "ls-files", "-s"),
    )


def test_pin_accepts_the_checkout_in_the_gitlink_and_the_lock(project):
    git(project.checkout, "checkout", "-q", "v1.22.0")
    lock = project.json("pin", "--offline")
    assert (lock["version"], lock["release"]) == ("1.22.0", True)
    assert lock["commit"] in git(project.root, "ls-files", "-s", SUBMODULE)
    project.tool("check", "--no-installed")


def test_pin_moves_warns_and_fetches(project):
    git(project.checkout, "tag", "-d", "v1.31.0")
    assert (
        "teardown-use-after-free" in project.tool("pin", "1.31.0", "--offline").stderr
    )
    assert json.loads(project.lock.read_text())["release"] is True
    old = git(project.checkout, "rev-parse", "v1.22.0")
    assert (
        "backwards, from 1.31.0 to 1.22.0"
        in project.tool("pin", old[:9], "--offline").stderr
    )
    assert project.json("version")["commit"] == old


def test_a_clone_without_the_tag_is_told_how_to_get_it_from_its_own_remote(project):
    git(project.checkout, "tag", "-d", "v1.23.0")
    git(project.checkout, "remote", "rename", "origin", "nvidia")
    advice = project.tool("pin", "--offline").stderr.partition("If it is one")[2]
    run("sh", "-c", advice.split("`")[1])
    assert project.json("pin", "--offline")["release"] is True
    git(project.checkout, "tag", "-d", "v1.23.0")
    assert project.json("pin", "1.23.0", "--offline")["release"] is True


def test_a_stale_branch_is_pointed_out(project):
    git(project.checkout, "branch", "-f", "main", "v1.22.0")
    assert "give origin/main" in project.tool("pin", "main", "--offline").stderr
    assert project.json("pin", "origin/main", "--offline")["version"] == "1.31.0"


def test_a_partial_clone_that_cannot_fetch_is_left_as_it_was(project, upstream):
    origin = shutil.copytree(upstream, project.base / "origin")
    git(origin, "config", "uploadpack.allowFilter", "true")
    shutil.rmtree(project.checkout)
    git(
        project.root,
        "clone",
        "-q",
        "--filter=blob:none",
        "-b",
        "v1.23.0",
        origin.as_uri(),
        SUBMODULE,
    )
    shutil.rmtree(origin)
    before = state(project)
    assert (
        "git could not read"
        in project.tool("pin", "1.22.0", "--offline", code=3).stderr
    )
    assert state(project) == before


def test_pin_settles_a_merge_conflict_in_the_gitlink(project):
    here, other = (
        git(project.checkout, "rev-parse", tag) for tag in ("v1.23.0", "v1.22.0")
    )
    stages = [("0", "0" * 40, 0), ("160000", here, 1), ("160000", other, 2)]
    index = "".join(f"{mode} {id} {stage}\t{SUBMODULE}\n" for mode, id, stage in stages)
    run("git", "update-index", "--index-info", cwd=project.root, input=index)
    assert (
        "a merge conflict"
        in project.tool("headers", code=3, GIT_LITERAL_PATHSPECS="1").stderr
    )
    project.tool("pin", "--offline")
    assert (
        git(project.root, "ls-files", "-s", SUBMODULE)
        == f"160000 {here} 0\t{SUBMODULE}"
    )


def test_a_tag_that_misreports_its_version_is_not_a_release(project):
    commit(project.checkout, "v1.23.1")
    git(project.checkout, "checkout", "-q", "v1.23.0")
    warnings = project.tool("pin", "v1.23.1", "--offline").stderr
    assert "calls itself 1.23.0" in warnings and "records no release" in warnings
    assert (
        "`" not in warnings.partition("records no release")[2].split("\n")[0]
    )  # no way to 1.23.0
    assert "+vendored" in project.json("version")["requirement"]


@pytest.mark.parametrize(
    ("obstacle", "cause"),
    [
        ("absorbed", "0.patch is already in include/cudnn_frontend.h"),
        ("unknown", "could not be fetched"),
        ("edited", "uncommitted edits"),
        ("busy index", "`git update-index` failed"),
    ],
)
def test_on_failure_everything_stays_as_it_was(project, obstacle, cause):
    project.tool("pin", "--offline")
    if obstacle == "absorbed":
        project.patch(ANSWER_PATCH)
    elif obstacle == "edited":
        replace(project.checkout / "python/cudnn/greeting.py", "hello", "mine")
    elif obstacle == "busy index":
        write(project.root / ".git/index.lock", "")
    before = state(project)
    target = "9.9.9" if obstacle == "unknown" else "1.31.0"
    assert cause in project.tool("pin", target, "--offline", code=3).stderr
    assert state(project) == before


def test_a_version_pin_moves_in_place_and_gets_hashes(by_version):
    wheel = downloads.frontend_wheel("1.28.0")
    settings = by_version.root / "pyproject.toml"
    text = "# mine\r\n[tool.cudnn-vendor]\r\nversion = '1.23.0'  # why\r\n\r\n[tool.other]\r\n"
    settings.write_bytes(text.encode())
    by_version.tool("pin", "1.99.0", code=4)
    assert (settings.read_bytes(), by_version.lock.exists()) == (text.encode(), False)
    assert [each["name"] for each in by_version.json("pin", "1.28.0")["wheels"]] == [
        wheel.name
    ]
    assert (
        settings.read_bytes().replace(b'"', b"'")
        == text.replace("1.23", "1.28").encode()
    )
    replace(settings, "1.28.0", "1.23.0")
    assert "the lock records 1.28.0" in by_version.tool("install", code=3).stderr
