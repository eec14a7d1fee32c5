"""Choose the user's installer, and keep what it downloads for a later install."""

import os
from pathlib import Path

from .._cache.cache import Cache
from .._settings import Settings
from .._system import disk, interpreter, report
from .._system.errors import ToolchainError
from .._system.interpreter import Interpreter
from .interface import Installer


def choose(settings: Settings, python: Interpreter | None = None) -> Installer:
    """uv in a uv project or environment, and pip elsewhere."""
    from . import pip, uv

    python = python or interpreter.target(None, settings.root)
    program, location = uv.find(python), pip.find(python)
    under_pip = "pip-build-env-" in os.environ.get("PYTHONPATH", "")
    on_uv = not under_pip and (
        settings.on_uv or python.is_from_uv() or uv.manages(settings.root)
    )
    if program and (on_uv or not location):
        return uv.Uv(settings, python, program)
    # A pip from elsewhere would not know the indexes of an environment that only uv serves.
    if location and (location in python.path or not (on_uv and python.is_from_uv())):
        return pip.Pip(settings, python, location)
    raise ToolchainError(
        f"no {'uv' if on_uv else 'pip or uv'} was found that can act for {python.executable}",
        "Put one on PATH, or name uv in the variable UV.",
    )


def for_advice(settings: Settings, python: Interpreter) -> Installer:
    """The installer whose commands to suggest, even where there is none to run."""
    from . import pip

    try:
        return choose(settings, python)
    except ToolchainError:
        return pip.Pip(settings, python, "")


def is_offline(settings: Settings, python: Interpreter | None = None) -> bool:
    """Whether we, or the user's installer, must stay off the network."""
    try:
        return settings.offline or choose(settings, python).is_offline()
    except ToolchainError:
        return False


def _wheelhouse_name(python: Interpreter, lines: list[str]) -> str:
    return disk.digest_of([python.suffix, sorted(lines)])[:16]


def cached_wheelhouse(
    settings: Settings, python: Interpreter, lines: list[str]
) -> Path | None:
    return Cache(settings).get("requirements", _wheelhouse_name(python, lines))


def wheelhouse(settings: Settings, python: Interpreter, lines: list[str]) -> Path:
    """A cached folder with the wheels of some requirements, and of all that those require."""

    def fill(folder: Path) -> None:
        with report.step(f"Downloading {', '.join(lines)}"):
            choose(settings, python).download_all(lines, folder)

    return Cache(settings).ensure("requirements", _wheelhouse_name(python, lines), fill)


def for_local_files(settings: Settings, python: Interpreter) -> Installer:
    """Any installer. pip is preferred, since it does not wait for a uv that is running us."""
    from . import pip

    location = pip.find(python)
    return pip.Pip(settings, python, location) if location else choose(settings, python)
