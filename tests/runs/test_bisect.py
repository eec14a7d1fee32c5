"""`bisect`, over releases, commits and backends."""

import platform
import re
import shlex
from pathlib import Path

import pytest

import downloads
from projects import (
    REPOSITORY,
    commit,
    git,
    pack,
    replace,
    run,
    snapshot,
    tiny_wheel,
    unzip,
    write,
)

pytestmark = pytest.mark.slow


def exits(expression):
    code = f"import cudnn; n = int(cudnn.__version__[2:4]); print('saw', n); exit({expression})"
    return "--", "python", "-c", code


def ends(result):
    return result["before"], result["after"]


@pytest.mark.parametrize(
    ("given", "expression", "expected"),
    [
        (("1.20.0", "latest"), "n >= 21", ("1.20.0", "1.21.0")),
        (("1.20.0", "1.27.0"), "n < 27", ("1.26.0", "1.27.0")),
        (("1.27", "lowest"), "n >= 23", ("1.22.0", "1.23.0")),
        (("pin", "latest"), "125 if n == 26 else n > 25", ("1.25.0", "1.27.0")),
    ],
)
def test_it_finds_a_break_or_a_fix_among_releases(host, given, expression, expected):
    result = host.json("bisect", *given, *exits(expression))
    assert ends(result) == expected
    tried = [each["frontend"] for each in result["runs"]]
    assert len(tried) == len(set(tried)) <= 6 and tried[:2] == [min(tried), max(tried)]


def test_it_ends_with_a_report_and_the_next_commands(host):
    (host.root / "uv.toml").unlink()
    done = host.tool("bisect", "1.20.0", "1.26.0", *exits("n >= 25"))
    report = done.stdout.partition("The command ")[2]
    assert report.startswith("passes with 1.23.0, and fails with 1.25.0.\n")
    assert "could not be tried: 1.24.0" in report and "ends:\n  | saw 25\n" in report
    assert f"bisect v1.23.0 v1.25.0 {shlex.join(exits('n >= 25'))}\n" in report
    assert 'accept = ">=1.22,<1.27,!=1.25.0,!=1.26.0"' in report
    assert "5 left to try, in about 3 steps" in done.stderr
    logs = dict(re.findall(r"(?m)^(\S+): .* The log is (.*)", done.stderr))
    assert len(logs) > 2 and all(
        f"saw {n[2:4]}" in Path(logs[n]).read_text() for n in logs
    )


def test_after_a_fix_it_offers_the_upgrade_and_a_floor(host):
    report = host.tool("bisect", "lowest", "1.26.0", *exits("n < 26")).stdout
    assert "pin 1.26.0 --refresh\n" in report and 'accept = ">=1.26.0,<1.27"' in report


@pytest.mark.parametrize(
    ("words", "text"),
    [
        (("1.20.0", "1.27.0", *exits("0")), "both ends give the same result"),
        (("1.20.0", "1.27.0", *exits("n")), "both ends give the same result"),
        (("1.20.0", "1.24.0", *exits("0")), "1.24.0: skipped"),
        (("1.20.0", "1.27.0", *exits("125 * (n == 20)")), "an end cannot be tried"),
        (("1.20.0", "accept", "--", "true"), "is 5 releases"),
        (("1.20.0", "--", "python", "x.py"), "required"),
        (("1.20.0", "1.27.0", "--", "no-such-program"), "cannot be started"),
    ],
)
def test_what_cannot_be_bisected(host, words, text):
    assert text in host.tool("bisect", *words, code=2).stderr


def history(repository, count, fixed_at):
    """Commits on top of v1.23.0 that change only Python."""
    git(repository, "checkout", "-q", "-b", "work", "v1.23.0")
    commits = []
    for number in range(count):
        write(repository / f"python/cudnn/step{number}.py", "")
        if number == fixed_at:
            replace(repository / "python/cudnn/greeting.py", "hello", "fixed")
        commits.append(commit(repository))
    return commits


IS_FIXED = ("--", "python", "-c", "import cudnn; exit(cudnn.GREETING != 'fixed')")


