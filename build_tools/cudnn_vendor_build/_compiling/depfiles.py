"""Which of a tree's files the compiler read, from the records that it left for the build tool."""

import os
import re
from pathlib import Path

from .._system import process


def read(staged: Path, env: dict[str, str]) -> set[str]:
    """Paths relative to the tree. ninja keeps a database of them, and make keeps .d files."""
    paths = []
    for folder, _, names in os.walk(staged / "build"):
        listed = []
        if ".ninja_deps" in names:
            output = process.ask(["ninja", "-C", folder, "-t", "deps"], env=env).data
            listed += [
                line.strip()
                for line in os.fsdecode(output).splitlines()
                if line[:1] == " "
            ]
        for name in (name for name in names if name.endswith(".d")):
            text = os.fsdecode(Path(folder, name).read_bytes())
            words = re.findall(r"(?:\\.|[^\s\\])+", text)
            listed += [re.sub(r"\\(.)", r"\1", word) for word in words]
        paths += [os.path.join(folder, path) for path in listed]
    return {os.path.relpath(path, staged) for path in set(paths)}
