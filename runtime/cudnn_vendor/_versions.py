"""Read versions in each of the ways that callers write them, and compare them."""

import re
from functools import lru_cache
from typing import TypeAlias

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from ._errors import CACHE_SIZE

VersionLike: TypeAlias = str | Version | tuple[int, ...] | int

_VERSION_ASSIGNMENT = re.compile(
    r"""
    ^__version__\b [^=\n]* =  # the name, and perhaps an annotation
    [ (]* ["']+               # the start of a string
    (\d[\w.+!-]*)             # the version
    """,
    re.MULTILINE | re.VERBOSE,
)


def as_version(value: object) -> Version:
    """Read a string, a `Version`, a tuple or cuDNN's integer. Drop any local part."""
    if isinstance(value, str) and re.fullmatch(r"\d{4,}", value):
        value = int(value)
    if isinstance(value, int) and value >= 1000:
        value = _split_encoded(value)
    if isinstance(value, tuple) and all(isinstance(item, int) for item in value):
        value = ".".join(map(str, value))
    if isinstance(value, (str, Version)):
        return Version(Version(str(value)).public)
    raise ValueError(
        f'{value!r} is not a version; write it as a string, such as "1.23"'
    )


def _split_encoded(number: int) -> tuple[int, int, int]:
    """Turn 91200 into (9, 12, 0). cuDNN 8 had a digit less: 8907 is (8, 9, 7)."""
    major, rest = divmod(number, 1000 if number < 10000 else 10000)
    minor, patch = divmod(rest, 100)
    return major, minor, patch


def encode_version(version: object) -> int:
    """Return the integer that the C++ headers use: 12300 for 1.23.0."""
    parsed = as_version(version)
    return parsed.major * 10000 + parsed.minor * 100 + parsed.micro


@lru_cache(CACHE_SIZE)
def satisfies(version: str, specifier: str) -> bool:
    """Return whether a version, which may be a pre-release, meets a specifier."""
    return SpecifierSet(specifier).contains(as_version(version), prereleases=True)


def version_in_source(source: str) -> str | None:
    """Find the `__version__` of a module without running it."""
    match = _VERSION_ASSIGNMENT.search(source)
    return match[1] if match else None
