"""The Python that runs the tree's build backend: the user's, or a private one."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from packaging.requirements import InvalidRequirement, Requirement

from .._context import Context
from .._pin import frontend_pyproject, trees
from .._system import disk, interpreter, process, report, requirements
from .._system.errors import SourceError, ToolchainError
from .._system.interpreter import Interpreter, canonical
from .._system.requirements import Unmet
from . import requirement_wheels

# Where each binding library keeps its CMake files, below site-packages.
_BINDINGS = {"pybind11": "pybind11/share/cmake/pybind11", "nanobind": "nanobind/cmake"}
# This is the first CMake that reads CMAKE_TOOLCHAIN_FILE from the environment.
_OLDEST_CMAKE = (3, 21)
_CMAKE_MINIMUM = rb"(?i)cmake_minimum_required\s*\(\s*VERSION\s+(\d+)\.(\d+)"
# An older setuptools cannot make a wheel without the `wheel` package.
_SETUPTOOLS_THAT_MAKES_WHEELS = "setuptools>=70.1"
# This file is written last, so an environment without it was left half made.
_COMPLETE = "complete"


class BuildEnvironment(NamedTuple):
    """A Python that meets the tree's build requirements."""

    python: Interpreter
    is_private: bool
    bindings: dict[str, Path]  # the CMake folder of pybind11 or nanobind
    versions: dict[str, str]  # of each build requirement


def declared(files: trees.FileContents, python: Interpreter) -> list[str]:
    """Return the tree's build requirements, with CMake's floor raised as needed."""
    try:
        listed = frontend_pyproject.read(files).build_requirements
        lines = requirements.applicable(listed, python)
    except (InvalidRequirement, TypeError) as error:
        cause = f"the frontend's build requirements are malformed: {error}"
        raise SourceError(cause, "Restore its pyproject.toml.") from error

    major, minor = _cmake_floor(files)
    parsed = [Requirement(line) for line in lines]
    for requirement in parsed:
        if canonical(requirement.name) == "cmake":
            requirement.specifier &= f">={major}.{minor}"
    return [str(requirement) for requirement in parsed]


def _cmake_floor(files: trees.FileContents) -> tuple[int, int]:
    """Return the oldest CMake that suits both the tree's CMake files and ours."""
    floors = [_OLDEST_CMAKE]
    for major, minor in re.findall(_CMAKE_MINIMUM, files.get("CMakeLists.txt", b"")):
        floors.append((int(major), int(minor)))
    return max(floors)


def unmet(lines: list[str], python: Interpreter) -> list[Unmet]:
    """Return the build requirements that a Python does not meet."""
    needed = [_loosened(line) for line in lines]
    setuptools = requirements.unmet([_SETUPTOOLS_THAT_MAKES_WHEELS], python)
    if any(too_old.installed for too_old in setuptools):
        needed.append("wheel")
    return requirements.unmet(needed, python, _program_versions(python))


def _loosened(line: str) -> str:
    """Return a requirement without what a build does not depend on."""
    if line.startswith("ninja=="):
        # Any ninja does, and an exact pin would fight other packages.
        return "ninja"
    # No extra is needed.
    return re.sub(r"\[.*?\]", "", line)


def search_path(python: Interpreter) -> str:
    """Return PATH, with the environment's own programs first."""
    return os.pathsep.join([python.scripts, os.environ.get("PATH", os.defpath)])


def _program_versions(python: Interpreter) -> dict[str, str]:
    """Return the versions of CMake and ninja, which count wherever they are from."""
    env = process.environment(PATH=search_path(python))
    return {name: _program_version(name, env) for name in ("cmake", "ninja")}


def _program_version(name: str, env: dict[str, str]) -> str:
    """Return a program's version, or an empty string if it does not run."""
    result = process.ask([name, "--version"], env=env)
    if result.code:
        return ""
    version = re.search(r"\d+\.[\d.]*\d", result.text)
    return version[0] if version else ""


def describe(
    lines: list[str], python: Interpreter, *, is_private: bool
) -> BuildEnvironment:
    """Describe an environment that meets the requirements."""
    names = [canonical(Requirement(line).name) for line in lines]
    installed = python.versions() | _program_versions(python)
    versions = {name: installed[name] for name in names if installed.get(name)}
    return BuildEnvironment(
        python, is_private, _binding_folders(names, python), versions
    )


def _binding_folders(names: list[str], python: Interpreter) -> dict[str, Path]:
    """Return the CMake folder of each binding library among some distributions.

    One that is left out is in a system prefix, where CMake finds it by itself.
    """
    found = {}
    for name in names:
        if name not in _BINDINGS:
            continue
        for site in python.path:
            folder = Path(site, _BINDINGS[name])
            if folder.is_dir():
                found[name] = folder
                break
    return found


def private(context: Context, lines: list[str]) -> BuildEnvironment:
    """Return a reusable environment in the cache, which is made if need be."""
    folder = _private_folder(context, lines)
    with context.cache.mutex(f"environments-{folder.name}"):
        if not _is_usable(folder, lines):
            _make_private(context, folder, lines)
        # The cache prunes what was used least recently.
        os.utime(folder)
        return describe(lines, _python_in(folder), is_private=True)


def is_private_at_hand(context: Context, lines: list[str]) -> bool:
    """Return whether a private environment can be had with no download."""
    if (_private_folder(context, lines) / _COMPLETE).exists():
        return True
    return requirement_wheels.cached(context, _with_wheel(lines)) is not None


def _with_wheel(lines: list[str]) -> list[str]:
    return ["wheel", *lines]


def _private_folder(context: Context, lines: list[str]) -> Path:
    python = context.python
    root = context.cache.root
    # Scripts hold their own path, so a cache that was copied gets a new environment.
    identity = [os.path.realpath(python.executable), python.version, str(root)]
    return root / "environments" / disk.digest_of([identity, _with_wheel(lines)])[:16]


def _is_usable(folder: Path, lines: list[str]) -> bool:
    if not (folder / _COMPLETE).exists() or not (folder / "bin/python").exists():
        return False
    return not unmet(lines, _python_in(folder))


def _make_private(context: Context, folder: Path, lines: list[str]) -> None:
    """Make the environment in its final place, since its scripts hold their path."""
    wheels = requirement_wheels.download(context, _with_wheel(lines))
    context.cache.discard(folder)
    with report.step("Making a private build environment"):
        python = make_venv(folder, context.python)
        installer = context.with_python(python).installer_for_local_files
        result = installer.install_local(python, wheels, *_with_wheel(lines))
        if result.code or unmet(lines, python):
            raise ToolchainError(
                f"the build tools could not be installed:{result.tail(4)}",
                "Check the free space in the cache folder.",
            )
    (folder / _COMPLETE).touch()


def make_venv(folder: Path, python: Interpreter) -> Interpreter:
    """Make an empty virtual environment, and return its Python."""
    # With no pip in it, it needs no ensurepip, which Debian packages separately.
    command = [python.executable, "-I", "-m", "venv", "--without-pip", str(folder)]
    result = process.run(command, env=process.environment())
    if result.code:
        raise ToolchainError(
            f"a virtual environment could not be made in {folder}:{result.tail(3)}",
            "Check the free space there, and that this Python has its `venv` module.",
        )
    return _python_in(folder)


def _python_in(folder: Path) -> Interpreter:
    python = interpreter.inspect(folder)
    # PYTHONPATH does not reach the build, so what it holds does not count.
    return python._replace(path=[python.site])
