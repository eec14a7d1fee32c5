"""Find the names that a `__getattr__` serves, and those that go into `globals()`."""

import ast
from collections import ChainMap
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from .evaluation import (
    UNDECIDED,
    Bundle,
    Expressions,
    LookUpError,
    Variables,
    combined,
    is_collection,
)
from .outlines import Binding, Form, Outline, Reference, absolute

# No table has this key, so a `__getattr__` that serves it may serve anything.
_NO_NAME = "<no name>"
_DEEPEST_CALL = 5
_SYS_MODULES = Reference("sys", ("modules",))


@dataclass(frozen=True)
class _Returned:
    value: Any


class ModuleCode(Expressions):
    """A module's statements, followed as far as its constants decide them."""

    def __init__(self, module: str, package: str, body: list[ast.stmt]) -> None:
        super().__init__(module, package)
        self._variables: Variables = {"__name__": module, "__package__": package}
        self._globals: dict[Any, Any] = {}
        self._optional_globals: set[str] = set()
        self._aliases: dict[str, str] = {}
        self._depth = 0
        for statement in body:
            with suppress(LookUpError):
                self._step(statement, self._variables)
        self._stored_at_import = dict(self._globals)
        # These are the modules that the import puts into `sys.modules`.
        self.aliases = tuple(self._aliases.items())

    def stored(self) -> Outline:
        """Return the names that the import puts into `globals()`."""
        values = self._stored_at_import
        names = {name: _entry(values[name]) for name in values if isinstance(name, str)}
        names.update(dict.fromkeys(self._optional_globals, Binding(Form.OPTIONAL)))
        return Outline(names, binds_more=UNDECIDED in values)

    def served_by(self, hook: ast.FunctionDef) -> Outline:
        """Return the names that a module's or a class's `__getattr__` serves."""
        serves_more = self._ask(hook, _NO_NAME) is not None
        candidates = {*_strings_in(tuple(self._variables.values()))}
        for node in ast.walk(hook):
            if isinstance(node, ast.Constant) and isinstance(node.value, str):
                candidates.add(node.value)

        names = {}
        for name in sorted(filter(str.isidentifier, candidates)):
            answer = self._ask(hook, name)
            if answer and not (serves_more and answer.value is UNDECIDED):
                names[name] = _entry(answer.value)
        return Outline(names, serves_more=serves_more)

    def listed_for(self, factory: ast.Call) -> Outline:
        """Return the names in the table from which a call makes a `__getattr__`."""
        names = {}
        for argument in factory.args:
            table = self.value(argument, self._variables)
            for row in table.items() if isinstance(table, dict) else ():
                match row:
                    case str(name), (str(module), str(attribute)):
                        origin = Reference(absolute(module, self.package))
                        names[name] = Binding(Form.LINK, origin.child(attribute))
        return Outline(names, serves_more=True)

    def store(self, table: Any, key: Any, value: Any) -> None:
        """Follow `table[key] = value`, and note a second name for a module."""
        super().store(table, key, value)
        is_module = isinstance(value, Reference) and not value.path
        if table == _SYS_MODULES and isinstance(key, str) and is_module:
            self._aliases[key] = value.module

    def call_own(self, function: Any, arguments: list[Any]) -> Any:
        """Return what a call of one of the module's functions gives."""
        if function == Reference(self.module, ("globals",)):
            return self._globals
        if isinstance(function, Bundle):
            return function
        if not isinstance(function, ast.FunctionDef) or self._depth == _DEEPEST_CALL:
            return UNDECIDED
        names = [parameter.arg for parameter in function.args.args]
        given = dict.fromkeys(names, UNDECIDED)
        given.update(zip(names, arguments, strict=False))
        self._depth += 1
        try:
            result = self._follow(function.body, ChainMap(given, self._variables))
        finally:
            self._depth -= 1
        return result.value if result else None

    def _ask(self, hook: ast.FunctionDef, name: str) -> _Returned | None:
        """Return what a hook gives for a name, or None if it raises."""
        self._globals = {UNDECIDED: UNDECIDED}
        is_method = len(hook.args.args) > 1
        arguments = [UNDECIDED, name] if is_method else [name]
        try:
            return _Returned(self.call_own(hook, arguments))
        except LookUpError:
            return None

    def _follow(self, body: list[ast.stmt], variables: Variables) -> _Returned | None:
        for statement in body:
            if result := self._step(statement, variables):
                return result
        return None

    def _step(self, node: ast.stmt, variables: Variables) -> _Returned | None:
        match node:
            case ast.Return(value=value):
                return _Returned(self.value(value, variables) if value else None)
            case ast.Raise():
                raise LookUpError
            case ast.If():
                return self._branch(node, variables)
            case ast.For():
                return self._loop(node, variables)
            case ast.Try():
                return self._attempt(node, variables)
            case ast.With():
                return self._follow(node.body, variables)
            case ast.While() | ast.Match():
                return self._pass_over(node, variables)
        self._bind(node, variables)
        return None

    def _bind(self, node: ast.stmt, variables: Variables) -> None:
        match node:
            case ast.Assign(targets=targets, value=value):
                for target in targets:
                    self.assign(target, self.value(value, variables), variables)
            case ast.AnnAssign(target=target, value=ast.expr() as value):
                self.assign(target, self.value(value, variables), variables)
            case ast.AugAssign(target=target, value=value):
                before = self.value(target, variables)
                after = combined(before, self.value(value, variables))
                self.assign(target, after, variables)
            case ast.Import() | ast.ImportFrom():
                variables.update(imported_by(node, self.package))
            case ast.FunctionDef():
                variables[node.name] = node
            case ast.ClassDef() if self._depth:
                names: dict[str, Any] = {}
                self._follow(node.body, ChainMap(names, variables))
                variables[node.name] = UNDECIDED if node.bases else Bundle(names)
            case ast.Expr(value=value):
                self.value(value, variables)
                _forget_grown_sequence(value, variables)

    def _branch(self, node: ast.If, variables: Variables) -> _Returned | None:
        truth = self.truth(node.test, variables)
        if truth is not UNDECIDED:
            return self._follow(node.body if truth else node.orelse, variables)
        # Such a test refuses a name only for want of a requirement.
        if isinstance(node.body[-1], ast.Raise):
            return self._follow(node.orelse, variables)
        if not self._depth and _is_only_for_hasattr(node):
            self._copy_optional_names(node.body, variables)
            return None
        return self._pass_over(node, variables)

    def _copy_optional_names(self, body: list[ast.stmt], variables: Variables) -> None:
        before = set(self._globals)
        self._follow(body, variables)
        self._optional_globals |= self._globals.keys() - before - {UNDECIDED}

    def _loop(self, node: ast.For, variables: Variables) -> _Returned | None:
        items = self.value(node.iter, variables)
        if not is_collection(items):
            return self._pass_over(node, variables)
        for item in tuple(items):
            self.assign(node.target, item, variables)
            if result := self._follow(node.body, variables):
                return result
        return None

    def _attempt(self, node: ast.Try, variables: Variables) -> _Returned | None:
        try:
            return self._follow([*node.body, *node.orelse], variables)
        except LookUpError:
            if not node.handlers:
                raise
            return self._follow(node.handlers[0].body, variables)

    def _pass_over(self, node: ast.stmt, variables: Variables) -> _Returned | None:
        """Forget all that a statement may change, since its course is not known."""
        result = None
        for inner in ast.walk(node):
            match inner:
                case ast.Return():
                    result = _Returned(UNDECIDED)
                case ast.Name(id=name, ctx=ast.Store()):
                    variables[name] = UNDECIDED
                case (
                    ast.Subscript(value=owner, ctx=ast.Store())
                    | ast.Attribute(value=owner, attr="update" | "setdefault")
                ):
                    table = self.value(owner, variables)
                    if isinstance(table, dict):
                        table[UNDECIDED] = UNDECIDED
                case ast.Call():
                    _forget_grown_sequence(inner, variables)
        return result


