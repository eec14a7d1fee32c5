"""Choose the user's installer."""

import os

from .._cache.cache import Cache
from .._settings import Settings
from .._system.errors import ToolchainError
from .._system.interpreter import Interpreter
from .interface import Installer


def choose(settings: Settings, cache: Cache, python: Interpreter) -> Installer:
    """uv in a uv project or environment, and pip elsewhere."""
    from . import pip, uv

    program, location = uv.find(python), pip.find(python)
    under_pip = "pip-build-env-" in os.environ.get("PYTHONPATH", "")
    on_uv = not under_pip and (
        settings.on_uv or python.is_from_uv() or uv.manages(settings.root)
    )
    if program and (on_uv or not location):
        return uv.Uv(settings, cache, python, program)
    # A pip from elsewhere would not know the indexes of an environment that only uv serves.
    if location and (location in python.path or not (on_uv and python.is_from_uv())):
        return pip.Pip(settings, cache, python, location)
    raise ToolchainError(
        f"no {'uv' if on_uv else 'pip or uv'} was found that can act for {python.executable}",
        "Put one on PATH, or name uv in the variable UV.",
    )


def any_pip(settings: Settings, cache: Cache, python: Interpreter) -> Installer | None:
    """Return a pip that can act for an interpreter, if there is one."""
    from . import pip

    location = pip.find(python)
    return pip.Pip(settings, cache, python, location) if location else None


def absent_pip(settings: Settings, cache: Cache, python: Interpreter) -> Installer:
    """Return a pip that cannot be run, and can still word a command for the user."""
    from . import pip

    return pip.Pip(settings, cache, python, "")
