"""A table of one frontend's API, which follows a name through its modules' outlines."""

import abc
import enum
from collections.abc import Callable, Collection, Iterator
from functools import cache
from typing import NamedTuple

from . import graph_classes
from .outlines import UNREAD, Binding, Form, Outline, Reference
from .symbols import Absent, Answer, Symbol, SymbolKind, Unknown

CALL = "()"

# Each of these bases gives a class no name that the class beside it lacks.
_STANDARD_BASES: dict[str, type] = {
    "abc.ABC": abc.ABC,
    "builtins.object": object,
    "builtins.Exception": Exception,
    "builtins.RuntimeError": RuntimeError,
    "builtins.ValueError": ValueError,
    "builtins.dict": dict,
    "builtins.int": int,
    "builtins.str": str,
    "enum.Enum": enum.Enum,
    "enum.IntEnum": enum.IntEnum,
    "pybind11_builtins.pybind11_object": object,
    "typing.Generic": object,
    "typing.NamedTuple": tuple,
}
_KINDS = {
    Form.MODULE: SymbolKind.MODULE,
    Form.CLASS: SymbolKind.CLASS,
    Form.FUNCTION: SymbolKind.FUNCTION,
    Form.VALUE: SymbolKind.VALUE,
    Form.ATTRIBUTE: SymbolKind.VALUE,
}


class _Found(NamedTuple):
    """An entry that is no link, and the place where it stands."""

    place: Reference
    entry: Binding


class _Miss(enum.Enum):
    ABSENT = enum.auto()
    UNKNOWN = enum.auto()


_Step = _Found | _Miss
_OPAQUE = _Found(Reference(""), Binding(Form.OPAQUE))


