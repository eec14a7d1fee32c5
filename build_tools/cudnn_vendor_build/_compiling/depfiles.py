"""Learn which files the compiler read, from the lists that it left for the build."""

import os
import re
from pathlib import Path

from .._system import process

_MAKE_WORD = re.compile(
    r"""
    (?: \\.         # an escaped character, such as a space in a path
      | [^\s\\]     # or an ordinary one
    )+
    """,
    re.VERBOSE,
)


def read(staged: Path, env: dict[str, str]) -> set[str]:
    """Return the paths of those files, relative to the staged tree."""
    paths = set()
    for folder, _, names in os.walk(staged / "build"):
        listed = []
        for name in names:
            if name == ".ninja_deps":
                listed += _listed_by_ninja(folder, env)
            elif name.endswith(".d"):
                listed += _listed_for_make(Path(folder, name))
        paths |= {os.path.join(folder, path) for path in listed}
    return {os.path.relpath(path, staged) for path in paths}


def _listed_by_ninja(folder: str, env: dict[str, str]) -> list[str]:
    """Read ninja's database. It prints each object, and then its inputs indented."""
    result = process.ask(["ninja", "-C", folder, "-t", "deps"], env=env)
    lines = os.fsdecode(result.data).splitlines()
    return [line.strip() for line in lines if line.startswith(" ")]


def _listed_for_make(depfile: Path) -> list[str]:
    words = _MAKE_WORD.findall(os.fsdecode(depfile.read_bytes()))
    return [_unescaped(word) for word in words]


def _unescaped(word: str) -> str:
    return re.sub(r"\\(.)", r"\1", word)
