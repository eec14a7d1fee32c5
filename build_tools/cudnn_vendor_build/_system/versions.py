"""Versions as text, on top of the shim's own reading of them."""

import re
from collections.abc import Iterator

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from cudnn_vendor._versions import as_version, satisfies, version_in_source

__all__ = ["beyond", "in_source", "is_valid", "public", "same", "satisfies"]


def public(version: object) -> str:
    """Normalise a version and drop its local part. Raises ValueError if it is not one."""
    return str(as_version(version))


def is_valid(version: str) -> bool:
    try:
        Version(version)
    except ValueError:
        return False
    return True


def same(one: str, other: str) -> bool:
    """Whether two versions are equal, local parts aside. What is not a version equals none."""
    return is_valid(one) and is_valid(other) and as_version(one) == as_version(other)


def in_source(text: str) -> str | None:
    """Find the `__version__` literal in a module's source, without running it."""
    version = version_in_source(text)
    return version if version and is_valid(version) else None


def beyond(specifier: str, limit: str) -> Iterator[str]:
    """Releases, real or not, that one specifier admits and the other does not."""
    named = re.findall(r"(?<![\w+.])\d+\.\d+\.\d+", f"{specifier},{limit}")
    near = [f"1.{minor}.{patch}" for minor in range(100) for patch in range(3)]
    admitted = SpecifierSet(specifier).filter([*named, *near, "2.0.0", "99.0.0"])
    return (
        version for version in admitted if not SpecifierSet(limit).contains(version)
    )
