"""Work through a project's code once, for all releases at the same time.

Each module gets a visit. Each function gets one with unknown arguments, and one more
for each call whose arguments matter. A visit starts with every release: which of them
really get there is worked out afterwards, in `exposure`.
"""

import ast
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from . import arguments, calls, classes, expressions, fixtures, imports, statements
from .api import Api
from .arguments import Call
from .classes import ClassFacts
from .frames import Frame, State, joined, merged
from .lessons import Lessons
from .modules import Module, Modules
from .records import Edge, Visit
from .values import EVERY, NONE, UNKNOWN, Function, Releases, Value, either

_DEEPEST_CALL = 40
# A function is visited with new arguments until it has cost this many lines.
_MOST_LINES_OF_ONE_FUNCTION = 3000

_Given = tuple[tuple[str, Value], ...]


class Program:
    """One pass through the modules that are followed."""

    def __init__(self, modules: Modules, api: Api, lessons: Lessons) -> None:
        self.modules = modules
        self.api = api
        # This is what the pass before has found out.
        self.lessons = lessons
        self.visits: list[Visit] = []
        self.module_frames: dict[Module, Frame] = {}
        self.classes: dict[ast.ClassDef, ClassFacts] = {}
        self.subclasses: defaultdict[ast.ClassDef, list[ast.ClassDef]]
        self.subclasses = defaultdict(list)
        self.functions_named: defaultdict[str, list[Function]] = defaultdict(list)
        self.fixtures: list[tuple[str, Function]] = []
        # A decorator lets some functions run only on these releases.
        self.limits: dict[ast.AST, Releases] = {}
        # These modules were met, and passed over because they were not followed.
        self.passed_over: set[Module] = set()
        self._defined: list[Function] = []
        self._function_visits: dict[tuple[Function, _Given, bool], Visit] = {}
        self._lines_spent: Counter[ast.AST] = Counter()
        self._active: list[ast.AST] = []
        self._importing: set[Module] = set()
        self._finished: set[Module] = set()

    def visit_followed(self) -> None:
        """Visit each followed module that has had no visit, and all that it defines."""
        for module in list(self.modules.followed):
            self.visit_module(module)
            self._finished.add(module)
        while self._defined:
            waiting, self._defined = self._defined, []
            for function in waiting:
                self.visit_function(function)

    def has_visited_all(self) -> bool:
        """Return whether each followed module has had its visit."""
        return not self._defined and self._finished >= self.modules.followed.keys()

    def link_methods(self) -> None:
        """Lead from each class to its methods, once all constructors are known."""
        for facts in list(self.classes.values()):
            facts.visit.edges += classes.edges_to_members(self, facts)
        for visit in list(self.visits):
            visit.edges = [edge for it in visit.edges for edge in self._resolved(it)]

    def evaluate(self, frame: Frame, node: ast.expr) -> Value:
        """Work through an expression, and return its value."""
        return expressions.evaluate(frame, node)

    def call(self, frame: Frame, callee: Value, given: Call) -> Value:
        """Work through a call, and return its result."""
        return calls.call(frame, callee, given)

    def family_of(self, node: ast.ClassDef) -> list[ast.ClassDef]:
        """Return a class, and the known classes that derive from it."""
        family = [node]
        for member in family:
            family += (each for each in self.subclasses[member] if each not in family)
        return family

    def resolved(self, value: Value) -> Value:
        """Return a value with its imported names looked up, wherever they are from."""
        return imports.resolved(self, value, in_any_module=True)

    def define(self, function: Function) -> None:
        """Note a function, which is to be visited even if nothing calls it."""
        if function.module not in self.modules.followed:
            self.passed_over.add(function.module)
        else:
            self._defined.append(function)
            if not function.enclosing and not isinstance(function.node, ast.Lambda):
                self.functions_named[function.node.name].append(function)
                if fixtures.decorator_of(function):
                    self.fixtures.append((function.node.name, function))

    def visit_module(self, module: Module) -> Frame:
        """Return a module's frame. In a circular import it is not yet complete."""
        package = self.modules.package_of(module)
        if package and package in self.modules.followed:
            self.visit_module(package)
        if module in self.module_frames:
            return self.module_frames[module]
        tree = module.tree
        frame = self.module_frames[module] = self._new_frame(tree, module)
        self._importing.add(module)
        with self._working_through(frame):
            statements.execute(frame, tree.body)
        self._importing.remove(module)
        frame.visit.returns_on = frame.state.reach
        frame.visit.doubts = frame.state.doubts
        statements.limit_definitions(frame)
        return frame

    def visit_function(self, function: Function, given: _Given = ()) -> Visit:
        """Return the visit of a function with some of its arguments."""
        function = replace(function, receiver=None, is_guess=False)
        # During its import, a module still lacks some of its names.
        key = (function, given, function.module in self._importing)
        if key not in self._function_visits:
            frame = self._new_frame(function.node, function.module)
            frame.function = function
            self._function_visits[key] = frame.visit
            self._lines_spent[function.node] += arguments.length_of(function)
            with self._working_through(frame):
                self._work_through_function(frame, function, given)
        return self._function_visits[key]

    def is_too_deep(self) -> bool:
        """Return whether too many calls are being followed at once."""
        return len(self._active) > _DEEPEST_CALL

    def can_visit_again(self, function: Function) -> bool:
        """Return whether a function may have one more visit, with new arguments."""
        is_cheap = self._lines_spent[function.node] < _MOST_LINES_OF_ONE_FUNCTION
        return is_cheap and function.node not in self._active

    def _new_frame(self, node: ast.AST, module: Module) -> Frame:
        self.visits.append(Visit(node, module))
        return Frame(self, self.visits[-1], State(EVERY, {}))

    @contextmanager
    def _working_through(self, frame: Frame) -> Iterator[None]:
        self._active.append(frame.visit.node)
        try:
            yield
        except RecursionError:
            frame.cannot_see(frame.visit.node, "this code is nested too deeply")
        finally:
            self._active.pop()

    def _work_through_function(
        self, frame: Frame, function: Function, given: _Given
    ) -> None:
        node = function.node
        limit = self.limits.get(node, EVERY)
        frame.state = State(limit, arguments.unknown(frame, function) | dict(given))
        if isinstance(node, ast.Lambda):
            statements.leave(frame, frame.evaluate(node.body))
        else:
            fixtures.set_up(frame, function)
            statements.execute(frame, node.body)
            if frame.state.reach or not frame.exits:
                statements.leave(frame, NONE)
        # An inner function reads its variables from this state.
        frame.state = merged(frame.exits)

        visit = frame.visit
        visit.returns_on = frame.state.reach | ~limit
        visit.doubts = frame.state.doubts
        visit.conditions = frame.state.telling_conditions()
        results = frame.results
        if limit != EVERY:
            results = [*results, (UNKNOWN, ~limit)]
        visit.result = either(frame.yields) if frame.yields else joined(results)

    def _resolved(self, edge: Edge) -> Iterator[Edge]:
        """Yield an edge with a visit for its target, unless that is of no interest."""
        if isinstance(edge.target, Visit):
            yield edge
            return
        function = replace(edge.target, receiver=None, is_guess=False)
        if visit := self._function_visits.get((function, (), False)):
            yield edge._replace(target=visit)
