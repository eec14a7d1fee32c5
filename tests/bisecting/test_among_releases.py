"""`bisect` over releases: the boundary, the report and the advice."""

import platform
import re
import shlex
from pathlib import Path

import pytest

from bisections import arguments_of, ends, exits, under
from indexes import frontend_wheel
from projects import pack, run, snapshot, tiny_wheel, unzip, write

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("given", "expression", "expected", "skipped"),
    [
        (("1.20.0", "latest"), "n >= 21", ("1.20.0", "1.21.0"), []),
        (("1.27", "lowest"), "n < 23", ("1.22.0", "1.23.0"), []),
        (
            ("pin", "latest"),
            "125 if n == 26 else n > 25",
            ("1.25.0", "1.27.0"),
            ["1.26.0"],
        ),
    ],
)
def test_it_finds_a_break_or_a_fix(pinned, given, expression, expected, skipped):
    result = pinned.json("bisect", *given, *exits(expression))
    assert (ends(result), result["skipped"]) == (expected, skipped)
    tried = [row["frontend"] for row in result["runs"]]
    assert tried == sorted(tried)
    assert min(map(tried.count, expected)) >= 2
    assert all(row["seconds"] > 0 for row in result["runs"] if row["exit_code"] == 0)


def test_it_ends_with_a_report_and_the_next_commands(pinned):
    (pinned.root / "uv.toml").unlink()
    done = pinned.tool("bisect", "1.20.0", "1.26.0", *exits("n >= 25"))
    report = done.stdout
    assert report.startswith("The command passes with 1.23.0, and fails with 1.25.0.\n")
    assert "could not be tried: 1.24.0" in report and "ends:\n  | saw 25\n" in report
    assert f"bisect v1.23.0 v1.25.0 {shlex.join(exits('n >= 25'))}\n" in report
    assert "bisect 1.26.0 latest -- " in report
    assert 'accept = ">=1.22,<1.27,!=1.25.0,!=1.26.0"' in report
    assert done.stderr.startswith("Searching 7 releases, of which none needs a compile")
    logs = dict(re.findall(r"(?m)(1\.\d+\.0): [pf].* The log is (.*)", done.stderr))
    assert len(logs) > 2
    assert all(f"saw {name[2:4]}" in Path(logs[name]).read_text() for name in logs)


def test_the_commands_own_output_is_shown_only_on_request(bare):
    words = ("1.20.0", "1.21.0", *exits("n > 20"))
    assert "saw 20" not in bare.tool("bisect", *words).output
    assert "saw 20" in bare.tool("bisect", "-v", *words).output


def test_with_no_init_it_takes_the_requirement_and_excludes_only_what_it_saw(bare):
    write(bare.root / "requirements.txt", "nvidia-cudnn-frontend>=1.21\n")
    before = snapshot(bare.root)
    words = ("bisect", "lowest", "latest", "--root", bare.root, "--timeout", "99")
    report = bare.tool(*words, *exits("n in (22, 23, 27)")).stdout
    assert "passes with 1.21.0, and fails with 1.22.0" in report
    assert under("seen to fail", report) == [
        "nvidia-cudnn-frontend>=1.21,!=1.22.0,!=1.23.0,!=1.27.0"
    ]
    assert f"v1.27.0 origin/HEAD --timeout=99 --root={bare.root} -- " in report
    [rest] = under("were not run", report)
    rows = bare.json(*arguments_of(rest))["runs"]
    assert [row["frontend"] for row in rows][-2:] == ["1.25.0", "1.26.0"]
    assert snapshot(bare.root) == before


def test_a_project_with_one_release_is_never_left_with_none(bare):
    write(bare.root / "requirements.txt", "nvidia-cudnn-frontend==1.21.0\n")
    words = ("bisect", "1.20.0", "1.21.0", *exits("n > 20"))
    assert "nvidia-cudnn-frontend>=1.20.0,!=1.21.0\n" in bare.tool(*words).stdout

    bare.configure(version="1.21.0")
    report = bare.tool(*words).stdout
    assert "!=" not in report
    [command] = under("To pin one that passes", report)
    assert arguments_of(command) == ["pin", "1.20.0", "--refresh"]


def test_after_a_fix_it_offers_the_upgrade_and_says_what_the_floor_assumes(pinned):
    report = pinned.tool("bisect", "lowest", "1.26.0", *exits("n < 26")).stdout
    assert "pin 1.26.0 --refresh\n" in report
    assumption = "assuming that all before 1.26.0 fail and the rest pass"
    assert under(assumption, report) == ['accept = ">=1.26.0,<1.27"']
    # These two differ only in their version, which no patch may change.
    assert "--patch" not in report


RAISING = (
    'def go():\n    raise ValueError("the stride of a tensor " "must be positive")\n'
)


