"""Two commands that change a project at once end as if one had waited for the other."""

import itertools
import random
import time
from pathlib import Path

import pytest

from projects import GREETING_PATCH, SavedFolder, git, replace, snapshot, write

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
    scene = SavedFolder(project.root, tmp_path_factory)

    def words(command):
        # The two need not share a cache.
        cache = project.base / f"cache{pair.index(command)}"
        return [*command.split(), "--offline", f"--cache-dir={cache}"]

    def state():
        return snapshot(project.root), git(project.root, "submodule", "status")

    def in_turn(order):
        scene.restore()
        for command in order:
            project.tool(*words(command))
        return state()

    def at_once(order, delay):
        scene.restore()
        first = project.start(*words(order[0]))
        time.sleep(delay)
        second = project.start(*words(order[1]))
        said = [first.communicate()[0], second.communicate()[0]]
        assert (first.returncode, second.returncode) == (0, 0), said
        return state()

    orders = (pair, pair[::-1])
    allowed = [in_turn(order) for order in orders]
    delays = random.Random(str(pair))
    for order in orders:
        assert at_once(order, delays.uniform(0, 0.1)) in allowed
