"""Notice a project that promises a Python on which the shim cannot be imported."""

import re
from pathlib import Path

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from cudnn_vendor import _files

from .pyproject import Pyproject

REMEDY = 'Require ">=3.10" of Python, or import the shim only from 3.10 on.'

_TOO_OLD = ("3.8", "3.8.20", "3.9", "3.9.25")
_PYTHON_REQUIRES = re.compile(
    r"""
    \b python_requires \s* = \s* ["']?  # a keyword of setup(), or a key of setup.cfg
    ([<>=!~][^"'\n]*)                   # the specifier
    """,
    re.VERBOSE,
)


def fault(root: Path) -> str | None:
    """Say how the project's range of Pythons is too wide for the shim, if it is."""
    declared = _declared(root)
    if not declared:
        return None
    try:
        supported = SpecifierSet(declared)
    except InvalidSpecifier:
        return None  # The build backend reports that.
    if any(python in supported for python in _TOO_OLD):
        return f"the project supports Python {declared}, but the shim needs 3.10"
    return None


def _declared(root: Path) -> str | None:
    if found := Pyproject(root / "pyproject.toml").get("project", "requires-python"):
        return str(found)
    for path in filter(Path.is_file, (root / "setup.py", root / "setup.cfg")):
        if match := _PYTHON_REQUIRES.search(_files.read_text(path)):
            return match[1].strip()
    return None
