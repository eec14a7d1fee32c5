"""Say where a shared library is from: its package, and the variable that chose it."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from .._compiling import choose_headers
from .._system import interpreter
from .._system.interpreter import Distribution

_VARIABLES = ("LD_PRELOAD", "LD_LIBRARY_PATH", "CUDNN_PATH")


class Library(NamedTuple):
    """A shared library on disk."""

    path: Path
    version: str
    package: Distribution | None
    variable: str | None  # the environment variable that leads to it

    def place(self) -> str:
        """Return its version, its folder and how it came there, for a message."""
        causes = []
        if self.package:
            causes.append(self.package.name)
        if self.variable:
            causes.append(self.variable)
        origin = ", through ".join(causes) or "no wheel"
        return f"{self.version} in {self.path.parent} ({origin})"


def describe(file: str) -> Library:
    """Return what is known of the library in a file."""
    path = Path(file).resolve()
    package = _package_of(path)
    version = package.version if package else _version_outside_a_wheel(path)
    return Library(path, version, package, _variable_leading_to(path))


def entries_without(variable: str, library: Path) -> list[str]:
    """Return a variable's paths, less those that lead to a library."""
    entries = _entries_of(variable)
    return [entry for entry in entries if not _leads_to(library, variable, entry)]


def _package_of(library: Path) -> Distribution | None:
    # A wheel's library lies in SITE/torch/lib, or in SITE/nvidia/NAME/lib.
    for site in library.parents[2:4]:
        for package in interpreter.distributions_in(site):
            if package.name.startswith(("nvidia-", "torch")) and _owns(
                package, library
            ):
                return package
    return None


def _owns(package: Distribution, path: Path) -> bool:
    record = package.metadata / "RECORD"
    name = bytes(path.relative_to(package.metadata.parent))
    return record.is_file() and name + b"," in record.read_bytes()


def _version_outside_a_wheel(library: Path) -> str:
    in_name = library.name.partition(".so.")[2]
    has_only_major = "." not in in_name
    if "cudnn" in library.name and has_only_major:
        headers = library.parent.parent / "include"
        return choose_headers.cudnn_version(headers) or in_name
    return in_name


def _variable_leading_to(library: Path) -> str | None:
    for variable in _VARIABLES:
        if any(_leads_to(library, variable, entry) for entry in _entries_of(variable)):
            return variable
    return None


def _entries_of(variable: str) -> list[str]:
    entries = re.split("[:;]", os.environ.get(variable, ""))
    return [entry for entry in entries if entry]


def _leads_to(library: Path, variable: str, entry: str) -> bool:
    path = Path(entry).resolve()
    # CUDNN_PATH names the folder above lib/.
    if variable == "CUDNN_PATH" and path == library.parent.parent:
        return True
    return path in (library, library.parent)
