"""Look at shared libraries without loading them. A bad one kills the process past any `except`."""

from __future__ import annotations

import os


def mapped(prefix: str) -> list[str]:
    """The files loaded into this process whose names start with `prefix`."""
    try:
        with open("/proc/self/maps", "rb") as file:
            lines = file.read().splitlines()
    except OSError:
        return []
    needle = os.fsencode("/" + prefix)
    paths = (os.fsdecode(line.split(None, 5)[-1]) for line in lines if needle in line)
    return [path for path in dict.fromkeys(paths) if os.path.basename(path).startswith(prefix)]


def is_truncated(path: str) -> bool:
    """Whether an ELF file ends before its segments do. Loading such a file raises SIGBUS."""

    def number(data: bytes, start: int, size: int) -> int:
        return int.from_bytes(data[start : start + size], "little")

    try:
        with open(path, "rb") as file:
            header = file.read(64)
            if not header.startswith(b"\x7fELF\x02\x01"):
                return False  # the loader refuses it with an ordinary error
            size = os.fstat(file.fileno()).st_size
            start, step, count = number(header, 32, 8), number(header, 54, 2), number(header, 56, 2)
            if len(header) < 64 or start + step * count > size:
                return True
            file.seek(start)
            segments = [file.read(step) for _ in range(count)]
    except OSError:
        return False
    return any(number(entry, 8, 8) + number(entry, 32, 8) > size for entry in segments)
