"""How the shim says no: exceptions, and a verdict."""

NO_PACKAGING = "cudnn_vendor needs `packaging` for this. Run `pip install packaging`."


def printable(text: str) -> str:
    """Show control characters as text, so that a file's name cannot steer a terminal."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() or c in "\n\t" else ascii(c)[1:-1] for c in text)


class FrontendUnavailableError(ImportError):
    """The frontend, or something asked of it, cannot be used. The message says why."""

    def __str__(self) -> str:
        return printable(super().__str__())


class VersionMismatchError(FrontendUnavailableError, RuntimeError):
    """The frontend is not the one that was pinned or compiled against."""


class NotYetError(FrontendUnavailableError):
    """The frontend's import is waiting for the caller, so the answer holds only for now."""


class Verdict:
    """A gate's answer: truthy when usable, and otherwise falsy with a `reason`."""

    __slots__ = ("_reason",)

    def __init__(self, reason: str = "") -> None:
        self._reason = reason

    @property
    def reason(self) -> str:
        """Why the answer is False; empty when it is True."""
        return self._reason

    def __bool__(self) -> bool:
        return self._reason == ""

    def __repr__(self) -> str:
        return "Verdict(True)" if self else f"Verdict(False, {self._reason!r})"


def describe(error: BaseException) -> str:
    """Name an exception and its innermost cause, even when its own `__str__` fails."""
    root = error
    for _ in range(20):
        root = root.__cause__ or root
    try:
        text = f"{type(error).__name__}: {error}"
        return text if root is error else f"{text} (caused by {type(root).__name__}: {root})"
    except KeyboardInterrupt:
        raise
    except BaseException:
        return type(error).__name__
