"""Work out the releases on which each piece of code can run.

A function that the project calls runs where its callers do. One that it only hands
on runs where that happens. Any other is taken for an entry point, which runs wherever
it is defined. Modules and classes are treated alike.
"""

import ast
from collections import defaultdict

from .program import Program
from .records import Evidence, Visit
from .values import EVERY, Releases


def of_visits(program: Program) -> dict[Visit, Releases]:
    """Return the releases that can get to each visit."""
    if not program.visits:
        return {}
    start = Visit(ast.Module([], []), program.visits[0].module)
    edges = {visit: _edges_from(visit) for visit in program.visits}
    edges[start] = []
    for module, frame in program.module_frames.items():
        # Python imports a module's package first.
        parent = program.modules.package_of(module)
        package = program.module_frames.get(parent) if parent else None
        source = package.visit if package else start
        edges[source].append((frame.visit, Evidence.DEFINED, source.returns_on))

    strongest: defaultdict[ast.AST, Evidence] = defaultdict(lambda: Evidence.DEFINED)
    for source, outgoing in edges.items():
        for target, evidence, _ in outgoing:
            if target.node is not source.node:
                strongest[target.node] = max(strongest[target.node], evidence)

    reach = _spread(start, edges, strongest)
    # Functions that only call each other have no caller outside, and so are entries.
    while cycle := _entries_of_cycles(edges, reach):
        for node in cycle:
            strongest[node] = Evidence.DEFINED
        reach = _spread(start, edges, strongest)
    del reach[start]
    return reach


_Edges = dict[Visit, list[tuple[Visit, Evidence, Releases]]]


def _edges_from(visit: Visit) -> list[tuple[Visit, Evidence, Releases]]:
    """Return the ways out of a visit. A test's gates do nothing for the users."""
    return [
        (edge.target, edge.evidence, edge.releases)
        for edge in dict.fromkeys(visit.edges)
        if isinstance(edge.target, Visit)
        and (edge.target.module.is_test or not visit.module.is_test)
    ]


def _spread(
    start: Visit, edges: _Edges, strongest: dict[ast.AST, Evidence]
) -> dict[Visit, Releases]:
    reach = {start: EVERY}
    waiting = [start]
    while waiting:
        source = waiting.pop()
        for target, evidence, releases in edges.get(source, ()):
            if evidence < strongest[target.node]:
                continue
            wider = reach.get(target, 0) | reach[source] & releases
            if wider != reach.get(target):
                reach[target] = wider
                waiting.append(target)
    return reach


def _entries_of_cycles(edges: _Edges, reach: dict[Visit, Releases]) -> list[ast.AST]:
    """Return some code that is defined in what was reached, and was not reached itself.

    Of each group that calls within itself, only the first is returned, with
    preference for a public name. The rest may be behind its gates.
    """
    reached = {visit.node for visit in reach}
    missed = [
        target
        for source in reach
        for target, evidence, _ in edges.get(source, ())
        if evidence is Evidence.DEFINED and target.node not in reached
    ]
    missed.sort(key=lambda visit: getattr(visit.node, "name", "").startswith("_"))
    below = {visit: _all_below(visit, edges, reached) for visit in missed}
    entries: list[ast.AST] = []
    taken: set[ast.AST] = set()
    for visit in missed:
        above = (it for it in missed if visit.node in below[it])
        is_at_the_top = all(it.node in below[visit] for it in above)
        if is_at_the_top and visit.node not in taken:
            entries.append(visit.node)
            taken |= below[visit]
    return entries


def _all_below(top: Visit, edges: _Edges, reached: set[ast.AST]) -> set[ast.AST]:
    found = {top}
    waiting = [top]
    while waiting:
        for target, _, _ in edges.get(waiting.pop(), ()):
            if target not in found and target.node not in reached:
                found.add(target)
                waiting.append(target)
    return {visit.node for visit in found}
