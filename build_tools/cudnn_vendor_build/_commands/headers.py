"""`headers`: print the folder of the pinned C++ headers, or of their CMake package."""

from argparse import Namespace
from pathlib import Path

from .._context import Context
from .._project import frontend_headers
from ._front import Output, context_of, path_output


def run(context: Context, *, cmake_dir: bool = False) -> Path:
    """Return the folder. Under `run`, it is the candidate's. Nothing is compiled."""
    pin = frontend_headers.pin_for_headers(context)
    if cmake_dir:
        return frontend_headers.cmake_dir(context, pin)
    return frontend_headers.include_dir(context, pin)


def main(arguments: Namespace) -> Output:
    """Run the command."""
    folder = run(context_of(arguments), cmake_dir=arguments.cmake_dir)
    return path_output(folder)
