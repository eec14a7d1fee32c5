"""What a shared library offers, and what it needs."""

import io
import re
from collections.abc import Iterable
from typing import Any

from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile

# The N of GLIBCXX_3.4.N in the release of libstdc++ that brought each CXXABI_1.3.M.
_CXXABI_ARRIVALS = {9: 21, 10: 22, 11: 23, 12: 26, 13: 29, 14: 31, 15: 33}


def _sections(data: bytes, kind: str) -> list[Any]:
    try:
        return list(ELFFile(io.BytesIO(data)).iter_sections(kind))
    except ELFError:
        return []


def _numbers(prefix: str, names: Iterable[str]) -> list[int]:
    matches = (re.match(rf"{re.escape(prefix)}(\d+)", name) for name in names)
    return [int(match[1]) for match in matches if match]


def is_python_module(data: bytes) -> bool:
    tables = _sections(data, "SHT_DYNSYM")
    return any(
        each.name.startswith("PyInit_")
        for table in tables
        for each in table.iter_symbols()
    )


def needs(data: bytes) -> tuple[str | None, str | None]:
    """The oldest glibc and libstdc++ that a module runs on."""
    names = [
        version.name
        for section in _sections(data, "SHT_GNU_verneed")
        for _, versions in section.iter_versions()
        for version in versions
    ]
    glibc = _numbers("GLIBC_2.", names) + [36] * ("GLIBC_ABI_DT_RELR" in names)
    libstdcxx = _numbers("GLIBCXX_3.4.", names)
    libstdcxx += [
        _CXXABI_ARRIVALS.get(number, 0) for number in _numbers("CXXABI_1.3.", names)
    ]
    return (
        f"2.{max(glibc)}" if glibc else None,
        f"3.4.{max(libstdcxx)}" if libstdcxx else None,
    )


def newest_glibcxx(path: str) -> str:
    """The newest version that a libstdc++ defines, such as 3.4.30; empty if it defines none."""
    with open(path, "rb") as file:
        sections = _sections(file.read(), "SHT_GNU_verdef")
    names = [
        next(names).name for section in sections for _, names in section.iter_versions()
    ]
    return f"3.4.{max(found)}" if (found := _numbers("GLIBCXX_3.4.", names)) else ""
