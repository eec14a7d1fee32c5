"""What the project requires of other packages, read from its packaging files."""

import ast
import configparser
import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from packaging.requirements import Requirement

from cudnn_vendor import _files
from cudnn_vendor._settings import parse_toml

from .._system.interpreter import Distribution, canonical
from . import requirement_files

_PARSE_ERRORS = (_files.UnreadableError, configparser.Error, SyntaxError, ValueError)


class Stated(NamedTuple):
    """A requirement in one of the project's files."""

    file: str
    requirement: Requirement
    # This is True for an extra, a group, or a string that a script may not use.
    is_optional: bool = False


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
            origin = _files.read_bytes(distribution.metadata / "direct_url.json")
            url = str(json.loads(origin)["url"])
        except (_files.UnreadableError, ValueError, KeyError, TypeError):
            return False
        source = requirement_files.path_of(url, Path("/"))
        return source.is_dir() and source.resolve().is_relative_to(self.root.resolve())


def read(root: Path) -> ProjectRequirements:
    """Read a project's files. One that cannot be parsed says nothing."""
    document = _pyproject(root)
    project = _table(document, "project")
    setup_cfg = _setup_cfg(root)
    scripts = _scripts(root)

    stated = [*_in_pyproject(root, document), *_in_setup_cfg(setup_cfg)]
    stated += _in_file(root, "requirements.txt")
    for file, script in scripts.items():
        stated += _in_script(file, script)

    names = [project.get("name"), setup_cfg.get("metadata", "name", fallback=None)]
    if "setup.py" in scripts:
        names += _strings_given_to("name", scripts["setup.py"])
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


def _in_setup_cfg(parser: configparser.ConfigParser) -> Iterator[Stated]:
    lines = parser.get("options", "install_requires", fallback="").splitlines()
    for requirement in requirement_files.parsed(lines):
        yield Stated("setup.cfg", requirement)
    if parser.has_section("options.extras_require"):
        for extra in parser["options.extras_require"].values():
            for requirement in requirement_files.parsed(extra.splitlines()):
                yield Stated("setup.cfg", requirement, is_optional=True)


def _in_file(root: Path, file: str) -> Iterator[Stated]:
    for requirement in requirement_files.read(root / file):
        yield Stated(file, requirement)


def _in_script(file: str, script: ast.AST) -> Iterator[Stated]:
    """Yield each string that limits a version. A script is not run, so few are sure."""
    sure = _strings_given_to("install_requires", script)
    for requirement in requirement_files.parsed(sure):
        yield Stated(file, requirement)

    constants = [node for node in ast.walk(script) if isinstance(node, ast.Constant)]
    others = [node.value for node in constants if node.value not in sure]
    for requirement in requirement_files.parsed(others):
        if requirement.specifier:
            yield Stated(file, requirement, is_optional=True)


def _strings_given_to(keyword: str, script: ast.AST) -> list[object]:
    """Return what is written out as an argument of `setup()`, alone or in a list."""
    values: list[ast.expr] = []
    for node in ast.walk(script):
        if isinstance(node, ast.Call) and ast.unparse(node.func).endswith("setup"):
            values += [given.value for given in node.keywords if given.arg == keyword]
    items: list[ast.expr] = []
    for value in values:
        items += value.elts if isinstance(value, (ast.List, ast.Tuple)) else [value]
    return [item.value for item in items if isinstance(item, ast.Constant)]
