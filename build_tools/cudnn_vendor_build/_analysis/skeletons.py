"""Empty the functions that an outline does not need, so that a file parses sooner.

Kernels are most of the frontend's code, and nearly all of a kernel is inside functions.
"""

import re

_FUNCTION = re.compile(
    rb"""
    (?P<header>
        \n (?P<indent>[ ]*) def[ ]\w+\(
        (?: \n (?: (?P=indent)[ ].*\n )* (?P=indent)\) )?  # a parameter to a line
        [^\n\#]* :
    )
    (?P<body> (?: \n+ (?P=indent)[ ].* )+ )                # all that is further in
    """,
    re.VERBOSE,
)
_MAY_SET_AN_ATTRIBUTE = re.compile(
    rb"""
    (?:self|cls)\.\w+ (?:
        [ ]*=(?!=)              # self.a = value
        | :[ ]                  # self.a: int = value
        | ,[\w\s.,*]*[)\]]?[ ]= # self.a, self.b = values
        | [)\]][ ]=(?!=)        # (a, self.b) = values
    )
    """,
    re.VERBOSE,
)
_OTHER_WAYS_TO_SET = (b"setattr", b"__dict__", b"for self.")
_LONG_QUOTES = (b'"""', b"'''")


def of(source: bytes) -> bytes:
    """Return a file with `pass` for each body that sets no attribute.

    An unusual layout may give a result that does not parse.
    """
    return _FUNCTION.sub(_emptied, source)


def _emptied(function: re.Match[bytes]) -> bytes:
    body = function["body"]
    ends_in_a_string = any(body.count(quotes) % 2 for quotes in _LONG_QUOTES)
    if ends_in_a_string or any(text in body for text in _OTHER_WAYS_TO_SET):
        return function[0]
    if _MAY_SET_AN_ATTRIBUTE.search(body):
        return function[0]
    return function["header"] + b"\n" + function["indent"] + b"    pass"
