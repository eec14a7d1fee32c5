"""Steer the tree's CMake through environment variables.

The frontend's setup.py forwards no arguments to CMake. So CMAKE_TOOLCHAIN_FILE names
data/toolchain.cmake, and the files beside it read the variables named VENDOR_*.
"""

import os
from collections.abc import Iterable
from pathlib import Path

from .._formats import wheel_writer
from .._system import process
from . import build_environment, staging, variables
from .build_environment import BuildEnvironment
from .strategies import Strategy
from .toolchain import Toolchain

# A value of None removes the variable.
_Changes = dict[str, str | None]

_FILES_PER_BATCH = 8


def prepare(
    workspace: Path, toolchain: Toolchain, strategy: Strategy
) -> dict[str, str]:
    """Write our CMake files in a workspace, and return the build's environment."""
    dependencies = staging.dependencies(workspace, toolchain)
    # A killed compiler then leaves nothing elsewhere.
    temporary = workspace / "tmp"
    temporary.mkdir()

    changes: _Changes = dict.fromkeys(variables.cleared())
    changes |= _for_programs(toolchain)
    changes |= _for_headers(toolchain, dependencies)
    changes |= _for_bindings(toolchain.environment)
    changes |= _for_toolchain_file(dependencies)
    changes |= _for_strategy(strategy, toolchain.environment)
    changes["TMPDIR"] = str(temporary)
    changes["SOURCE_DATE_EPOCH"] = wheel_writer.EPOCH

    env = process.environment(**changes)
    _ask_for_english(env)
    if toolchain.environment.is_private:
        env.pop("PYTHONPATH", None)
    return env


def compiling_separately(env: dict[str, str], names: set[str]) -> dict[str, str]:
    """Return an environment that keeps some files or batches out of the unity build."""
    return env | {"VENDOR_SEPARATE": ";".join(sorted(names))}


def _for_programs(toolchain: Toolchain) -> _Changes:
    environment = toolchain.environment
    return {
        "PATH": build_environment.search_path(environment.python),
        # CMake's search starts in CMAKE_PREFIX_PATH, so it may find another compiler
        # than the one that we checked.
        "CXX": os.environ.get("CXX", "").strip() or toolchain.compiler.command[0],
        "CMAKE_GENERATOR": "Ninja" if "ninja" in environment.versions else None,
        "CMAKE_BUILD_PARALLEL_LEVEL": str(toolchain.jobs),
    }


def _for_headers(toolchain: Toolchain, dependencies: Path) -> _Changes:
    # CPATH is searched before the headers that we chose, and CPLUS_INCLUDE_PATH after.
    users_folders = [os.environ.get("CPATH"), os.environ.get("CPLUS_INCLUDE_PATH")]
    return {
        "CPATH": None,
        "CPLUS_INCLUDE_PATH": _path_list(users_folders) or None,
        "CUDNN_PATH": str(dependencies / "cudnn"),
        "FETCHCONTENT_SOURCE_DIR_DLPACK": str(dependencies / "dlpack"),
        "VENDOR_CUDA_VERSION": str(toolchain.cuda_version),
    }


def _for_bindings(environment: BuildEnvironment) -> _Changes:
    changes: _Changes = {}
    for name, folder in environment.bindings.items():
        changes[f"{name}_DIR"] = str(folder)
    prefixes = [*changes.values(), os.environ.get("CMAKE_PREFIX_PATH")]
    changes["CMAKE_PREFIX_PATH"] = _path_list(prefixes)
    return changes


def _for_toolchain_file(dependencies: Path) -> _Changes:
    """Name our toolchain file, which includes the user's."""
    users_file = os.environ.get(variables.TOOLCHAIN_FILE)
    return {
        "CMAKE_TOOLCHAIN_FILE": str(dependencies / "toolchain.cmake"),
        "VENDOR_USER_TOOLCHAIN": os.path.abspath(users_file) if users_file else None,
    }


def _for_strategy(strategy: Strategy, environment: BuildEnvironment) -> _Changes:
    compile_options = [*strategy.compile_options, *_prefix_maps(environment)]
    return {
        "VENDOR_COMPILE_OPTIONS": ";".join(compile_options),
        "VENDOR_LINK_OPTIONS": ";".join(strategy.link_options),
        "VENDOR_UNITY_BATCH": str(_FILES_PER_BATCH if strategy.unity else 1),
    }


def _prefix_maps(environment: BuildEnvironment) -> list[str]:
    """Return options that hide the path of pybind11 or nanobind from __FILE__."""
    above_bindings: set[str] = set()
    for folder in environment.bindings.values():
        above_bindings.update(map(str, folder.parents))
    sites = [site for site in environment.python.path if site in above_bindings]
    return [f"-ffile-prefix-map={site}=." for site in sites]


def _ask_for_english(env: dict[str, str]) -> None:
    """Set the language of messages, since errors are recognised by their text."""
    env["LC_MESSAGES"] = "C"
    # LC_ALL would override that, but the encoding that it names must stay.
    if locale := env.pop("LC_ALL", None):
        env["LC_CTYPE"] = locale


def _path_list(entries: Iterable[str | None]) -> str:
    return os.pathsep.join(entry for entry in entries if entry)
