"""Find the frontend's names that some Python code uses, from its source. Nothing is run."""

from __future__ import annotations

import ast
import os
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from cudnn_vendor import _files, _project

from .._host import shims
from .._system.errors import SettingsError
from .scopes import FUNCTIONS, strings

_RETURN_THE_MODULE = ("import_cudnn_frontend", "require")
_GATES = ("supports", "require", "requires_frontend")
_SKIPPED = ("__pycache__", "site-packages", "node_modules", shims.FOLDER)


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
        words = [
            name.encode()
            for name in ("cudnn", "get_symbol", "supports(", *shared.returns, *shared.variables)
        ]
        for file in (file for file in files if file not in modules):
            try:
                if any(map((data := _files.read_bytes(file)).__contains__, words)):
                    with warnings.catch_warnings():
                        warnings.simplefilter("ignore")
                        modules[file] = ast.parse(data)
            except (_files.UnreadableError, SyntaxError, ValueError, RecursionError):
                modules[file] = None
        readers = [_Reader(file, tree, shared) for file, tree in modules.items() if tree]
        shared = Shared({}, {})
        for reader in readers:
            reader.share(shared)
    uses = {use for reader in readers for use in reader.uses()}
    return sorted(uses, key=lambda use: use[:3]), [
        file for file, tree in modules.items() if not tree
    ]


def _python_files(path: str) -> Iterator[str]:
    if os.path.isfile(path):
        yield path
    elif not os.path.isdir(path):
        raise SettingsError(f"{path} does not exist", "Give --used-by a folder or a Python file.")
    for folder, inner, names in os.walk(path):
        foreign = folder != path and ("pyvenv.cfg" in names or _project.is_checkout(folder))
        inner[:] = [] if foreign else sorted(n for n in inner if n[0] != "." and n not in _SKIPPED)
        yield from (
            str(Path(folder, n)) for n in sorted(names) if n.endswith(".py") and not foreign
        )


def _last_name(node: ast.AST) -> str | None:
    return (
        node.id
        if isinstance(node, ast.Name)
        else node.attr
        if isinstance(node, ast.Attribute)
        else None
    )


def _text(node: ast.AST | None) -> str | None:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None


def _is_frontend(module: str | None) -> bool:
    return (module or "").partition(".")[0] == "cudnn"


def _dotted(name: str) -> str:
    return "cudnn." + name.removeprefix("cudnn.")


