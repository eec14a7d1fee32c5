"""The Python that runs the tree's build backend: the user's if it suits, else a private one."""

from __future__ import annotations

import os
import re
import shutil
from pathlib import Path
from typing import NamedTuple

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet

from .._index import installers
from .._settings import Settings
from .._source import project, trees
from .._store.cache import Cache
from .._system import disk, interpreter, process, report, versions
from .._system.errors import SourceError, ToolchainError
from .._system.interpreter import Interpreter, canonical

_BINDINGS = {"pybind11": "pybind11/share/cmake/pybind11", "nanobind": "nanobind/cmake"}
_OUR_CMAKE = (3, 21)  # the first that reads CMAKE_TOOLCHAIN_FILE from the environment
_COMPLETE = "complete"


class BuildEnvironment(NamedTuple):
    python: Interpreter
    private: bool
    bindings: dict[str, Path]  # the CMake folder of pybind11 or nanobind
    versions: dict[str, str]


def declared(files: trees.Files, python: Interpreter) -> list[Requirement]:
    """The tree's build requirements, with CMake's floor raised to what its CMake files ask."""
    try:
        requirements = list(map(Requirement, project.read(files).build_requirements))
    except (InvalidRequirement, TypeError) as error:
        raise SourceError(
            f"the frontend's build requirements are malformed: {error}",
            "Restore its pyproject.toml.",
        ) from error
    pattern = rb"(?i)cmake_minimum_required\s*\(\s*VERSION\s+(\d+)\.(\d+)"
    floors = [(int(a), int(b)) for a, b in re.findall(pattern, files.get("CMakeLists.txt", b""))]
    for requirement in requirements:
        if canonical(requirement.name) == "cmake":
            requirement.specifier &= ">={}.{}".format(*max([_OUR_CMAKE, *floors]))
    return [r for r in requirements if r.marker is None or r.marker.evaluate(python.markers())]


def search_path(python: Interpreter) -> str:
    """PATH, with the environment's own programs first."""
    return os.pathsep.join([python.scripts, os.environ.get("PATH", os.defpath)])


def _program_version(name: str, python: Interpreter) -> str | None:
    program = shutil.which(name, path=search_path(python))
    result = process.ask([program, "--version"], env=process.environment()) if program else None
    match = re.search(r"\d+(\.\d+)+", result.text) if result and not result.code else None
    return match[0] if match else None


def _versions_in(python: Interpreter) -> dict[str, str]:
    programs = {name: _program_version(name, python) for name in ("cmake", "ninja")}
    packages = {name: v for name, v in python.versions().items() if name not in programs}
    return {**packages, **{name: version for name, version in programs.items() if version}}


def unmet(requirements: list[Requirement], python: Interpreter) -> dict[str, str]:
    """For each requirement that the environment does not meet, what it has instead."""
    have, problems = _versions_in(python), {}
    for requirement in requirements:
        name, wanted = canonical(requirement.name), requirement.specifier
        if name == "ninja" and str(wanted).startswith("=="):
            wanted = SpecifierSet()  # any ninja does, and an exact pin would fight other packages
        version = have.get(name, "")
        if not versions.is_valid(version) or not wanted.contains(version, prereleases=True):
            problems[f"{name}{wanted}"] = f"{version} is installed" if version else "not installed"
    setuptools = have.get("setuptools", "")
    if versions.is_valid(setuptools) and versions.satisfies(setuptools, "<70.1"):
        problems.update({} if "wheel" in have else {"wheel": "not installed"})
    return problems


def of(requirements: list[Requirement], python: Interpreter, private: bool) -> BuildEnvironment:
    """Describe an environment that meets the requirements."""
    names = [canonical(requirement.name) for requirement in requirements]
    bindings = {}
    for name in filter(_BINDINGS.__contains__, names):
        folders = (Path(site, _BINDINGS[name]) for site in python.path)
        if folder := next(filter(Path.is_dir, folders), None):  # else it is in a system prefix
            bindings[name] = folder
    have = _versions_in(python)
    return BuildEnvironment(python, private, bindings, {n: have[n] for n in names if n in have})


def _folder(requirements: list[Requirement], python: Interpreter, cache: Cache) -> Path:
    """A cache that was copied elsewhere gets a new environment, since scripts hold their path."""
    identity = [os.path.realpath(python.executable), python.version, str(cache.root)]
    return cache.root / "environments" / disk.digest_of([identity, lines(requirements)])[:16]


def lines(requirements: list[Requirement]) -> list[str]:
    """What a private environment is made from."""
    return ["wheel", *(str(requirement).partition(";")[0] for requirement in requirements)]


def is_at_hand(requirements: list[Requirement], python: Interpreter, settings: Settings) -> bool:
    """Whether a private environment can be had with no download."""
    made = (_folder(requirements, python, Cache(settings)) / _COMPLETE).exists()
    return made or bool(installers.cached_wheelhouse(settings, python, lines(requirements)))


def private(
    requirements: list[Requirement], python: Interpreter, settings: Settings
) -> BuildEnvironment:
    """A reusable environment in the cache. It is made in place: its scripts hold their path."""
    folder = _folder(requirements, python, Cache(settings))
    with Cache(settings).mutex(f"environments-{folder.name}"):
        works = (folder / _COMPLETE).exists() and (folder / "bin/python").exists()
        if not works or unmet(requirements, _inside(folder)):
            wheels = installers.wheelhouse(settings, python, lines(requirements))
            Cache(settings).discard(folder)
            with report.step("Making a private build environment"):
                _create(make_venv(folder, python), requirements, wheels, settings)
        os.utime(folder)
        return of(requirements, _inside(folder), private=True)


def _inside(folder: Path) -> Interpreter:
    python = interpreter.inspect(folder)
    return python._replace(path=[python.site])  # PYTHONPATH does not reach the build


def make_venv(folder: Path, python: Interpreter) -> Interpreter:
    # With no pip in it, it needs no ensurepip, which Debian packages separately.
    command = [python.executable, "-I", "-m", "venv", "--without-pip", str(folder)]
    result = process.run(command, env=process.environment())
    if result.code:
        raise ToolchainError(
            f"a virtual environment could not be made in {folder}:{result.tail(3)}",
            "Check the free space there, and that this Python has its `venv` module.",
        )
    return _inside(folder)


def _create(
    inside: Interpreter, requirements: list[Requirement], wheels: Path, settings: Settings
) -> None:
    installer = installers.for_local_files(settings, inside)
    result = installer.install_local(inside, wheels, *lines(requirements))
    if result.code or unmet(requirements, inside):
        Cache(settings).discard(Path(inside.prefix))
        raise ToolchainError(
            f"the frontend's build requirements could not be installed:{result.tail(4)}",
            "Check the free space in the cache folder.",
        )
    Path(inside.prefix, _COMPLETE).touch()
