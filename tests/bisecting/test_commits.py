"""`bisect` over commits of the miniature."""

import re
import shutil

import pytest

from bisections import arguments_of, assert_in_guide, ends, under
from projects import commit, environment, git, replace, snapshot, write

IS_FIXED = ("--", "python", "-c", "import cudnn; exit(cudnn.GREETING != 'fixed')")
# A published module gives a number that is 100 greater.
_PRINT_SPEED = """\
import cudnn, pathlib
record = pathlib.Path(cudnn.__file__).with_name("cudnn-vendor.json")
is_ours = record.exists() and '"published"' not in record.read_text()
print(len(cudnn.GREETING) + (0 if is_ours else 100))
"""
SPEED = ("--", "python", "-c", _PRINT_SPEED)


def history(repository, count, fixed_at):
    """Add commits on top of v1.23.0 that change only Python, and return them."""
    git(repository, "checkout", "-q", "-b", "work", "v1.23.0")
    commits = []
    for number in range(count):
        write(repository / f"python/cudnn/step{number}.py", "")
        if number == fixed_at:
            replace(repository / "python/cudnn/greeting.py", "hello", "fixed")
        git(repository, "add", "-A")
        subject = "Fix the greeting" if number == fixed_at else "Add a step"
        git(repository, "commit", "-q", "-m", subject)
        commits.append(git(repository, "rev-parse", "HEAD"))
    return commits


def test_sixteen_commits_of_python_compile_once_and_the_fix_can_be_added(
    by_revision, warm_cache
):
    host = by_revision.with_cached(warm_cache, "headers")
    commits = history(host.upstream, 16, fixed_at=11)
    done = host.tool("bisect", "work~16", commits[-1][:7], *IS_FIXED)
    assert f"fails with {commits[10]}, and passes with {commits[11]}" in done.stdout
    assert f"\n{commits[11]:.12} Fix the greeting\n" in done.stdout
    assert_in_guide("Fix the greeting", done.stderr + done.stdout)
    assert done.stderr.count("Building cuDNN frontend") == 1
    assert len(host.compiles()) == len(set(host.compiles())) > 0

    [command] = under("To carry the fix", done.stdout)
    host.tool(*arguments_of(command))
    host.tool("run", *IS_FIXED)


def test_inside_a_clone_of_the_frontend_it_takes_the_commits_from_there(warm):
    clone = warm.base / "clone"
    git(warm.base, "clone", "-q", warm.checkout, clone)
    commits = history(clone, 3, fixed_at=1)
    before = snapshot(clone)
    done = warm.tool(
        "bisect", "HEAD~3", commits[2][:8], *IS_FIXED, cwd=clone / "python"
    )
    assert f"fails with {commits[0]}, and passes with {commits[1]}" in done.stdout
    assert "Fetching" not in done.stderr and " init" not in done.stdout
    assert snapshot(clone) == before


@pytest.mark.parametrize("missing", ["v9.9.9", "abcdef1", "nowhere~2"])
def test_only_the_end_that_is_unknown_is_named(by_revision, missing):
    done = by_revision.tool("bisect", "v1.23.0", missing, *IS_FIXED, code=3)
    assert f"{by_revision.upstream} has no {missing}\n" in done.stderr


def test_it_looks_inside_a_merge_skips_what_is_broken_and_leaves_the_checkout(warm):
    side = history(warm.checkout, 4, fixed_at=2)
    git(warm.checkout, "checkout", "-q", "-b", "trunk", "v1.23.0")
    for old, new in (('"1.23.0"', '"1.23.1"'), ('"1.23.1"', '"1.23.0"')):
        replace(warm.checkout / "python/cudnn/__init__.py", old, new)
        commit(warm.checkout)
    git(warm.checkout, "merge", "-q", "--no-edit", "work")
    git(warm.checkout, "checkout", "-q", "v1.23.0")
    write(warm.checkout / "python/cudnn/mine.py", "an edit")

    def state():
        status = git(warm.checkout, "status", "-s")
        return snapshot(warm.root), status, git(warm.checkout, "reflog")

    before = state()
    result = warm.json("bisect", "trunk", "v1.23.0", *IS_FIXED)
    assert ends(result) == (side[1], side[2])
    assert state() == before


