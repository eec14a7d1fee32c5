"""Follow a name through the frontend's imports and lazy tables, from its source. Nothing is run."""

import ast
import warnings
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from .._pin import trees

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


class Link(NamedTuple):
    module: str  # empty where the source does not say
    name: str | None  # None for the module itself


class Definition(NamedTuple):
    module: str
    name: str
    node: ast.AST


Scope = dict[str, Link | ast.AST]


def parse(data: bytes) -> ast.Module | None:
    with suppress(SyntaxError, ValueError, RecursionError), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return ast.parse(data)
    return None


def strings(node: object) -> list[str]:
    nodes = ast.walk(node) if isinstance(node, ast.AST) else ()
    return [
        n.value
        for n in nodes
        if isinstance(n, ast.Constant) and isinstance(n.value, str)
    ]


class Scopes:
    def __init__(self, files: trees.FileContents) -> None:
        paths = filter(trees.is_python, files)
        names = {
            at[len("python/") : -len(".py")].replace("/", "."): files[at]
            for at in paths
        }
        self.sources = {
            name.removesuffix(".__init__"): data for name, data in names.items()
        }
        self.packages = {name for name in self.sources if f"{name}.__init__" in names}
        for name in list(self.sources):  # a folder needs no __init__.py to be a package
            while "." in name:
                self.sources.setdefault(name := name.rpartition(".")[0], b"")
        self.unreadable: list[str] = []
        self._scopes: dict[str, Scope] = {}
        self._locals: dict[str, Scope] = {}  # of each module's __getattr__

    def of(self, module: str) -> Scope:
        """The names that a module binds, at once or lazily."""
        if module not in self._scopes:
            scope = self._scopes[module] = {}
            if not (tree := parse(self.sources.get(module, b""))):
                self.unreadable.append(module)
            for name, binding in self.bindings(module, tree.body if tree else []):
                scope[name] = binding
            if isinstance(hook := scope.get("__getattr__"), ast.FunctionDef):
                self._locals[module] = dict(self.bindings(module, hook.body))
                lazy = [*self.tables(module), *self._served(module, hook)]
                lazy += [
                    (name, Link(module, name)) for name in strings(scope.get("__all__"))
                ]
                for name, binding in lazy:
                    scope.setdefault(name, binding)
        return self._scopes[module]

    def resolve(self, module: str, name: str | None) -> Definition | Link:
        """Follow imports and aliases to a definition, or as far as they can be followed."""
        for _ in range(50):
            if name is None or module not in self.sources:
                break
            binding = self.of(module).get(name) or self._locals.get(module, {}).get(
                name
            )
            if binding is None or binding == Link(module, name):
                inner = f"{module}.{name}"
                return (
                    Link(inner, None) if inner in self.sources else Link(module, name)
                )
            if isinstance(binding, Link):
                module, name = binding
            elif isinstance(binding, ast.Name):
                name = binding.id
            else:
                return Definition(module, name, binding)
        return Link(module, name)

    def evaluate(self, module: str, node: ast.AST) -> Definition | Link | None:
        """What a name, or an attribute of a module, stands for."""
        if isinstance(node, ast.Name):
            return self.resolve(module, node.id)
        owner = (
            self.evaluate(module, node.value)
            if isinstance(node, ast.Attribute)
            else None
        )
        if (
            isinstance(node, ast.Attribute)
            and isinstance(owner, Link)
            and owner.name is None
        ):
            return self.resolve(owner.module, node.attr)
        return None

    def bindings(
        self, module: str, body: list[ast.stmt]
    ) -> Iterator[tuple[str, Link | ast.AST]]:
        for node in body:
            if isinstance(node, (*FUNCTIONS, ast.ClassDef)):
                yield node.name, node
            elif isinstance(node, ast.ImportFrom):
                origin = self._absolute(module, "." * node.level + (node.module or ""))
                for alias in node.names:
                    names = list(self.of(origin)) if alias.name == "*" else [alias.name]
                    yield from (
                        (alias.asname or name, Link(origin, name)) for name in names
                    )
            elif isinstance(node, (ast.Assign, ast.AnnAssign)):
                for target in (
                    node.targets if isinstance(node, ast.Assign) else [node.target]
                ):
                    if isinstance(target, ast.Name):
                        yield target.id, node.value or node
            elif isinstance(node, (ast.If, ast.Try)):
                yield from self.bindings(module, [*node.orelse, *node.body])
            elif isinstance(node, ast.For) and "globals()[" in ast.unparse(node):
                # Names that are copied from the compiled module.
                yield from (
                    (name, Link("", name)) for name in self._listed(module, node.iter)
                )

    def _listed(self, module: str, node: ast.AST) -> list[str]:
        """The strings in an expression, or in the variable that it names."""
        held = self._scopes[module].get(node.id) if isinstance(node, ast.Name) else node
        return [word for word in strings(held) if word.isidentifier()]

    def tables(self, module: str) -> Iterator[tuple[str, Link]]:
        """Entries such as `"name": (".module", "attribute")` in the module's dictionaries."""
        for node in list(self._scopes[module].values()):
            pairs = (
                zip(node.keys, node.values, strict=True)
                if isinstance(node, ast.Dict)
                else ()
            )
            for key, value in pairs:
                names, words = strings(key), strings(value)
                if names and words and words[0].startswith((".", "cudnn.")):
                    leaves = names if isinstance(value, ast.Constant) else words[1:]
                    yield (
                        names[0],
                        Link(
                            self._absolute(module, words[0]), next(iter(leaves), None)
                        ),
                    )

    def _served(
        self, module: str, hook: ast.FunctionDef
    ) -> Iterator[tuple[str, Link | ast.AST]]:
        """The names that a `__getattr__` tests for, or stores."""
        for node in ast.walk(hook):
            if isinstance(node, ast.Assign) and isinstance(node.value, ast.Call):
                stored = (
                    strings(node.targets[0]) if "globals()" in ast.unparse(node) else []
                )
                yield from ((name, node.value) for name in stored)
            test = node.test if isinstance(node, ast.If) else None
            if not (isinstance(node, ast.If) and isinstance(test, ast.Compare)):
                continue
            if isinstance(test.ops[0], (ast.Eq, ast.In)):
                for name in self._listed(module, test.comparators[0]):
                    yield name, self._branch(module, name, node.body)

    def _branch(self, module: str, name: str, body: list[ast.stmt]) -> Link:
        links = [
            link for _, link in self.bindings(module, body) if isinstance(link, Link)
        ]
        if named := [link for link in links if link.name == name] or links:
            return named[0]
        imported = [
            word for line in body for word in strings(line) if word.startswith(".")
        ]
        if imported and f"{module}.{name}" not in self.sources:
            return Link(self._absolute(module, imported[0]), name)
        return Link(module, name)

    def _absolute(self, module: str, name: str) -> str:
        dots = len(name) - len(name.lstrip("."))
        if not dots:
            return name
        parts = module.split(".")
        kept = len(parts) - dots + (module in self.packages)
        return ".".join([*parts[:kept], name[dots:]]).rstrip(".")