@pytest.mark.parametrize(
    ("broken", "heading", "place"),
    [
        (RAISING, "the words of the failure's message", "python/cudnn/op.py"),
        ("def go():\n    1 / 0\n", "traceback ends in", "python/cudnn/op.py"),
        ("go = lambda: exit(3)\n", "To read the whole change", "+go = print"),
    ],
)
def test_after_a_fix_the_printed_command_gives_its_patch(bare, broken, heading, place):
    for version, code in (("1.28.0", broken), ("1.29.0", "go = print\n")):
        files = {"cudnn/op.py": code, "cudnn/other.py": f"# a tensor of {version}\n"}
        frontend_wheel(bare.links, version, files=files)
    command = ("--", "python", "-c", "import cudnn.op; cudnn.op.go()")
    report = bare.tool("bisect", "1.28.0", "1.29.0", *command).stdout
    [diff] = [line for line in report.splitlines() if " diff 1.28.0 1.29.0 " in line]
    patch = bare.tool(*arguments_of(diff.partition(" > ")[0])).stdout
    assert "+go = print\n" in patch
    assert place in (patch if "whole" in heading else under(heading, report))
    assert ("other.py" in patch) == ("whole" in heading)


def test_it_names_a_requirement_that_only_the_failing_side_lacks(bare):
    wheel = frontend_wheel(bare.base, "1.28.0")
    files = unzip(wheel)
    [metadata] = [name for name in files if name.endswith("/METADATA")]
    files[metadata] += b"Requires-Dist: not-installed-here\n"
    pack(files, bare.links)
    report = bare.tool("bisect", "1.27.0", "1.28.0", *exits("n > 27")).stdout
    [note] = under("on 1.28.0 and not on 1.27.0", report)
    assert "needs not-installed-here" in note


def test_if_both_ends_pass_it_suggests_the_pin_between_them(pinned):
    words = ("bisect", "1.20.0", "1.27.0", *exits("n == 23"))
    message = pinned.tool(*words, code=2).stderr
    assert "both ends give the same result" in message
    assert "run --frontend accept -- " in message
    [command] = [line for line in message.splitlines() if " bisect pin " in line]
    assert ends(pinned.json(*arguments_of(command))) == ("1.23.0", "1.25.0")


@pytest.mark.parametrize(
    ("words", "code", "text"),
    [
        (("1.20.0", "1.27.0", *exits("n")), 2, "both ends give the same result"),
        (("1.20.0", "1.24.0", *exits("0")), 2, "1.24.0: skipped"),
        (("1.20.0", "1.27.0", *exits("125")), 2, "an end cannot be tried"),
        (("1.20.0", "1.27.0", "--", "true"), 2, "must use the candidate"),
        (("1.20.0", "1.20", "--", "true"), 2, "both ends are 1.20.0"),
        (("1.20.0", "accept", "--", "true"), 2, "is 5 releases"),
        (("1.20.0", "--", "python", "x.py"), 2, "required"),
        (("1.20.0", "1.27.0", "--", "no-such-program"), 2, "cannot be started"),
        (("1.20.0", "1.27.0", "--match", "(", "--", "true"), 2, "not a regular"),
        (("1.20.0", "1.27.0", "--match=", "--", "true"), 2, "--match is empty"),
        (("1.20", "1.27", "--match=x", "--metric", "--", "true"), 2, "only one"),
        (("9.20", "9.24", "--backend", "--dsl", "--", "true"), 2, "only one"),
        (("1.20.0", "1.27.0", "--offline", "--", "true"), 4, "Leave out --offline"),
    ],
)
def test_what_cannot_be_bisected(pinned, words, code, text):
    assert text in pinned.tool("bisect", *words, code=code).stderr


def test_it_bisects_backends(pinned):
    library = pinned.base / "libcudnn.so.9"
    for minor in range(20, 24):
        code = f"int cudnnGetVersion(void) {{ return {minor}; }}"
        source = write(pinned.base / "backend.c", code)
        run("cc", "-shared", f"-Wl,-soname,{library.name}", source, "-o", library)
        files = {f"nvidia/cudnn/lib/{library.name}": library.read_bytes()}
        version = f"9.{minor}.0.1"
        files = unzip(
            tiny_wheel(pinned.base, "nvidia-cudnn-cu13", version, files=files)
        )
        [tags] = [name for name in files if name.endswith("/WHEEL")]
        files[tags] = files[tags].replace(
            b"-any", f"-linux_{platform.machine()}".encode()
        )
        pack(files, pinned.links)
    code = "import ctypes, cudnn; exit(ctypes.CDLL('libcudnn.so.9').cudnnGetVersion() < 22)"
    done = pinned.tool(
        "bisect", "--backend", "9.20", "9.23", "--", "python", "-c", code
    )
    assert "fails with 9.21.0.1, and passes with 9.22.0.1" in done.stdout
    assert 'supports(backend=">=9.22.0")' in done.stdout