class _Reader:
    """One file. A variable stands for all that its function, or else its file, assigns to it."""

    def __init__(self, file: str, tree: ast.Module, shared: Shared) -> None:
        self.file, self.shared = file, shared
        self.nodes: list[tuple[ast.AST, ast.AST]] = []  # each with its function, or the module
        pending: list[tuple[ast.AST, ast.AST]] = [(tree, tree)]
        while pending:
            node, scope = pending.pop()
            self.nodes.append((node, scope))
            inner = node if isinstance(node, FUNCTIONS) and scope is tree else scope
            pending += ((child, inner) for child in reversed(list(ast.iter_child_nodes(node))))
        self.tree, self.local = tree, set()
        self.values: dict[tuple[ast.AST, str], set[str]] = {}
        self.keys: dict[tuple[ast.AST, str], dict[str, int]] = {}
        for node, scope in self.nodes:
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                self.local.add((scope, node.id))
        for node, scope in self.nodes:
            if isinstance(node, ast.Global):
                self.local -= {(scope, name) for name in node.names}
        for node, scope in self.nodes * 2:  # twice, as a function may use what is assigned below it
            self._bind(node, scope)

    def _slot(self, scope: ast.AST, node: ast.AST) -> tuple[ast.AST, str]:
        name = ast.unparse(node) if isinstance(node, (ast.Name, ast.Attribute)) else ""
        return (scope, name) if (scope, name) in self.local else (self.tree, name)

    def _bind(self, node: ast.AST, scope: ast.AST) -> None:
        for name, dotted, _ in _imports(node):
            self.local.add((scope, name))
            self.values.setdefault((scope, name), set()).add(dotted)
        if isinstance(node, ast.ImportFrom) and (node.level or not _is_frontend(node.module)):
            for alias in (each for each in node.names if each.name in self.shared.variables):
                self.local.add(slot := (scope, alias.asname or alias.name))
                self.values.setdefault(slot, set()).update(self.shared.variables[alias.name])
        if isinstance(node, (ast.Assign, ast.AnnAssign, ast.NamedExpr)) and node.value:
            for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                if isinstance(target, ast.Subscript) and (key := _text(target.slice)):
                    self.keys.setdefault(self._slot(scope, target.value), {})[key] = target.lineno
                elif isinstance(target, (ast.Name, ast.Attribute)):
                    self.values.setdefault(self._slot(scope, target), set()).update(
                        self._value(node.value, scope)
                    )
                    self.keys.setdefault(self._slot(scope, target), {}).update(
                        self._keys(node.value, scope)
                    )
        elif (
            isinstance(node, ast.Call)
            and isinstance(node.func, ast.Attribute)
            and node.func.attr == "update"
        ):
            self.keys.setdefault(self._slot(scope, node.func.value), {}).update(
                self._passed(node, scope)
            )

    def _keys(self, node: ast.AST, scope: ast.AST) -> dict[str, int]:
        """The keys that a dictionary is seen to get, each with its line."""
        if isinstance(node, ast.Dict):
            keys = {}
            for key, value in zip(node.keys, node.values, strict=True):
                keys.update(
                    {text: key.lineno}
                    if key and (text := _text(key))
                    else {}
                    if key
                    else self._keys(value, scope)
                )
            return keys
        if isinstance(node, ast.Call):
            return self._passed(node, scope) if _last_name(node.func) == "dict" else {}
        return dict(self.keys.get(self._slot(scope, node), {})) if _last_name(node) else {}

    def _passed(self, call: ast.Call, scope: ast.AST, of_dict: bool = True) -> dict[str, int]:
        keys = {
            key: line
            for each in call.args
            if of_dict
            for key, line in self._keys(each, scope).items()
        }
        for keyword in call.keywords:
            keys.update(
                {keyword.arg: keyword.lineno} if keyword.arg else self._keys(keyword.value, scope)
            )
        return keys

    def _value(self, node: ast.AST, scope: ast.AST) -> set[str]:
        """The dotted names that an expression may stand for. An instance stands for its class."""
        if isinstance(node, ast.Name):
            return self.values.get(self._slot(scope, node), set())
        if isinstance(node, ast.Attribute):
            inner = {
                f"{owner}.{node.attr}"
                for owner in self._value(node.value, scope)
                if owner.count(".") < 8
            }
            return (
                inner
                or self.values.get((self.tree, ast.unparse(node)))
                or self.shared.variables.get(node.attr, set())
            )
        if isinstance(node, (ast.IfExp, ast.BoolOp)):
            parts = [node.body, node.orelse] if isinstance(node, ast.IfExp) else node.values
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
        if function in ("getattr", "hasattr") and node.args[1:] and (member := _text(node.args[1])):
            return {f"{owner}.{member}" for owner in self._value(node.args[0], scope)}
        called = self._value(node.func, scope)
        classes = {
            n for n in called if (leaf := n.rpartition(".")[2]) == "pygraph" or leaf[:1].isupper()
        }
        return classes if called else self.shared.returns.get(function or "", set())

    def share(self, shared: Shared) -> None:
        """Add what other files can get from this one."""
        for node, scope in self.nodes:
            if isinstance(node, ast.Return) and node.value and isinstance(scope, FUNCTIONS):
                for dotted in self._value(node.value, scope):
                    shared.returns.setdefault(scope.name, set()).add(dotted)
        for (scope, name), held in self.values.items():
            if scope is self.tree and held and name.isidentifier():
                shared.variables.setdefault(name, set()).update(held)

    def uses(self) -> Iterator[Use]:
        for node, scope in self.nodes:
            yield from (Use(self.file, line, name) for _, name, line in _imports(node, whole=True))
            if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Load):
                owners = self._value(node.value, scope)
                yield from (Use(self.file, node.lineno, f"{owner}.{node.attr}") for owner in owners)
            if isinstance(node, ast.Call):
                yield from self._of_call(node, scope)

    def _of_call(self, node: ast.Call, scope: ast.AST) -> Iterator[Use]:
        function, passed = _last_name(node.func), self._passed(node, scope, of_dict=False)
        starred = any(isinstance(each, ast.Starred) for each in node.args)
        count = next(
            (at for at, each in enumerate(node.args) if isinstance(each, ast.Starred)),
            len(node.args),
        )
        call = Call(
            count, frozenset(passed), not starred and all(each.arg for each in node.keywords)
        )
        for name in self._value(node.func, scope):
            yield Use(self.file, node.lineno, name, call, keyword_lines=tuple(passed.items()))
        if function in ("get_symbol", "getattr", "hasattr", "import_module"):
            asked = function == "hasattr" or len(node.args) + len(node.keywords) > 1 + (
                function == "getattr"
            )
            yield from (
                Use(self.file, node.lineno, n, asked=asked) for n in self._value(node, scope)
            )
        if function in _GATES:
            given = dict(zip(("", "", "symbols", "parameters"), node.args, strict=False))
            given.update({each.arg or "": each.value for each in node.keywords})
            asked, table = function != "require", given.get("parameters")
            yield from (
                Use(self.file, node.lineno, _dotted(n), asked=asked)
                for n in strings(given.get("symbols"))
            )
            for key, value in (
                zip(table.keys, table.values, strict=True) if isinstance(table, ast.Dict) else ()
            ):
                wanted = Call(0, frozenset(strings(value)), complete=False)
                yield from (
                    Use(self.file, node.lineno, _dotted(n), wanted, asked) for n in strings(key)
                )


def _imports(node: ast.AST, whole: bool = False) -> Iterator[tuple[str, str, int]]:
    """The variable, the dotted name and the line of each import from the frontend."""
    if isinstance(node, ast.Import):
        for alias in (each for each in node.names if _is_frontend(each.name)):
            yield (
                alias.asname or "cudnn",
                alias.name if alias.asname or whole else "cudnn",
                alias.lineno,
            )
    elif isinstance(node, ast.ImportFrom) and not node.level and _is_frontend(node.module):
        for alias in (each for each in node.names if each.name != "*"):
            yield alias.asname or alias.name, f"{node.module}.{alias.name}", alias.lineno
