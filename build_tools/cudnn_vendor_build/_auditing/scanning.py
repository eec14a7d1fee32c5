"""Tell from a file's text what it imports, and whether it reaches the frontend.

Most files of a large project have nothing to do with the frontend, and parsing them
is what would take the time. A match in a string or a comment costs only a parse.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

# A statement may also start after a lone CR, or after the last byte of a BOM.
_REACHES_THE_FRONTEND = re.compile(
    rb"""
      (^|[;:\r\xbf]) [ \t]* import [ \t]+             # a statement,
      ( [\w.]+ (\s+ as \s+ \w+)? \s* , [\s\\]* )*     # perhaps with other modules
      cudnn \b
    | (^|[;:\r\xbf]) [ \t]* from [ \t]+ cudnn [\w.]* [ \t\\]
    | (import|load|module|spec) \w* [(\[] \s* ["'] cudnn [."']
    | ^ [A-Z_]+ \s* = \s* ["'] cudnn ["']             # a constant for the import
    | ["'] nvidia [-_] cudnn [-_] frontend
    | cudnn_vendor | import_cudnn_frontend \( | cudnn_(front|back)end_version_at_least
    """,
    re.VERBOSE | re.MULTILINE,
)
_GATES_WITHOUT_THE_WORD = (b"get_symbol(", b"supports(symbols", b"supports(param")
_BEFORE_THE_WORD = 200
_AFTER_THE_WORD = 40
# This starts with a fixed word, which makes the search many times faster.
_IMPORT = re.compile(
    rb"""
    import
    (?: _module \( \s* ["'] (?P<quoted> [\w.]+ )      # a call of importlib
      | [ \t]* \( (?P<listed> [^)]* )                 # names in brackets
      | [ \t]+ (?P<line> (?: \\\r?\n | [^\r\n#;] )* ) # or to the end of the line
    )
    """,
    re.VERBOSE,
)
_FROM = re.compile(rb"from[ \t]*([\w.]+)[ \t\\\r\n]*$")
_IMPORTED_NAME = re.compile(rb"([\w.]+|\*)(?:\s+as\s+\w+)?")


class Import(NamedTuple):
    """An import of a module, or of some names from it."""

    # A relative one starts with dots.
    module: str
    names: tuple[str, ...] = ()


def reaches_the_frontend(source: bytes) -> bool:
    """Return whether a file may get the frontend, its version or the shim."""
    if any(word in source for word in _GATES_WITHOUT_THE_WORD):
        return True
    if b"cudnn" not in source:
        return False
    if b"require()" in source:
        return True
    # Only the text near the word is searched, since the pattern is slow.
    return any(
        _REACHES_THE_FRONTEND.search(
            source,
            max(word.start() - _BEFORE_THE_WORD, 0),
            word.end() + _AFTER_THE_WORD,
        )
        for word in re.finditer(b"cudnn", source)
    )


def imports_in(source: bytes) -> Iterator[Import]:
    """Yield what a file imports."""
    for match in _IMPORT.finditer(source):
        if match["quoted"]:
            yield Import(match["quoted"].decode())
            continue
        listed = match["listed"] or match["line"] or b""
        names = tuple(name.decode() for name in _IMPORTED_NAME.findall(listed))
        line_start = source.rfind(b"\n", 0, max(match.start() - 1, 0)) + 1
        if origin := _FROM.search(source, line_start, match.start()):
            yield Import(origin[1].decode(), names)
        else:
            yield from map(Import, names)
