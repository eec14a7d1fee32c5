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

_INSTALL = "Install one (`apt install g++`, `dnf install gcc-c++`), or name it in CXX."


class Compiler(NamedTuple):
    command: list[str]
    description: str
    is_gcc: bool


def _command(variable: str, usual: tuple[str, ...]) -> list[str]:
    value = os.environ.get(variable, "").strip()
    if not value:
        found = next(filter(None, map(shutil.which, usual)), None)
        if found is None:
            raise ToolchainError(
                f"no compiler is on PATH: looked for {', '.join(usual)}", _INSTALL
            )
        return [found]
    try:
        words = [value] if os.path.isfile(value) else shlex.split(value)
    except ValueError:
        words = [value]
    if not shutil.which(words[0]):
        raise ToolchainError(
            f"{variable} is {value}, which is not a program",
            f"Correct {variable}, or unset it.",
        )
    return words


def find() -> Compiler:
    command = _command("CXX", ("c++", "g++", "clang++"))
    _command(
        "CC", ("cc", "gcc", "clang")
    )  # the frontend's CMake project enables C as well
    result = process.ask(
        [*command, "-std=c++20", "-x", "c++", "-dM", "-E", "-"],
        stdin=b"#include <version>\n",
    )
    if result.code:
        raise ToolchainError(
            f"{process.pasteable(command)} cannot compile C++20:{result.tail(2)}",
            "Name GCC 10 or later, or a recent Clang, in CXX.",
        )
    version = re.search(r'#define __VERSION__ "(.*)"', result.text)
    is_gcc = "#define __clang__" not in result.text
    return Compiler(
        command, ("GCC " if is_gcc else "") + (version[1] if version else "?"), is_gcc
    )


def check_python_headers(python: Interpreter) -> None:
    if not Path(python.include, "Python.h").is_file():
        short = python.short_version
        raise ToolchainError(
            f"Python's headers are missing: there is no {python.include}/Python.h",
            f"Install them (`apt install python{short}-dev`, `dnf install python{short}-devel`).",
        )
