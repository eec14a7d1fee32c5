"""Tell which files a project's build reads its requirements from."""

import configparser
import re
from pathlib import Path
from typing import Any

from cudnn_vendor import _files
from cudnn_vendor._settings import parse_toml

_USUAL_NAMES = ("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt")


def is_own(root: Path, path: Path) -> bool:
    """Return whether a file is a packaging file of the project at `root` itself."""
    if path.parent == root and path.name in _USUAL_NAMES:
        return True
    if path.parent == root / "build_tools" and path.suffix == ".py":
        return True
    return root in _builds_that_read(path)


def holds_dependencies(requirements_file: Path) -> bool:
    """Return whether a build takes its run-time dependencies from a file."""
    return bool(_builds_that_read(requirements_file))


def _builds_that_read(path: Path) -> list[Path]:
    """Return the folder of each build that names a file among its dependencies."""
    if path.suffix not in (".txt", ".in"):
        return []
    # It lies beside the build's files, or in a folder beside them.
    return [folder for folder in path.parents[:2] if _is_named_in(folder, path)]


def _is_named_in(folder: Path, path: Path) -> bool:
    try:
        places = [
            _dynamic_metadata(_text_if_any(folder / "pyproject.toml")),
            _dependencies_in_setup_cfg(_text_if_any(folder / "setup.cfg")),
        ]
        # setup.py may read a file of another name for any purpose.
        if path.stem == "requirements":
            places.append(_text_if_any(folder / "setup.py"))
    except (_files.UnreadableError, configparser.Error):
        return False
    name = re.escape(str(path.relative_to(folder)))
    return bool(re.search(rf"(?<![\w/-]){name}", " ".join(places)))


def _dynamic_metadata(pyproject: str) -> str:
    """Return the tables that name files for a backend to read, as a text to search."""
    document: Any = parse_toml(pyproject, "")
    tools = document.get("tool", {})
    tables = [
        tools.get("setuptools", {}).get("dynamic"),
        tools.get("hatch", {}).get("metadata"),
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


def _text_if_any(path: Path) -> str:
    return _files.read_text(path) if path.is_file() else ""
