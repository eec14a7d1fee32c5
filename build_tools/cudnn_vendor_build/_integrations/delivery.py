"""How the frontend reaches a framework's users: its requirement, its record and its sdist."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement

from cudnn_vendor import _project, _records
from cudnn_vendor._project import COMMAND, DISTRIBUTION

from .._install import ensure, inspection
from .._settings import Settings
from .._source import pinned
from .._system import disk, interpreter, report
from .._system.errors import SettingsError, SourceError
from .._system.interpreter import canonical
from .._wheel import includes

# How pip, build and uv name the environments that they throw away after a build.
_THROWAWAY = r"/(pip-)?build-env-[a-z0-9_]{8}(/|:)|/builds-v\d+/"
_MAKE_DYNAMIC = (
    'Put "dependencies" in `dynamic`, and pass yours to setup_kwargs as install_requires.'
)


def is_isolated() -> bool:
    return bool(re.search(_THROWAWAY, f"{sys.prefix}:{os.environ.get('PYTHONPATH', '')}"))


class Delivery:
    def __init__(self, settings: Settings, project: Path) -> None:
        self.settings = settings
        self.project = project  # the folder of setup.py, which may lie below the root
        self.mode = settings.delivery
        if self.mode == "install" and is_isolated():
            self.mode = "depend"
            report.warn(
                "an isolated build cannot install the cuDNN frontend, so it only depends on it. "
                f"Run `{COMMAND} install` first, or build with --no-build-isolation."
            )

    @cached_property
    def source(self) -> pinned.Source:
        if self.mode == "none":  # packagers put their own frontend in the checkout's place
            return pinned.resolve(self.settings._replace(allow_unpinned=True), describe=True)
        return pinned.resolve(self.settings)

    def install_requires(self, given: str | Iterable[str] | None) -> list[str] | None:
        """What to pass to setuptools; None to leave the argument as it is."""
        if self.mode == "none":
            return None
        pin = self.source.requirement()
        path = self.project / "pyproject.toml"
        text = _records.read_text(path) if path.exists() else ""
        document = _project.parse_toml(text, str(path))
        project = document.get("project")
        dynamic = project is None or "dependencies" in project.get("dynamic", ())
        from_file = "dependencies" in document.get("tool", {}).get("setuptools", {}).get(
            "dynamic", {}
        )
        static = not dynamic or from_file
        lines = self._static_lines(document, from_file) if static else self._dynamic_lines(given)
        declared = [line for line in lines if _names_frontend(line)]

        if static and self.settings.delivery == "install":
            raise SettingsError(
                f'{path} has static dependencies, but with delivery = "install" they must name the '
                "frontend only in isolated builds",
                _MAKE_DYNAMIC,
            )
        if self.mode == "install":
            # pip has chosen a wheel for any requirement before we run, and would put it over ours.
            if declared:
                raise SettingsError(
                    f'with delivery = "install", the requirement `{declared[0]}` would make the '
                    "installer replace the build",
                    "Remove it from your dependencies.",
                )
            return None
        if static:  # setuptools would drop our line in silence
            if not declared or any(_specifier(line) != _specifier(pin) for line in declared):
                raise SettingsError(
                    f"{path} has static dependencies, which do not pin the cuDNN frontend",
                    f'List exactly this line among them:\n  "{pin}",\nOr: {_MAKE_DYNAMIC}',
                )
            return None
        for line in declared:
            if not Requirement(line).specifier.contains(pin.partition("==")[2], prereleases=True):
                raise SettingsError(f"`{line}` contradicts the pin, {pin}", "Remove that line.")
        return [*lines, pin]

    def _dynamic_lines(self, given: str | Iterable[str] | None) -> list[str]:
        config = self.project / "setup.cfg"
        # setuptools passes over the list in setup.cfg once the argument holds anything.
        if not given and config.exists() and "requires" in _records.read_text(config):
            from setuptools.config.setupcfg import read_configuration

            options = read_configuration(config, ignore_option_errors=True).get("options", {})
            given = options.get("install_requires")
        return given.splitlines() if isinstance(given, str) else list(given or ())

    def _static_lines(self, document: dict[str, Any], from_file: bool) -> list[str]:
        if not from_file:
            return list(document["project"].get("dependencies", ()))
        names = document["tool"]["setuptools"]["dynamic"]["dependencies"].get("file", [])
        files = [names] if isinstance(names, str) else names
        texts = (_records.read_text(self.project / name) for name in files)
        return [line.partition("#")[0] for text in texts for line in text.splitlines()]

    @cached_property
    def include_dir(self) -> Path | None:
        """None leaves the headers to the compiler's own search."""
        checkout = self.settings.source
        if self.mode != "none" or (checkout and _project.is_checkout(str(checkout))):
            return includes.include_dir(self.settings, self.source)
        installed = inspection.frontends(interpreter.inspect().distributions())
        return installed[0].metadata.parent / "include" if installed else None

    def record(self) -> bytes:
        if self.mode != "none":
            facts = {"release": self.source.is_release, "requirement": self.source.requirement()}
            return disk.record_bytes({**self.source.record(), **facts})
        try:
            record = self.source.record()
        except (SettingsError, SourceError):  # packagers strip the checkout and the lock
            record = {"version": "unknown", "commit": None, "source": None, "patches": []}
        return disk.record_bytes({**record, "release": False, "requirement": None})

    def install(self) -> None:
        if self.mode == "install":
            ensure.run(self.settings, self.source, interpreter.inspect())
            report.note(
                'This build does not require the frontend. Release with delivery = "depend".'
            )

    def sdist_files(self) -> dict[str, bytes]:
        """What a later build needs when it has no git."""
        root, source = self.settings.root, self.source
        if root != self.project:
            raise SettingsError(
                f"the frontend is pinned in {root}, which an sdist of {self.project} cannot carry",
                "Make the sdist from that folder, or give this project a pin of its own.",
            )
        files = {_records.LOCK: source.to_lock().encode()}
        for name in (*self.settings.patches, ".gitmodules"):
            path = Path(_project.resolve(str(root), name))
            if path.exists():
                files[self._inside(path)] = path.read_bytes()
        if source.checkout:
            folder = self._inside(source.checkout)
            files.update({f"{folder}/{name}": data for name, data in source.pristine.items()})
        return files

    def _inside(self, path: Path) -> str:
        if not path.is_relative_to(self.settings.root):
            raise SettingsError(
                f"{path} lies outside the project, so an sdist cannot carry it",
                f"Move it under {self.settings.root}.",
            )
        return str(path.relative_to(self.settings.root))


def _names_frontend(line: str) -> bool:
    try:
        return canonical(Requirement(line).name) == DISTRIBUTION
    except InvalidRequirement:
        return False  # a comment, or an error that setuptools will report


def _specifier(line: str) -> object:
    return Requirement(line).specifier
