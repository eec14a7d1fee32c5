"""Find the frontend's names that some Python code uses, from its source. Nothing is run."""

import ast
import os
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from cudnn_vendor import _files
from cudnn_vendor._checkouts import is_checkout

from .._project import shims
from .._system.errors import SettingsError
from .scopes import FUNCTIONS, parse, strings

_RETURN_THE_MODULE = ("import_cudnn_frontend", "require")
_GATES = ("supports", "require", "requires_frontend")
# With this many arguments, each copes with a name that is absent.
_LOOKUPS = {"hasattr": 2, "getattr": 3, "get_symbol": 2, "import_module": 2}
_MOST = 64  # values of one variable. Each `x = x.name` would double them
_SKIPPED = ("__pycache__", "site-packages", "node_modules", shims.MODULE)
Slot = tuple[ast.AST, str]  # a variable: its function or module, and its name


class Call(NamedTuple):
    positional: int
    keywords: frozenset[str]
    complete: bool  # False if * or ** may pass more than we can see


class Use(NamedTuple):
    file: str
    line: int
    name: str  # dotted, from `cudnn`
    call: Call | None = None
    asked: bool = False  # a gate or a default copes with its absence
    keyword_lines: tuple[tuple[str, int], ...] = ()


class Shared(NamedTuple):
    """The frontend's names that each function returns, and each global variable holds."""

    returns: dict[str, set[str]]
    variables: dict[str, set[str]]


def find(paths: list[str]) -> tuple[list[Use], list[str]]:
    """The uses under some files and folders, and the files that could not be parsed."""
    files = dict.fromkeys(file for path in paths for file in _python_files(path))
    modules: dict[str, ast.Module | None] = {}
    # Frameworks hand the module and its functions out through helpers and variables of their own.
    shared = Shared({}, {})
    for _ in range(3):
        words = ("cudnn", "get_symbol", "supports(", *shared.returns, *shared.variables)
        for file in (file for file in files if file not in modules):
            try:
                data = _files.read_bytes(file)
                if any(word.encode() in data for word in words):
                    modules[file] = parse(data)
            except _files.UnreadableError:
                modules[file] = None
        readers = [
            _Reader(file, tree, shared) for file, tree in modules.items() if tree
        ]
        shared = Shared({}, {})
        for reader in readers:
            reader.share(shared)
    uses = {use for reader in readers for use in reader.uses()}
    unreadable = [file for file, tree in modules.items() if not tree]
    return sorted(uses, key=lambda use: use[:3]), unreadable


def _python_files(path: str) -> Iterator[str]:
    if os.path.isfile(path):
        yield path
    elif not os.path.isdir(path):
        raise SettingsError(
            f"{path} does not exist", "Give --used-by a folder or a Python file."
        )
    for folder, inner, names in os.walk(path):
        foreign = folder != path and ("pyvenv.cfg" in names or is_checkout(folder))
        inner[:] = (
            []
            if foreign
            else sorted(n for n in inner if n[0] != "." and n not in _SKIPPED)
        )
        names = [] if foreign else sorted(names)
        yield from (str(Path(folder, name)) for name in names if name.endswith(".py"))


def _last_name(node: ast.AST) -> str | None:
    return getattr(node, "id", None) or getattr(node, "attr", None)


def _text(node: ast.AST | None) -> str | None:
    return (
        node.value
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
        else None
    )


def _is_frontend(module: str | None) -> bool:
    return (module or "").partition(".")[0] == "cudnn"


def _dotted(name: str) -> str:
    return "cudnn." + name.removeprefix("cudnn.")


