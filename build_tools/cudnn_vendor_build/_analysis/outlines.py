"""The outline of a module: the names that it binds, with no import yet followed."""

import json
from enum import Enum
from typing import Any, NamedTuple

from .symbols import Parameter, Passing, Signature

PACKAGE = "cudnn"
COMPILED_MODULE = "cudnn._compiled_module"


class Reference(NamedTuple):
    """A module to import, and the attributes to take from it in turn."""

    module: str
    path: tuple[str, ...] = ()

    def child(self, name: str) -> "Reference":
        """Return the reference to an attribute of this."""
        return Reference(self.module, (*self.path, name))

    @property
    def dotted(self) -> str:
        """The reference as one dotted name."""
        return ".".join((self.module, *self.path))

    @property
    def is_foreign(self) -> bool:
        """Whether it leads out of the frontend."""
        return self.module.partition(".")[0] != PACKAGE


class Form(str, Enum):
    """How a name is bound."""

    MODULE = "module"
    CLASS = "class"
    FUNCTION = "function"
    VALUE = "value"
    # It is a value that a method sets on an instance.
    ATTRIBUTE = "attribute"
    # It is an import or an alias.
    LINK = "link"
    # It is a link that is there only if its target is, as a lazy name is.
    LAZY = "lazy"
    # It is bound, but the source does not show to what.
    OPAQUE = "opaque"
    # It is bound only once some function has run.
    POSSIBLE = "possible"
    # The import copies it from the compiled module, if that was built with it.
    OPTIONAL = "optional"


class Binding(NamedTuple):
    """What one name is bound to."""

    form: Form
    # This is a link's target, a value's class, or the class that a function returns.
    target: Reference | None = None
    signatures: tuple[Signature, ...] = ()
    members: "Outline | None" = None
    # These are the names that a method gives to its `*args`, if it names them itself.
    positions: tuple[str, ...] | None = None


class Outline(NamedTuple):
    """The names of a module or of a class."""

    names: dict[str, Binding]
    # These are a class's bases, or the modules of which a module imports `*`.
    bases: tuple[Reference, ...] = ()
    # Its code binds names that reading it does not show.
    binds_more: bool = False
    # Its `__getattr__` serves names that reading it does not show.
    serves_more: bool = False
    # These are the names in a module's `__all__`.
    exported: tuple[str, ...] = ()
    # Its import puts modules into `sys.modules`. Each pair is a name, and the real one.
    aliases: tuple[tuple[str, str], ...] = ()


UNREAD = Outline({}, binds_more=True)
UNKNOWN_BASE = Reference("")


def absolute(name: str, package: str) -> str:
    """Return the full name of a module that a package names with leading dots."""
    rest = name.lstrip(".")
    dots = len(name) - len(rest)
    if not dots:
        return name
    base = package.rsplit(".", dots - 1)[0]
    return f"{base}.{rest}" if rest else base


def to_bytes(outline: Outline | None) -> bytes:
    """Return an outline as JSON, in which each of these tuples is a list."""
    return json.dumps(outline, separators=(",", ":")).encode()


def from_bytes(data: bytes) -> Outline | None:
    """Return the outline that `to_bytes` wrote."""
    fields = json.loads(data)
    return _outline(*fields) if fields else None


def _outline(
    names: Any,
    bases: Any,
    binds_more: bool,
    serves_more: bool,
    exported: Any,
    aliases: Any,
) -> Outline:
    return Outline(
        {name: _entry(*fields) for name, fields in names.items()},
        tuple(_reference(*fields) for fields in bases),
        binds_more,
        serves_more,
        tuple(exported),
        tuple(map(tuple, aliases)),
    )


def _entry(
    form: str, target: Any, signatures: Any, members: Any, positions: Any
) -> Binding:
    return Binding(
        Form(form),
        _reference(*target) if target else None,
        tuple(_signature(*fields) for fields in signatures),
        _outline(*members) if members else None,
        None if positions is None else tuple(positions),
    )


def _reference(module: str, path: list[str]) -> Reference:
    return Reference(module, tuple(path))


def _signature(rows: Any, takes_args: bool, takes_kwargs: bool) -> Signature:
    parameters = tuple(
        Parameter(name, Passing(passing), default) for name, passing, default in rows
    )
    return Signature(parameters, takes_args, takes_kwargs)
