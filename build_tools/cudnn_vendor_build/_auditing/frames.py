"""The state of one function or module, while its code is worked through."""

import ast
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from .records import (
    Doubt,
    Edge,
    Evidence,
    Outcomes,
    Place,
    Probe,
    Raises,
    Slot,
    Unseen,
    Use,
    Visit,
)
from .values import EVERY, OBSCURE, Function, Releases, Value, either, union

if TYPE_CHECKING:
    from .program import Program

Execute = Callable[["Frame", Sequence[ast.stmt]], None]


@dataclass
class State:
    """What is known at one point of the code."""

    # These are the releases that can get here.
    reach: Releases
    # An attribute that was just assigned is here too, under a name such as "self.x".
    variables: dict[str, Value]
    # These are earlier conditions, such as `mode == 'fast'`, by their text.
    conditions: dict[str, Outcomes] = field(default_factory=dict)
    doubts: frozenset[Doubt] = frozenset()

    def fork(self, releases: Releases) -> "State":
        """Return a copy, for a path that only some releases take."""
        reach = self.reach & releases
        return State(reach, dict(self.variables), dict(self.conditions), self.doubts)

    def telling_conditions(self) -> dict[str, Outcomes]:
        """Return the conditions whose outcome is limited by the release."""
        return {it: self.conditions[it] for it in self.conditions if self.limits_of(it)}

    def limits_of(self, condition: str) -> Outcomes | None:
        """Return the outcomes of a condition, if the release limits them."""
        outcomes = self.conditions.get(condition)
        if outcomes and any(it & self.reach not in (0, self.reach) for it in outcomes):
            return outcomes
        return None

    def assumed(self) -> frozenset[tuple[str, bool]]:
        """Return the conditions whose outcome is known here, with that outcome."""
        return frozenset(
            (text, bool(outcomes.true_on))
            for text, outcomes in self.conditions.items()
            if not all(outcomes)
        )

    def refutes(self, assumed: frozenset[tuple[str, bool]]) -> bool:
        """Return whether some earlier conditions cannot have held on the way here."""
        known = self.assumed() if assumed else ()
        return any(_contradict(one, other) for one in assumed for other in known)


def _contradict(one: tuple[str, bool], other: tuple[str, bool]) -> bool:
    (text, outcome), (other_text, other_outcome) = one, other
    if text == other_text:
        return outcome != other_outcome
    # `mode == 'a'` and `mode == 'b'` are not both true.
    subject, equals, _ = text.partition(" == ")
    is_same_subject = bool(equals) and other_text.startswith(subject + equals)
    return is_same_subject and outcome and other_outcome


def joined(paths: Sequence[tuple[Value, Releases]]) -> Value:
    """Return the value after some paths, each with its releases, have met."""
    paths = [path for path in paths if path[1]] or paths
    if len({releases for _, releases in paths}) == 1:
        return either(value for value, _ in paths)
    return either(value.only(releases) for value, releases in paths)


def merged(states: list[State]) -> State:
    """Return the state after some paths have met."""
    live = [state for state in states if state.reach]
    if len(live) <= 1:
        return (live or states)[0]
    return State(
        union(state.reach for state in live),
        _merged_variables(live),
        _merged_conditions(live),
        frozenset.intersection(*(state.doubts for state in live)),
    )


def _merged_variables(states: list[State]) -> dict[str, Value]:
    variables = dict(states[0].variables)
    changed = {
        name: None
        for state in states[1:]
        for name, value in state.variables.items()
        if variables.get(name) is not value
    }
    for name in changed:
        holders = [state for state in states if name in state.variables]
        variables[name] = joined([(it.variables[name], it.reach) for it in holders])
    # On a path that did not assign an attribute, it has what other code gave it.
    for name in [name for name in variables if "." in name]:
        if not all(name in state.variables for state in states):
            del variables[name]
    return variables


def _merged_conditions(states: list[State]) -> dict[str, Outcomes]:
    reach = union(state.reach for state in states)
    conditions = {}
    for text in {text for state in states for text in state.conditions}:
        true_on = false_on = 0
        for state in states:
            outcomes = state.conditions.get(text, Outcomes(reach, reach))
            true_on |= outcomes.true_on & state.reach
            false_on |= outcomes.false_on & state.reach
        if true_on & false_on != reach:
            conditions[text] = Outcomes(true_on, false_on)
    return conditions


@dataclass
class Attempt:
    """The body of a `try`, and the ways in which it was seen to be left."""

    catches: frozenset[Raises]
    # An exception that is None comes from a `raise`.
    failures: list[tuple[Raises | None, State]] = field(default_factory=list)
    touches_frontend: bool = False