def test_sixteen_commits_of_python_compile_once_and_the_fix_can_be_added(
    by_revision, warm_cache
):
    host = by_revision.with_cached(warm_cache, "headers")
    commits = history(host.upstream, 16, fixed_at=11)
    done = host.tool("bisect", "1.23.0", "origin/HEAD", *IS_FIXED)
    assert f"fails with {commits[10]}, and passes with {commits[11]}" in done.stdout
    assert done.stderr.count("Building cuDNN frontend") == 1
    assert len(host.compiles()) == len(set(host.compiles())) > 0
    run("sh", "-c", done.stdout.splitlines()[-1], cwd=host.root, env=host.env())
    host.tool("run", *IS_FIXED)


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
        return (
            snapshot(warm.root),
            git(warm.checkout, "status", "-s"),
            git(warm.checkout, "reflog"),
        )

    before = state()
    assert ends(warm.json("bisect", "trunk", "v1.23.0", *IS_FIXED)) == (
        side[1],
        side[2],
    )
    assert state() == before


def test_a_change_on_the_old_ends_own_branch_is_not_blamed_on_the_other(warm):
    side = history(warm.checkout, 3, fixed_at=1)
    git(warm.checkout, "checkout", "-q", "-b", "trunk", "v1.23.0")
    commit(warm.checkout)
    commit(warm.checkout)
    assert ends(warm.json("bisect", "work", "trunk", *IS_FIXED)) == (side[0], side[1])


def test_after_a_break_in_the_newest_release_it_offers_the_commits_since(host):
    words = ("bisect", "1.25.0", "latest", "--root", host.root, *exits("n > 26"))
    assert (
        f"bisect v1.27.0 origin/HEAD --root={host.root} -- " in host.tool(*words).stdout
    )


def test_a_commit_that_does_not_compile_is_skipped(warm):
    git(warm.checkout, "checkout", "-q", "-b", "work")
    header, first = (
        warm.checkout / "include/cudnn_frontend.h",
        git(warm.checkout, "rev-parse", "@"),
    )
    replace(header, "return 42", "return nonsense")
    broken = commit(warm.checkout)
    replace(header, "return nonsense", "return 42")
    replace(warm.checkout / "python/cudnn/greeting.py", "hello", "fixed")
    last = commit(warm.checkout)
    result = warm.json("bisect", "v1.23.0", "work", *IS_FIXED)
    assert ends(result) == (first, last)
    assert result["runs"][-1] == {
        "frontend": broken,
        "backend": None,
        "exit_code": None,
    }


def test_it_bisects_backends(host):
    machine = platform.machine()
    for minor in range(20, 25):
        source = write(
            host.base / "b.c", f"int cudnnGetVersion(void) {{ return {minor}; }}"
        )
        run(
            "cc",
            "-shared",
            "-Wl,-soname,libcudnn.so.9",
            source,
            "-o",
            host.base / "b.so",
        )
        files = {"nvidia/cudnn/lib/libcudnn.so.9": (host.base / "b.so").read_bytes()}
        files = unzip(
            tiny_wheel(host.base, "nvidia-cudnn-cu13", f"9.{minor}.0.1", files=files)
        )
        wheel = next(name for name in files if name.endswith("/WHEEL"))
        files[wheel] = files[wheel].replace(b"-any", f"-linux_{machine}".encode())
        pack(files, host.links)
    code = "import ctypes, cudnn; exit(ctypes.CDLL('libcudnn.so.9').cudnnGetVersion() < 22)"
    done = host.tool("bisect", "--backend", "9.20", "9.24", "--", "python", "-c", code)
    assert "fails with 9.21.0.1, and passes with 9.22.0.1" in done.stdout
    assert 'supports(backend=">=9.22.0")' in done.stdout


def test_the_real_release_that_broke_the_statistics_layout_and_the_one_that_fixed_it(
    by_version,
):
    for version in ("1.26.0", "1.27.0", "1.28.0", "1.29.0", "1.30.0"):
        wheel = downloads.frontend_wheel(version)
        (links := by_version.base / "links").mkdir(exist_ok=True)
        (links / wheel.name).symlink_to(wheel)
    downloads.lay_out(by_version.venv.site, downloads.BACKEND, downloads.CUBLAS)
    command = (
        "--",
        "python",
        REPOSITORY / "tests/regressions.py",
        "stats-layout-refused",
    )
    broke = by_version.json(
        "bisect", "1.26.0", "1.28.0", *command, PIP_FIND_LINKS=links
    )
    fixed = by_version.json(
        "bisect", "1.28.0", "1.30.0", *command, PIP_FIND_LINKS=links
    )
    assert (ends(broke), ends(fixed)) == (("1.27.0", "1.28.0"), ("1.28.0", "1.29.0"))
