"""What is written down while a project's code is worked through."""

import ast
from collections import defaultdict
from dataclasses import dataclass, field
from enum import Enum, IntEnum, auto
from typing import NamedTuple

from packaging.version import Version

from .modules import Module
from .values import EVERY, UNKNOWN, Function, Releases, Value


class Raises(Enum):
    """The exception that a use raises, on a release that lacks what it needs."""

    IMPORT_ERROR = auto()
    ATTRIBUTE_ERROR = auto()
    MODULE_NOT_FOUND = auto()
    SHIM_ERROR = auto()
    TYPE_ERROR = auto()


class Place(NamedTuple):
    """A line of the project."""

    module: Module
    line: int


class Shape(NamedTuple):
    """The arguments of a call, without their values."""

    positional: int
    keywords: frozenset[str]
    # This is False if `*` or `**` may pass more.
    is_complete: bool


class Use(NamedTuple):
    """A place that needs a name of the frontend, a keyword of it, or a way to call."""

    place: Place
    name: str
    raises: Raises
    keyword: str | None = None
    shape: Shape | None = None
    # `import a.b` needs a module, and not just an attribute.
    needs_module: bool = False
    # This is False if the code may mean something else, which is not the frontend's.
    is_sure: bool = True
    # The keyword may be meant for one of these functions instead.
    alternatives: frozenset[str] = frozenset()


class Covers(Enum):
    """What a probe covers in other places."""

    NOTHING = auto()
    # `hasattr(a.b, "c")` takes `a.b` for granted.
    NAME = auto()
    NAME_AND_OWNERS = auto()


class Probe(NamedTuple):
    """A place that asks whether a name exists, or whether it takes a keyword."""

    place: Place
    # This is None if the function, or the attribute's owner, is not known.
    name: str | None
    keyword: str | None = None
    needs_module: bool = False
    attribute: str | None = None
    # The project sets this name itself, on one of the frontend's objects.
    is_supplied: bool = False
    covers: Covers = Covers.NAME_AND_OWNERS


class Check(NamedTuple):
    """A comparison of the frontend's version with a constant."""

    place: Place
    # This is the newest version that it names.
    bound: Version
    # This is its answer on each release.
    answer: Value
    # This says whether a release after the bound may get another answer than the bound.
    looks_beyond: bool


class BackendCheck(NamedTuple):
    """A comparison of the backend's version with a constant."""

    place: Place
    specifier: str


class Evidence(IntEnum):
    """Why some code is thought to run. The strongest that it has is what counts."""

    DEFINED = auto()
    MENTIONED = auto()
    CALLED = auto()


class Edge(NamedTuple):
    """A way from one piece of code to another, and the releases that can take it."""

    # A function is visited later, with arguments of which nothing is known.
    target: "Visit | Function"
    evidence: Evidence
    releases: Releases


class Slot(NamedTuple):
    """An attribute, or a global variable that a function assigns."""

    # This is None for an attribute of an object that is not known.
    owner: ast.ClassDef | Module | None
    name: str


class Doubt(NamedTuple):
    """The outcome that was assumed for a version check that was not understood."""

    visit: "Visit"
    node: ast.AST
    outcome: bool


class Unseen(NamedTuple):
    """Something that could not be worked out."""

    place: Place
    what: str


class Outcomes(NamedTuple):
    """The releases on which a condition may be true, and may be false."""

    true_on: Releases
    false_on: Releases


@dataclass(eq=False)
class Visit:
    """One pass through a module, a class, or a function with certain arguments."""

    node: ast.AST
    module: Module
    # Each use has the releases that get there, with nothing to catch its exception.
    uses: dict[Use, Releases] = field(default_factory=dict)
    probes: list[Probe] = field(default_factory=list)
    checks: list[Check | BackendCheck] = field(default_factory=list)
    # These compare with an argument, so they belong to the line of the caller.
    checks_of_caller: list[Check | BackendCheck] = field(default_factory=list)
    unseen: set[Unseen] = field(default_factory=set)
    edges: list[Edge] = field(default_factory=list)
    stores: list[tuple[Slot, Value]] = field(default_factory=list)

    # The rest is what a caller sees.
    result: Value = UNKNOWN
    returns_on: Releases = EVERY
    fails_on: defaultdict[Raises, Releases] = field(
        default_factory=lambda: defaultdict(int)
    )
    conditions: dict[str, Outcomes] = field(default_factory=dict)
    doubts: frozenset[Doubt] = frozenset()
    touches_frontend: bool = False
    calls_decorated_on: Releases | None = None

    @property
    def is_telling(self) -> bool:
        """Whether its callers may do something else on some releases."""
        if any(self.fails_on.values()):
            return True
        is_gate = self.returns_on != EVERY or self.conditions or self.doubts
        return self.touches_frontend and bool(is_gate or self.result.is_telling)