class ApiTable:
    """The names of one frontend, private ones too, and their parameters."""

    def __init__(
        self,
        version: str,
        modules: Collection[str],
        read_outline: Callable[[str], Outline | None],
        read_words: Callable[[], Collection[str]],
        why_not_compiled: str | None,
    ) -> None:
        self.version = version
        self.modules = frozenset(modules)
        # This says why the compiled module's names were not read, if they were not.
        self.why_not_compiled = why_not_compiled
        # These are the modules that a look-up has met, and that do not parse.
        self.unreadable: set[str] = set()
        self._read_outline = cache(read_outline)
        self._read_words = cache(read_words)
        self._packages = {module.rpartition(".")[0] for module in modules}
        self._answers: dict[str, Answer] = {}
        self._being_followed: set[Reference] = set()

    def can_import(self, module: str) -> bool:
        """Return whether `import module` finds a module.

        A lazy attribute, such as `cudnn.grouped_gemm` from 1.27.0, is not one.
        """
        return self._real_name(module) is not None

    def is_package(self, module: str) -> bool:
        """Return whether a module holds others."""
        return module in self._packages

    def look_up(self, dotted: str) -> Answer:
        """Say what `a.b.c` gives, or `from a.b import c`.

        An instance's members are under its class. A part that ends in `()` stands for
        the result of a call, as in `cudnn.pygraph().tensor().set_uid`.
        """
        if dotted not in self._answers:
            self._answers[dotted] = self._answer(dotted)
        return self._answers[dotted]

    def names_in(self, dotted: str) -> list[str]:
        """Return the names that a module, a class or a value is known to have.

        The attributes that methods set on an instance are left out.
        """
        owner = self._best_walk(dotted.split("."))[-1]
        if isinstance(owner, _Miss):
            return []
        names = []
        for name in sorted(set(self._names_of(owner, frozenset()))):
            step = self._member(owner, name)
            if isinstance(step, _Found) and step.entry.form is not Form.ATTRIBUTE:
                names.append(name)
        return names

    def outline(self, module: str) -> Outline:
        """Return the names that a module binds, with its imports not followed."""
        outline = self._read_outline(module)
        if outline is None:
            self.unreadable.add(module)
        return outline or UNREAD

    def _real_name(self, module: str) -> str | None:
        """Return the module that an import of a name gives, if it gives one."""
        if module in self.modules:
            return module
        package = module.rpartition(".")[0]
        if package not in self.modules:
            return None
        real_name = dict(self.outline(package).aliases).get(module)
        return real_name if real_name in self.modules else None

    def _answer(self, dotted: str) -> Answer:
        parts = dotted.split(".")
        steps = self._best_walk(parts)
        last = steps[-1]
        if last is _Miss.ABSENT:
            return Absent(".".join(parts[: len(steps)]).removesuffix(CALL))
        if isinstance(last, _Miss):
            return Unknown(dotted)
        return self._symbol(last)

    def _best_walk(self, parts: list[str]) -> list[_Step]:
        """Return what each part of a name gives, as far as the first miss.

        A function may hide a module of its own name, as `cudnn.graph` does. An import
        still reaches that module, so each module on the way is tried as a start.
        """
        walks = []
        for count in range(1, max(len(parts), 2)):
            module = self._real_name(".".join(parts[:count]))
            if not module:
                break
            steps: list[_Step] = [_module(module) for _ in range(count)]
            steps += self._walk(_module(module), parts[count:])
            if isinstance(steps[-1], _Found):
                return steps
            walks.append(steps)
        return walks[-1] if walks else [_Miss.UNKNOWN]

    def _walk(self, start: _Found, parts: Collection[str]) -> Iterator[_Step]:
        step: _Step = start
        for part in parts:
            if isinstance(step, _Miss):
                return
            step = self._member(step, part.removesuffix(CALL))
            if part.endswith(CALL) and isinstance(step, _Found):
                result = self._result_class(step)
                step = _instance_of(result) if result else _OPAQUE
            yield step

    def _follow(self, reference: Reference) -> _Step:
        if reference.is_foreign:
            return _OPAQUE
        if reference.module not in self.modules:
            return _Miss.ABSENT
        start = _module(reference.module)
        return [start, *self._walk(start, reference.path)][-1]

    def _member(self, owner: _Found, name: str) -> _Step:
        """Return what an attribute gives, with each link followed."""
        place = owner.place.child(name)
        is_submodule = owner.entry.form is Form.MODULE and place.dotted in self.modules
        if place in self._being_followed:
            # `from . import name` is a link to itself.
            return _module(place.dotted) if is_submodule else _Miss.UNKNOWN
        self._being_followed.add(place)
        try:
            step = self._bound_member(owner, name)
        finally:
            self._being_followed.remove(place)
        if isinstance(step, _Miss) and is_submodule:
            return _module(place.dotted)
        if step is _Miss.ABSENT and _is_special(name):
            return _Miss.UNKNOWN
        return step

    def _bound_member(self, owner: _Found, name: str) -> _Step:
        outline = self._members(owner)
        if outline is None:
            of_class = self._class_of(owner)
            return self._member(of_class, name) if of_class else _Miss.UNKNOWN
        if name in outline.names:
            return self._resolved(owner.place.child(name), outline.names[name])

        misses = set()
        for base in outline.bases:
            step = self._inherited(base, name)
            if isinstance(step, _Found):
                return step
            misses.add(step)
        if _Miss.UNKNOWN in misses or outline.binds_more:
            return _Miss.UNKNOWN
        if outline.serves_more:
            return self._forwarded(owner, name)
        return _Miss.ABSENT

    def _members(self, owner: _Found) -> Outline | None:
        if owner.entry.form is Form.MODULE:
            return self.outline(owner.place.module)
        return owner.entry.members

    def _resolved(self, place: Reference, entry: Binding) -> _Step:
        if entry.form in (Form.POSSIBLE, Form.OPTIONAL):
            return _Miss.UNKNOWN
        if entry.form not in (Form.LINK, Form.LAZY) or not entry.target:
            return _Found(place, entry)
        step = self._follow(entry.target)
        if step is _Miss.UNKNOWN:
            return _OPAQUE
        if step is _Miss.ABSENT and entry.form is Form.LINK:
            return _Miss.UNKNOWN  # The import may have a fallback.
        return step

    def _inherited(self, base: Reference, name: str) -> _Step:
        if standard := _STANDARD_BASES.get(base.dotted):
            if any(name in vars(each) for each in standard.__mro__):
                return _OPAQUE
            # An enum and a named tuple get helpers such as `_asdict`.
            is_helper = name.startswith("_") and standard not in (object, abc.ABC)
            return _Miss.UNKNOWN if is_helper else _Miss.ABSENT
        found = self._follow(base)
        return self._member(found, name) if isinstance(found, _Found) else _Miss.UNKNOWN

    def _forwarded(self, owner: _Found, name: str) -> _Step:
        forward = graph_classes.FORWARDS.get(owner.place)
        if not forward:
            return _Miss.UNKNOWN
        if name.startswith(forward.withheld):
            return _Miss.ABSENT
        step = self._inherited(forward.to, name)
        if isinstance(step, _Found) and not forward.keeps_arguments:
            return _OPAQUE
        return step

    def _class_of(self, value: _Found) -> _Found | None:
        is_value = value.entry.form is Form.VALUE
        return self._class_at(value.entry.target) if is_value else None

    def _result_class(self, called: _Found) -> _Found | None:
        if called.entry.form is Form.CLASS:
            return called
        if called.entry.form is not Form.FUNCTION:
            return None
        wrapped = self._wrapped(called)
        if wrapped and wrapped.entry.target:
            return self._class_at(
                graph_classes.WRAPPED_RESULTS.get(wrapped.entry.target)
            )
        stated = called.entry.target
        return self._class_at(graph_classes.RESULTS.get(called.place, stated))

    def _class_at(self, reference: Reference | None) -> _Found | None:
        step = self._follow(reference) if reference else None
        if isinstance(step, _Found) and step.entry.form is Form.CLASS:
            return step
        return None

    def _names_of(self, owner: _Found, seen: frozenset[Reference]) -> Iterator[str]:
        holder = owner if self._members(owner) else self._class_of(owner)
        outline = self._members(holder) if holder else None
        if not holder or not outline or holder.place in seen:
            return
        yield from outline.names
        forward = graph_classes.FORWARDS.get(holder.place)
        bases = list(outline.bases)
        if forward and forward.keeps_arguments and outline.serves_more:
            bases.append(forward.to)
        for base in map(self._follow, bases):
            if isinstance(base, _Found):
                yield from self._names_of(base, seen | {holder.place})

    def _symbol(self, found: _Found) -> Symbol:
        result = self._result_class(found)
        symbol = Symbol(
            _KINDS.get(found.entry.form, SymbolKind.OPAQUE),
            home=found.place.dotted,
            returns=result.place.dotted if result else None,
        )
        is_class = found.entry.form is Form.CLASS
        called = self._member(found, "__init__") if is_class else found
        if isinstance(called, _Miss):
            return symbol
        wrapped = self._wrapped(called)
        if not wrapped:
            return symbol._replace(signatures=called.entry.signatures)
        [wrapper] = called.entry.signatures
        overloads = wrapped.entry.signatures
        if called.entry.positions is not None:
            overloads = tuple(
                graph_classes.reordered(inner, called.entry.positions)
                for inner in overloads
            )
        signatures = tuple(graph_classes.around(wrapper, inner) for inner in overloads)
        return symbol._replace(signatures=signatures, other_keywords=self._read_words)

    def _wrapped(self, method: _Found) -> _Found | None:
        """Return the compiled method to which one passes its spare arguments."""
        if len(method.entry.signatures) != 1:
            return None
        inner = graph_classes.wrapped_by(method.place, method.entry.signatures[0])
        step = self._follow(inner) if inner else None
        return step if isinstance(step, _Found) and step.entry.signatures else None


def _module(name: str) -> _Found:
    return _Found(Reference(name), Binding(Form.MODULE))


def _instance_of(found: _Found) -> _Found:
    return _Found(found.place.child(CALL), Binding(Form.VALUE, found.place))


def _is_special(name: str) -> bool:
    """Return whether Python may supply a name, or hide it, as it does `__x`."""
    return name.startswith("__") or (name.startswith("_") and "__" in name)
