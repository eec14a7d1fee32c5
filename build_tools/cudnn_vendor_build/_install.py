"""Decide whether anything needs installing. This path runs most often, so it imports little."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from cudnn_vendor._project import COMMAND

from . import _installed, _key, _report
from ._errors import ToolchainError
from ._installed import Installed
from ._interpreter import Interpreter
from ._settings import Settings
from ._source import Source
from ._toolchain import cudnn


class Outcome(NamedTuple):
    folder: Path
    version: str
    changed: bool


def run(
    settings: Settings,
    source: Source,
    python: Interpreter,
    *,
    force: bool = False,
    private: bool = False,
    no_deps: bool = False,
) -> Outcome:
    def look() -> Installed | None:
        if private:
            return _installed.in_private(settings.root, python)
        return _installed.in_environment(python)

    def is_right(installed: Installed | None) -> bool:
        return (
            not force and installed is not None and not stale(installed, settings, source, python)
        )

    installed, changed = look(), False
    if installed is None or not is_right(installed):
        from . import _deploy, _wheel

        if installed and not force:
            reason = stale(installed, settings, source, python)
            _report.note(f"Replacing {installed.version}: {reason}")
        _deploy.check_writable(settings, python, private)
        wheel = _wheel.obtain(settings, source, python)
        with _deploy.locked(settings, python, private):
            if not is_right(look()):  # another process may have done it while we waited
                _deploy.run(settings, python, wheel, private=private, no_deps=no_deps)
                changed = True
            installed = _deploy.confirm(look(), wheel, python, changed)
    elif not no_deps:
        lines = _installed.requirements(installed.metadata)
        if _installed.unmet_requirements(lines, python):
            from . import _deploy

            with _deploy.locked(settings, python, private):
                _deploy.install_requirements(settings, python, lines, private)
            changed = True
    if not private:
        _warn_of_private_build(settings, source, python)
    return Outcome(installed.folder, installed.version, changed)


def stale(
    installed: Installed, settings: Settings, source: Source, python: Interpreter
) -> str | None:
    """Why the installed copy is not the one that these settings would install, if it is not."""
    if reason := _installed.mismatch(installed, source):
        return reason
    built = installed.provenance
    if built is None or built["module"]["origin"] == "published":
        published_will_do = settings.prebuilt or not source.checkout
        return None if published_will_do else "its module is the published one, not a build of ours"
    if built["key"] != _key.compute(source, python, settings.profile).whole:
        return "it was built with other settings"
    try:
        return _key.misfit(built["module"], python, cudnn.locate(python, source.version).version)
    except ToolchainError as error:
        return error.cause


def _warn_of_private_build(settings: Settings, source: Source, python: Interpreter) -> None:
    private = _installed.in_private(settings.root, python)
    if private and (reason := _installed.mismatch(private, source)):
        _report.warn(
            f"the shim prefers the private build in {private.folder.parent}, but {reason}. "
            f"Delete that folder, or run `{COMMAND} install --private`."
        )
