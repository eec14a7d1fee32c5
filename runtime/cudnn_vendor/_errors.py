"""What the shim raises, and what it logs."""

import logging
from collections.abc import Callable
from contextlib import suppress
from enum import Enum, auto
from functools import lru_cache
from typing import TypeVar

Result = TypeVar("Result")  # what some work returns, if it does not fail

CACHE_SIZE = 4096  # the most messages, failures or answers that any one cache holds


class Failure(Enum):
    """The kinds of failure, so that no code has to read a message."""

    MALFORMED = auto()  # an argument makes no sense
    RECORD = auto()  # the pin, or another record, cannot be read
    NOT_INSTALLED = auto()
    NOT_READY = auto()  # the frontend is in the middle of being imported
    BROKEN = auto()
    MISMATCH = auto()
    NO_SUCH_NAME = auto()
    UNMET = auto()  # the frontend works, but lacks what was asked for
    DEFECT = auto()
    BACKEND = auto()
    CUBLAS = auto()
    ZLIB = auto()
    CUDA = auto()


class FrontendUnavailableError(ImportError, RuntimeError):
    """The frontend, or something that was asked of it, cannot be used."""

    def __init__(
        self, cause: str, remedy: str = "", kind: Failure = Failure.BROKEN
    ) -> None:
        super().__init__(describe_failure(cause, remedy))
        self.cause = cause
        self.remedy = remedy
        self.kind = kind


class VersionMismatchError(FrontendUnavailableError):
    """The frontend is not the one that was pinned, or compiled against."""


def describe_failure(cause: str, remedy: str) -> str:
    """Join a cause and its remedy into one message."""
    return f"{cause}. {remedy}" if remedy else cause


def guarded(work: Callable[..., Result], *arguments: object) -> Result:
    """Call `work`, and turn whatever it raises into a `FrontendUnavailableError`."""
    try:
        return work(*arguments)
    except FrontendUnavailableError:
        raise
    except Exception as error:
        cause = f"the cuDNN frontend is unusable: {error!r}"
        raise FrontendUnavailableError(cause) from error


@lru_cache(CACHE_SIZE)
def log_once(level: int, message: str) -> None:
    """Log a message, unless it has been logged already."""
    with suppress(Exception):  # A faulty log handler must not make a gate raise.
        logging.getLogger("cudnn_vendor").log(level, "%s", message)


def warn_once(message: str) -> None:
    """Log a warning, unless it has been logged already."""
    log_once(logging.WARNING, message)
