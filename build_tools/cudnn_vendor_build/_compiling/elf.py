"""What a shared library offers, and what it needs."""

import io
import re
from pathlib import Path
from typing import Any, NamedTuple

from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile

# For each CXXABI_1.3.M, the N of GLIBCXX_3.4.N in the libstdc++ that brought it.
_CXXABI_ARRIVALS = {9: 21, 10: 22, 11: 23, 12: 26, 13: 29, 14: 31, 15: 33}
# glibc 2.36 brought GLIBC_ABI_DT_RELR, a version whose name has no number.
_DT_RELR_ARRIVAL = 36


class LibraryFloors(NamedTuple):
    """The oldest glibc and libstdc++ that a module runs on, where it needs them."""

    glibc: str | None
    libstdcxx: str | None


def is_python_module(library: bytes) -> bool:
    """Return whether a library has the entry point that Python looks for."""
    for table in _sections(library, "SHT_DYNSYM"):
        if any(symbol.name.startswith("PyInit_") for symbol in table.iter_symbols()):
            return True
    return False


def library_floors(module: bytes) -> LibraryFloors:
    """Return the oldest system libraries that have every symbol version it needs."""
    needed = []
    for section in _sections(module, "SHT_GNU_verneed"):
        for _library, versions in section.iter_versions():
            needed += [version.name for version in versions]

    glibc = _numbers_after("GLIBC_2.", needed)
    if "GLIBC_ABI_DT_RELR" in needed:
        glibc.append(_DT_RELR_ARRIVAL)
    libstdcxx = _numbers_after("GLIBCXX_3.4.", needed)
    for number in _numbers_after("CXXABI_1.3.", needed):
        libstdcxx.append(_CXXABI_ARRIVALS.get(number, 0))
    return LibraryFloors(
        glibc=f"2.{max(glibc)}" if glibc else None,
        libstdcxx=f"3.4.{max(libstdcxx)}" if libstdcxx else None,
    )


def newest_glibcxx(path: str) -> str:
    """Return the newest version that a libstdc++ defines, such as 3.4.30, or ""."""
    defined = []
    for section in _sections(Path(path).read_bytes(), "SHT_GNU_verdef"):
        for _definition, names in section.iter_versions():
            # A version's own name comes first, and then those of its parents.
            defined.append(next(names).name)
    numbers = _numbers_after("GLIBCXX_3.4.", defined)
    return f"3.4.{max(numbers)}" if numbers else ""


def _sections(library: bytes, kind: str) -> list[Any]:
    try:
        return list(ELFFile(io.BytesIO(library)).iter_sections(kind))
    except ELFError:
        return []


def _numbers_after(prefix: str, names: list[str]) -> list[int]:
    """Return the number that follows the prefix, in each name that has it."""
    numbers = []
    for name in names:
        if match := re.match(rf"{re.escape(prefix)}(\d+)", name):
            numbers.append(int(match[1]))
    return numbers
