"""`patch edit`, `patch save`, `patch add`, and `pin --refresh`."""

import json
import re
import shutil
from pathlib import Path

import pytest

import downloads
from projects import (
    ANSWER_PATCH,
    GREETING_PATCH,
    commit,
    git,
    read_tree,
    replace,
    snapshot,
    write,
)

pytestmark = pytest.mark.slow
HEADER, GREETING = "include/cudnn_frontend.h", "python/cudnn/greeting.py"


def edit(host, name):
    return Path(host.tool("patch", "edit", name, "--offline").stdout.strip())


def save(host, name, code=0):
    return host.tool("patch", "save", name, "--offline", code=code)


def carry(host, name, file, old, new):
    replace(edit(host, name) / file, old, new)
    return Path(save(host, name).stdout.strip())


@pytest.fixture(params=["project", "by_revision"])
def host(request, upstream):
    return request.getfixturevalue(request.param)


def test_the_round_trip_with_no_git_command(host, warm_cache):
    host.with_cached(warm_cache, "headers").tool("pin", "1.22.0", "--offline")
    patch = carry(host, "answer", HEADER, "42", "50")
    before = patch.read_bytes()
    assert host.settings()["patches"] == ["patches/answer.patch"]
    host.tool("check", "--no-installed")
    host.tool("pin", "1.23.0", "--refresh", "--offline")
    host.tool("install")
    assert host.evaluate(
        "cudnn_frontend_version(), get_symbol('facts')()['answer']"
    ) == [
        "1.23.0",
        50,
    ]
    assert patch.read_bytes() == before
    assert (
        '"1.23.0"'
        in (
            host.root / ".cudnn-vendor/edit/answer/python/cudnn/__init__.py"
        ).read_text()
    )


def test_the_round_trip_on_published_wheels(by_version):
    downloads.frontend_wheel("1.33.0")
    downloads.frontend_wheel("1.35.1")
    by_version.tool("pin", "1.33.0")
    folder = Path(by_version.tool("patch", "edit", "fix").stdout.strip())
    with open(folder / "python/cudnn/datatypes.py", "a") as file:
        file.write("\nCARRIED = 5\n")
    save(by_version, "fix")
    by_version.tool("pin", "1.35.1", "--refresh")
    by_version.tool("install", "--no-deps", PATH="/nowhere")
    assert by_version.evaluate(
        "cudnn_frontend_version(), get_symbol('datatypes.CARRIED')"
    ) == [
        "1.35.1",
        5,
    ]


def test_new_deleted_and_renamed_files_survive_and_git_ignores_the_folder(project):
    folder = edit(project, "files")
    write(folder / "python/cudnn/new/caf\u00e9 noir.cu", "new\n")
    write(folder / "python/cudnn/empty.py", "")
    (folder / "python/pybind11.cpp").unlink()
    (folder / "python/plain.cpp").rename(folder / "python/parts/plain.cpp")
    assert git(project.root, "status", "--short") == ""
    wanted = dict(read_tree(folder))
    patch = Path(save(project, "files").stdout.strip())
    assert "rename to python/parts/plain.cpp" in patch.read_text()
    shutil.rmtree(project.root / ".cudnn-vendor")
    assert dict(read_tree(edit(project, "files"))) == wanted
    git(project.checkout, "apply", "--check", patch)


def test_saving_again_keeps_the_description_and_an_unchanged_patch_keeps_its_bytes(
    project,
):
    description = "Why\n\nFixes-Defect: experimental-recursion\n"
    project.patch((description + GREETING_PATCH).replace("\n", "\r\n"))
    path = project.root / "patches/0.patch"
    before = path.read_bytes()
    edit(project, "patches/0.patch")
    save(project, "0")
    assert path.read_bytes() == before
    carry(project, "0", GREETING, "patched", "again")
    assert (
        path.read_text().startswith(description + "diff --git")
        and "again" in path.read_text()
    )
    assert json.loads(project.lock.read_text())["patches"][0]["fixes"] == [
        "experimental-recursion"
    ]


def test_saving_in_the_middle_refreshes_later_patches_and_keeps_their_unsaved_edits(
    project,
):
    carry(project, "first", HEADER, 'version.h"', 'version.h" // 1')
    second = carry(project, "second", HEADER, "inline int", "inline long")
    third = carry(project, "third", GREETING, "hello", "third").read_bytes()
    replace(edit(project, "second") / HEADER, "}\n", "}\n// unsaved\n")
    carry(project, "first", HEADER, "// 1", "// 2")
    assert (
        "// 2" in second.read_text()
        and (project.root / "patches/third.patch").read_bytes() == third
    )
    project.tool("cache", "prune", "--all")
    assert "// unsaved" in (edit(project, "second") / HEADER).read_text()
    save(project, "second")
    header = Path(
        project.tool("headers").stdout.strip(), "cudnn_frontend.h"
    ).read_text()
    assert all(part in header for part in ("// 2", "inline long", "// unsaved"))


