"""One error root. Each error carries its exit code and the remedy for it."""

import errno
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from cudnn_vendor._files import UnreadableError
from cudnn_vendor._records import FORMAT

from . import own
from .report import safe

COMMAND = own.command()


class NewerFormatError(UnreadableError):
    """A later cudnn-vendor wrote the file."""


class CudnnVendorError(Exception):
    """Something went wrong. `cause` says what, and `remedy` what to do."""

    exit_code = 1

    def __init__(self, cause: str, remedy: str = "") -> None:
        self.cause = safe(cause)
        self.remedy = safe(remedy)
        super().__init__(f"{self.cause}\n{self.remedy}".strip())


class SettingsError(CudnnVendorError):
    exit_code = 2


class SourceError(CudnnVendorError):
    exit_code = 3


class ToolchainError(CudnnVendorError):
    exit_code = 4


class BuildError(CudnnVendorError):
    exit_code = 5


class InstallError(CudnnVendorError):
    exit_code = 6


@contextmanager
def failing_as(kind: type[CudnnVendorError], remedy: str = "") -> Iterator[None]:
    """Turn failures of the file system, and unreadable files, into one of our errors."""
    try:
        yield
    except NewerFormatError as error:
        raise kind(f"{error}.") from error
    except UnreadableError as error:
        raise kind(str(error), remedy or "Fix the file, or restore it.") from error
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            remedy = _for_full_disk(str(error.filename2 or error.filename or ""))
        raise kind(
            str(error), remedy or "Check that path and its permissions."
        ) from error


def _for_full_disk(path: str) -> str:
    remedy = f"Free some space on the disk that holds {path or 'the cache'}."
    if not path or f"/v{FORMAT}/" in path:
        remedy += f" Run `{COMMAND} cache prune --all`, or move `cache-dir`."
    return remedy


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest choice, or all of them."""
    from difflib import get_close_matches

    names = sorted(choices)
    close = get_close_matches(word.lower(), names, n=1)
    return (
        f"Did you mean `{close[0]}`?" if close else f"Choose from: {', '.join(names)}."
    )


def bullets(lines: Iterable[str]) -> str:
    return "".join(f"\n  - {line}" for line in lines)
