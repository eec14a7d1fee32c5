"""Decide whether anything needs installing. This path runs most often, so it imports little."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from cudnn_vendor._project import COMMAND

from .._compile import cudnn, keys
from .._settings import Settings
from .._source.pinned import Source
from .._system import report
from .._system.errors import ToolchainError
from .._system.interpreter import Interpreter
from . import inspection
from .inspection import Installed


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
            return inspection.in_private(settings.root, python)
        return inspection.in_environment(python)

    def is_right(installed: Installed | None) -> bool:
        return (
            not force and installed is not None and not stale(installed, settings, source, python)
        )

    installed, changed = look(), False
    if installed is None or not is_right(installed):
        from .._wheel import obtain
        from . import deploy

        if installed and not force:
            reason = stale(installed, settings, source, python)
            report.note(f"Replacing {installed.version}: {reason}")
        deploy.check_writable(settings, python, private)
        wheel = obtain.obtain(settings, source, python)
        with deploy.locked(settings, python, private):
            if not is_right(look()):  # another process may have done it while we waited
                deploy.run(settings, python, wheel, private=private, no_deps=no_deps)
                changed = True
            installed = deploy.confirm(look(), wheel, python, changed)
    elif not no_deps:
        lines = inspection.requirements(installed.metadata)
        if inspection.unmet_requirements(lines, python):
            from . import deploy

            with deploy.locked(settings, python, private):
                deploy.install_requirements(settings, python, lines, private)
            changed = True
    if not private:
        _warn_of_private_build(settings, source, python)
    return Outcome(installed.folder, installed.version, changed)


def stale(
    installed: Installed, settings: Settings, source: Source, python: Interpreter
) -> str | None:
    """Why the installed copy is not the one that these settings would install, if it is not."""
    if reason := inspection.mismatch(installed, source):
        return reason
    built = installed.provenance
    if built is None or built["module"]["origin"] == "published":
        published_will_do = settings.prebuilt or not source.checkout
        return None if published_will_do else "its module is the published one, not a build of ours"
    if built["key"] != keys.compute(source, python, settings.profile).whole:
        return "it was built with other settings"
    try:
        return keys.incompatibility(
            built["module"], python, cudnn.locate(python, source.version).version
        )
    except ToolchainError as error:
        return error.cause


def _warn_of_private_build(settings: Settings, source: Source, python: Interpreter) -> None:
    private = inspection.in_private(settings.root, python)
    if private and (reason := inspection.mismatch(private, source)):
        report.warn(
            f"the shim prefers the private build in {private.folder.parent}, but {reason}. "
            f"Delete that folder, or run `{COMMAND} install --private`."
        )
