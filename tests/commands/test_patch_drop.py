"""`patch drop`, and the messages that offer it."""

import json
import re
from pathlib import Path

import pytest

from projects import (
    ANSWER_PATCH,
    GREETING_PATCH,
    commit,
    git,
    replace,
    run,
    snapshot,
    write,
)

pytestmark = pytest.mark.slow
HEADER = "include/cudnn_frontend.h"
GREETING = "python/cudnn/greeting.py"
CONFLICTING_PATCH = ANSWER_PATCH.replace("43", "50")
BROKEN_PATCH = GREETING_PATCH.replace("hello", "absent")


@pytest.fixture(params=["project", "by_revision"])
def host(request, upstream):
    return request.getfixturevalue(request.param)


def edit(host, name):
    return Path(host.tool("patch", "edit", name, "--offline").stdout.strip())


def carry(host, name, file, old, new):
    replace(edit(host, name) / file, old, new)
    return Path(host.tool("patch", "save", name, "--offline").stdout.strip())


def follow(host, message, action):
    """Run the last `patch` command that a message offers, as it is printed."""
    offered = re.findall(f"`([^`]* patch {action} [^`]*)`", message)[-1]
    run("sh", "-c", offered, cwd=host.root, env=host.env())


def locked_patches(host):
    return [patch["name"] for patch in json.loads(host.lock.read_text())["patches"]]


def test_later_patches_are_refreshed_and_the_file_can_be_taken_back(project):
    first = carry(project, "first", HEADER, 'version.h"', 'version.h" // 1')
    second = carry(project, "second", HEADER, "inline int", "inline long")
    before = first.read_bytes()
    said = project.tool("patch", "drop", "first").stderr
    assert "Refreshed patches/second.patch" in said
    assert "// 1" not in second.read_text()
    assert project.settings()["patches"] == ["patches/second.patch"]
    assert first.read_bytes() == before
    assert not (project.root / ".cudnn-vendor/edit/first").exists()
    project.tool("check", "--no-installed")

    project.tool("patch", "drop", "patches/second.patch")
    follow(project, said, "add")
    assert locked_patches(project) == ["patches/first.patch"]


def test_the_edit_folder_stays_if_the_patch_file_was_lost(project):
    carry(project, "first", GREETING, "hello", "first").unlink()
    folder = project.root / ".cudnn-vendor/edit/first"
    assert f"stays in {folder}" in project.tool("patch", "drop", "first").stderr
    assert "first" in (folder / GREETING).read_text()


def test_unsaved_edits_are_kept_in_its_own_folder_and_in_later_ones(project):
    carry(project, "first", HEADER, "42", "50")
    carry(project, "second", GREETING, "hello", "second")
    own = write(edit(project, "first") / "python/cudnn/own.py", "own = 1\n")
    write(edit(project, "second") / "python/cudnn/later.py", "later = 1\n")
    assert "unsaved edits stay in" in project.tool("patch", "drop", "first").stderr
    assert own.read_text() == "own = 1\n"
    project.tool("patch", "save", "second", "--offline")
    saved = (project.root / "patches/second.patch").read_text()
    assert "later = 1" in saved and "50" not in saved.split("@@", 1)[1]


def test_a_later_patch_that_builds_on_it_conflicts_and_can_be_dropped(project):
    carry(project, "first", GREETING, "hello", "first")
    carry(project, "second", GREETING, "first", "second")
    error = project.tool("patch", "drop", "first", code=3).stderr
    assert len(project.settings()["patches"]) == 2
    follow(project, error, "drop")
    project.tool("patch", "drop", "first")
    assert locked_patches(project) == []


