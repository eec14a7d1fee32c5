"""Read a project's code, and return its uses of the frontend and its gates."""

import gc
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from . import exposure, files, lessons, users
from .api import Api
from .coverage import Coverage
from .lessons import Lessons
from .modules import Module, Modules
from .program import Program
from .records import BackendCheck, Check, Probe, Unseen, Use
from .values import Releases

# The second pass sees a gate in an attribute, and the third one made from that.
_MOST_PASSES = 3
# Each call in the audited code takes some dozens of our own.
_RECURSION_LIMIT = 5000
_RARE_COLLECTIONS = (200_000, 50, 1000)
# In more code than this, a file is parsed only if it can bear on the result.
_MOST_BYTES_PARSED_IN_FULL = 1_000_000


class Analysis(NamedTuple):
    """What some code does with the frontend, apart from its ignored lines."""

    # Each use has the releases that can get there, and that no gate keeps away.
    uses: dict[Use, Releases]
    probes: list[Probe]
    checks: list[Check | BackendCheck]
    unseen: list[Unseen]
    unparsed: list[Module]


def of_files(paths: Sequence[Path], audited: Sequence[Path], api: Api) -> Analysis:
    """Analyse the files under some paths. The project around them supplies gates."""
    around = [file for path in paths for file in files.around(path)]
    sources = dict.fromkeys([*audited, *around])
    modules = Modules(path for path in sources if not files.is_shim(path))
    wanted = set(audited)
    with _room_to_work():
        program = _worked_through(modules, api)
        reach = exposure.of_visits(program)
        unparsed = _unparsed([it for it in modules.all if it.path in wanted])

    def is_wanted(record: Use | Probe | Check | BackendCheck | Unseen) -> bool:
        module, line = record.place
        return module.path in wanted and line not in module.ignored_lines

    probes = [probe for visit in program.visits for probe in visit.probes]
    coverage = Coverage(api, probes)
    uses: dict[Use, Releases] = {}
    for visit in program.visits:
        for use in filter(is_wanted, visit.uses):
            exposed = visit.uses[use] & reach.get(visit, 0)
            if exposed & api.lacking(use):
                exposed &= ~coverage.of_use(use)
            uses[use] = uses.get(use, 0) | exposed
    checks = [check for visit in program.visits for check in visit.checks]
    unseen = {each for visit in reach if reach[visit] for each in visit.unseen}
    return Analysis(
        uses,
        [probe for probe in dict.fromkeys(probes) if is_wanted(probe)],
        [*filter(is_wanted, checks)],
        [*filter(is_wanted, unseen)],
        unparsed,
    )


def _worked_through(modules: Modules, api: Api) -> Program:
    """Make passes through the code, until one teaches nothing new."""
    learnt = Lessons()
    for _ in range(_MOST_PASSES):
        program = Program(modules, api, learnt)
        while not program.has_visited_all():
            program.visit_followed()
            users.follow(program)
        program.link_methods()
        learnt = lessons.of_visits(program.visits)
        has_missed_a_module = not program.passed_over.isdisjoint(modules.followed)
        if learnt == program.lessons and not has_missed_a_module:
            break
    return program


def _unparsed(modules: list[Module]) -> list[Module]:
    """Return the modules that are known not to parse. In a small project, try all."""
    if sum(module.size for module in modules) <= _MOST_BYTES_PARSED_IN_FULL:
        for module in modules:
            _ = module.tree  # This parses it, and records any fault.
    return [module for module in modules if module.fault]


@contextmanager
def _room_to_work() -> Iterator[None]:
    """Allow deep calls, and keep the collector from rescanning the syntax trees."""
    limit, thresholds = sys.getrecursionlimit(), gc.get_threshold()
    sys.setrecursionlimit(max(limit, _RECURSION_LIMIT))
    gc.set_threshold(*_RARE_COLLECTIONS)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
        sys.setrecursionlimit(limit)
