"""The public names that one frontend removes, changes or adds, beside another."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from .outlines import PACKAGE, Binding, Form
from .symbols import Absent, Parameter, Passing, Signature, Symbol, SymbolKind
from .table import ApiTable

PublicNames = dict[str, Symbol]

# A class's member may be a class, and so may one of that.
_DEEPEST_MEMBER = 2


class ApiChanges(NamedTuple):
    """The names that went and came, and the ways in which each other one changed."""

    removed: list[str]
    changed: dict[str, list[str]]
    added: list[str]


def between(old: ApiTable, new: ApiTable) -> ApiChanges:
    """Compare the public names of two frontends."""
    old_names = public_names(old)
    new_names = public_names(new)
    changed = _changed_in(new, old_names)
    for name in _no_longer_modules(old_names, old, new):
        changed.setdefault(name, []).append("is an attribute, and cannot be imported")
    return ApiChanges(
        removed=_lacking_in(new, old_names),
        changed=dict(sorted(changed.items())),
        added=_lacking_in(old, new_names),
    )


def public_names(table: ApiTable) -> PublicNames:
    """Return the names of the public packages and top-level modules, with members."""
    names: PublicNames = {}
    for module in sorted(table.modules):
        is_interface = table.is_package(module) or module.count(".") == 1
        if "._" in module or not is_interface:
            continue
        names.setdefault(module, Symbol(SymbolKind.MODULE, home=module))
        for name in _exports(table, module):
            names.update(_with_members(table, f"{module}.{name}", depth=0))
    return names


def _exports(table: ApiTable, module: str) -> Iterator[str]:
    outline = table.outline(module)
    for name, entry in outline.names.items():
        is_offered = name in outline.exported or _is_own(table, module, entry)
        if is_offered and not name.startswith("_"):
            yield name


def _is_own(table: ApiTable, module: str, entry: Binding) -> bool:
    """Return whether a name is more than an import for the module's own use."""
    if entry.form is not Form.LINK or not entry.target:
        return True
    if table.is_package(module):
        return not entry.target.is_foreign
    return entry.target.module == module


def _with_members(
    table: ApiTable, name: str, depth: int
) -> Iterator[tuple[str, Symbol]]:
    symbol = table.look_up(name)
    if not isinstance(symbol, Symbol):
        return
    yield name, symbol
    # A value at the top of a module may be a namespace, as `cudnn.NSA` is.
    is_namespace = symbol.kind is SymbolKind.VALUE and depth == 0
    if is_namespace or (symbol.kind is SymbolKind.CLASS and depth < _DEEPEST_MEMBER):
        for member in table.names_in(name):
            if not member.startswith("_"):
                yield from _with_members(table, f"{name}.{member}", depth + 1)


def _changed_in(table: ApiTable, names: PublicNames) -> dict[str, list[str]]:
    """Return the ways in which a table's definition of each name differs."""
    changed = {}
    for name, before in names.items():
        after = table.look_up(name)
        if not isinstance(after, Symbol):
            continue
        if ways := list(_ways_changed(before, after)):
            changed[name] = ways
    return {name: changed[name] for name in _shortest(changed, names)}


def _lacking_in(table: ApiTable, names: PublicNames) -> list[str]:
    """Return the names that a table lacks, less those inside another that it lacks."""
    lacking = [name for name in names if table.look_up(name) == Absent(name)]
    return _shortest(lacking, names)


def _no_longer_modules(names: PublicNames, old: ApiTable, new: ApiTable) -> list[str]:
    """Return the modules whose names are still there, but only as attributes."""
    gone = [name for name in names if old.can_import(name) and not new.can_import(name)]
    return [
        name
        for name in gone
        if name.rpartition(".")[0] not in gone and isinstance(new.look_up(name), Symbol)
    ]


def _shortest(names: Iterable[str], symbols: PublicNames) -> list[str]:
    """Return one name for each definition: the one that is nearest the top."""
    by_home: dict[str, str] = {}
    for name in sorted(names, key=lambda name: (name.count("."), name)):
        by_home.setdefault(symbols[name].home or name, name)
    return sorted(by_home.values())


def _ways_changed(old: Symbol, new: Symbol) -> Iterator[str]:
    if old.kind is not new.kind and SymbolKind.OPAQUE not in (old.kind, new.kind):
        yield f"was a {old.kind.value}, and is a {new.kind.value}"
    if not old.signatures or not new.signatures:
        return
    if len(old.signatures) == len(new.signatures):
        ways: list[str] = []
        for before, after in zip(old.signatures, new.signatures, strict=True):
            ways += _signature_changes(before, after)
        yield from dict.fromkeys(ways)
        return
    yield f"had {len(old.signatures)} overloads, and has {len(new.signatures)}"
    yield from (f"lost {name}" for name in _keywords(old) if not new.takes(name))
    yield from (f"gained {name}" for name in _keywords(new) if not old.takes(name))


def _keywords(symbol: Symbol) -> list[str]:
    return sorted({name for each in symbol.signatures for name in each.keywords})


def _signature_changes(old: Signature, new: Signature) -> Iterator[str]:
    old = _with_names_of(new, old)
    before, after = old.by_name, new.by_name
    for name in before | after:
        if name not in after and new.takes_kwargs:
            yield f"lost {name}, which **kwargs may still take"
        elif name not in after:
            yield f"lost {name}"
        elif name not in before and after[name].default is None:
            yield f"gained {name} (required)"
        elif name not in before:
            yield f"gained {name}"
        else:
            yield from _parameter_changes(before[name], after[name])
    yield from _variadic_change("*args", had=old.takes_args, has=new.takes_args)
    yield from _variadic_change("**kwargs", had=old.takes_kwargs, has=new.takes_kwargs)
    for position, name in enumerate(old.positional):
        if name in new.positional and new.positional.index(name) != position:
            yield f"positions moved, from {name} on"
            return


def _with_names_of(new: Signature, old: Signature) -> Signature:
    """Rename the old positional-only parameters, whose names no caller could use."""
    parameters = list(old.parameters)
    for position, name in enumerate(new.positional[: len(parameters)]):
        parameter = parameters[position]
        if parameter.passing is Passing.POSITIONAL_ONLY and name not in old.by_name:
            parameters[position] = parameter._replace(name=name)
    return old._replace(parameters=tuple(parameters))


def _parameter_changes(old: Parameter, new: Parameter) -> Iterator[str]:
    if new.passing not in (old.passing, Passing.EITHER):
        yield f"{new.name} became {new.passing.value}"
    if _default(old) != _default(new):
        yield f"default of {new.name}: {_default(old)} -> {_default(new)}"


def _default(parameter: Parameter) -> str:
    # An enum's member is spelled with the package in a file, and without in a repr.
    return (parameter.default or "required").removeprefix(f"{PACKAGE}.")


def _variadic_change(name: str, *, had: bool, has: bool) -> Iterator[str]:
    if had != has:
        yield f"gained {name}" if has else f"lost {name}"
