"""Ask the tables of several releases at once."""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import groupby

from .._analysis.symbols import Absent, Signature, Symbol, SymbolKind
from .._analysis.table import CALL, ApiTable
from .records import Outcomes, Raises, Shape, Use
from .values import EVERY, UNKNOWN, Known, Member, Releases, Value, either, just

PACKAGE = "cudnn"
GRAPH = "cudnn.pygraph"

# `graph.tensor().set_dim().set_stride()` is followed this far.
_MOST_CALLS_IN_A_NAME = 3


class Api:
    """The API of each release that is audited."""

    def __init__(self, tables: Sequence[ApiTable]) -> None:
        self.tables = tables
        self._sets = [1 << at for at in range(len(tables))]
        self._sets[-1] = EVERY << (len(tables) - 1)
        self.version = either(
            Value({Known(table.version, is_version=True): release})
            for release, table in self.each()
        )
        self.has = cache(self._has)
        self.lacking = cache(self._lacking)
        self.takes = cache(self._takes)
        self.result_of = cache(self._result_of)

    def each(self, among: Releases = EVERY) -> list[tuple[Releases, ApiTable]]:
        """Return each of some releases, as a set of one, with its table."""
        pairs = zip(self._sets, self.tables, strict=True)
        return [(release, table) for release, table in pairs if release & among]

    def where(self, holds: Callable[[ApiTable], bool]) -> Releases:
        """Return the releases of whose tables something holds."""
        return sum(release for release, table in self.each() if holds(table))

    def _lacking(self, use: Use) -> Releases:
        """Return the releases on which a use certainly fails."""
        if use.keyword:
            return self._refusing(use, use.keyword)
        if use.shape:
            return self._not_callable(use.name, use.shape) if use.is_sure else 0
        having = self.has(use.name, use.needs_module).true_on
        if not having and not use.is_sure:
            return 0
        if use.raises in (Raises.MODULE_NOT_FOUND, Raises.SHIM_ERROR):
            return ~having
        # A release that lacks the name's owner fails at another use.
        owner = use.name.rpartition(".")[0]
        return self.has(owner, use.raises is Raises.IMPORT_ERROR).true_on & ~having

    def named(self, releases: Releases) -> str:
        """Name some releases, with a span for each run of three or more."""
        spans = []
        for is_among, run in groupby(self.each(), lambda it: bool(it[0] & releases)):
            names = [table.version for _, table in run]
            if is_among:
                spans += [f"{names[0]} to {names[-1]}"] if names[2:] else names
        return ", ".join(spans)

    def knows(self, name: str) -> bool:
        """Return whether some release certainly has a name."""
        return self.has(name).false_on != EVERY

    def is_class(self, name: str) -> bool:
        """Return whether one of the frontend's names is a class."""
        return Member(name, is_instance=True) in self.result_of(name)

    def homes(self, name: str) -> set[str]:
        """Return a name, and the places where the releases define it."""
        answers = (table.look_up(name) for table in self.tables)
        return {name, *(it.home for it in answers if isinstance(it, Symbol))} - {""}

    def _has(self, name: str, needs_module: bool = False) -> Outcomes:
        """Return the releases that may have a name, and those that may lack it."""
        lacking = self.where(lambda it: bool(missing_part(it, name, needs_module)))
        sure = self.where(lambda table: isinstance(table.look_up(name), Symbol))
        return Outcomes(~lacking, ~sure | lacking)

    def _takes(self, name: str, keyword: str) -> Outcomes:
        """Return the releases where a function may take a keyword, and may not."""
        true_on = false_on = 0
        for release, table in self.each():
            found = table.look_up(name)
            takes = found.takes(keyword) if isinstance(found, Symbol) else None
            if takes is not False and not isinstance(found, Absent):
                true_on |= release
            if not takes:
                false_on |= release
        return Outcomes(true_on, false_on)

    def _refusing(self, use: Use, keyword: str) -> Releases:
        # A release that lacks the function itself fails at another use.
        taking = self.takes(use.name, keyword).true_on
        refusing = self.has(use.name).true_on & ~taking
        for other in use.alternatives:
            refusing &= ~self.takes(other, keyword).true_on
        return refusing if taking or use.is_sure else 0

    def _not_callable(self, name: str, shape: Shape) -> Releases:
        """Return the releases that refuse a call, if there is one that takes it."""
        refusing = self.where(lambda table: bool(misfit(table, name, shape)))
        return refusing if self.has(name).true_on & ~refusing else 0

    def _result_of(self, name: str) -> Value:
        """Return what a call of one of the frontend's names gives."""
        answers = [table.look_up(name) for table in self.tables]
        symbols = [each for each in answers if isinstance(each, Symbol)]
        # Without its compiled module, a release does not say what `pygraph` is.
        if name == GRAPH or any(s.kind is SymbolKind.CLASS for s in symbols):
            return just(Member(name, is_instance=True))
        # Elsewhere, a function may return another class than its annotation names.
        is_reliable = name.startswith(f"{GRAPH}.")
        is_short = name.count(CALL) < _MOST_CALLS_IN_A_NAME
        if is_reliable and is_short and any(symbol.returns for symbol in symbols):
            return just(Member(name + CALL, is_instance=True))
        return UNKNOWN


def missing_part(table: ApiTable, name: str, needs_module: bool = False) -> str | None:
    """Return a name as far as the first part that a release certainly lacks."""
    if needs_module:
        parts = name.split(".")
        prefixes = (".".join(parts[: count + 1]) for count in range(len(parts)))
        return next((it for it in prefixes if not table.can_import(it)), None)
    found = table.look_up(name)
    return found.missing if isinstance(found, Absent) else None


def misfit(table: ApiTable, name: str, shape: Shape) -> str | None:
    """Say why a release refuses a call, apart from keywords that it lacks."""
    found = table.look_up(name)
    if not isinstance(found, Symbol):
        return None
    reasons = [_misfit_of(signature, shape) for signature in found.signatures]
    return reasons[0] if reasons and all(reasons) else None


def _misfit_of(signature: Signature, shape: Shape) -> str | None:
    by_position = signature.positional[: shape.positional]
    if shape.positional > len(by_position) and not signature.takes_args:
        return f"takes no more than {len(by_position)} arguments by position"
    if not shape.is_complete or shape.keywords - set(signature.keywords):
        return None
    for parameter in signature.parameters:
        is_given = parameter.name in by_position or parameter.name in shape.keywords
        if parameter.default is None and not is_given:
            return f"requires the argument {parameter.name}"
    return None


def is_frontend(module: str) -> bool:
    """Return whether a dotted name is the frontend's package, or is in it."""
    return module.partition(".")[0] == PACKAGE
