"""docs/running.md shows what its commands print, with real wheels."""

import re
import shlex

import pytest

import downloads
from projects import REPOSITORY, write
from shown_output import assert_shown

pytestmark = pytest.mark.slow
PAGE = "docs/running.md"
PROJECT = '[project]\nname = "mine"\ndependencies = ["nvidia-cudnn-frontend>=1.26.0"]\n'


def block_with(phrase):
    blocks = re.findall(
        r"(?ms)^```(?:bash|py)\n(.*?)^```", (REPOSITORY / PAGE).read_text()
    )
    return next(block for block in blocks if phrase in block)


def test_the_guide_shows_real_output(host):
    for version in ("1.26.0", "1.28.0"):
        for tiny in host.links.glob(f"*-{version}-*"):
            tiny.unlink()
        wheel = downloads.frontend_wheel(version)
        (host.links / wheel.name).symlink_to(wheel)
    write(host.root / "pyproject.toml", PROJECT)
    write(host.root / "smoke.py", block_with("FP8_E5M3"))

    def output_of(phrase, seconds):
        done = host.tool(*shlex.split(block_with(phrase))[1:], code=1)
        # No test measures time, so the table gets the seconds that the guide shows.
        return done.stderr + re.sub(r" \d+\.\d +", f" {seconds}      ", done.stdout)

    assert_shown(PAGE, "failed (exit 1)", output_of("smoke.py", "0.2"))
    assert_shown(PAGE, "never used", output_of("hello", "0.2"))
    assert_shown(PAGE, "timed out", output_of("time.sleep", "3.0"))
    done = host.tool(
        "run", "--json", "--frontend", "1.28.0", "--", "python", "smoke.py"
    )
    assert_shown(PAGE, '"ok": true', done.stdout)
