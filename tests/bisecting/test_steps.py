"""`bisect` when a step is flaky, is killed, hangs, fails otherwise or is only slower."""

import signal
import time

import pytest

from bisections import arguments_of, assert_in_guide, ends, script, under

pytestmark = pytest.mark.slow

ALL = ("bisect", "1.20.0", "1.27.0")


def results_of(version, result):
    return [row["result"] for row in result["runs"] if row["frontend"] == version]


def test_one_failure_by_chance_blames_no_good_release(bare):
    command = script("exit(n >= 26 or (n, attempt) == (23, 1))")
    report = bare.tool(*ALL, *command).stdout
    assert "passes with 1.25.0, and fails with 1.26.0" in report
    assert "!=1.23.0" not in report
    assert_in_guide("taken for chance", report)


def test_unsteady_results_name_no_boundary_and_give_no_advice(bare):
    command = script("exit(n > 20 and attempt % 2)")
    done = bare.tool("bisect", "1.20.0", "1.21.0", "--json", *command, code=1)
    assert '"before": null' in done.stdout and '"after": null' in done.stdout
    assert "\nTo " not in done.stderr
    assert_in_guide("not steady", done.stderr)


def test_a_step_that_is_killed_is_tried_again(bare):
    killing = "if (n, attempt) == (21, 1): os.kill(os.getpid(), signal.SIGKILL)"
    result = bare.json(
        "bisect", "1.20.0", "1.22.0", *script(f"{killing}\nexit(n > 21)")
    )
    assert ends(result) == ("1.21.0", "1.22.0")
    assert results_of("1.21.0", result) == ["killed", *["passed"] * 3]


@pytest.mark.parametrize(
    ("name", "words"),
    [("SIGKILL", "killed (SIGKILL)"), ("SIGSEGV", "failed (SIGSEGV)")],
)
def test_a_signal_that_ends_every_run_is_the_failure(bare, name, words):
    command = script(f"if n > 20: os.kill(os.getpid(), signal.{name})")
    report = bare.tool("bisect", "1.20.0", "1.21.0", *command).stdout
    assert "passes with 1.20.0, and fails with 1.21.0" in report and words in report


def test_a_hang_is_a_failure_with_a_timeout(bare):
    command = script("if n > 20: time.sleep(600)")
    result = bare.json("bisect", "1.20.0", "1.21.0", "--timeout", "3", *command)
    assert ends(result) == ("1.20.0", "1.21.0")
    assert set(results_of("1.21.0", result)) == {"timed-out"}


TWO_FAILURES = """\
if n == 23: raise ImportError("cannot import name 'rope'")
if n >= 26: raise AssertionError(f"the error is 0.{n}{attempt} (too much)")
"""


def test_another_failure_is_not_blamed_and_the_printed_match_finds_ours(bare):
    done = bare.tool(*ALL, "--json", *script(TWO_FAILURES))
    assert '"failures_differ": true' in done.stdout
    assert "!=" not in done.stderr and "To find the commit" not in done.stderr
    assert_in_guide("The failures differ", done.stderr)

    command = done.stderr.partition("use --match:\n")[2]
    result = bare.json(*arguments_of(command))
    assert ends(result) == ("1.25.0", "1.26.0") and not result["failures_differ"]


def test_failures_that_differ_only_in_numbers_and_paths_are_one(bare):
    code = "assert n < 21, f'off by {n / 7} in {cudnn.__file__} at {hex(id(n))}'"
    assert not bare.json("bisect", "1.20.0", "1.22.0", *script(code))["failures_differ"]


def test_match_reads_the_whole_output_and_not_the_command(bare):
    code = "print('needle' if n == 21 else ''); print('hay\\n' * 99999); exit(n > 20)"
    words = ("--match", "needle", *script(code))
    assert ends(bare.json("bisect", "1.20.0", "1.21.0", *words)) == ("1.20.0", "1.21.0")
    message = bare.tool("bisect", "1.20.0", "1.22.0", *words, code=2).stderr
    assert "one whose failure matches --match" in message


def test_ctrl_c_prints_the_narrowed_command(bare):
    code = "if (n, attempt) == (25, 1): time.sleep(600)\nexit(n >= 26)"
    with bare.start(*ALL, *script(code)) as tool:
        while not (bare.base / "runs-25").exists():
            assert tool.poll() is None, tool.stdout.read()
            time.sleep(0.05)
        time.sleep(0.2)
        tool.send_signal(signal.SIGINT)
        output = tool.stdout.read()
    assert tool.returncode == 130
    assert_in_guide("not finished", output)
    command = output.partition("To go on:\n")[2].rpartition("interrupted")[0]
    assert ends(bare.json(*arguments_of(command))) == ("1.25.0", "1.26.0")


def test_a_metric_finds_a_slowdown(bare):
    code = "print(f'{(12 if n < 26 else 19) + attempt / 10} ms'); print(7, file=sys.stderr)"
    report = bare.tool(*ALL, "--metric", *script(code)).stdout
    assert_in_guide("The number is", report)
    assert "bisect v1.25.0 v1.26.0 --metric -- " in report


def test_a_metric_that_moves_twice_says_where_to_look_for_the_rest(bare):
    command = script("print({20: 10, 21: 13, 22: 20}[n])")
    report = bare.tool("bisect", "1.20.0", "1.22.0", "--metric", *command).stdout
    assert "The number is 13 with 1.21.0, and 20 with 1.22.0." in report
    assert "bisect 1.20.0 1.21.0 --metric" in under("rest of the move", report)[0]


@pytest.mark.parametrize(
    ("code", "text"),
    [
        ("print('done')", "last line holds no number: 'done'"),
        ("print('nan')", "last line holds no number"),
        ("print('1,234.5 ms')", "last line holds several numbers"),
        ("print('900 us' if n == 20 else '1.2 ms')", "and the same unit"),
        ("print(n); exit(n > 20)", "the command must pass at both ends"),
        ("print(n / 100 + attempt % 3)", "differ by no more than repeated runs do"),
    ],
)
def test_a_metric_that_cannot_be_used(bare, code, text):
    assert text in bare.tool(*ALL, "--metric", *script(code), code=2).stderr
