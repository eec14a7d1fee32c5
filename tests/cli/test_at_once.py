"""Two commands that change a project at once end as if one had waited for the other."""

import itertools
import random
import time
from pathlib import Path

import pytest

from projects import GREETING_PATCH, git, replace, run, snapshot, write

COMMANDS = (
    "patch save a",
    "patch save b",
    "patch add c.diff",
    "patch edit d",
    "pin 1.31.0 --refresh",
    "pin 1.22.0 --refresh",
    "init --shim mine",
)
ALL = list(itertools.combinations(COMMANDS, 2))
PAIRS = [ALL[0], *random.Random(7).sample(ALL[1:], 5)]


@pytest.mark.parametrize("pair", PAIRS, ids=" | ".join)
def test_a_pair(project, tmp_path_factory, pair):
    for name in "ab":
        folder = Path(project.tool("patch", "edit", name).stdout.strip())
        write(folder / f"python/cudnn/{name}.py", "VALUE = 'saved'\n")
        project.tool("patch", "save", name, "--offline")
    for name in "ab":
        replace(folder.with_name(name) / f"python/cudnn/{name}.py", "saved", "edited")
    write(project.root / "c.diff", GREETING_PATCH)
    write(project.root / "mine/__init__.py", "")
    scene = tmp_path_factory.mktemp("saved") / "scene"
    run("cp", "-a", project.root, scene)

    def outcome(order, delay=None):
        run("find", project.root, "-mindepth", "1", "-delete")
        run("cp", "-a", f"{scene}/.", project.root)
        running = {}
        for number, command in enumerate(order):  # they need not share a cache
            cache = f"--cache-dir={project.base}/cache{number}"
            running[command] = project.start(*command.split(), "--offline", cache)
            running[command].wait() if delay is None else time.sleep(delay)
        said = {command: each.communicate()[0] for command, each in running.items()}
        assert [each.returncode for each in running.values()] == [0, 0], said
        return snapshot(project.root), git(project.root, "submodule", "status")

    in_turn, delays = [outcome(pair), outcome(pair[::-1])], random.Random(str(pair))
    for order in (pair, pair[::-1]):
        assert outcome(order, delays.uniform(0, 0.1)) in in_turn
