"""Read the frontend's version from its files."""

import re
from collections.abc import Mapping

from cudnn_vendor._checkouts import CHECKOUT_INIT, CHECKOUT_VERSION_HEADER

from .._system import versions
from .._system.errors import SourceError

TOO_OLD = "The oldest tag that builds is v1.8.0. Pin that, or a later one."

_MAIN_HEADER = "include/cudnn_frontend.h"
_REMEDY = "Restore the checkout, or fix the file."


def read(files: Mapping[str, bytes], where: object) -> str:
    """Return the public version, on which the package and the header must agree.

    `where` names the files in a message.
    """
    in_package = versions.in_source(_text_of(files, CHECKOUT_INIT))
    if _predates_version_header(files, in_package):
        raise SourceError(
            f"{where} is too old: it has no {CHECKOUT_VERSION_HEADER}", TOO_OLD
        )
    if in_package is None:
        raise SourceError(f"{where}/{CHECKOUT_INIT} has no valid __version__", _REMEDY)

    in_header = _version_in_header(files, where)
    public = versions.public(in_package)
    if not versions.same(_leading_numbers(public), in_header):
        raise SourceError(
            f"the versions disagree: {where}/{CHECKOUT_INIT} says {in_package}, and "
            f"{where}/{CHECKOUT_VERSION_HEADER} says {in_header}",
            _REMEDY,
        )
    return public


def _text_of(files: Mapping[str, bytes], name: str) -> str:
    return files.get(name, b"").decode("utf-8", "replace")


def _predates_version_header(files: Mapping[str, bytes], version: str | None) -> bool:
    if CHECKOUT_VERSION_HEADER in files or _MAIN_HEADER not in files:
        return False
    return version is None or versions.satisfies(version, "<1.6")


def _version_in_header(files: Mapping[str, bytes], where: object) -> str:
    header = _text_of(files, CHECKOUT_VERSION_HEADER)
    numbers = []
    for part in ("MAJOR", "MINOR", "PATCH"):
        macro = f"CUDNN_FRONTEND_{part}_VERSION"
        definition = rf"""
            ^[ \t]* \# [ \t]* define  # the directive, at the start of a line
            \s+ {macro}
            [\s(]+ (\d+)              # the number, which may be in brackets
        """
        match = re.search(definition, header, re.MULTILINE | re.VERBOSE)
        if not match:
            raise SourceError(
                f"{where}/{CHECKOUT_VERSION_HEADER} does not define {macro}", _REMEDY
            )
        numbers.append(match[1])
    return ".".join(numbers)


def _leading_numbers(version: str) -> str:
    """Return a version without a suffix such as `rc1`, which a header cannot hold."""
    return re.split(r"[^\d.]", version)[0].rstrip(".")
