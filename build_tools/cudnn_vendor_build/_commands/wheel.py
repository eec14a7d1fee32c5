"""`wheel`: put the pinned frontend's wheel in a folder."""

import os
from argparse import Namespace
from pathlib import Path

from .._context import Context
from .._pin import resolve
from .._system import disk
from .._system.errors import BuildError, failing_as
from .._wheels import obtain
from ._front import Output, context_of, path_output


def run(context: Context, folder: str | os.PathLike[str]) -> Path:
    """Copy the wheel into the folder, and return the copy's path."""
    pin = resolve.resolve(context)
    # A folder that cannot be made is refused before the slow part.
    with failing_as(BuildError, "Name a folder that can be written to."):
        Path(folder).mkdir(parents=True, exist_ok=True)
    wheel = obtain.to_share(context, pin)
    copy = Path(folder, wheel.path.name).absolute()
    disk.copy(wheel.path, copy)
    return copy


def main(arguments: Namespace) -> Output:
    """Run the command, and print the wheel's path."""
    return path_output(run(context_of(arguments), arguments.folder))
