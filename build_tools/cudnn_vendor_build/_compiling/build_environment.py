"""The Python that runs the tree's build backend: the user's if it suits, else a private one."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from packaging.requirements import InvalidRequirement, Requirement

from .._cache.cache import Cache
from .._context import Context
from .._pin import frontend_pyproject, trees
from .._system import disk, interpreter, process, report, requirements
from .._system.errors import SourceError, ToolchainError
from .._system.interpreter import Interpreter, canonical
from .._system.requirements import Unmet
from . import requirement_wheels

_BINDINGS = {"pybind11": "pybind11/share/cmake/pybind11", "nanobind": "nanobind/cmake"}
_OUR_CMAKE = (3, 21)  # the first that reads CMAKE_TOOLCHAIN_FILE from the environment
_COMPLETE = "complete"


class BuildEnvironment(NamedTuple):
    python: Interpreter
    private: bool
    bindings: dict[str, Path]  # the CMake folder of pybind11 or nanobind
    versions: dict[str, str]


def declared(files: trees.Files, python: Interpreter) -> list[str]:
    """The tree's build requirements, with CMake's floor raised to what its CMake files ask."""
    try:
        lines = requirements.applicable(
            frontend_pyproject.read(files).build_requirements, python
        )
    except (InvalidRequirement, TypeError) as error:
        cause = f"the frontend's build requirements are malformed: {error}"
        raise SourceError(cause, "Restore its pyproject.toml.") from error
    pattern = rb"(?i)cmake_minimum_required\s*\(\s*VERSION\s+(\d+)\.(\d+)"
    floors = [
        (int(a), int(b))
        for a, b in re.findall(pattern, files.get("CMakeLists.txt", b""))
    ]
    parsed = list(map(Requirement, lines))
    for requirement in (each for each in parsed if canonical(each.name) == "cmake"):
        requirement.specifier &= ">={}.{}".format(*max([_OUR_CMAKE, *floors]))
    return list(map(str, parsed))


def search_path(python: Interpreter) -> str:
    """PATH, with the environment's own programs first."""
    return os.pathsep.join([python.scripts, os.environ.get("PATH", os.defpath)])


def _programs(python: Interpreter) -> dict[str, str]:
    """The versions of CMake and ninja, which count wherever they are from. Empty if absent."""
    env = process.environment(PATH=search_path(python))
    results = {
        name: process.ask([name, "--version"], env=env) for name in ("cmake", "ninja")
    }
    texts = {
        name: "" if result.code else result.text for name, result in results.items()
    }
    return {
        name: "".join(re.findall(r"\d+\.[\d.]*\d", text)[:1])
        for name, text in texts.items()
    }


def unmet(lines: list[str], python: Interpreter) -> list[Unmet]:
    """Any ninja does, since an exact pin would fight other packages. No extra is needed."""
    loose = [re.sub(r"\[.*?\]|(?<=^ninja)==.*", "", line) for line in lines]
    old = any(
        each.installed for each in requirements.unmet(["setuptools>=70.1"], python)
    )
    return requirements.unmet(loose + ["wheel"] * old, python, _programs(python))


def of(lines: list[str], python: Interpreter, private: bool) -> BuildEnvironment:
    """Describe an environment that meets the requirements."""
    names = [canonical(Requirement(line).name) for line in lines]
    bindings = {}
    for name in filter(_BINDINGS.__contains__, names):
        folders = (Path(site, _BINDINGS[name]) for site in python.path)
        if folder := next(
            filter(Path.is_dir, folders), None
        ):  # else it is in a system prefix
            bindings[name] = folder
    have = python.versions() | _programs(python)
    return BuildEnvironment(
        python, private, bindings, {n: have[n] for n in names if have.get(n)}
    )


def _folder(lines: list[str], python: Interpreter, cache: Cache) -> Path:
    """A cache that was copied elsewhere gets a new environment, since scripts hold their path."""
    identity = [os.path.realpath(python.executable), python.version, str(cache.root)]
    return (
        cache.root / "environments" / disk.digest_of([identity, ["wheel", *lines]])[:16]
    )


def is_at_hand(lines: list[str], context: Context) -> bool:
    """Whether a private environment can be had with no download."""
    made = (_folder(lines, context.python, context.cache) / _COMPLETE).exists()
    return made or bool(requirement_wheels.cached(context, ["wheel", *lines]))


def private(lines: list[str], context: Context) -> BuildEnvironment:
    """A reusable environment in the cache. It is made in place: its scripts hold their path."""
    folder = _folder(lines, context.python, cache := context.cache)
    with cache.mutex(f"environments-{folder.name}"):
        works = (folder / _COMPLETE).exists() and (folder / "bin/python").exists()
        if not works or unmet(lines, _inside(folder)):
            wheels = requirement_wheels.download(context, ["wheel", *lines])
            cache.discard(folder)
            with report.step("Making a private build environment"):
                inside = make_venv(folder, context.python)
                installer = context.with_python(inside).installer_for_local_files
                result = installer.install_local(inside, wheels, "wheel", *lines)
                if result.code or unmet(lines, inside):
                    cause = f"the build tools could not be installed:{result.tail(4)}"
                    raise ToolchainError(
                        cause, "Check the free space in the cache folder."
                    )
            (folder / _COMPLETE).touch()
        os.utime(folder)
        return of(lines, _inside(folder), private=True)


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
