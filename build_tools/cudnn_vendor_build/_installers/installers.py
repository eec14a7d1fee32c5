"""Choose the user's installer.

`pip` and `uv` are imported where they are used. They need parts of `packaging` that are
slow to import, and an idle install needs neither.
"""

import os

from .._cache.cache import Cache
from .._settings import Settings
from .._system.errors import ToolchainError
from .._system.interpreter import Interpreter
from .interface import Installer


def choose(settings: Settings, cache: Cache, python: Interpreter) -> Installer:
    """Return uv in a uv project or environment, and pip elsewhere."""
    from . import pip, uv

    uv_program = uv.find(python)
    pip_location = pip.find(python)
    prefers_uv = _prefers_uv(settings, python)
    if uv_program and (prefers_uv or not pip_location):
        return uv.Uv(settings, cache, python, uv_program)

    # A pip from elsewhere would not know the indexes of an environment that uv serves.
    is_served_by_uv = prefers_uv and python.is_from_uv()
    if pip_location and (pip_location in python.path or not is_served_by_uv):
        return pip.Pip(settings, cache, python, pip_location)

    wanted = "uv" if prefers_uv else "pip or uv"
    raise ToolchainError(
        f"no {wanted} was found that can act for {python.executable}",
        "Put one on PATH, or name uv in the variable UV.",
    )


def any_pip(settings: Settings, cache: Cache, python: Interpreter) -> Installer | None:
    """Return a pip that can act for an interpreter, if there is one."""
    from . import pip

    if location := pip.find(python):
        return pip.Pip(settings, cache, python, location)
    return None


def absent_pip(settings: Settings, cache: Cache, python: Interpreter) -> Installer:
    """Return a pip that cannot be run, and can still word a command for the user."""
    from . import pip

    return pip.Pip(settings, cache, python, location="")


def _prefers_uv(settings: Settings, python: Interpreter) -> bool:
    from . import uv

    is_run_by_pip = "pip-build-env-" in os.environ.get("PYTHONPATH", "")
    if is_run_by_pip:
        return False
    return settings.on_uv or python.is_from_uv() or uv.manages(settings.root)