@dataclass(eq=False)
class Frame:
    """A function or a module that is being worked through."""

    program: "Program"
    visit: Visit
    state: State
    function: Function | None = None
    # The class whose body is being worked through.
    owner: ast.ClassDef | None = None
    global_names: set[str] = field(default_factory=set)
    attempts: list[Attempt] = field(default_factory=list)
    # Each of these has the states at a loop's `break` (True) and `continue` (False).
    loops: list[list[tuple[bool, State]]] = field(default_factory=list)
    # This is how often the present statement is repeated, by loops over constants.
    repeats: int = 1
    exits: list[State] = field(default_factory=list)
    results: list[tuple[Value, Releases]] = field(default_factory=list)
    yields: list[Value] = field(default_factory=list)

    def evaluate(self, node: ast.expr) -> Value:
        """Work through an expression, and return its value."""
        return self.program.evaluate(self, node)

    def evaluate_aside(self, node: ast.expr) -> Value:
        """Return the value of an annotation or a base. It leads to no other code."""
        state = self.state.fork(EVERY)
        visit = Visit(self.visit.node, self.visit.module)
        return replace(self, visit=visit, state=state, attempts=[]).evaluate(node)

    @contextmanager
    def only_on(self, releases: Releases) -> Iterator[None]:
        """Let only some releases through a block. The others pass it by."""
        others = self.state.reach & ~releases
        self.state.reach &= releases
        yield
        self.state.reach |= others

    def place(self, node: ast.AST) -> Place:
        """Return the line on which a node starts."""
        return Place(self.visit.module, getattr(node, "lineno", 1))

    @property
    def caught(self) -> frozenset[Raises]:
        """The exceptions that a `try` around the present statement catches."""
        return frozenset(it for attempt in self.attempts for it in attempt.catches)

    def use(self, use: Use) -> None:
        """Record a use, and send the releases that it fails on to their handler."""
        is_caught = use.raises in self.caught
        exposed = 0 if is_caught or self.state.doubts else self.state.reach
        self.visit.uses[use] = self.visit.uses.get(use, 0) | exposed
        if is_caught and self._is_a_trial(use):
            self.probe(Probe(use.place, use.name, use.keyword, use.needs_module))
        self.touch_frontend()
        self.fail(use.raises, self.program.api.lacking(use))

    def _is_a_trial(self, use: Use) -> bool:
        """Return whether a use whose failure is caught is made to learn if it works."""
        if use.raises in (Raises.IMPORT_ERROR, Raises.MODULE_NOT_FOUND):
            return True
        # `except TypeError` asks about a keyword. `except Exception` does not.
        return bool(use.keyword) and self.caught != frozenset(Raises)

    def cannot_see(self, node: ast.AST, what: str) -> None:
        """Record that something could not be worked out."""
        self.visit.unseen.add(Unseen(self.place(node), what))

    def probe(self, probe: Probe) -> None:
        """Record a probe."""
        self.visit.probes.append(probe)
        self.touch_frontend()

    def touch_frontend(self) -> None:
        """Record that the present statement has to do with the frontend."""
        self.visit.touches_frontend = True
        for attempt in self.attempts:
            attempt.touches_frontend = True

    def fail(self, raises: Raises, releases: Releases) -> None:
        """Record that some releases raise here, because they lack something.

        If nothing catches that, they go on, so that later uses are reported too.
        """
        releases &= self.state.reach
        if not releases or self.state.doubts:
            return
        for attempt in reversed(self.attempts):
            if raises in attempt.catches:
                attempt.failures.append((raises, self.state.fork(releases)))
                self.state.reach &= ~releases
                return
        self.visit.fails_on[raises] |= releases

    def stop(self, releases: Releases) -> None:
        """Record that the code itself raises here, on some releases."""
        if releases & self.state.reach and self.attempts:
            self.attempts[-1].failures.append((None, self.state.fork(releases)))
        self.state.reach &= ~releases

    def leads_to(
        self, target: Visit | Function, evidence: Evidence, releases: Releases
    ) -> None:
        """Record that other code may run from here."""
        reach = 0 if self.state.doubts else self.state.reach & releases
        self.visit.edges.append(Edge(target, evidence, reach))

    def runs(self, visit: Visit, releases: Releases) -> None:
        """Record that a function is called here, or that a module is imported."""
        failures_caught = union(visit.fails_on[each] for each in self.caught)
        self.leads_to(visit, Evidence.CALLED, releases & ~failures_caught)
        if visit.touches_frontend:
            self.touch_frontend()
        for raises, failing in list(visit.fails_on.items()):
            self.fail(raises, failing & releases)

    def store(self, slot: Slot, value: Value) -> None:
        """Record a value that other functions can read."""
        # Where a flag is set, the releases that get there are a gate's answer.
        if self.state.reach or value.is_flag:
            self.visit.stores.append((slot, value.only(self.state.reach)))

    def doubted(self, value: Value) -> Value:
        """Return a value that is assigned or returned here.

        Behind a check that was not understood, a flag is that check's answer.
        """
        if not any(doubt.visit is self.visit for doubt in self.state.doubts):
            return value
        return OBSCURE if value.is_flag else value

    def for_class_body(self, owner: ast.ClassDef) -> "Frame":
        """Return the frame for the body of a class that is defined here."""
        return replace(self, state=self.state.fork(self.state.reach), owner=owner)
