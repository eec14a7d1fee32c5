"""Frameworks share the package, so its functions answer for the file that calls."""

import sys

from ._frontend import Frontend
from ._session import FrameworkFile


def calling_file(depth: int) -> FrameworkFile:
    """Return the file of the code that is `depth` calls above our caller."""
    try:
        file = sys._getframe(depth + 1).f_globals.get("__file__")
    except ValueError:  # Called straight from C, as a thread's first function is.
        return None
    if not isinstance(file, str) or file.startswith("<"):  # such as "<stdin>"
        return None
    return file


class _FrontendOfCaller(Frontend):
    """A `Frontend` for whichever file calls one of its methods."""

    def __init__(self) -> None:
        pass

    @property
    def _file(self) -> FrameworkFile:  # type: ignore[override]
        # Only public methods read this, and none of them calls another.
        return calling_file(2)


default_frontend: Frontend = _FrontendOfCaller()
