"""Put the pin among a setuptools project's dependencies, or check that it is there."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet

from cudnn_vendor import _files

from .._pin.pins import ResolvedPin
from .._project.find_requirements import names_frontend
from .._project.pyproject import Pyproject
from .._system.errors import SettingsError

Lines = str | Iterable[str] | None
MAKE_DYNAMIC = (
    'Put "dependencies" in `dynamic`, '
    "and pass yours to setup_kwargs as install_requires."
)


class Dependencies:
    """What a project declares, in setup.py's arguments, setup.cfg or pyproject.toml."""

    def __init__(
        self, project: Path, required: Lines, extras: Mapping[str, Lines] | None
    ) -> None:
        self.pyproject = file = Pyproject(project / "pyproject.toml")
        options = _setup_cfg(project)
        dynamic = file.get("project", "dynamic") or ()
        by_file = file.get("tool", "setuptools", "dynamic") or {}
        in_table = file.get("project") is not None and "dependencies" not in dynamic
        self.static = in_table or "dependencies" in by_file
        if "dependencies" in by_file:
            self.required = _in_files(project, by_file["dependencies"])
        elif in_table:
            self.required = _split(file.get("project", "dependencies"))
        else:  # setuptools passes over the list in setup.cfg once the argument holds anything
            self.required = _split(required or options.get("install_requires"))
        self.extras = {name: _split(lines) for name, lines in (extras or {}).items()}
        # Extras that only a file declares can be checked, but not changed.
        lists = [
            *self.extras.values(),
            *(file.get("project", "optional-dependencies") or {}).values(),
            *options.get("extras_require", {}).values(),
            *(
                _in_files(project, it)
                for it in by_file.get("optional-dependencies", {}).values()
            ),
        ]
        self.optional = _frontend(line for lines in lists for line in lines)
        self.declared = _frontend(self.required)

    def arguments(self, pin: ResolvedPin) -> dict[str, object]:
        """The arguments of `setup()` that must change. A frontend that is optional stays so."""
        pinned = Requirement(pin.requirement())
        stated = {each.specifier for each in self.declared} == {pinned.specifier}
        if self.static and not stated and (self.declared or not self.optional):
            # setuptools would drop our line in silence.
            lines = [_pinned(str(each), pin, keep=False) for each in self.declared] or [
                str(pinned)
            ]
            listed = "".join(f"\n  {json.dumps(line)}," for line in lines)
            raise SettingsError(
                f"{self.pyproject.path} has static dependencies, which do not pin the frontend",
                f"List exactly this among them:{listed}\nOr: {MAKE_DYNAMIC}",
            )
        for each in (*self.declared, *self.optional):
            if not each.specifier.contains(pin.wanted_version, prereleases=True):
                raise SettingsError(
                    f"`{each}` contradicts the pin, {pinned}",
                    "Change or remove that line.",
                )
        changed: dict[str, object] = {}
        if self.extras:
            changed["extras_require"] = {
                name: [_pinned(line, pin) for line in lines]
                for name, lines in self.extras.items()
            }
        if not self.static:
            added = [] if self.declared or self.optional else [pin.requirement()]
            changed["install_requires"] = [
                _pinned(line, pin) for line in self.required
            ] + added
        return changed


def _pinned(line: str, pin: ResolvedPin, *, keep: bool = True) -> str:
    """The line with the pin's specifier, and its own extras and marker."""
    if not (found := _frontend([line])) or found[0].url:
        return line
    requirement, wanted = found[0], Requirement(pin.requirement()).specifier
    floors = [each.version for each in wanted if each.operator in (">=", "~=")]
    # A range keeps the line's own limits, except a floor that it raises and the exact pin.
    kept = [
        str(each)
        for each in (requirement.specifier if pin.accept and keep else ())
        if not (each.operator.startswith("==") and "*" not in each.version)
        and not (each.operator in (">=", ">") and any(map(each.contains, floors)))
    ]
    requirement.specifier = wanted & SpecifierSet(",".join(kept))
    return str(requirement)


def _frontend(lines: Iterable[str]) -> list[Requirement]:
    try:
        return [
            Requirement(line.partition(" #")[0])
            for line in lines
            if names_frontend(line)
        ]
    except InvalidRequirement as error:
        raise SettingsError(
            f"a requirement is malformed: {error}", "Correct that line."
        ) from error


def _split(lines: Lines) -> list[str]:
    return lines.splitlines() if isinstance(lines, str) else list(map(str, lines or ()))


def _in_files(project: Path, table: Mapping[str, str | list[str]]) -> list[str]:
    names = table.get("file", [])
    paths = (project / name for name in ([names] if isinstance(names, str) else names))
    return [line for path in paths for line in _files.read_text(path).splitlines()]


def _setup_cfg(project: Path) -> dict[str, Any]:
    path = project / "setup.cfg"
    if not path.exists() or "require" not in _files.read_text(path):
        return {}
    from setuptools.config.setupcfg import read_configuration

    return dict(read_configuration(path, ignore_option_errors=True).get("options", {}))
