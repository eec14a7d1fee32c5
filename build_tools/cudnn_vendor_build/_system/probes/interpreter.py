"""Print the facts about this interpreter that a build or an install needs.

It also runs on a Python that is too old for us, so that the error can say so.
"""

from __future__ import annotations

import json
import os
import sys
import sysconfig
from typing import Any

# A line of /proc/self/maps has this many fields before the file's path.
_FIELDS_BEFORE_PATH = 5


def facts() -> dict[str, Any]:
    """Return the fields of an `Interpreter`."""
    paths = sysconfig.get_paths()
    return {
        "executable": sys.executable,
        "version": "{}.{}.{}".format(*sys.version_info),
        "suffix": sysconfig.get_config_var("EXT_SUFFIX"),
        "machine": os.uname().machine,
        "prefix": sys.prefix,
        "site": paths["platlib"],
        "scripts": paths["scripts"],
        "include": paths["include"],
        "path": _import_path(),
        "managed": _is_externally_managed(paths["stdlib"]),
        "libstdcxx": _libstdcxx(),
    }


def _import_path() -> list[str]:
    """Return `sys.path`, without the script's folder or the working folder."""
    # Python puts that folder first, unless it was told to leave it out.
    is_left_out = sys.flags.isolated or getattr(sys.flags, "safe_path", False)
    entries = sys.path if is_left_out else sys.path[1:]
    return [os.path.abspath(entry) for entry in entries]


def _is_externally_managed(stdlib: str) -> bool:
    is_virtual = sys.prefix != sys.base_prefix
    return not is_virtual and os.path.exists(os.path.join(stdlib, "EXTERNALLY-MANAGED"))


def _libstdcxx() -> str | None:
    """Return the C++ library that this Python loads, which conda replaces."""
    try:
        # A Python can be built without this module.
        import _ctypes

        _ctypes.dlopen("libstdc++.so.6", os.RTLD_LAZY)
        with open("/proc/self/maps", "rb") as maps:
            line = next(line for line in maps if b"/libstdc++" in line)
    except (ImportError, OSError, StopIteration):
        return None
    *_, path = line.split(maxsplit=_FIELDS_BEFORE_PATH)
    return os.fsdecode(path.strip())


if __name__ == "__main__":
    print(json.dumps(facts()))