def test_a_patch_that_upstream_has_absorbed_is_dropped_and_its_file_kept(project):
    project.patch(ANSWER_PATCH, GREETING_PATCH)
    said = project.tool("pin", "1.31.0", "--refresh", "--offline").stderr
    assert "0.patch is no longer listed" in said and "No patch is left" not in said
    assert project.settings()["patches"] == ["patches/1.patch"]
    assert (project.root / "patches/0.patch").read_text() == ANSWER_PATCH
    project.tool("check", "--no-installed")


def test_dropping_the_last_patch_says_that_a_range_is_possible_again(project):
    project.patch(ANSWER_PATCH)
    assert (
        "set `accept`" in project.tool("pin", "1.31.0", "--refresh", "--offline").stderr
    )
    assert project.settings()["patches"] == []


def test_a_conflict_waits_in_a_folder_and_the_project_stays_as_it_was(host):
    host.patch(ANSWER_PATCH.replace("43", "50"))
    host.tool("pin", "--offline")
    before = snapshot(host.root)
    for _ in range(2):
        error = host.tool("pin", "1.31.0", "--refresh", "--offline", code=3).stderr
        assert "pin 1.31.0 --refresh` again" in error
        assert before == {
            n: data
            for n, data in snapshot(host.root).items()
            if ".cudnn-vendor" not in n
        }
    folder = Path(error.partition("waits in ")[2].split("\n")[0])
    text = (folder / HEADER).read_text()
    write(
        folder / HEADER, re.sub(r"(?s)<<<<<<< .*>>>>>>> [^\n]*", "    return 51;", text)
    )
    assert host.json("pin", "1.31.0", "--refresh", "--offline")["version"] == "1.31.0"
    assert (
        "-    return 43;\n+    return 51;"
        in (host.root / "patches/0.patch").read_text()
    )
    assert not folder.exists()


def test_a_patch_follows_a_file_that_upstream_moved_and_changed(by_revision):
    write(
        by_revision.upstream / "python/cudnn/inner/greeting.py",
        '# new\n\nGREETING = "hello"\n',
    )
    (by_revision.upstream / GREETING).unlink()
    commit(by_revision.upstream, "moved")
    by_revision.patch(
        GREETING_PATCH.replace("-GREETING", " GREETING").replace("+1 @", "+1,2 @")
    )
    by_revision.tool("pin", "moved", "--refresh", "--offline")
    assert (
        "+++ b/python/cudnn/inner/greeting.py"
        in (by_revision.root / "patches/0.patch").read_text()
    )


def test_add_takes_an_upstream_commit(host, upstream):
    origin = shutil.copytree(upstream, host.base / "fork")
    replace(origin / HEADER, "#pragma once", "#pragma once // fixed")
    write(origin / "test/new.py", "")
    git(origin, "add", "-A")
    git(origin, "commit", "-qm", "Fix the thing\n\n--- a/not\n+++ b/a diff")
    fix = git(origin, "rev-parse", "HEAD")
    done = host.tool("patch", "add", fix, "--offline", CUDNN_VENDOR_REPOSITORY=origin)
    assert done.stdout == f"{host.root}/patches/fix-the-thing.patch\n"
    header = Path(host.tool("headers").stdout.strip(), "cudnn_frontend.h").read_text()
    assert "// fixed" in header and "42" in header
    again = ("patch", "add", fix, "--offline", "--name", "again")
    assert (
        "already has"
        in host.tool(*again, code=3, CUDNN_VENDOR_REPOSITORY=origin).stderr
    )


def test_add_takes_a_file_only_if_it_applies(project):
    before = snapshot(project.root)
    wrong = write(
        project.base / "wrong.diff",
        ANSWER_PATCH.replace("42", "41").replace("43", "44"),
    )
    assert (
        "does not apply"
        in project.tool("patch", "add", wrong, "--offline", code=3).stderr
    )
    assert snapshot(project.root) == before
    (project.base / "right.diff").write_text(ANSWER_PATCH)
    project.tool("patch", "add", project.base / "right.diff", "--offline")
    assert (project.root / "patches/right.patch").read_text() == ANSWER_PATCH
    project.tool("check", "--no-installed")


def test_what_cannot_be_saved_is_refused_and_nothing_is_lost(project):
    assert "cannot name a patch" in project.tool("patch", "edit", "../x", code=2).stderr
    assert "is not open" in save(project, "fix", code=2).stderr
    folder = edit(project, "fix")
    assert "has no edits" in save(project, "fix", code=3).stderr
    (folder / "python/cudnn/table.bin").write_bytes(b"\0\1")
    assert "a binary file" in save(project, "fix", code=3).stderr
    (folder / "python/cudnn/table.bin").write_bytes(b"text\n")
    theirs = write(project.root / "patches/fix.patch", "mine")
    assert "is not in `patches`" in save(project, "fix", code=2).stderr
    assert theirs.read_text() == "mine" and not project.lock.exists()


