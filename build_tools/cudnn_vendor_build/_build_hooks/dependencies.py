"""Put the pin among a setuptools project's dependencies, or check that it is there."""

import copy
import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet

from cudnn_vendor import _files

from .._pin.pins import ResolvedPin
from .._project.pyproject import Pyproject
from .._project.requirement_spellings import names_frontend
from .._system.errors import SettingsError

# Requirements, in any of the forms that `setup()` takes.
Lines = str | Iterable[str] | None

MAKE_DYNAMIC = (
    'Put "dependencies" in `dynamic`, '
    "and pass yours to setup_kwargs as install_requires."
)
# The table in which pyproject.toml names files that hold its metadata.
_FROM_FILES = ("tool", "setuptools", "dynamic")


class Dependencies(NamedTuple):
    """What a project declares, in setup.py's arguments, setup.cfg or pyproject.toml."""

    pyproject: Path
    is_static: bool  # whether pyproject.toml gives them, so that `setup()` cannot
    required: list[str]
    # Only the argument's extras are here. A file's can be checked, but not changed.
    extras: dict[str, list[str]]
    required_frontends: list[Requirement]
    optional_frontends: list[Requirement]  # in any extra


def read(
    project: Path, install_requires: Lines, extras_require: Mapping[str, Lines] | None
) -> Dependencies:
    """Return a project's dependencies, given those arguments of its `setup()`."""
    pyproject = Pyproject(project / "pyproject.toml")
    setup_cfg = _options_in_setup_cfg(project)

    static = _static_dependencies(pyproject)
    if static is None:
        # setuptools passes over the list in setup.cfg once the argument holds anything.
        required = _as_list(install_requires or setup_cfg.get("install_requires"))
    else:
        required = static

    extras = {name: _as_list(lines) for name, lines in (extras_require or {}).items()}
    optional = []
    for lines in [*extras.values(), *_extras_in_files(pyproject, setup_cfg)]:
        optional += lines

    return Dependencies(
        pyproject=pyproject.path,
        is_static=static is not None,
        required=required,
        extras=extras,
        optional_frontends=_frontends_among(optional),
        required_frontends=_frontends_among(required),
    )


def pinned_arguments(declared: Dependencies, pin: ResolvedPin) -> dict[str, object]:
    """Return the arguments of `setup()` that must change for the pin to be required.

    A frontend that is optional stays so.
    """
    frontends = declared.required_frontends + declared.optional_frontends
    is_optional = declared.optional_frontends and not declared.required_frontends
    if declared.is_static and not is_optional:
        _require_static_pin(declared, pin)
    for requirement in frontends:
        _require_agreement(requirement, pin)

    arguments: dict[str, object] = {}
    if declared.extras:
        arguments["extras_require"] = {
            name: _narrowed(lines, pin) for name, lines in declared.extras.items()
        }
    if not declared.is_static:
        required = _narrowed(declared.required, pin)
        if not frontends:
            required.append(pin.requirement())
        arguments["install_requires"] = required
    return arguments


def _require_static_pin(declared: Dependencies, pin: ResolvedPin) -> None:
    """Raise unless pyproject.toml has the pin. setuptools would drop our own line."""
    pinned = Requirement(pin.requirement())
    frontends = declared.required_frontends
    if {requirement.specifier for requirement in frontends} == {pinned.specifier}:
        return
    lines = [_with_specifier(frontend, pinned.specifier) for frontend in frontends]
    listed = "".join(f"\n  {json.dumps(line)}," for line in lines or [str(pinned)])
    raise SettingsError(
        f"{declared.pyproject} has static dependencies, which do not pin the frontend",
        f"List exactly this among them:{listed}\nOr: {MAKE_DYNAMIC}",
    )


def _require_agreement(requirement: Requirement, pin: ResolvedPin) -> None:
    if not requirement.specifier.contains(pin.wanted_version, prereleases=True):
        raise SettingsError(
            f"`{requirement}` contradicts the pin, {Requirement(pin.requirement())}",
            "Change or remove that line.",
        )


