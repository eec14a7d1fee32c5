"""The checkout: empty, moved, edited, with and without git."""

import json
import os
import shutil

import pytest

from projects import (
    SUBMODULE,
    Project,
    commit,
    git,
    replace,
    run,
    set_version,
    snapshot,
    write,
)


def test_version_prints_only_the_version(project):
    done = project.tool("version")
    assert (done.stdout, done.stderr) == ("1.23.0\n", "")


def test_empty_submodule_gives_a_git_command_that_works(project):
    project.empty_checkout()
    error = project.tool("install", code=3).stderr
    command = error.split("`")[1]
    assert command.endswith(f"submodule update --init --checkout -- {SUBMODULE}")
    run("sh", "-c", command)
    assert project.tool("version").stdout == "1.23.0\n"


def test_init_fills_a_fresh_clone_despite_update_none(warm):
    git(warm.base, "clone", "-q", warm.root, "clone")
    warm.tool("install", "--init", cwd=warm.base / "clone")
    assert warm.facts()["answer"] == 42


def test_init_brings_back_files_that_were_deleted(warm):
    git(warm.checkout, "rm", "-rq", ".")
    warm.tool("install", "--init")
    assert warm.facts()["answer"] == 42


def test_init_that_cannot_fetch_says_so(project):
    git(project.base, "clone", "-q", project.root, "clone")
    error = project.tool(
        "install",
        "--init",
        cwd=project.base / "clone",
        code=3,
        GIT_ALLOW_PROTOCOL="none",
    )
    assert "not allowed" in error.stderr


def test_zip_with_an_empty_folder_gets_advice_without_git(project):
    project.tool("pin", "--offline")
    project.empty_checkout()
    project.drop_git()
    error = project.tool("install", code=3).stderr
    assert "git " not in error
    assert json.loads(project.lock.read_text())["commit"] + ".tar.gz" in error
    assert "--prebuilt" in error
    project.checkout.rmdir()
    assert project.tool("version").stdout == "1.23.0\n"


def test_without_dot_git_it_builds_and_the_lock_checks_it(warm):
    warm.tool("pin", "--offline")
    warm.drop_git()
    warm.tool("install")
    assert (warm.provenance()["commit"], warm.provenance()["edited"]) == (None, False)
    replace(warm.checkout / "python/cudnn/greeting.py", "hello", "other")
    assert "is not what the lock records" in warm.tool("install", code=3).stderr


def test_plain_files_inside_the_host_do_not_take_the_hosts_commit(project):
    git(project.root, "rm", "-q", "--cached", SUBMODULE)
    (project.checkout / ".git").unlink()
    commit(project.root)
    assert project.json("version")["commit"] is None


def test_without_git_installed_it_builds(warm):
    warm.tool("install", PATH=warm.base / "nothing")
    assert warm.facts()["answer"] == 42
    assert warm.provenance()["edited"] is None


def test_a_folder_that_git_refuses_builds_and_settings_are_untouched(warm):
    config = write(warm.base / "gitconfig", "")
    hostile = {"GIT_TEST_ASSUME_DIFFERENT_OWNER": 1, "GIT_CONFIG_GLOBAL": config}
    refusal = run("git", "status", cwd=warm.checkout, env=warm.env(**hostile), code=128)
    assert "dubious ownership" in refusal.stderr
    warm.tool("install", **hostile)
    assert warm.provenance()["commit"] == git(warm.checkout, "rev-parse", "HEAD")
    assert config.read_text() == ""


@pytest.mark.parametrize("guard", ["gitlink", "lock"])
def test_moved_checkout_shows_both_commits(project, guard):
    pinned = git(project.checkout, "rev-parse", "HEAD")
    if guard == "lock":
        project.tool("pin", "--offline")
    git(project.checkout, "checkout", "-q", "v1.22.0")
    if guard == "lock":
        git(project.root, "add", SUBMODULE)
    for command in ("install", "wheel", "check", "headers", "version"):
        output = project.tool(command, code=3).output
        for expected in (
            pinned,
            git(project.checkout, "rev-parse", "HEAD"),
            f"the {guard}",
        ):
            assert expected in output
        assert "cudnn_frontend pin" in output and "--allow-unpinned" in output
    assert project.tool("version", "--allow-unpinned").stdout == "1.22.0\n"


def test_a_git_hooks_variables_do_not_redirect_us(project):
    assert project.json("version", GIT_DIR=project.root / ".git")[
        "requirement"
    ].endswith("==1.23.0")


def test_edited_and_new_files_are_built_reported_and_recorded(warm):
    replace(warm.checkout / "python/cudnn/greeting.py", "hello", "edited")
    git(warm.checkout, "update-index", "--assume-unchanged", "python/cudnn/greeting.py")
    write(warm.checkout / "python/cudnn/extra/__init__.py", "VALUE = 7\n")
    warning = warm.tool("install").stderr
    assert (
        "python/cudnn/greeting.py" in warning
        and "python/cudnn/extra/__init__.py" in warning
    )
    assert warm.evaluate("get_symbol('extra.VALUE'), get_symbol('GREETING')") == [
        7,
        "edited",
    ]
    assert warm.provenance()["edited"] is True