def test_adding_a_commit_under_an_open_folders_name_keeps_its_edits(project):
    replace(edit(project, "fix") / GREETING, "hello", "mine")
    commit_id = git(project.checkout, "rev-parse", "v1.31.0")
    project.tool(
        "patch", "add", commit_id, "--name", "fix", "--offline", code=3
    )  # it changes the version
    git(project.checkout, "checkout", "-q", "-b", "fix")
    replace(project.checkout / HEADER, "42", "50")
    commit(project.checkout)
    git(project.checkout, "checkout", "-q", "v1.23.0")
    project.tool("patch", "add", "fix", "--name", "fix", "--offline")
    text = Path(save(project, "fix").stdout.strip()).read_text()
    assert "mine" in text and "50" in text


def test_an_edit_that_is_made_during_a_save_is_kept(project):
    folder = edit(project, "fix")
    replace(folder / GREETING, "hello", "early")
    late = f'case "$*" in *diff-tree*) echo "# late" >>"{folder / GREETING}";; esac\n'
    write(
        project.base / "bin/git",
        f'#!/bin/sh\n{late}exec {shutil.which("git")} "$@"\n',
        0o755,
    )
    project.tool("patch", "save", "fix", "--offline", PATH=f"{project.base}/bin")
    assert "late" not in (project.root / "patches/fix.patch").read_text()
    assert (
        '+GREETING = "early"\n+# late'
        in Path(save(project, "fix").stdout.strip()).read_text()
    )


def test_a_folder_that_was_renamed_can_be_saved(project):
    folder = edit(project, "a")
    replace(folder / GREETING, "hello", "mine")
    folder.rename(folder.with_name("b"))
    assert "mine" in Path(save(project, "b").stdout.strip()).read_text()


def test_stray_edits_in_the_checkout_never_reach_the_lock(project):
    replace(edit(project, "fix") / GREETING, "hello", "mine")
    write(project.checkout / "python/cudnn/stray.py", "")
    assert "stray.py" in save(project, "fix", code=3).stderr


def test_refresh_after_something_else_moved_the_pin(host):
    host.patch(ANSWER_PATCH, GREETING_PATCH)
    host.tool("pin", "--offline")
    if host.checkout.exists():
        git(host.checkout, "checkout", "-q", "v1.31.0")
    else:
        replace(host.root / "pyproject.toml", "v1.23.0", "v1.31.0")
    assert "--refresh" in host.tool("pin", "--offline", code=3).stderr
    assert [
        each["name"]
        for each in host.json("pin", "1.31.0", "--refresh", "--offline")["patches"]
    ] == ["patches/1.patch"]


def test_a_file_that_no_patch_can_take_is_named_and_kept(project):
    header = "include/cudnn_frontend.h"
    folder = Path(project.tool("patch", "edit", "a").stdout.strip())
    replace(folder / header, "42", "50")
    hidden = write(folder / ".clang-format", "")
    assert ".clang-format" in project.tool("patch", "save", "a", "--offline").stderr

    command = "pin", "1.31.0", "--refresh", "--offline"
    project.tool(*command, code=3)
    (waiting,) = project.root.glob(".cudnn-vendor/conflict/*")
    write(waiting / header, (folder / header).read_text())
    test = write(waiting / "test/test_new.py", "")
    assert "test/test_new.py" in project.tool(*command).stderr
    assert hidden.exists() and snapshot(waiting) == {
        "test": None,
        "test/test_new.py": b"",
    }
    assert test.exists()


def test_a_rewritten_patch_keeps_its_changes_to_tests_and_every_defect(project):
    test = "--- /dev/null\n+++ b/test/test_it.py\n@@ -0,0 +1 @@\n+assert True\n"
    mention = "It is about experimental-recursion\n"
    fixes = "Fixes-Defect: experimental-recursion\n"
    project.patch(mention + test + GREETING_PATCH + fixes)
    for old, new in [("patched", "again"), ("again", "twice")]:
        patch = carry(project, "0", GREETING, old, new)
        assert patch.read_text().count(test) == 1
        assert patch.read_text().count(fixes) == 1
    git(project.checkout, "apply", "--check", patch)


def test_an_emptied_folder_has_no_edits_and_is_filled_again(warm):
    patch = carry(warm, "fix", GREETING, "hello", "mine")
    before = patch.read_bytes()
    folder = edit(warm, "fix")
    for command in (["install", "--editable"], ["patch", "save", "fix", "--offline"]):
        shutil.rmtree(folder)
        folder.mkdir()
        warm.tool(*command)
        assert "mine" in (folder / GREETING).read_text()
    assert patch.read_bytes() == before


def test_a_long_list_of_unused_files_says_how_many_are_left_out(project):
    folder = edit(project, "fix")
    replace(folder / GREETING, "hello", "mine")
    for number in range(5):
        write(folder / f"test/{number}.py", "")
    assert "test/2.py and 2 more" in save(project, "fix").stderr
