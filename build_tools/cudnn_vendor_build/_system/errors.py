"""One error root. Each error carries its exit code and the remedy for it."""

import errno
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from cudnn_vendor._files import UnreadableError
from cudnn_vendor._records import FORMAT

from . import own
from .report import safe

# What a remedy tells the user to type to start the tool.
COMMAND = own.command()

_NO_SPACE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class CudnnVendorError(Exception):
    """Something went wrong. `cause` says what, and `remedy` what to do."""

    exit_code = 1

    def __init__(self, cause: str, remedy: str = "") -> None:
        self.cause = safe(cause)
        self.remedy = safe(remedy)
        super().__init__(f"{self.cause}\n{self.remedy}".strip())


class SettingsError(CudnnVendorError):
    """An argument or a setting is wrong."""

    exit_code = 2


class SourceError(CudnnVendorError):
    """The frontend's source, a patch or the lock cannot be used."""

    exit_code = 3


class ToolchainError(CudnnVendorError):
    """A program, a header or a download that the work needs cannot be had."""

    exit_code = 4


class BuildError(CudnnVendorError):
    """A wheel could not be made."""

    exit_code = 5


class InstallError(CudnnVendorError):
    """The frontend could not be installed."""

    exit_code = 6


class NewerFormatError(UnreadableError):
    """A later cudnn-vendor wrote the file."""


@contextmanager
def failing_as(kind: type[CudnnVendorError], remedy: str = "") -> Iterator[None]:
    """Turn failures of the file system, and unreadable files, into an error of ours."""
    try:
        yield
    except NewerFormatError as error:
        raise kind(f"{error}.") from error
    except UnreadableError as error:
        raise kind(str(error), remedy or "Fix the file, or restore it.") from error
    except OSError as error:
        if error.errno in _NO_SPACE:
            remedy = _remedy_for_full_disk(error)
        elif not remedy:
            remedy = "Check that path and its permissions."
        raise kind(str(error), remedy) from error


def _remedy_for_full_disk(error: OSError) -> str:
    # A rename or a copy names its destination second.
    path = error.filename2 or error.filename
    if not path:
        return "Free some space. `df` shows which disk is full."
    remedy = f"Free some space on the disk that holds {path}."
    if _is_in_a_cache(Path(str(path))):
        remedy += f" Run `{COMMAND} cache prune --all`, or move `cache-dir`."
    return remedy


def _is_in_a_cache(path: Path) -> bool:
    # A project may also lie below a folder named v1, but that one holds no mutexes.
    return any(
        folder.name == f"v{FORMAT}" and os.path.isdir(folder / "locks")
        for folder in path.parents
    )


def suggest(word: str, choices: Iterable[str]) -> str:
    """Return a sentence that offers the nearest choice, or else all of them."""
    # This is imported here to spare an idle install.
    from difflib import get_close_matches

    names = sorted(choices)
    if nearest := get_close_matches(word.lower(), names, n=1):
        return f"Did you mean `{nearest[0]}`?"
    return f"Choose from: {', '.join(names)}."


def first_few(names: Sequence[str], most: int = 3) -> str:
    """Return the first names of a list, and say how many more there are."""
    shown = ", ".join(names[:most])
    if len(names) <= most:
        return shown
    return f"{shown} and {len(names) - most} more"


def bullets(lines: Iterable[str]) -> str:
    """Return a list to put at the end of a message, one item to a line."""
    return "".join(f"\n  - {line}" for line in lines)
