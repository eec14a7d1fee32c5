"""Ask the dynamic loader about shared libraries. Nothing here loads one."""

import ctypes
import os
import struct
import sys
from contextlib import suppress
from pathlib import Path

from ._errors import Failure, FrontendUnavailableError

# Requests of dlinfo(3), from <dlfcn.h>.
_RTLD_DI_LINKMAP = 2
_RTLD_DI_SERINFO = 4
_RTLD_DI_SERINFOSIZE = 5

LOADER_CACHE = Path("/etc/ld.so.cache")
_ELF_HEADER = struct.Struct("<40xQ")  # up to e_shoff, where the section table starts


class _LinkMap(ctypes.Structure):  # pylint: disable=too-few-public-methods
    """The start of `struct link_map`, from <link.h>."""

    _fields_ = (("l_addr", ctypes.c_size_t), ("l_name", ctypes.c_char_p))


class _SearchInfo(ctypes.Structure):  # pylint: disable=too-few-public-methods
    """The start of `Dl_serinfo`, from <dlfcn.h>. The folders follow it."""

    _fields_ = (("dls_size", ctypes.c_size_t), ("dls_cnt", ctypes.c_uint))


class _SearchFolder(ctypes.Structure):  # pylint: disable=too-few-public-methods
    """`Dl_serpath`, from <dlfcn.h>."""

    _fields_ = (("dls_name", ctypes.c_char_p), ("dls_flags", ctypes.c_uint))


def loaded_library(name: str) -> ctypes.CDLL | None:
    """Return a library if this process has loaded it already."""
    try:
        return ctypes.CDLL(name, os.RTLD_NOLOAD)
    except OSError:
        return None


def path_of_loaded(name: str) -> Path | None:
    """Return the file that a library was loaded from, if it is loaded."""
    library = loaded_library(name)
    if library is None:
        return None
    link_map = ctypes.POINTER(_LinkMap)()
    _dlinfo(library, _RTLD_DI_LINKMAP, ctypes.byref(link_map))
    return Path(os.fsdecode(link_map.contents.l_name))


def find_library(name: str, needed_by: str | None = None) -> Path | None:
    """Return the file that this program, or a loaded library, would get for a name."""
    if loaded := path_of_loaded(name):
        return loaded
    requester = loaded_library(needed_by) if needed_by else None
    folders = _search_folders(requester or ctypes.CDLL(None))
    candidates = [folder / name for folder in folders] + _in_loader_cache(name)
    return next(filter(os.path.isfile, candidates), None)


def libraries_in_wheels(name: str) -> list[Path]:
    """Return the files of a name in NVIDIA's wheels on `sys.path`."""
    return glob_sys_path(f"nvidia/*/lib/{name}")


def glob_sys_path(pattern: str) -> list[Path]:
    """Return what matches a pattern in each folder of `sys.path`, in that order."""
    return [path for site in sys.path for path in sorted(Path(site).glob(pattern))]


def mapped_files(prefix: str) -> list[str]:
    """List the files in this process's memory whose names start with `prefix`.

    The kernel adds " (deleted)" to a file that has been removed or replaced.
    The list is empty where /proc is not mounted.
    """
    paths = []
    with suppress(OSError):
        for line in os.fsdecode(Path("/proc/self/maps").read_bytes()).splitlines():
            path = line.split(maxsplit=5)[-1]
            if os.path.basename(path).startswith(prefix) and path not in paths:
                paths.append(path)
    return paths


def refuse_truncated(library: Path, remedy: str, kind: Failure) -> None:
    """Raise if a library has been cut short. Loading it would kill the process."""
    if not library.is_file():
        return
    with library.open("rb") as file:
        header = file.read(_ELF_HEADER.size)
    if len(header) == _ELF_HEADER.size:
        (section_table,) = _ELF_HEADER.unpack(header)
        if section_table < library.stat().st_size:
            return
    raise FrontendUnavailableError(f"{library} is truncated", remedy, kind)


def _dlinfo(library: ctypes.CDLL, request: int, result: object) -> None:
    # Despite its underscore, `_handle` is a documented attribute.
    pointer = ctypes.c_void_p(library._handle)  # pylint: disable=protected-access
    if ctypes.CDLL("libdl.so.2").dlinfo(pointer, request, result) != 0:
        raise OSError(f"dlinfo failed for {library}")


def _search_folders(library: ctypes.CDLL) -> list[Path]:
    """Return where the loader looks on a library's behalf: its RPATH, and so on."""
    sizes = _SearchInfo()
    _dlinfo(library, _RTLD_DI_SERINFOSIZE, ctypes.byref(sizes))
    # The second request wants a buffer of that size, which starts with the sizes.
    buffer = ctypes.create_string_buffer(bytes(sizes), sizes.dls_size)
    _dlinfo(library, _RTLD_DI_SERINFO, buffer)
    folders = (_SearchFolder * sizes.dls_cnt).from_buffer(buffer, ctypes.sizeof(sizes))
    return [Path(os.fsdecode(folder.dls_name)) for folder in folders]


def _in_loader_cache(name: str) -> list[Path]:
    """Return the files of a name among the C strings of ldconfig's cache."""
    if not LOADER_CACHE.is_file():
        return []
    strings = os.fsdecode(LOADER_CACHE.read_bytes()).split("\0")
    return [Path(string) for string in strings if string.endswith(f"/{name}")]