def test_leftovers_of_old_builds_change_nothing(warm):
    clean = warm.wheel().read_bytes()
    for name in (
        "build/lib/cudnn/stale.py",
        "python/nvidia_cudnn_frontend.egg-info/PKG-INFO",
        "python/cudnn/__pycache__/x.pyc",
        "python/cudnn/_compiled_module.cpython-39-x86_64-linux-gnu.so",
        "my-build/CMakeCache.txt",
        "env/pyvenv.cfg",
    ):
        write(warm.checkout / name, "junk")
    assert warm.wheel().read_bytes() == clean
    assert len(warm.entries()) == 1


def test_a_new_commit_of_the_same_version_is_rebuilt_and_reinstalled(warm):
    warm.tool("install")
    replace(warm.checkout / "include/cudnn_frontend.h", "42", "50")
    new = commit(warm.checkout)
    warm.tool("pin", "--offline")
    assert "was built from commit" in warm.evaluate("info()['warning']")
    assert "differs in include/cudnn_frontend.h\n" in warm.tool("install").stderr
    assert (warm.facts()["answer"], warm.provenance()["commit"]) == (50, new)


def test_a_commit_that_changes_no_input_is_recorded_without_a_compile(warm):
    warm.tool("install")
    write(warm.checkout / "test/new.py", "")
    new = commit(warm.checkout)
    warm.tool("pin", "--offline")
    warm.tool("install")
    assert (warm.provenance()["commit"], warm.compiles()) == (new, [])


def test_disagreeing_versions_name_both_files(project):
    replace(project.checkout / "python/cudnn/__init__.py", "1.23.0", "1.23.1")
    error = project.tool("version", code=3).stderr
    assert "python/cudnn/__init__.py says 1.23.1" in error
    assert "include/cudnn_frontend_version.h says 1.23.0" in error


@pytest.mark.parametrize(
    ("written", "public", "final"),
    [
        ("1.23.0rc1", "1.23.0rc1", False),
        ("1.23.0.dev0", "1.23.0.dev0", False),
        ("1.23.0+mine", "1.23.0", True),
    ],
)
def test_pre_release_and_local_versions(warm, written, public, final):
    set_version(warm.checkout, written)
    assert warm.tool("version").stdout == f"{public}\n"
    assert warm.json("install")["version"].startswith(f"{public}+vendored.g")
    gates = f"bool(supports(frontend='=={public}')), cudnn_frontend_version_at_least('1.23')"
    assert warm.evaluate(gates) == [True, final]


def test_a_folder_that_is_not_the_frontend(project):
    (project.checkout / "include/cudnn_frontend_version.h").unlink()
    assert (
        "lacks include/cudnn_frontend_version.h"
        in project.tool("install", code=3).stderr
    )


def test_the_checkout_is_never_written_to(cold):
    before = snapshot(cold.checkout)
    times = {path: path.stat().st_mtime_ns for path in cold.checkout.rglob("*")}
    run("chmod", "-R", "a-w", cold.root)
    try:
        cold.tool("install")
    finally:
        run("chmod", "-R", "u+w", cold.root)
    assert snapshot(cold.checkout) == before
    assert {path: path.stat().st_mtime_ns for path in cold.checkout.rglob("*")} == times
    assert git(cold.checkout, "status", "--ignored", "--short") == ""


def test_a_root_with_any_characters_builds(tmp_path, upstream, warm_cache):
    host = Project(
        tmp_path, upstream, name="caf\u00e9 \"a\" 'b'; $(touch x) ${y} {z} [w]*"
    )
    shutil.copytree(
        warm_cache / "v1/headers", host.cache / "v1/headers", copy_function=os.link
    )
    host.tool("pin", "--offline")
    host.tool("install", "--private")
    assert host.facts()["answer"] == 42
    host.tool("check")


def test_symlinked_root_worktree_and_subfolders(project):
    expected = project.json("version")
    (project.base / "link").symlink_to(project.root)
    git(project.root, "worktree", "add", "-q", project.base / "tree")
    git(project.base / "tree", "submodule", "update", "-q", "--init", "--checkout")
    nested = write(project.root / "plugins/one/pyproject.toml", "[project]\n").parent
    for folder in (
        project.base / "link",
        project.base / "tree",
        nested,
        project.checkout / "python",
    ):
        assert project.json("version", cwd=folder) == expected
    assert project.json("version", "--root", project.base / "link", cwd="/") == expected


def test_the_gitmodules_url_finds_a_checkout_elsewhere(project):
    (project.root / "deps").mkdir()
    git(project.root, "mv", SUBMODULE, "deps/fe")
    assert project.tool("headers").stdout == f"{project.root}/deps/fe/include\n"


@pytest.mark.slow
def test_a_project_that_pins_nothing(tmp_path):
    assert "cudnn_frontend init" in Project(tmp_path).tool("install", code=2).stderr