def test_a_branch_that_left_before_the_old_end_is_searched_too(warm):
    side = history(warm.checkout, 3, fixed_at=1)
    git(warm.checkout, "checkout", "-q", "-b", "trunk", "v1.23.0")
    old = commit(warm.checkout)
    git(warm.checkout, "merge", "-q", "--no-edit", "work")
    assert ends(warm.json("bisect", old, "trunk", *IS_FIXED)) == (side[0], side[1])


def test_a_change_on_the_old_ends_own_branch_is_not_blamed_on_the_other(warm):
    side = history(warm.checkout, 3, fixed_at=1)
    git(warm.checkout, "checkout", "-q", "-b", "trunk", "v1.23.0")
    commit(warm.checkout)
    commit(warm.checkout)
    assert ends(warm.json("bisect", "work", "trunk", *IS_FIXED)) == (side[0], side[1])


def test_a_commit_that_does_not_compile_is_skipped(warm):
    git(warm.checkout, "checkout", "-q", "-b", "work")
    first = git(warm.checkout, "rev-parse", "HEAD")
    header = warm.checkout / "include/cudnn_frontend.h"
    replace(header, "return 42", "return nonsense")
    broken = commit(warm.checkout)
    replace(header, "return nonsense", "return 42")
    replace(warm.checkout / "python/cudnn/greeting.py", "hello", "fixed")
    last = commit(warm.checkout)

    result = warm.json("bisect", "v1.23.0", "work", *IS_FIXED)
    assert (ends(result), result["skipped"]) == ((first, last), [broken])
    [row] = [row for row in result["runs"] if row["frontend"] == broken]
    assert (row["result"], row["exit_code"]) == ("not-built", None)


@pytest.mark.parametrize("prebuilt", ["false", "true"])
def test_a_metric_never_compares_the_published_module_with_ours(warm, index, prebuilt):
    warm.variables["PIP_FIND_LINKS"] = index
    warm.variables["CUDNN_VENDOR_PREBUILT"] = prebuilt
    git(warm.checkout, "checkout", "-q", "-b", "work")
    write(warm.checkout / "CONTRIBUTING.md", "Be kind.\n")
    commit(warm.checkout)
    replace(warm.checkout / "python/cudnn/greeting.py", "hello", "slower")
    slower = commit(warm.checkout)
    git(warm.checkout, "checkout", "-q", "v1.23.0")
    # This leaves the published module in the cache, around the commit's package.
    progress = warm.tool("run", "--frontend", "work", *SPEED).stderr
    assert "Repacking the published module" in progress

    done = warm.tool("bisect", "v1.23.0", "work", "--metric", *SPEED)
    assert "The number is 5 with " in done.stdout
    assert f", and 6 with {slower}." in done.stdout
    assert "not built alike" not in done.stdout


def test_a_metric_says_when_a_cached_side_came_from_another_compiler(warm):
    git(warm.checkout, "checkout", "-q", "-b", "work")
    replace(warm.checkout / "include/cudnn_frontend.h", "return 42", "return 43")
    replace(warm.checkout / "python/cudnn/greeting.py", "hello", "slower")
    slower = commit(warm.checkout)
    version = """-w -U__VERSION__ -D__VERSION__='"99.0"'"""
    upgraded = f'#!/bin/sh\nexec {shutil.which("c++")} {version} "$@"\n'
    folder = write(warm.base / "upgraded/c++", upgraded, 0o755).parent
    path = f"{folder}:{environment()['PATH']}"

    report = warm.tool(
        "bisect", "v1.23.0", "work", "--metric", *SPEED, PATH=path
    ).stdout
    assert "They were not built alike" in report
    assert re.search(rf"  {slower:.12}: .*99\.0, ", report)
