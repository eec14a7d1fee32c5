"""What a table of the frontend's API says about one name."""

from collections.abc import Callable, Collection
from enum import Enum
from typing import NamedTuple


class SymbolKind(str, Enum):
    """What a name stands for."""

    MODULE = "module"
    CLASS = "class"
    FUNCTION = "function"
    VALUE = "value"
    # It comes from another package, or from something that was not read.
    OPAQUE = "opaque"


class Passing(str, Enum):
    """How an argument reaches a parameter."""

    POSITIONAL_ONLY = "positional-only"
    EITHER = "positional"
    KEYWORD_ONLY = "keyword-only"


class Parameter(NamedTuple):
    """A named parameter. Its default is source text, or None if it is required."""

    name: str
    passing: Passing
    default: str | None


class Signature(NamedTuple):
    """One way to call something. A method's `self` is left out."""

    parameters: tuple[Parameter, ...]
    takes_args: bool = False
    takes_kwargs: bool = False

    @property
    def by_name(self) -> dict[str, Parameter]:
        """The parameters, by their names."""
        return {parameter.name: parameter for parameter in self.parameters}

    @property
    def positional(self) -> list[str]:
        """The names of the parameters that can be given by position, in order."""
        return self._names_except(Passing.KEYWORD_ONLY)

    @property
    def keywords(self) -> list[str]:
        """The names of the parameters that can be given by keyword."""
        return self._names_except(Passing.POSITIONAL_ONLY)

    def without_self(self) -> "Signature":
        """Return the signature of this function when it is called as a method."""
        if not self.positional:
            return self
        return self._replace(parameters=self.parameters[1:])

    def _names_except(self, passing: Passing) -> list[str]:
        return [each.name for each in self.parameters if each.passing is not passing]


class Symbol(NamedTuple):
    """A name that a release has."""

    kind: SymbolKind
    # This is where it is defined. Several names can lead to one definition.
    home: str = ""
    # There is one for each overload, and none if they are not known.
    # A class has those of its constructor.
    signatures: tuple[Signature, ...] = ()
    # This is the frontend's class that a call gives, if that is known.
    returns: str | None = None
    # If it is known where `**kwargs` go, this gives all that they might still take.
    other_keywords: Callable[[], Collection[str]] | None = None

    def takes(self, keyword: str) -> bool | None:
        """Return whether a call may pass a keyword, or None if that is not known."""
        if any(keyword in signature.keywords for signature in self.signatures):
            return True
        if not self.signatures:
            return None
        if not any(signature.takes_kwargs for signature in self.signatures):
            return False
        if self.other_keywords and keyword not in self.other_keywords():
            return False
        return None


class Absent(NamedTuple):
    """A name that a release certainly lacks."""

    # This is the name as far as its first missing part.
    missing: str


class Unknown(NamedTuple):
    """A name that a release may or may not have."""

    name: str


Answer = Symbol | Absent | Unknown
