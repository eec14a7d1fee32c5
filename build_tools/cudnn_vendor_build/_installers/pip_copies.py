"""Find a pip that can act for an interpreter, which may have none of its own."""

import re
import shutil
import sysconfig
from collections.abc import Iterator
from pathlib import Path

from packaging.version import Version

from cudnn_vendor import _files

from .._system import interpreter, process, versions
from .._system.interpreter import Interpreter

# For each Python and those after it, this is the oldest pip that we support. pip breaks
# on a Python that is much newer than itself: 23.0.1 crashes on 3.12.
OLDEST_BY_PYTHON = {"3.10": "22.0.2", "3.12": "23.2", "3.13": "24.2", "3.14": "25.1"}

_BUNDLED = "ensurepip/_bundled"


def find(python: Interpreter) -> str | None:
    """Return the folder or the wheel that holds a pip.

    It is the interpreter's own, or else one to borrow. One that is too old is returned
    only for want of another, so that an error can name it.
    """
    if own := _installed_in([python.site, *python.path]):
        return own
    too_old = None
    for location in _to_borrow(python):
        if not is_too_old(location, python):
            return location
        too_old = too_old or location
    return too_old


def is_own(location: str, python: Interpreter) -> bool:
    """Return whether a pip is the one that `python -m pip` runs."""
    return location in (python.site, *python.path)


def is_too_old(location: str, python: Interpreter) -> bool:
    """Return whether a pip is older than we support on an interpreter."""
    version = version_at(location)
    return version is not None and Version(version) < Version(oldest_for(python))


def oldest_for(python: Interpreter) -> str:
    """Return the oldest version of pip that we support on an interpreter."""
    floors = [
        pip_version
        for python_version, pip_version in OLDEST_BY_PYTHON.items()
        if Version(python.short_version) >= Version(python_version)
    ]
    return floors[-1]


def version_at(location: str) -> str | None:
    """Return the version of a pip, without running it."""
    if location.endswith(".whl"):
        _name, version, *_tags = Path(location).name.split("-")
        return version
    module = Path(location, "pip", "__init__.py")
    if not module.is_file():
        return None
    return versions.in_source(_files.read_text(module))


def _installed_in(folders: list[str]) -> str | None:
    for folder in folders:
        if Path(folder, "pip", "__main__.py").is_file():
            return folder
    return None


def _to_borrow(python: Interpreter) -> Iterator[str]:
    """Yield the other pips on this machine, the quickest to find and to start first."""
    if beside_us := _installed_in(interpreter.inspect().path):
        yield beside_us
    yield from _bundled(python)
    if on_path := _on_path():
        yield on_path


def _bundled(python: Interpreter) -> Iterator[str]:
    """Yield the wheels that `ensurepip` would install, the interpreter's first."""
    folders = [Path(folder, _BUNDLED) for folder in python.path]
    folders.append(Path(sysconfig.get_path("stdlib"), _BUNDLED))
    if system_wheels := sysconfig.get_config_var("WHEEL_PKG_DIR"):
        folders.append(Path(system_wheels))
    for folder in folders:
        for wheel in folder.glob("pip-*.whl"):
            yield str(wheel)


def _on_path() -> str | None:
    if not shutil.which("pip"):
        return None
    answer = process.ask(["pip", "--version"]).text
    match = re.search(r" from (.*)/pip \(python", answer)
    return match[1] if match else None
