"""Find the requirements in TOML, in INI files, and in lists for pip or conda."""

import configparser
import re
from collections.abc import Iterator
from typing import Any

from cudnn_vendor import _files
from cudnn_vendor._settings import parse_toml

from .._system import versions
from . import entries, entries_in_shell, text_search
from .entries import Entry

# A table, a section or a key with such a name holds requirements.
_HOLDS_REQUIREMENTS = re.compile(r"dependenc|require|packages$|^deps$|^sources$")
_RUN_TIME_TABLES = (
    ("project", "dependencies"),
    ("project", "optional-dependencies"),
    ("tool", "poetry", "dependencies"),
)
_KEYS_FOR_REFERENCE = ("tag", "rev", "ref", "branch")

# These are the rules by which pip reads a file.
_COMMENT = re.compile(r"(?<!\S)#.*")
_START_OF_OPTIONS = re.compile(r"\s--")
_EDITABLE_OPTION = re.compile(r"^(-e|--editable)[\s=]+")

# In tox.ini, a line may start with the environments that it is for.
_CONDITION_OF_TOX = re.compile(r"^[\w,!{}.-]+:[ ]+", re.MULTILINE)


def in_list(text: str, *, run_time: bool) -> Iterator[Entry]:
    """Yield the entries of a requirements file."""
    for line in text.replace("\\\n", " ").split("\n"):
        code = _COMMENT.sub("", line).strip()
        requirement, *options = _START_OF_OPTIONS.split(code)
        requirement = _EDITABLE_OPTION.sub("", requirement).strip()
        if entries.is_traced(requirement) and not requirement.startswith("-"):
            has_hashes = any(option.startswith("hash") for option in options)
            yield Entry(requirement, run_time, has_hashes)


def in_conda_environment(text: str) -> Iterator[Entry]:
    """Yield the entries of an environment.yml, which are items of its lists."""
    for line in text_search.without_comments(text).split("\n"):
        item = line.strip()
        if item.startswith("- "):
            requirement = item.removeprefix("- ").strip(" \"'")
            yield from in_list(requirement, run_time=False)


def in_ini(text: str) -> Iterator[Entry]:
    """Yield the entries of a setup.cfg or a tox.ini."""
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        parser.read_string(text)
    except configparser.Error:
        return
    for section in parser.sections():
        for key, value in parser.items(section):
            lines = _CONDITION_OF_TOX.sub("", value)
            if section == "options.extras_require" or key == "install_requires":
                yield from in_list(lines, run_time=True)
            elif _HOLDS_REQUIREMENTS.search(key):
                yield from in_list(lines, run_time=False)
            elif "description" not in key:
                yield from entries_in_shell.in_script(lines)


def in_toml(text: str) -> Iterator[Entry]:
    """Yield the entries of a pyproject.toml, or of another tool's TOML."""
    try:
        document = parse_toml(text, "")
    except _files.UnreadableError:
        return
    yield from _in_value(document, ())


def _in_value(value: Any, keys: tuple[str, ...]) -> Iterator[Entry]:
    """Yield the entries in a value of TOML, to which `keys` lead."""
    if isinstance(value, list):
        for item in value:
            yield from _in_value(item, keys)
    elif isinstance(value, dict):
        for key, item in value.items():
            if entries.is_traced(key) and _holds_requirements(keys):
                yield from _of_package(key, item, _is_run_time(keys))
            else:
                yield from _in_value(item, (*keys, key))
    elif isinstance(value, str) and entries.is_traced(value):
        if _holds_requirements(keys):
            yield Entry(value, _is_run_time(keys))
        elif keys[0] != "project":
            # A tool's setting may be a command. The project's own are prose.
            yield from entries_in_shell.in_script(value)


def _of_package(name: str, value: Any, run_time: bool) -> Iterator[Entry]:
    """Yield the entries of a package that is a key, as in Poetry, Pipenv and uv."""
    if isinstance(value, list):
        for choice in value:
            yield from _of_package(name, choice, run_time)
        return
    table = value if isinstance(value, dict) else {"version": value}
    if "version" in table:
        version = str(table["version"])
        specifier = versions.standard_form(version)
        yield Entry(name + specifier, run_time, detached_version=version)
    if "url" in table:
        yield Entry(f"{name} @ {table['url']}")
    for key in _KEYS_FOR_REFERENCE:
        if key in table:
            repository = f"{name} @ git+{table.get('git')}@{table[key]}"
            yield Entry(repository, detached_version=str(table[key]))


def _holds_requirements(keys: tuple[str, ...]) -> bool:
    return any(map(_HOLDS_REQUIREMENTS.search, keys))


def _is_run_time(keys: tuple[str, ...]) -> bool:
    return any(keys[: len(table)] == table for table in _RUN_TIME_TABLES)
