"""What `uses.py` needs to read a project's code."""

import ast
import warnings
from contextlib import suppress

from .._pin import trees
from . import api_tables
from .table import ApiTable

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


def parse(data: bytes) -> ast.Module | None:
    """Return a file's syntax tree, or None if it does not parse."""
    with suppress(SyntaxError, ValueError, RecursionError), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return ast.parse(data)
    return None


def strings(node: object) -> list[str]:
    """Return the strings in an expression."""
    nodes = ast.walk(node) if isinstance(node, ast.AST) else ()
    constants = [each.value for each in nodes if isinstance(each, ast.Constant)]
    return [value for value in constants if isinstance(value, str)]


def Scopes(files: trees.FileContents) -> ApiTable:
    """Return the table of some source files."""
    return api_tables.of_source("0", trees.of_files(files))
