"""What the project requires of other packages, read from its packaging files."""

import ast
import configparser
import json
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from packaging.requirements import Requirement
from packaging.specifiers import InvalidSpecifier

from cudnn_vendor import _files
from cudnn_vendor._settings import parse_toml

from .._system import versions
from .._system.interpreter import Distribution, canonical
from . import requirement_files

_PARSE_ERRORS = (_files.UnreadableError, configparser.Error, SyntaxError, ValueError)
# With any of these keys, an entry of Poetry's table may not apply here.
_POETRY_CONDITIONS = ("optional", "python", "platform")
_BRANCHES = (ast.If, ast.IfExp, ast.Match, ast.ExceptHandler)
_MAIN_GUARD = "__name__ == '__main__'"


class Stated(NamedTuple):
    """A requirement in one of the project's files."""

    file: str
    requirement: Requirement
    # This is True for an extra, a group, or a string that a script may not use.
    is_optional: bool = False
    # This is True for a string that a script uses only under some condition.
    is_in_branch: bool = False


class ProjectRequirements(NamedTuple):
    """What a project's files say that it is called, and what they require."""

    root: Path
    names: set[str]
    stated: list[Stated]
    # This says whether pyproject.toml has all of the project's dependencies.
    is_complete: bool

    def is_installed_as(self, distribution: Distribution) -> bool:
        """Return whether a distribution is an install of this very project."""
        if distribution.name in self.names:
            return True
        try:
            text = _files.read_bytes(distribution.metadata / "direct_url.json")
            origin = json.loads(text)
            source = requirement_files.path_of(str(origin["url"]), Path("/"))
            source /= str(origin.get("subdirectory", ""))
        except (_files.UnreadableError, ValueError, KeyError, TypeError):
            return False
        return source.resolve() == self.root.resolve()


def read(root: Path) -> ProjectRequirements:
    """Read a project's files. One that cannot be parsed says nothing."""
    document = _pyproject(root)
    project = _table(document, "project")
    setup_cfg = _setup_cfg(root)
    scripts = _scripts(root)

    stated = [*_in_pyproject(root, document), *_in_setup_cfg(root, setup_cfg)]
    stated += _in_poetry_table(document)
    stated += _in_file(root, "requirements.txt")
    for file, script in scripts.items():
        stated += _in_script(file, script)

    names = [project.get("name"), setup_cfg.get("metadata", "name", fallback=None)]
    names.append(_table(document, "tool", "poetry").get("name"))
    if "setup.py" in scripts:
        names += [node.value for node in _given_to_setup("name", scripts["setup.py"])]
    return ProjectRequirements(
        root=root,
        names={canonical(name) for name in names if isinstance(name, str)},
        stated=stated,
        is_complete="dependencies" in project,
    )


def _pyproject(root: Path) -> dict[str, Any]:
    try:
        return parse_toml(_files.read_text(root / "pyproject.toml"), "pyproject.toml")
    except _PARSE_ERRORS:
        return {}


def _setup_cfg(root: Path) -> configparser.ConfigParser:
    parser = configparser.ConfigParser(interpolation=None)
    with suppress(*_PARSE_ERRORS):
        parser.read_string(_files.read_text(root / "setup.cfg"))
    return parser


def _scripts(root: Path) -> dict[str, ast.AST]:
    scripts: dict[str, ast.AST] = {}
    for path in [root / "setup.py", *sorted(root.glob("build_tools/*.py"))]:
        with suppress(*_PARSE_ERRORS):
            scripts[str(path.relative_to(root))] = ast.parse(_files.read_bytes(path))
    return scripts


def _table(document: dict[str, Any], *keys: str) -> dict[str, Any]:
    """Return a table of a TOML document, or an empty one."""
    table: Any = document
    for key in keys:
        table = table.get(key)
        if not isinstance(table, dict):
            return {}
    return dict(table)


def _as_list(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]


def _in_pyproject(root: Path, document: dict[str, Any]) -> Iterator[Stated]:
    dependencies = _table(document, "project").get("dependencies")
    for requirement in requirement_files.parsed(_as_list(dependencies)):
        yield Stated("pyproject.toml", requirement)

    dynamic = _table(document, "tool", "setuptools", "dynamic", "dependencies")
    for file in _as_list(dynamic.get("file", [])):
        yield from _in_file(root, str(file))

    extras = _table(document, "project", "optional-dependencies")
    groups = _table(document, "dependency-groups")
    for lines in [*extras.values(), *groups.values()]:
        for requirement in requirement_files.parsed(_as_list(lines)):
            yield Stated("pyproject.toml", requirement, is_optional=True)


