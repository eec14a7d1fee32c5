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
    from . import pip, pip_copies, uv

    uv_program = uv.find(python)
    prefers_uv = _prefers_uv(settings, python)
    if uv_program and prefers_uv:
        return uv.Uv(settings, cache, python, uv_program)

    pip_location = pip_copies.find(python)
    if uv_program and not _should_use_pip(pip_location, python):
        return uv.Uv(settings, cache, python, uv_program)

    # A pip from elsewhere would not know the indexes of an environment that uv serves.
    is_served_by_uv = prefers_uv and python.is_from_uv()
    if pip_location and (
        pip_copies.is_own(pip_location, python) or not is_served_by_uv
    ):
        return pip.Pip(settings, cache, python, pip_location)

    wanted = "uv" if prefers_uv else "pip or uv"
    raise ToolchainError(
        f"no {wanted} was found that can act for {python.executable}",
        "Put one on PATH, or name uv in the variable UV.",
    )


def any_pip(settings: Settings, cache: Cache, python: Interpreter) -> Installer | None:
    """Return a pip that can act for an interpreter, if there is one."""
    from . import pip, pip_copies

    location = pip_copies.find(python)
    if location and not pip_copies.is_too_old(location, python):
        return pip.Pip(settings, cache, python, location)
    return None


def absent_pip(settings: Settings, cache: Cache, python: Interpreter) -> Installer:
    """Return a pip that cannot be run, and can still word a command for the user."""
    from . import pip

    return pip.Pip(settings, cache, python, location="")


def _should_use_pip(location: str | None, python: Interpreter) -> bool:
    """Return whether a pip goes before uv, in a project that is not uv's."""
    from . import pip_copies

    if not location:
        return False
    # The user's own pip has their settings, so uv must not stand in for an old one.
    if pip_copies.is_own(location, python):
        return True
    return not pip_copies.is_too_old(location, python)


def _prefers_uv(settings: Settings, python: Interpreter) -> bool:
    from . import uv

    is_run_by_pip = "pip-build-env-" in os.environ.get("PYTHONPATH", "")
    if is_run_by_pip:
        return False
    return settings.on_uv or python.is_from_uv() or uv.manages(settings.root)
