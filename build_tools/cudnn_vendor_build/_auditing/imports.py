"""Work through imports: of the frontend, of the project's own modules, and others."""

import ast
from pathlib import Path
from typing import TYPE_CHECKING

from .._project import shims
from . import lessons
from .api import PACKAGE, is_frontend
from .frames import Frame
from .modules import Module
from .records import Raises, Slot, Use
from .values import (
    SHIM,
    UNKNOWN,
    Member,
    Outside,
    OwnName,
    Value,
    constant,
    either,
    just,
)

if TYPE_CHECKING:
    from .program import Program

# A name is followed through this many modules that pass it on.
_LONGEST_CHAIN = 10
_TYPE_CHECKING = {"typing.TYPE_CHECKING", "typing_extensions.TYPE_CHECKING"}


def plain(frame: Frame, node: ast.Import) -> None:
    """Work through `import a.b`."""
    for alias in node.names:
        value = module_named(frame, alias, alias.name)
        top = alias.name.partition(".")[0]
        if not alias.asname and top != alias.name:
            value = _value_of_module(frame, top, 0)
        _bind(frame, alias.asname or top, value)


def from_module(frame: Frame, node: ast.ImportFrom) -> None:
    """Work through `from a import b`."""
    module = module_named(frame, node, node.module or "", node.level)
    for alias in node.names:
        if alias.name == "*":
            _bind_everything(frame, module)
        else:
            _bind(frame, alias.asname or alias.name, _name_in(frame, alias, module))


def module_named(frame: Frame, node: ast.AST, dotted: str, level: int = 0) -> Value:
    """Import a module, and return it."""
    value = _value_of_module(frame, dotted, level)
    if value.of_kind(Member):
        place = frame.place(node)
        frame.use(Use(place, dotted, Raises.MODULE_NOT_FOUND, needs_module=True))
    for own, _ in value.of_kind(OwnName):
        _run(frame, own.stem)
    return value


def of_frontend(frame: Frame, name: str) -> Value:
    """Return the value of one of the frontend's dotted names."""
    if name == f"{PACKAGE}.__version__":
        return frame.program.api.version
    return just(Member(name))


def of_outside(name: str) -> Value:
    """Return the value of a dotted name of another package."""
    return constant(False) if name in _TYPE_CHECKING else just(Outside(name))


def is_from_frontend(value: Value) -> bool:
    """Return whether a value is the frontend's version, or one of its objects."""
    return value.is_version or bool(value.of_kind(Member))


def resolved(program: "Program", value: Value, *, in_any_module: bool = False) -> Value:
    """Look up the names that a value has from the project's other modules.

    A module that is not followed is read only on request, since most do not matter.
    """
    for _ in range(_LONGEST_CHAIN):
        if not any(type(it) is OwnName and it.attributes for it in value.options):
            break
        earlier = value
        value = either(
            _step(program, option, in_any_module).only(releases)
            if isinstance(option, OwnName)
            else Value({option: releases})
            for option, releases in value
        )
        if value == earlier:
            break
    return value


def _step(program: "Program", name: OwnName, in_any_module: bool) -> Value:
    """Look up the first attribute of a name."""
    if not name.attributes:
        return just(name)
    first, *rest = name.attributes
    module = program.modules.at(name.stem)
    submodule = OwnName(name.stem / first, tuple(rest))
    is_submodule = program.modules.exists(submodule.stem)
    if module and not in_any_module and module not in program.modules.followed:
        program.passed_over.add(module)
        return just(submodule if is_submodule else name)

    value = _variable(program, module, first) if module else None
    if value is None or value == just(OwnName(name.stem, (first,))):
        return just(submodule) if is_submodule else UNKNOWN
    if not rest:
        return value
    return either(
        just(OwnName(own.stem, (*own.attributes, *rest)))
        for own, _ in value.of_kind(OwnName)
    )


def _variable(program: "Program", module: Module, name: str) -> Value | None:
    value = program.visit_module(module).state.variables.get(name)
    if stored := program.lessons.values_of(name, [module]):
        return lessons.combined([value, *stored] if value else stored)
    return value


def _value_of_module(frame: Frame, dotted: str, level: int) -> Value:
    if not level and is_frontend(dotted):
        return just(Member(dotted))
    parts = dotted.split(".")
    for at, part in enumerate(parts):
        if part in (SHIM, shims.MODULE):
            return just(Outside(".".join([SHIM, *parts[at + 1 :]])))
    if stem := frame.program.modules.find(frame.visit.module, dotted, level):
        return just(OwnName(stem))
    return just(Outside("." * level + dotted))


def _name_in(frame: Frame, alias: ast.alias, module: Value) -> Value:
    if alias.name in (SHIM, shims.MODULE):
        return just(Outside(SHIM))
    match next(iter(module.options)):
        case Member(name=owner):
            name = f"{owner}.{alias.name}"
            frame.use(Use(frame.place(alias), name, Raises.IMPORT_ERROR))
            return of_frontend(frame, name)
        case OwnName(stem=stem):
            _run(frame, stem / alias.name)
            return resolved(frame.program, just(OwnName(stem, (alias.name,))))
        case Outside(name=owner):
            return of_outside(f"{owner}.{alias.name}")
    return UNKNOWN


def _bind_everything(frame: Frame, module: Value) -> None:
    program = frame.program
    for member, _ in module.of_kind(Member):
        for table in program.api.tables:
            for name in table.names_in(member.name):
                if not name.startswith("_"):
                    _bind(frame, name, just(Member(f"{member.name}.{name}")))
    for own, _ in module.of_kind(OwnName):
        source = program.modules.at(own.stem)
        if source and source in program.modules.followed:
            frame.state.variables.update(program.visit_module(source).state.variables)


def _bind(frame: Frame, name: str, value: Value) -> None:
    frame.state.variables[name] = value
    if name in frame.global_names and frame.function:
        frame.store(Slot(frame.visit.module, name), value)


def _run(frame: Frame, stem: Path) -> None:
    """Record that an import runs one of the project's modules."""
    program = frame.program
    module = program.modules.at(stem)
    if module is None or module is frame.visit.module:
        return
    if module not in program.modules.followed:
        program.passed_over.add(module)
    # A module's own package has been imported before it.
    elif stem not in frame.visit.module.path.parents:
        visit = program.visit_module(module).visit
        frame.runs(visit, frame.state.reach)
        if visit.returns_on:
            frame.stop(~visit.returns_on)
        frame.state.doubts |= visit.doubts
