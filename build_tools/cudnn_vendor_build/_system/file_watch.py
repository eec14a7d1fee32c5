"""Learn which files in some folders are opened, by any process, with inotify(7)."""

import ctypes
import os
import struct
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

# This is from <sys/inotify.h>, as is the event: watch, mask, cookie, length of name.
_IN_OPEN = 0x20
_EVENT = struct.Struct("iIII")
_BUFFER_BYTES = 1 << 16


class FileWatch:
    """The files that are opened directly in some folders, until `close`."""

    def __init__(self) -> None:
        self._libc = ctypes.CDLL(None, use_errno=True)
        self._descriptor = self._libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
        if self._descriptor < 0:
            raise _last_error()
        self._folders: dict[int, Path] = {}

    def add(self, folder: Path) -> None:
        """Watch one more folder. Raise OSError if the kernel will not."""
        path = os.fsencode(folder)
        number = self._libc.inotify_add_watch(self._descriptor, path, _IN_OPEN)
        if number < 0:
            raise _last_error()
        self._folders[number] = folder

    def opened(self) -> set[Path]:
        """Return the files that were opened since the last call."""
        return {
            self._folders[number] / name
            for number, name in self._events()
            if name and number in self._folders
        }

    def close(self) -> None:
        """Stop watching."""
        os.close(self._descriptor)

    def _events(self) -> Iterator[tuple[int, str]]:
        with suppress(BlockingIOError):
            while data := os.read(self._descriptor, _BUFFER_BYTES):
                yield from _parse(data)


def _parse(data: bytes) -> Iterator[tuple[int, str]]:
    """Yield the number of the watch, and the file's name, of each event."""
    end = 0
    while end < len(data):
        number, _mask, _cookie, length = _EVENT.unpack_from(data, end)
        start = end + _EVENT.size
        end = start + length
        yield number, os.fsdecode(data[start:end].rstrip(b"\0"))


def _last_error() -> OSError:
    number = ctypes.get_errno()
    return OSError(number, os.strerror(number))