def _narrowed(lines: list[str], pin: ResolvedPin) -> list[str]:
    """Return some requirements, with those for the frontend narrowed to the pin."""
    return [_narrowed_line(line, pin) for line in lines]


def _narrowed_line(line: str, pin: ResolvedPin) -> str:
    if not names_frontend(line):
        return line
    requirement = _parse(line)
    if requirement.url:
        return line
    specifier = Requirement(pin.requirement()).specifier
    if pin.accept:
        specifier &= _limits_to_keep(requirement.specifier, specifier)
    return _with_specifier(requirement, specifier)


def _limits_to_keep(own: SpecifierSet, accept: SpecifierSet) -> SpecifierSet:
    """Return a line's own limits, less an exact version and a floor that is raised."""
    floors = [clause.version for clause in accept if clause.operator in (">=", "~=")]
    kept = []
    for clause in own:
        is_exact = clause.operator in ("==", "===") and "*" not in clause.version
        is_raised = clause.operator in (">=", ">") and any(map(clause.contains, floors))
        if not is_exact and not is_raised:
            kept.append(str(clause))
    return SpecifierSet(",".join(kept))


def _with_specifier(requirement: Requirement, specifier: SpecifierSet) -> str:
    """Return a requirement with another specifier, and its own extras and marker."""
    changed = copy.copy(requirement)
    if not requirement.url:
        changed.specifier = specifier
    return str(changed)


def _frontends_among(lines: list[str]) -> list[Requirement]:
    return [_parse(line) for line in lines if names_frontend(line)]


def _parse(line: str) -> Requirement:
    without_comment = line.partition(" #")[0]
    try:
        return Requirement(without_comment)
    except InvalidRequirement as error:
        raise SettingsError(
            f"a requirement is malformed: {error}", "Correct that line."
        ) from error


def _static_dependencies(pyproject: Pyproject) -> list[str] | None:
    """Return the dependencies that pyproject.toml gives, or None if `setup()` does."""
    table = pyproject.get(*_FROM_FILES, "dependencies")
    if table is not None:
        return _lines_in_files(pyproject.path.parent, table)
    dynamic = pyproject.get("project", "dynamic") or ()
    if pyproject.get("project") is None or "dependencies" in dynamic:
        return None
    return _as_list(pyproject.get("project", "dependencies"))


def _extras_in_files(
    pyproject: Pyproject, setup_cfg: dict[str, Any]
) -> list[list[str]]:
    """Return the lines of each extra that pyproject.toml or setup.cfg declares."""
    in_pyproject = pyproject.get("project", "optional-dependencies") or {}
    in_setup_cfg = setup_cfg.get("extras_require", {})
    extras = [*in_pyproject.values(), *in_setup_cfg.values()]
    from_files = pyproject.get(*_FROM_FILES, "optional-dependencies") or {}
    for table in from_files.values():
        extras.append(_lines_in_files(pyproject.path.parent, table))
    return extras


def _lines_in_files(project: Path, table: Mapping[str, str | list[str]]) -> list[str]:
    """Return the lines of the files that a table such as `{file = [...]}` names."""
    names = table.get("file", [])
    if isinstance(names, str):
        names = [names]
    lines = []
    for name in names:
        lines += _files.read_text(project / name).splitlines()
    return lines


def _as_list(lines: Lines) -> list[str]:
    if isinstance(lines, str):
        return lines.splitlines()
    return [str(line) for line in lines or ()]


def _options_in_setup_cfg(project: Path) -> dict[str, Any]:
    path = project / "setup.cfg"
    if not path.exists() or "require" not in _files.read_text(path):
        return {}
    # setuptools is optional: other backends import this file through `write_record`.
    from setuptools.config.setupcfg import read_configuration

    sections = read_configuration(path, ignore_option_errors=True)
    return dict(sections.get("options", {}))
