"""Read a signature from a definition, or from a compiled function's docstring."""

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple

from .outlines import Reference
from .symbols import Parameter, Passing, Signature

NAMED_TUPLE = Reference("typing", ("NamedTuple",))

_TOKEN = re.compile(
    r"""
    '(?:[^'\\]|\\.)*' | "(?:[^"\\]|\\.)*"   # a string, which may hold a bracket
    | ->                                    # an arrow, which closes nothing
    | .
    """,
    re.VERBOSE,
)
_PARAMETER = re.compile(
    r"""
    (?P<name>\w+)
    (: .*?)??                   # its type
    (\s*=\s* (?P<default>.+))?
    """,
    re.VERBOSE,
)
# pybind11 shows an enum's member as <data_type.HALF: 2>.
_ENUM_MEMBER = re.compile(r"<([\w.]+): -?\d+>")
_ADDRESS = re.compile(r" at 0x[0-9a-f]+")
# Both libraries call a parameter so if it was given no name.
_UNNAMED = re.compile(r"arg\d*")


class StatedSignature(NamedTuple):
    """A signature that was read from text, and the text of its result's type."""

    signature: Signature
    returns: str


def of_definition(given: ast.arguments) -> Signature:
    """Return the signature of a `def`."""
    named = [(each.arg, Passing.POSITIONAL_ONLY) for each in given.posonlyargs]
    named += [(each.arg, Passing.EITHER) for each in given.args]
    required = [None] * (len(named) - len(given.defaults))
    named += [(each.arg, Passing.KEYWORD_ONLY) for each in given.kwonlyargs]
    defaults = [*required, *given.defaults, *given.kw_defaults]
    parameters = tuple(
        Parameter(name, passing, _text(default))
        for (name, passing), default in zip(named, defaults, strict=True)
    )
    return Signature(parameters, bool(given.vararg), bool(given.kwarg))


def of_fields(node: ast.ClassDef) -> Signature:
    """Return the signature that a dataclass's or a named tuple's fields give it."""
    parameters = []
    decorators = " ".join(map(ast.unparse, node.decorator_list))
    passing = Passing.KEYWORD_ONLY if "kw_only=True" in decorators else Passing.EITHER
    for field in node.body:
        if not isinstance(field, ast.AnnAssign):
            continue
        annotation = ast.unparse(field.annotation)
        default = _text(field.value)
        is_left_out = "ClassVar" in annotation or "init=False" in (default or "")
        if annotation.endswith("KW_ONLY"):
            passing = Passing.KEYWORD_ONLY
        elif not is_left_out:
            parameters.append(Parameter(ast.unparse(field.target), passing, default))
    return Signature(tuple(parameters))


def of_text(line: str) -> StatedSignature | None:
    """Read a line such as `name(a: int, b: str = '') -> None`, if it can be read.

    It is not Python: a type may be spelled in C++, and a default as its repr.
    """
    *items, after = _split(line.partition("(")[2])
    parameters: list[Parameter] = []
    passing = Passing.EITHER
    takes_args = takes_kwargs = False
    for item in filter(None, items):
        if item == "/":
            parameters = [_by_position(parameter) for parameter in parameters]
        elif item.startswith("**"):
            takes_kwargs = True
        elif item.startswith("*"):
            takes_args = item != "*"
            passing = Passing.KEYWORD_ONLY
        elif parameter := _parameter(item, passing):
            parameters.append(parameter)
        else:
            return None
    if not items:
        return None
    signature = Signature(tuple(parameters), takes_args, takes_kwargs)
    return StatedSignature(signature, after.removeprefix("->").strip())


def _text(default: ast.expr | None) -> str | None:
    return ast.unparse(default) if default else None


def _split(text: str) -> Iterator[str]:
    """Yield each item up to the closing bracket, and then the text after that."""
    depth = start = 0
    for token in _TOKEN.finditer(text):
        if depth == 0 and token[0] in (",", ")"):
            yield text[start : token.start()].strip()
            start = token.end()
            if token[0] == ")":
                yield text[start:].strip()
                return
        elif token[0] in ("(", "[", "{", "<"):
            depth += 1
        elif token[0] in (")", "]", "}", ">"):
            depth -= 1
    # The bracket never closes. This is no parameter, so the line counts as unread.
    yield from ("?", "")


def _parameter(item: str, passing: Passing) -> Parameter | None:
    found = _PARAMETER.fullmatch(item)
    if not found:
        return None
    default = found["default"]
    if default:
        default = _ADDRESS.sub("", _ENUM_MEMBER.sub(r"\1", default))
    parameter = Parameter(found["name"], passing, default)
    return _by_position(parameter) if _UNNAMED.fullmatch(found["name"]) else parameter


def _by_position(parameter: Parameter) -> Parameter:
    return parameter._replace(passing=Passing.POSITIONAL_ONLY)
