"""The constraints and overrides in the settings of the user's own pip or uv."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from packaging.requirements import Requirement
from platformdirs import site_config_path, user_config_path

from cudnn_vendor import _files
from cudnn_vendor._settings import parse_toml

from .._installers.interface import Installer
from .._installers.pip import Pip
from .._system import interpreter
from . import requirement_files

_TRUE = ("1", "true", "yes", "on")


class Rule(NamedTuple):
    """One line of such a setting."""

    place: str
    requirement: Requirement


class InstallerRules(NamedTuple):
    """What the user has told their installer about versions."""

    constraints: list[Rule]
    # An override takes the place of every other requirement on its package.
    overrides: list[Rule]
    # An excluded package is never installed, whoever requires it.
    exclusions: list[Rule]


def of_installer(installer: Installer) -> InstallerRules:
    """Return the rules that an installer applies in the project."""
    if isinstance(installer, Pip):
        return _of_pip(installer)
    return _of_uv(installer.settings.root)


def options_to_repeat(installer: Installer) -> list[str]:
    """Return the options that keep the user's constraints in force beside ours.

    pip adds a `--constraint` to its settings. uv takes it in place of its variable.
    """
    if isinstance(installer, Pip):
        return []
    return [f"--constraint={file}" for file in _files_in("UV_CONSTRAINT")]


def _of_pip(pip: Pip) -> InstallerRules:
    files = pip.constraint_files() if pip.location else []
    constraints = list(_in_files("pip's", files, Path.cwd()))
    return InstallerRules(constraints, overrides=[], exclusions=[])


def _of_uv(root: Path) -> InstallerRules:
    tables = _uv_settings(root)

    def rules(variable: str, key: str) -> list[Rule]:
        found = list(_in_files("uv's", _files_in(variable), root))
        for path, table in tables.items():
            lines = table.get(key)
            if isinstance(lines, list):
                for requirement in requirement_files.parsed(lines):
                    found.append(Rule(f"uv's `{key}` in {path}", requirement))
        return found

    return InstallerRules(
        constraints=rules("UV_CONSTRAINT", "constraint-dependencies"),
        overrides=rules("UV_OVERRIDE", "override-dependencies"),
        exclusions=rules("UV_EXCLUDE", "exclude-dependencies"),
    )


def _files_in(variable: str) -> list[str]:
    return os.environ.get(variable, "").split()


def _in_files(whose: str, locations: list[str], folder: Path) -> Iterator[Rule]:
    for location in locations:
        path = requirement_files.path_of(location, folder)
        for file, requirement in requirement_files.read(path):
            yield Rule(f"{whose} file {file}", requirement)


def _uv_settings(root: Path) -> dict[Path, dict[str, Any]]:
    """Return the content of each file of settings that uv reads in a project."""
    if named := os.environ.get("UV_CONFIG_FILE"):
        return {root / named: _uv_toml(root / named)}
    if os.environ.get("UV_NO_CONFIG", "").lower() in _TRUE:
        return {}

    tables = _nearest_uv_settings(interpreter.workspace(root))
    for folder in (user_config_path("uv"), site_config_path("uv"), Path("/etc/uv")):
        tables[folder / "uv.toml"] = _uv_toml(folder / "uv.toml")
    return tables


def _nearest_uv_settings(top: Path) -> dict[Path, dict[str, Any]]:
    for folder in (top, *top.parents):
        if os.path.isfile(folder / "uv.toml"):
            return {folder / "uv.toml": _uv_toml(folder / "uv.toml")}
        table = interpreter.uv_table(folder)
        if table is not None:
            return {folder / "pyproject.toml": table}
    return {}


def _uv_toml(path: Path) -> dict[str, Any]:
    """Return a file of settings. uv itself complains of one that it cannot read."""
    try:
        return parse_toml(_files.read_text(path), str(path))
    except _files.UnreadableError:
        return {}