def imported_by(
    node: ast.Import | ast.ImportFrom, package: str
) -> Iterator[tuple[str, Reference]]:
    """Yield each name that an import binds, with what it stands for."""
    for alias in node.names:
        if isinstance(node, ast.ImportFrom):
            origin = absolute("." * node.level + (node.module or ""), package)
            yield alias.asname or alias.name, Reference(origin, (alias.name,))
        elif alias.asname:
            yield alias.asname, Reference(alias.name)
        else:
            top = alias.name.partition(".")[0]
            yield top, Reference(top)


def _is_only_for_hasattr(node: ast.If) -> bool:
    """Return whether this is an `if hasattr(...)` with no `else`."""
    return ast.unparse(node.test).startswith("hasattr(") and not node.orelse


def _forget_grown_sequence(node: ast.expr, variables: Variables) -> None:
    """Note that a list or a set has more items, after a call such as `append`."""
    match node:
        case ast.Call(func=ast.Attribute(value=ast.Name(id=name), attr=method)):
            grows = method in ("append", "extend", "insert", "add", "update")
            if grows and type(variables.get(name)) is tuple:
                variables[name] += (UNDECIDED,)


def _strings_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif is_collection(value):
        for item in value.items() if isinstance(value, dict) else value:
            yield from _strings_in(item)


def _entry(value: Any) -> Binding:
    if isinstance(value, Reference):
        return Binding(Form.LAZY, value)
    if isinstance(value, Bundle):
        names = {name: _entry(member) for name, member in value.names.items()}
        members = Outline(names, serves_more="__getattr__" in names)
        return Binding(Form.VALUE, members=members)
    return Binding(Form.OPAQUE)
