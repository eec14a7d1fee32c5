"""Whether a place in a file is among the framework's run-time dependencies or extras.

The place is replaced with a marker, and the file is parsed to see where the marker lands.
"""

import ast
import configparser
import re
from pathlib import Path
from typing import Any

from cudnn_vendor import _files
from cudnn_vendor._settings import parse_toml

_MARKER = "==0+here"
_RUN_TIME = re.compile(
    r"install_?req|extras?(_|$)|dependencies|^(get_)?require(ments|s|d)$", re.I
)
_NOT_RUN_TIME = re.compile(r"setup_?req|build|test|cmd|command", re.I)


def holds(path: Path, text: str, start: int, end: int) -> bool:
    """`start` and `end` bound the specifier of a requirement in the file's `text`."""
    marked = (
        (text[:start] + _MARKER + text[end:])
        .removeprefix("\xef\xbb\xbf")
        .lstrip("\ufeff")
    )
    try:
        if path.name == "pyproject.toml":
            return _MARKER in str(_in_pyproject(marked, "dependencies"))
        if path.name == "setup.cfg":
            return _MARKER in _in_setup_cfg(marked)
        if path.name == "setup.py" or (
            path.suffix == ".py" and path.parent.name == "build_tools"
        ):
            return _in_code(ast.parse(marked), ())
        return path.suffix in (".txt", ".in") and _is_read_by_the_build(path)
    except (
        _files.UnreadableError,
        configparser.Error,
        SyntaxError,
        ValueError,
        RecursionError,
    ):
        return False


def _in_pyproject(text: str, kind: str) -> list[object]:
    document: Any = parse_toml(text, "")
    tool = document.get("tool", {})
    if kind == "files":
        return [
            tool.get("setuptools", {}).get("dynamic"),
            tool.get("hatch", {}).get("metadata"),
        ]
    keys = ("dependencies", "optional-dependencies")
    poetry = tool.get("poetry", {}).get("dependencies")
    return [*(document.get("project", {}).get(key) for key in keys), poetry]


def _in_setup_cfg(text: str) -> str:
    parser = configparser.ConfigParser(interpolation=None)
    parser.read_string(text)
    extras: Any = dict(parser).get("options.extras_require", {})
    return " ".join(
        [parser.get("options", "install_requires", fallback=""), *extras.values()]
    )


def _in_code(node: ast.AST, names: tuple[str, ...]) -> bool:
    """A whole string, in an argument, a variable or a function that is named for requirements."""
    if isinstance(node, ast.Constant) and _MARKER in str(node.value):
        named = [
            name
            for name in names
            if _RUN_TIME.search(name) or _NOT_RUN_TIME.search(name)
        ]
        whole = re.search(
            r"(?mi)^\s*nvidia[-_.]cudnn[-_.]frontend[^=]*==0", str(node.value)
        )
        return bool(whole and named) and not _NOT_RUN_TIME.search(named[-1])
    if isinstance(node, (ast.List, ast.Tuple)) and "'install'" in map(
        ast.unparse, node.elts
    ):
        return False  # the words of a command
    own = [getattr(node, "arg", None), getattr(node, "name", None)]
    holders = getattr(node, "targets", [getattr(node, "target", None)])
    holders = holders + (
        [getattr(node.func, "value", None)] if isinstance(node, ast.Call) else []
    )
    own += [each.id for each in holders if isinstance(each, ast.Name)]
    names += tuple(name for name in own if isinstance(name, str))
    return any(_in_code(child, names) for child in ast.iter_child_nodes(node))


def _is_read_by_the_build(path: Path) -> bool:
    """Whether a requirements file is named where the project's dependencies are declared."""
    for folder in path.parents[:2]:
        files = (folder / name for name in ("pyproject.toml", "setup.cfg", "setup.py"))
        toml, cfg, script = (
            _files.read_text(at) if at.is_file() else "" for at in files
        )
        places = [_in_pyproject(toml, "files"), _in_setup_cfg(cfg)]
        places += [script] if path.stem == "requirements" else []
        name = re.escape(str(path.relative_to(folder)))
        if re.search(rf"(?<![\w/-]){name}", " ".join(map(str, places))):
            return True
    return False
