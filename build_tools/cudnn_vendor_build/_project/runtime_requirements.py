"""Tell whether a requirement is among a framework's run-time dependencies or extras.

Its specifier is replaced with a tracer, and the file is parsed to see where that lands.
"""

import ast
import configparser
import re
from pathlib import Path
from typing import Any

from cudnn_vendor import _files
from cudnn_vendor._settings import parse_toml

from .requirement_spellings import Occurrence, Spelling

_TRACER = "==0+here"
_SPELLINGS_OF_DEPENDENCIES = (Spelling.REQUIREMENT, Spelling.BARE_NAME, Spelling.TABLE)
_PARSE_ERRORS = (
    _files.UnreadableError,
    configparser.Error,
    SyntaxError,
    ValueError,
    RecursionError,
)

# What the names in a setup script say about the requirements that they hold.
_RUN_TIME_NAME = re.compile(
    r"install_?req|extras?(_|$)|dependencies|^(get_)?require(ments|s|d)$", re.IGNORECASE
)
_OTHER_NAME = re.compile(r"setup_?req|build|test|cmd|command", re.IGNORECASE)
_STARTS_WITH_TRACED_REQUIREMENT = re.compile(
    r"^\s*nvidia[-_.]cudnn[-_.]frontend[^=]*==0", re.IGNORECASE | re.MULTILINE
)


def is_run_time(occurrence: Occurrence, path: Path) -> bool:
    """Return whether the framework's users get a requirement in the file at `path`."""
    if occurrence.spelling not in _SPELLINGS_OF_DEPENDENCIES:
        return False
    traced = _with_tracer(occurrence)
    try:
        if path.name == "pyproject.toml":
            return _TRACER in _dependencies_in_pyproject(traced)
        if path.name == "setup.cfg":
            return _TRACER in _dependencies_in_setup_cfg(traced)
        if _is_build_script(path):
            return _is_traced_in_dependencies(ast.parse(traced), ())
        return path.suffix in (".txt", ".in") and _is_read_by_the_build(path)
    except _PARSE_ERRORS:
        return False


def _with_tracer(occurrence: Occurrence) -> str:
    """Return the whole file's text, with the tracer in place of the specifier."""
    text = occurrence.match.string
    start, end = occurrence.span
    traced = text[:start] + _TRACER + text[end:]
    # A byte-order mark is the first if it was read as Latin-1, and else the second.
    return traced.removeprefix("\xef\xbb\xbf").lstrip("\ufeff")


def _is_build_script(path: Path) -> bool:
    if path.name == "setup.py":
        return True
    return path.suffix == ".py" and path.parent.name == "build_tools"


def _dependencies_in_pyproject(text: str) -> str:
    """Return the dependencies and the extras, as a text to search."""
    document: Any = parse_toml(text, "")
    project = document.get("project", {})
    poetry = document.get("tool", {}).get("poetry", {})
    tables = [
        project.get("dependencies"),
        project.get("optional-dependencies"),
        poetry.get("dependencies"),
    ]
    return str(tables)


def _dependencies_in_setup_cfg(text: str) -> str:
    """Return the dependencies and the extras, as a text to search."""
    parser = configparser.ConfigParser(interpolation=None)
    parser.read_string(text)
    values = [parser.get("options", "install_requires", fallback="")]
    if parser.has_section("options.extras_require"):
        values += parser["options.extras_require"].values()
    return " ".join(values)


def _is_traced_in_dependencies(node: ast.AST, outer_names: tuple[str, ...]) -> bool:
    """Return whether some code has the tracer in a place named for dependencies.

    `outer_names` are the arguments, variables and functions that the code is inside.
    """
    if isinstance(node, ast.Constant) and _TRACER in str(node.value):
        if not _STARTS_WITH_TRACED_REQUIREMENT.search(str(node.value)):
            return False
        return _are_named_for_run_time(outer_names)
    if _is_install_command(node):
        return False
    names = (*outer_names, *_names_given_by(node))
    children = ast.iter_child_nodes(node)
    return any(_is_traced_in_dependencies(child, names) for child in children)


def _are_named_for_run_time(names: tuple[str, ...]) -> bool:
    """Let the innermost name decide, of those that say anything."""
    for name in reversed(names):
        if _OTHER_NAME.search(name):
            return False
        if _RUN_TIME_NAME.search(name):
            return True
    return False


def _is_install_command(node: ast.AST) -> bool:
    """Return whether some code is the words of a command, as in ["pip", "install"]."""
    if not isinstance(node, (ast.List, ast.Tuple)):
        return False
    return any(ast.unparse(word) == "'install'" for word in node.elts)


def _names_given_by(node: ast.AST) -> list[str]:
    """Return the names under which a piece of code puts the values that it holds."""
    # An argument has `arg`. A function or a class has `name`.
    names = [getattr(node, "arg", None), getattr(node, "name", None)]
    # A plain assignment has `targets`. Any other, and a loop, has one `target`.
    variables = [*getattr(node, "targets", ()), getattr(node, "target", None)]
    if isinstance(node, ast.Call):
        # This is the `requirements` of `requirements.append(...)`.
        variables.append(getattr(node.func, "value", None))
    names += [variable.id for variable in variables if isinstance(variable, ast.Name)]
    return [name for name in names if isinstance(name, str)]


def _is_read_by_the_build(path: Path) -> bool:
    """Return whether a requirements file is named where dependencies are declared."""
    # It lies beside the build's files, or in a folder beside them.
    for folder in path.parents[:2]:
        pyproject = _text_if_any(folder / "pyproject.toml")
        setup_cfg = _text_if_any(folder / "setup.cfg")
        setup_py = _text_if_any(folder / "setup.py")
        places = [_dynamic_metadata(pyproject), _dependencies_in_setup_cfg(setup_cfg)]
        # setup.py may read a file of another name for any purpose.
        if path.stem == "requirements":
            places.append(setup_py)
        name = re.escape(str(path.relative_to(folder)))
        if re.search(rf"(?<![\w/-]){name}", " ".join(places)):
            return True
    return False


def _dynamic_metadata(pyproject: str) -> str:
    """Return the tables that name files for a backend to read, as a text to search."""
    document: Any = parse_toml(pyproject, "")
    tools = document.get("tool", {})
    tables = [
        tools.get("setuptools", {}).get("dynamic"),
        tools.get("hatch", {}).get("metadata"),
    ]
    return str(tables)


def _text_if_any(path: Path) -> str:
    return _files.read_text(path) if path.is_file() else ""
