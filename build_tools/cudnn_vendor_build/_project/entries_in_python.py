"""Find what a build script installs or fetches. Bazel's files are read as Python."""

import ast
import re
import warnings
from collections.abc import Iterator

from . import entries, entries_in_shell, requirement_spellings
from .entries import Entry

# What the names in a setup script say about the requirements that they hold.
_RUN_TIME_NAME = re.compile(
    r"install_?req|extras?(_|$)|dependencies|^(get_)?require(ments|s|d)$", re.IGNORECASE
)
_OTHER_NAME = re.compile(r"setup_?req|build|test|cmd|command", re.IGNORECASE)

# These functions only show or search their arguments.
_TAKES_TEXT = re.compile(
    r"""
      print | exit | fail | debug | info | warn(ing)? | \w*error
    | startswith | endswith | replace | search | match
    """,
    re.VERBOSE | re.IGNORECASE,
)
_RUNS_COMMAND = {"run", "call", "check_call", "check_output", "Popen"}
_KEYWORDS_FOR_REFERENCE = ("tag", "commit", "branch")
# This stands for the part of a string or of a command that is computed.
_UNKNOWN = "$UNKNOWN"


def in_code(text: str) -> list[Entry]:
    """Return the entries of a script. One that is not valid Python has none."""
    try:
        with warnings.catch_warnings():
            # The parser warns of such things as an unknown escape.
            warnings.simplefilter("ignore")
            tree = ast.parse(text.encode("utf-8", "replace"))
        return list(_in_children(tree, ()))
    except (SyntaxError, ValueError, RecursionError):
        return []


def _in_children(parent: ast.AST, outer_names: tuple[str, ...]) -> Iterator[Entry]:
    """Yield the entries below a node.

    `outer_names` are the arguments, variables and functions that it is inside.
    """
    names = (*outer_names, *_names_given_by(parent))
    for node in ast.iter_child_nodes(parent):
        if _is_only_text(node):
            continue
        if isinstance(node, (ast.Constant, ast.JoinedStr)):
            yield from _in_string(_text_of(node), parent, names)
        elif words := _words_of_command(node, parent):
            yield from entries_in_shell.in_command(words)
        elif repository := _repository_of(node):
            yield repository
        else:
            yield from _in_children(node, names)


def _in_string(text: str, parent: ast.AST, names: tuple[str, ...]) -> Iterator[Entry]:
    if not entries.is_traced(text):
        return
    is_item = isinstance(parent, (ast.List, ast.Tuple, ast.Set, ast.Dict, ast.keyword))
    is_listed = is_item or _function_of(parent) == "append" or "\n" in text
    for line in filter(entries.is_traced, map(str.strip, text.split("\n"))):
        requirement = requirement_spellings.parse(line)
        is_url = "://" in line and " " not in line
        if is_url:
            yield Entry(line)
        elif requirement is None:
            yield from entries_in_shell.in_script(line)
        # A name alone may be anything, such as the argument of `version()`.
        elif is_listed or requirement.specifier or requirement.url:
            yield Entry(line, run_time=_are_named_for_run_time(names))


def _is_only_text(node: ast.AST) -> bool:
    """Return whether some code is a docstring, a message or a comparison."""
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
        return True
    if isinstance(node, (ast.Raise, ast.Assert, ast.Compare)):
        return True
    return bool(_TAKES_TEXT.fullmatch(_function_of(node)))


def _words_of_command(node: ast.AST, parent: ast.AST) -> list[str]:
    """Return the words of a list that is a command, as ["pip", "install"] is."""
    if not isinstance(node, (ast.List, ast.Tuple)):
        return []
    words = [_text_of(item) for item in node.elts]
    if _function_of(parent) in _RUNS_COMMAND and "install" not in words:
        return words
    if "install" in words:
        # The installer itself is often in a variable, or in another list.
        return ["pip", *words]
    return []


def _repository_of(node: ast.AST) -> Entry | None:
    """Return the entry of a call such as git_repository(remote=..., tag=...)."""
    if not isinstance(node, ast.Call):
        return None
    values = {keyword.arg: _text_of(keyword.value) for keyword in node.keywords}
    remote = values.get("remote", "")
    for keyword in _KEYWORDS_FOR_REFERENCE:
        if keyword in values and entries.is_traced(remote):
            return entries.of_repository(remote, values[keyword])
    return None


def _text_of(node: ast.AST) -> str:
    if isinstance(node, ast.Constant):
        return str(node.value)
    if isinstance(node, ast.JoinedStr):
        return "".join(map(_text_of, node.values))
    return _UNKNOWN


def _function_of(node: ast.AST) -> str:
    """Return the name of the function or the method that a node calls, if any."""
    if not isinstance(node, ast.Call):
        return ""
    if isinstance(node.func, ast.Attribute):
        return node.func.attr
    if isinstance(node.func, ast.Name):
        return node.func.id
    return ""


def _are_named_for_run_time(names: tuple[str, ...]) -> bool:
    """Let the innermost name decide, of those that say anything."""
    for name in reversed(names):
        if _OTHER_NAME.search(name):
            return False
        if _RUN_TIME_NAME.search(name):
            return True
    return False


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
