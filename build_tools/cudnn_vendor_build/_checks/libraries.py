"""Say where a shared library is from: its version, its package, and the variable that chose it."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from .._compiling import choose_headers
from .._system import interpreter
from .._system.interpreter import Distribution

VARIABLES = ("LD_PRELOAD", "LD_LIBRARY_PATH", "CUDNN_PATH")


class Library(NamedTuple):
    path: Path
    version: str
    package: Distribution | None
    variable: str | None

    def place(self) -> str:
        causes = [self.package and self.package.name, self.variable]
        origin = ", through ".join(filter(None, causes)) or "no wheel"
        return f"{self.version} in {self.path.parent} ({origin})"


def describe(name: str) -> Library:
    path = Path(name).resolve()
    package = next(
        filter(lambda found: _owns(found, path), _distributions_around(path)), None
    )
    numbers = path.name.partition(".so.")[2]
    if package:
        numbers = package.version
    elif "cudnn" in path.name and "." not in numbers:
        numbers = (
            choose_headers.cudnn_version(path.parent.parent / "include") or numbers
        )
    chosen = (
        each
        for each in VARIABLES
        if entries_without(each, path) != entries_without(each)
    )
    return Library(path, numbers, package, next(chosen, None))


def entries_without(variable: str, library: Path | None = None) -> list[str]:
    """A variable's paths, less those that lead to a library."""
    entries = filter(None, re.split("[:;]", os.environ.get(variable, "")))
    leading = [library, library.parent] if library else []
    leading += [library.parent.parent] if library and variable == "CUDNN_PATH" else []
    return [entry for entry in entries if Path(entry).resolve() not in leading]


def _distributions_around(path: Path) -> list[Distribution]:
    """A wheel's library lies in SITE/nvidia/NAME/lib, or in SITE/torch/lib."""
    found = (
        each
        for site in path.parents[2:4]
        for each in interpreter.distributions_in(site)
    )
    return [each for each in found if each.name.startswith(("nvidia-", "torch"))]


def _owns(found: Distribution, path: Path) -> bool:
    record = found.metadata / "RECORD"
    name = bytes(path.relative_to(found.metadata.parent))
    return record.is_file() and name + b"," in record.read_bytes()
