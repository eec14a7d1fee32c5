"""The rule for the files of ours that a framework keeps: the shim and the forwarder.

One that differs from this release's is replaced only if git can restore it.
Files are compared by their syntax, so a formatter or an added notice is no difference.
"""

import ast
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from .._system import git
from .._system.errors import SettingsError


def require_restorable(path: Path) -> None:
    """Raise unless git holds a file's present content."""
    if not git.holds(path):
        raise SettingsError(
            f"{path} differs from this release's, and may hold edits that git lacks",
            "Commit it or move it away, and run the command again.",
        )


def same_code(
    one: bytes, other: bytes, ignoring: Callable[[ast.stmt], bool] = lambda _: False
) -> bool:
    """Return whether two files hold the same code, apart from some statements."""
    return _essence(one, ignoring) == _essence(other, ignoring)


def statements_of(source: bytes) -> list[ast.stmt]:
    """Parse a file. One that is not Python has no statements."""
    try:
        return ast.parse(source).body
    except (SyntaxError, ValueError, RecursionError):
        return []


def is_docstring(node: ast.AST) -> bool:
    """Return whether a statement is a bare constant, as a docstring is."""
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


class _WithoutDocstrings(ast.NodeTransformer):
    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        return None if is_docstring(node) else node


class _Essence(NamedTuple):
    """What is left of a file without its layout, its comments and its docstrings."""

    imports: set[tuple[str | None, str]]  # each name, with the module that it is from
    statements: list[str]  # the syntax of all the others


def _essence(source: bytes, ignoring: Callable[[ast.stmt], bool]) -> _Essence:
    imports: set[tuple[str | None, str]] = set()
    statements = []
    for node in statements_of(source):
        if isinstance(node, (ast.Import, ast.ImportFrom)):
            module = getattr(node, "module", None)
            imports.update((module, ast.unparse(alias)) for alias in node.names)
        elif not is_docstring(node) and not ignoring(node):
            statements.append(ast.dump(_WithoutDocstrings().visit(node)))
    return _Essence(imports, statements)