def _in_poetry_table(document: dict[str, Any]) -> Iterator[Stated]:
    for name, value in _table(document, "tool", "poetry", "dependencies").items():
        if name == "python":
            continue
        for entry in _as_list(value):
            details = entry if isinstance(entry, dict) else {"version": entry}
            is_optional = any(details.get(key) for key in _POETRY_CONDITIONS)
            for requirement in requirement_files.parsed([_poetry_line(name, details)]):
                yield Stated("pyproject.toml", requirement, is_optional)


def _poetry_line(name: str, details: dict[str, Any]) -> str:
    """Return an entry of Poetry's table as a requirement in the standard form."""
    extras = ",".join(map(str, _as_list(details.get("extras", []))))
    specifier = _poetry_specifier(str(details.get("version", "*")))
    line = f"{name}[{extras}]{specifier}"
    if markers := details.get("markers"):
        line += f"; {markers}"
    return line


def _poetry_specifier(constraint: str) -> str:
    """Return a constraint as a specifier, which has no way to write Poetry's `||`."""
    alternatives = []
    for alternative in constraint.replace(" ", "").split("||"):
        clauses = map(versions.standard_form, alternative.split(","))
        alternatives.append(",".join(filter(None, clauses)))
    if len(alternatives) == 1:
        return alternatives[0]
    try:
        return versions.spanning(alternatives)
    except InvalidSpecifier:
        return ""


def _in_setup_cfg(root: Path, parser: configparser.ConfigParser) -> Iterator[Stated]:
    required = parser.get("options", "install_requires", fallback="")
    yield from _in_setup_cfg_value(root, required)
    if parser.has_section("options.extras_require"):
        for extra in parser["options.extras_require"].values():
            for stated in _in_setup_cfg_value(root, extra):
                yield stated._replace(is_optional=True)


def _in_setup_cfg_value(root: Path, value: str) -> Iterator[Stated]:
    lines = [requirement_files.without_comment(line) for line in value.splitlines()]
    text = " ".join(lines).strip()
    if text.startswith("file:"):
        for file in text.removeprefix("file:").split(","):
            yield from _in_file(root, file.strip())
    else:
        for requirement in requirement_files.parsed(lines):
            yield Stated("setup.cfg", requirement)


def _in_file(root: Path, file: str) -> Iterator[Stated]:
    for path, requirement in requirement_files.read(root / file):
        yield Stated(os.path.relpath(path, root), requirement)


def _in_script(file: str, script: ast.AST) -> Iterator[Stated]:
    """Yield each string that limits a version. A script is not run, so few are sure."""
    given_to_setup = _given_to_setup("install_requires", script)
    in_branches = _nodes_in_branches(script)
    for node in ast.walk(script):
        if not isinstance(node, ast.Constant):
            continue
        is_in_branch = node in in_branches
        for requirement in requirement_files.parsed([node.value]):
            if node in given_to_setup and not is_in_branch:
                yield Stated(file, requirement)
            elif requirement.specifier:
                yield Stated(
                    file, requirement, is_optional=True, is_in_branch=is_in_branch
                )


def _nodes_in_branches(script: ast.AST) -> set[ast.AST]:
    """Return the parts of a script that run only under some condition."""
    nodes: set[ast.AST] = set()
    for node in ast.walk(script):
        if isinstance(node, _BRANCHES) and not _is_main_guard(node):
            nodes.update(ast.walk(node))
    return nodes


def _is_main_guard(node: ast.AST) -> bool:
    return isinstance(node, ast.If) and ast.unparse(node.test) == _MAIN_GUARD


def _given_to_setup(keyword: str, script: ast.AST) -> list[ast.Constant]:
    """Return what is written out as an argument of `setup()`, alone or in a list."""
    values: list[ast.expr] = []
    for node in ast.walk(script):
        if isinstance(node, ast.Call) and ast.unparse(node.func).endswith("setup"):
            values += [given.value for given in node.keywords if given.arg == keyword]
    items: list[ast.expr] = []
    for value in values:
        items += value.elts if isinstance(value, (ast.List, ast.Tuple)) else [value]
    return [item for item in items if isinstance(item, ast.Constant)]