class _Reader:
    """One file. A variable stands for all that its function, or else its file, assigns to it."""

    def __init__(self, file: str, tree: ast.Module, shared: Shared) -> None:
        self.file, self.shared = file, shared
        self.nodes: list[
            tuple[ast.AST, ast.AST]
        ] = []  # each with its function, or the module
        pending: list[tuple[ast.AST, ast.AST]] = [(tree, tree)]
        while pending:
            node, scope = pending.pop()
            self.nodes.append((node, scope))
            inner = node if isinstance(node, FUNCTIONS) and scope is tree else scope
            pending += (
                (child, inner) for child in reversed(list(ast.iter_child_nodes(node)))
            )
        self.tree = tree
        self.values: defaultdict[Slot, set[str]] = defaultdict(set)
        self.keys: defaultdict[Slot, dict[str, int]] = defaultdict(dict)
        names = ((n, scope) for n, scope in self.nodes if isinstance(n, ast.Name))
        self.local = {
            (scope, n.id) for n, scope in names if isinstance(n.ctx, ast.Store)
        }
        for node, scope in self.nodes:
            if isinstance(node, ast.Global):
                self.local -= {(scope, name) for name in node.names}
        for node, scope in (
            self.nodes * 2
        ):  # twice, as a function may use what is assigned below it
            self._bind(node, scope)

    def _slot(self, scope: ast.AST, node: ast.AST) -> Slot:
        name = ast.unparse(node) if isinstance(node, (ast.Name, ast.Attribute)) else ""
        return (scope, name) if (scope, name) in self.local else (self.tree, name)

    def _bind(self, node: ast.AST, scope: ast.AST) -> None:
        bound = [(name, {dotted}) for name, dotted, _ in _imports(node)]
        if isinstance(node, ast.ImportFrom) and (
            node.level or not _is_frontend(node.module)
        ):
            known = (each for each in node.names if each.name in self.shared.variables)
            bound = [
                (each.asname or each.name, self.shared.variables[each.name])
                for each in known
            ]
        for name, values in bound:
            self.local.add((scope, name))
            self.values[scope, name] |= values
        if isinstance(node, (ast.Assign, ast.AnnAssign, ast.NamedExpr)) and node.value:
            for target in (
                node.targets if isinstance(node, ast.Assign) else [node.target]
            ):
                if isinstance(target, ast.Subscript) and (key := _text(target.slice)):
                    self.keys[self._slot(scope, target.value)][key] = target.lineno
                elif isinstance(target, (ast.Name, ast.Attribute)):
                    held = self.values[self._slot(scope, target)]
                    held.update(
                        sorted(self._value(node.value, scope))[
                            : max(_MOST - len(held), 0)
                        ]
                    )
                    self.keys[self._slot(scope, target)] |= self._keys(
                        node.value, scope
                    )
        elif isinstance(node, ast.Call) and _last_name(node.func) == "update":
            owner = getattr(node.func, "value", node)
            self.keys[self._slot(scope, owner)] |= self._passed(node, scope, node.args)

    def _keys(self, node: ast.AST, scope: ast.AST) -> dict[str, int]:
        """The keys that a dictionary is seen to get, each with its line."""
        if isinstance(node, ast.Dict):
            spread = [
                value
                for key, value in zip(node.keys, node.values, strict=True)
                if not key
            ]
            keys = {
                key: line
                for each in spread
                for key, line in self._keys(each, scope).items()
            }
            return keys | {
                text: key.lineno for key in node.keys if key and (text := _text(key))
            }
        if isinstance(node, ast.Call):
            return (
                self._passed(node, scope, node.args)
                if _last_name(node.func) == "dict"
                else {}
            )
        return dict(self.keys[self._slot(scope, node)]) if _last_name(node) else {}

    def _passed(
        self, call: ast.Call, scope: ast.AST, mappings: list[ast.expr]
    ) -> dict[str, int]:
        """A call's keywords, and the keys of some `mappings` that it takes."""
        spread = [*mappings, *(each.value for each in call.keywords if not each.arg)]
        keys = {
            key: line
            for each in spread
            for key, line in self._keys(each, scope).items()
        }
        return keys | {each.arg: each.lineno for each in call.keywords if each.arg}

    def _value(self, node: ast.AST, scope: ast.AST) -> set[str]:
        """The dotted names that an expression may stand for. An instance stands for its class."""
        if isinstance(node, ast.Name):
            return self.values.get(self._slot(scope, node), set())
        if isinstance(node, ast.Attribute):
            owners = self._value(node.value, scope)
            inner = {f"{owner}.{node.attr}" for owner in owners if owner.count(".") < 8}
            held = inner or self.values.get((self.tree, ast.unparse(node)))
            return held or self.shared.variables.get(node.attr, set())
        if isinstance(node, (ast.IfExp, ast.BoolOp)):
            parts = (
                [node.body, node.orelse] if isinstance(node, ast.IfExp) else node.values
            )
            return {name for part in parts for name in self._value(part, scope)}
        if not isinstance(node, ast.Call):
            return set()
        function, first = _last_name(node.func), _text(next(iter(node.args), None))
        if function in _RETURN_THE_MODULE:
            return {"cudnn"}
        if function == "get_symbol" and first:
            return {_dotted(first)}
        if function in ("import_module", "__import__", "importorskip") and first:
            return {first} if _is_frontend(first) else set()
        if (
            function in ("getattr", "hasattr")
            and node.args[1:]
            and (member := _text(node.args[1]))
        ):
            return {f"{owner}.{member}" for owner in self._value(node.args[0], scope)}
        called = self._value(node.func, scope)
        classes = {name for name in called if re.search(r"\.(pygraph|[A-Z]\w*)$", name)}
        return classes if called else self.shared.returns.get(function or "", set())

    def share(self, shared: Shared) -> None:
        """Add what other files can get from this one."""
        for node, scope in self.nodes:
            if (
                isinstance(node, ast.Return)
                and node.value
                and isinstance(scope, FUNCTIONS)
            ):
                for dotted in self._value(node.value, scope):
                    shared.returns.setdefault(scope.name, set()).add(dotted)
        for (scope, name), held in self.values.items():
            if scope is self.tree and held and name.isidentifier():
                shared.variables.setdefault(name, set()).update(held)

    def uses(self) -> Iterator[Use]:
        for node, scope in self.nodes:
            yield from (
                Use(self.file, line, name)
                for _, name, line in _imports(node, whole=True)
            )
            if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Load):
                owners = self._value(node.value, scope)
                yield from (
                    Use(self.file, node.lineno, f"{owner}.{node.attr}")
                    for owner in owners
                )
            if isinstance(node, ast.Call):
                yield from self._of_call(node, scope)

    def _of_call(self, node: ast.Call, scope: ast.AST) -> Iterator[Use]:
        function, passed = _last_name(node.func), self._passed(node, scope, [])
        plain = list(
            takewhile(lambda each: not isinstance(each, ast.Starred), node.args)
        )
        complete = plain == node.args and all(each.arg for each in node.keywords)
        call = Call(len(plain), frozenset(passed), complete)
        use = partial(Use, self.file, node.lineno)
        for name in self._value(node.func, scope):
            yield use(name, call, keyword_lines=tuple(passed.items()))
        if function in _LOOKUPS:
            asked = len(node.args) + len(node.keywords) >= _LOOKUPS[function]
            yield from (use(name, asked=asked) for name in self._value(node, scope))
        if function in _GATES:
            given = dict(
                zip(("", "", "symbols", "parameters"), node.args, strict=False)
            )
            given.update({each.arg or "": each.value for each in node.keywords})
            asked, table = function != "require", given.get("parameters")
            yield from (
                use(_dotted(name), asked=asked)
                for name in strings(given.get("symbols"))
            )
            if isinstance(table, ast.Dict):
                for key, value in zip(table.keys, table.values, strict=True):
                    wanted = Call(0, frozenset(strings(value)), complete=False)
                    yield from (
                        use(_dotted(name), wanted, asked) for name in strings(key)
                    )


def _imports(node: ast.AST, whole: bool = False) -> Iterator[tuple[str, str, int]]:
    """The variable, the dotted name and the line of each import from the frontend."""
    if isinstance(node, ast.Import):
        for alias in (each for each in node.names if _is_frontend(each.name)):
            dotted = alias.name if alias.asname or whole else "cudnn"
            yield alias.asname or "cudnn", dotted, alias.lineno
    elif (
        isinstance(node, ast.ImportFrom)
        and not node.level
        and _is_frontend(node.module)
    ):
        for alias in (each for each in node.names if each.name != "*"):
            yield (
                alias.asname or alias.name,
                f"{node.module}.{alias.name}",
                alias.lineno,
            )
