"""Read a frontend's public Python names and their parameters from its source. Nothing is run."""

from __future__ import annotations

import ast
import warnings
from collections import deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from . import _tree

_Function = (ast.FunctionDef, ast.AsyncFunctionDef)


class Parameter(NamedTuple):
    kind: str  # positional-only, positional, keyword-only or variadic
    default: str | None


class Symbol(NamedTuple):
    kind: str  # module, class, function, value, or opaque: compiled, or from another package
    parameters: dict[str, Parameter] | None = None
    home: str = ""  # where it is defined; several names can lead to one definition


class _Link(NamedTuple):
    module: str
    name: str | None  # None for the module itself


class _Definition(NamedTuple):
    module: str
    name: str
    node: ast.AST


class Reader:
    def __init__(self, files: _tree.Files) -> None:
        self.sources: dict[str, bytes] = {}
        self.packages = set()
        for path, data in files.items():
            if _tree.is_python(path):
                name = path.removeprefix("python/").removesuffix(".py").replace("/", ".")
                self.sources[name.removesuffix(".__init__")] = data
                if name.endswith(".__init__"):
                    self.packages.add(name.removesuffix(".__init__"))
        self.unreadable: list[str] = []
        self._scopes: dict[str, dict[str, _Link | ast.AST]] = {}

    def symbols(self) -> dict[str, Symbol]:
        """Every public name of `cudnn`, its public packages and top-level modules, and classes."""
        public = (name for name in sorted(self.sources) if "._" not in name)
        found: dict[str, Symbol] = {}
        pending = deque(name for name in public if name in self.packages or name.count(".") == 1)
        for module in pending:
            found.setdefault(module, Symbol("module", home=module))
            for name in self._exports(module):
                found.update(self._describe(f"{module}.{name}", self._resolve(module, name)))
        return found

    def _exports(self, module: str) -> Iterator[str]:
        scope = self._scope(module)
        listed = _strings(scope["__all__"]) if isinstance(scope.get("__all__"), ast.AST) else []
        for name, binding in scope.items():
            imported = isinstance(binding, _Link)
            # A package's imports are its interface; a plain module's are its own business.
            ours = module in self.packages and imported and binding[0].startswith("cudnn")  # type: ignore[index]
            if not name.startswith("_") and (not imported or ours or name in listed):
                yield name

    def _describe(
        self, path: str, found: _Definition | _Link, depth: int = 0
    ) -> Iterator[tuple[str, Symbol]]:
        if isinstance(found, _Link):
            is_module = found.name is None and found.module in self.sources
            yield path, Symbol("module", home=found.module) if is_module else Symbol("opaque")
            return
        home, node = f"{found.module}.{found.name}", found.node
        instance = isinstance(node, ast.Call) and isinstance(node.func, ast.Name)
        if instance and depth < 3:  # a namespace object, such as NSA
            made = self._resolve(found.module, node.func.id)  # type: ignore[attr-defined]
            if isinstance(made, _Definition) and isinstance(made.node, ast.ClassDef):
                found, node = made, made.node
        if isinstance(node, _Function):
            yield path, Symbol("function", _parameters(node), home)
        elif isinstance(node, ast.ClassDef):
            members = self._members(found)
            constructor = members.get("__init__")
            signature = (
                _parameters(constructor.node) if isinstance(constructor, _Definition) else None
            )
            yield path, Symbol("value", home=home) if instance else Symbol("class", signature, home)
            for name, member in members.items():
                if not name.startswith("_") and depth < 3:
                    yield from self._describe(f"{path}.{name}", member, depth + 1)
        else:
            yield path, Symbol("value", home=home)

    def _members(self, found: _Definition, depth: int = 0) -> dict[str, _Definition | _Link]:
        assert isinstance(found.node, ast.ClassDef)
        members: dict[str, _Definition | _Link] = {}
        for base in reversed(found.node.bases) if depth < 10 else ():
            parent = self._resolve(found.module, base.id) if isinstance(base, ast.Name) else None
            if isinstance(parent, _Definition) and isinstance(parent.node, ast.ClassDef):
                members.update(self._members(parent, depth + 1))
        for name, node in self._bindings(found.module, found.node.body):
            if (
                isinstance(node, ast.Call)
                and ast.unparse(node.func) == "staticmethod"
                and node.args
            ):
                node = node.args[0]
            if isinstance(node, ast.Name):
                members[name] = self._resolve(found.module, node.id)
            elif isinstance(node, ast.AST):
                members[name] = _Definition(found.module, f"{found.name}.{name}", node)
        if "__getattr__" in members:  # a lazy namespace, which reads its module's table
            for name, link in self._lazy(found.module, self._scope(found.module).values()):
                members.setdefault(name, self._resolve(*link))
        return members

    def _resolve(self, module: str, name: str | None) -> _Definition | _Link:
        """Follow imports and aliases to a definition, or to what cannot be followed."""
        for _ in range(50):
            if name is None or module not in self.sources:
                break
            binding = self._scope(module).get(name)
            if binding is None or binding == _Link(module, name):
                inner = f"{module}.{name}"
                return _Link(inner, None) if inner in self.sources else _Link(module, name)
            if isinstance(binding, _Link):
                module, name = binding
            elif isinstance(binding, ast.Name):
                name = binding.id
            else:
                return _Definition(module, name, binding)
        return _Link(module, name)

    def _scope(self, module: str) -> dict[str, _Link | ast.AST]:
        if module not in self._scopes:
            scope = self._scopes[module] = {}
            try:
                with warnings.catch_warnings():
                    warnings.simplefilter("ignore")
                    body = ast.parse(self.sources.get(module, b"")).body
            except (SyntaxError, ValueError, RecursionError):
                self.unreadable.append(module)
                body = []
            scope.update(self._bindings(module, body))
            for name, link in (
                self._lazy(module, list(scope.values())) if "__getattr__" in scope else ()
            ):
                scope.setdefault(name, link)
        return self._scopes[module]

    def _bindings(self, module: str, body: list[ast.stmt]) -> Iterator[tuple[str, _Link | ast.AST]]:
        for node in body:
            if isinstance(node, (*_Function, ast.ClassDef)):
                yield node.name, node
            elif isinstance(node, ast.ImportFrom):
                origin = self._absolute(module, "." * node.level + (node.module or ""))
                for alias in node.names:
                    names = list(self._scope(origin)) if alias.name == "*" else [alias.name]
                    yield from ((alias.asname or name, _Link(origin, name)) for name in names)
            elif isinstance(node, (ast.Assign, ast.AnnAssign)):
                for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                    if isinstance(target, ast.Name):
                        yield target.id, node.value or node
            elif isinstance(node, (ast.If, ast.Try)):
                yield from self._bindings(module, [*node.orelse, *node.body])
            elif isinstance(node, ast.For) and "globals()[" in ast.unparse(node):
                # Names copied from the compiled module, out of a list or a variable that holds one.
                names_from = self._scopes[module].get(getattr(node.iter, "id", ""), node.iter)
                yield from ((name, _Link("", name)) for name in _strings(names_from))

    def _lazy(self, module: str, nodes: Iterable[object]) -> Iterator[tuple[str, _Link]]:
        """The names that a `__getattr__` serves: from a table, or from tests of `name`."""
        for node in nodes:
            if isinstance(node, ast.Dict):
                for key, value in zip(node.keys, node.values, strict=True):
                    names, words = _strings(key), _strings(value)
                    if names and words and words[0].startswith((".", "cudnn.")):
                        leaf = (
                            words[1]
                            if words[1:]
                            else names[0]
                            if isinstance(value, ast.Constant)
                            else None
                        )
                        yield names[0], _Link(self._absolute(module, words[0]), leaf)
            elif isinstance(node, ast.FunctionDef) and node.name == "__getattr__":
                for branch in ast.walk(node):
                    if isinstance(branch, ast.If) and isinstance(branch.test, ast.Compare):
                        yield from self._branch(module, branch)

    def _branch(self, module: str, branch: ast.If) -> Iterator[tuple[str, _Link]]:
        assert isinstance(branch.test, ast.Compare)
        if not isinstance(branch.test.ops[0], (ast.Eq, ast.In)):
            return
        links = [link for _, link in self._bindings(module, branch.body) if isinstance(link, _Link)]
        imports = [word for line in branch.body for word in _strings(line) if word.startswith(".")]
        for name in _strings(branch.test):
            named = [link for link in links if link.name == name] or links
            if named:
                yield name, named[0]
            elif f"{module}.{name}" not in self.sources and imports:
                yield name, _Link(self._absolute(module, imports[0]), name)
            else:
                yield name, _Link(module, name)

    def _absolute(self, module: str, name: str) -> str:
        dots = len(name) - len(name.lstrip("."))
        if not dots:
            return name
        parts = module.split(".")
        kept = len(parts) - dots + (module in self.packages)
        return ".".join([*parts[:kept], name[dots:]]).rstrip(".")


def _strings(node: object) -> list[str]:
    nodes = ast.walk(node) if isinstance(node, ast.AST) else ()
    return [n.value for n in nodes if isinstance(n, ast.Constant) and isinstance(n.value, str)]


def _parameters(node: ast.AST) -> dict[str, Parameter] | None:
    if not isinstance(node, _Function):
        return None
    arguments = node.args
    positional = [*arguments.posonlyargs, *arguments.args]
    defaults = [None] * (len(positional) - len(arguments.defaults)) + [*arguments.defaults]
    rows = [
        (
            argument.arg,
            "positional-only" if argument in arguments.posonlyargs else "positional",
            value,
        )
        for argument, value in zip(positional, defaults, strict=True)
    ]
    rows += [
        (argument.arg, "keyword-only", value)
        for argument, value in zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True)
    ]
    rows += [
        (s, "variadic", None)
        for s, a in (("*args", arguments.vararg), ("**kwargs", arguments.kwarg))
        if a
    ]
    return {
        name: Parameter(kind, ast.unparse(value) if value else None)
        for name, kind, value in rows
        if name not in ("self", "cls")
    }