@pytest.mark.parametrize("accept", [{}, {"accept": ">=1.31"}], ids=["exact", "raised"])
def test_it_ends_a_conflict_in_the_middle_of_an_upgrade(host, accept):
    host.patch(CONFLICTING_PATCH, GREETING_PATCH)
    host.tool("pin", "--offline")
    host.patch(CONFLICTING_PATCH, GREETING_PATCH, **accept)
    upgrade = ("pin", "1.31.0", "--refresh", "--offline")
    error = host.tool(*upgrade, code=3).stderr
    assert "patch drop 0`" in error
    follow(host, error, "drop")
    assert host.json(*upgrade)["version"] == "1.31.0"
    assert locked_patches(host) == ["patches/1.patch"]
    assert (host.root / "patches/0.patch").read_text() == CONFLICTING_PATCH
    host.tool("check", "--no-installed")


def test_it_ends_a_conflict_after_a_bot_has_moved_the_pin(host):
    host.patch(CONFLICTING_PATCH, GREETING_PATCH)
    host.tool("pin", "--offline")
    if host.checkout.exists():
        git(host.checkout, "checkout", "-q", "v1.31.0")
        commit(host.root)
    else:
        replace(host.root / "pyproject.toml", "v1.23.0", "v1.31.0")
    follow(host, host.tool("pin", "--follow", "--offline", code=3).stderr, "drop")
    assert json.loads(host.lock.read_text())["version"] == "1.23.0"
    assert host.json("pin", "--follow", "--offline")["version"] == "1.31.0"
    assert locked_patches(host) == ["patches/1.patch"]


def test_the_offer_names_one_of_two_patches_with_one_odd_name(project):
    write(project.root / "a/it's $1.patch", GREETING_PATCH)
    write(project.root / "b/it's $1.patch", CONFLICTING_PATCH)
    project.configure(patches=["a/it's $1.patch", "b/it's $1.patch"])
    assert "2 patches" in project.tool("patch", "drop", "it's $1", code=2).stderr
    error = project.tool("pin", "1.31.0", "--refresh", "--offline", code=3).stderr
    follow(project, error, "drop")
    assert locked_patches(project) == ["a/it's $1.patch"]


def test_patches_that_are_broken_or_missing_can_be_dropped(project):
    project.patch(BROKEN_PATCH, BROKEN_PATCH, ANSWER_PATCH, "")
    (project.root / "patches/3.patch").unlink()
    for _ in range(2):
        follow(project, project.tool("pin", "--offline", code=3).stderr, "drop")
    assert locked_patches(project) == ["patches/2.patch"]
    project.tool("check", "--no-installed")


def test_it_never_locks_another_source(project):
    project.patch(ANSWER_PATCH, GREETING_PATCH)
    project.tool("pin", "--offline")
    locked = project.lock.read_bytes()
    write(project.checkout / "python/cudnn/stray.py", "")
    assert "stray.py" in project.tool("patch", "drop", "0", code=3).stderr
    project.drop_git()
    assert "the lock stays" in project.tool("patch", "drop", "0").stderr
    assert project.lock.read_bytes() == locked


def test_an_unknown_name_changes_nothing(project):
    assert "no patches" in project.tool("patch", "drop", "fix", code=2).stderr
    carry(project, "my-fix", GREETING, "hello", "mine")
    before = snapshot(project.root)
    assert "`my-fix`?" in project.tool("patch", "drop", "myfix", code=2).stderr
    assert snapshot(project.root) == before


def test_the_requirement_and_an_editable_install_go_back_to_the_release(warm):
    requirements = 'version = "1"\ndependencies = ["nvidia-cudnn-frontend==1.23.0"]'
    replace(warm.root / "pyproject.toml", 'version = "1"', requirements)
    warm.tool("pin", "--offline")
    carry(warm, "fix", GREETING, "hello", "mine")
    warm.tool("install", "--editable")
    assert "+vendored" in (warm.root / "pyproject.toml").read_text()
    warm.tool("patch", "drop", "fix")
    assert "+vendored" not in (warm.root / "pyproject.toml").read_text()
    warm.tool("install")
    assert warm.evaluate("get_symbol('GREETING')") == "hello"
    warm.tool("check")
