"""What the frontend needs in a project's environment."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from cudnn_vendor import _files

from .._context import Context
from .._settings import Settings
from .._system import disk, requirements
from .._system.interpreter import Interpreter

_DECLARING_FILES = (
    "pyproject.toml",
    "setup.py",
    "setup.cfg",
    "requirements.txt",
    "build_tools/*.py",
)
_FRONTEND_WITH_EXTRAS = r"""
    ^[^#\n]*?                          # the start of a line, with no comment
    \bnvidia[-_.]cudnn[-_.]frontend    # the name, in any spelling
    [ ]* \[ ([\w., -]+) \]             # its extras
"""


def select(
    declared: Iterable[str], settings: Settings, python: Interpreter
) -> list[str]:
    """Return the frontend's requirements that apply, with the project's extras."""
    return requirements.applicable(declared, python, _extras(settings.root))


def are_met(context: Context, metadata: Path | None) -> bool:
    """Return whether the requirements in a .dist-info folder are all installed.

    Parsing them costs more than the rest of an idle install. So a digest of the unmet
    ones is remembered, for as long as METADATA and the environment stay the same.
    """
    if not metadata:
        return True
    python = context.python

    def digest_of_unmet(_path: str) -> str:
        needed = select(requirements.declared(metadata), context.settings, python)
        return disk.digest_of(requirements.unmet(needed, python))

    facts = [python.version, python.versions(), _extras(context.settings.root)]
    digests = context.cache.digests(metadata, f"unmet {disk.digest_of(facts)}")
    digest = digests.get("METADATA", digest_of_unmet)
    digests.save()
    return digest == disk.digest_of([])


def _extras(root: Path) -> list[str]:
    """Return the extras of the frontend that the project's files ask for."""
    flags = re.VERBOSE | re.IGNORECASE | re.MULTILINE
    extras = set()
    for path in _declaring_files(root):
        for listed in re.findall(_FRONTEND_WITH_EXTRAS, _files.read_text(path), flags):
            extras.update(listed.replace(",", " ").split())
    return sorted(extras)


def _declaring_files(root: Path) -> Iterator[Path]:
    for pattern in _DECLARING_FILES:
        yield from filter(Path.is_file, root.glob(pattern))
