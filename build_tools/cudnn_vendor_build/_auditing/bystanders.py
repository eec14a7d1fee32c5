"""Find the functions that a later pass need not read again.

In a large module, most have nothing to do with the frontend, however indirectly.
"""

import ast
from collections import defaultdict

from .lessons import Lessons
from .program import Program
from .records import Visit


def of_pass(program: Program, learnt: Lessons) -> set[ast.AST]:
    """Return the functions that neither lead to the frontend nor name what does."""
    involved = _involved(program.visits)
    words = {getattr(node, "name", "") for node in involved} | learnt.stored.keys()
    words = {word for word in words if not word.startswith("__")}
    for frame in program.module_frames.values():
        words |= {name for name, it in frame.state.variables.items() if it.is_telling}
    return {
        function.node
        for functions in program.functions_named.values()
        for function in functions
        if function.node not in involved
        and words.isdisjoint(function.module.words_in(function.node))
        # A constructor may raise for the sake of the other methods.
        and function.owner not in involved
    }


def _involved(visits: list[Visit]) -> set[ast.AST]:
    """Return the code that touches the frontend, and all that leads to it."""
    sources: defaultdict[ast.AST, set[ast.AST]] = defaultdict(set)
    for visit in visits:
        for edge in visit.edges:
            sources[edge.target.node].add(visit.node)
    involved = {visit.node for visit in visits if visit.touches_frontend}
    waiting = list(involved)
    while waiting:
        found = sources[waiting.pop()] - involved
        involved |= found
        waiting += found
    return involved
