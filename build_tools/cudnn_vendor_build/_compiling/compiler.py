"""The two things that a user must bring: a C++ compiler, and Python's headers."""

import os
import re
import shlex
import shutil
from pathlib import Path
from typing import NamedTuple

from .._system import process
from .._system.errors import ToolchainError
from .._system.interpreter import Interpreter


class Compiler(NamedTuple):
    """A C++ compiler that works."""

    command: list[str]
    description: str
    is_gcc: bool


def find() -> Compiler:
    """Return the compiler that CXX names, or else the usual one."""
    command = _command("CXX", ("c++", "g++", "clang++"))
    # The frontend's CMake project enables C as well, so that compiler must exist too.
    _command("CC", ("cc", "gcc", "clang"))

    macros = _predefined_macros(command)
    match = re.search(r'#define __VERSION__ "(.*)"', macros)
    version = match[1] if match else "?"
    if "#define __clang__" in macros:
        # Clang's version text holds its name.
        return Compiler(command, version, is_gcc=False)
    return Compiler(command, f"GCC {version}", is_gcc=True)


def check_python_headers(python: Interpreter) -> None:
    """Raise ToolchainError unless Python.h is installed."""
    if Path(python.include, "Python.h").is_file():
        return
    package = f"python{python.short_version}"
    raise ToolchainError(
        f"Python's headers are missing: there is no {python.include}/Python.h",
        f"Install them (`apt install {package}-dev`, `dnf install {package}-devel`).",
    )


def _command(variable: str, usual_names: tuple[str, ...]) -> list[str]:
    value = os.environ.get(variable, "").strip()
    if not value:
        return [_first_on_path(usual_names)]
    words = _words_of(value)
    if not shutil.which(words[0]):
        raise ToolchainError(
            f"{variable} is {value}, which is not a program",
            f"Correct {variable}, or unset it.",
        )
    return words


def _first_on_path(names: tuple[str, ...]) -> str:
    for name in names:
        if path := shutil.which(name):
            return path
    raise ToolchainError(
        f"no compiler is on PATH: looked for {', '.join(names)}",
        "Install one (`apt install g++`, `dnf install gcc-c++`), or name it in CXX.",
    )


def _words_of(value: str) -> list[str]:
    """Split a command as a shell would, unless it is a path with spaces in it."""
    if os.path.isfile(value):
        return [value]
    try:
        return shlex.split(value)
    except ValueError:
        return [value]


def _predefined_macros(command: list[str]) -> str:
    """Return the macros of an empty C++20 program, which shows that one can be read."""
    result = process.ask(
        [*command, "-std=c++20", "-x", "c++", "-dM", "-E", "-"],
        stdin=b"#include <version>\n",
    )
    if result.code:
        raise ToolchainError(
            f"{process.pasteable(command)} cannot compile C++20:{result.tail(2)}",
            "Name GCC 10 or later, or a recent Clang, in CXX.",
        )
    return result.text
