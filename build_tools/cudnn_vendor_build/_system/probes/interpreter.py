"""Print the facts about this interpreter that a build or an install needs."""

from __future__ import annotations

import json
import os
import sys
import sysconfig
from typing import Any


def _libstdcxx() -> str | None:
    """The C++ library that this Python loads, which conda replaces."""
    try:
        import _ctypes

        _ctypes.dlopen("libstdc++.so.6", os.RTLD_LAZY)
        with open("/proc/self/maps", "rb") as maps:
            line = next(line for line in maps if b"/libstdc++" in line)
        return os.fsdecode(line.split(None, 5)[5].strip())
    except (ImportError, OSError, StopIteration):
        return None


def facts() -> dict[str, Any]:
    """The fields of an `Interpreter`, as JSON output."""
    paths = sysconfig.get_paths()
    # The first entry is the script's or the working folder, unless Python was told to omit it.
    safe = sys.flags.isolated or getattr(sys.flags, "safe_path", False)
    return {
        "executable": sys.executable,
        "version": "{}.{}.{}".format(*sys.version_info),
        "suffix": sysconfig.get_config_var("EXT_SUFFIX"),
        "machine": os.uname().machine,
        "prefix": sys.prefix,
        "site": paths["platlib"],
        "scripts": paths["scripts"],
        "include": paths["include"],
        "path": [os.path.abspath(entry) for entry in sys.path[0 if safe else 1 :]],
        "managed": sys.prefix == sys.base_prefix
        and os.path.exists(os.path.join(paths["stdlib"], "EXTERNALLY-MANAGED")),
        "libstdcxx": _libstdcxx(),
    }


if __name__ == "__main__":
    print(json.dumps(facts()))
