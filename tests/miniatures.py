"""The miniature frontend: its releases, its patches, and a host that vendors it."""

import re
import shutil
from pathlib import Path

from folders import replace, write
from programs import commit, git

MINIATURE = Path(__file__).resolve().parent / "miniature"
SUBMODULE = "3rdparty/cudnn-frontend"

ANSWER_PATCH = """\
--- a/include/cudnn_frontend.h
+++ b/include/cudnn_frontend.h
@@ -4,4 +4,4 @@
\x20
 inline int answer() {
-    return 42;
+    return 43;
 }
"""
GREETING_PATCH = """\
--- a/python/cudnn/greeting.py
+++ b/python/cudnn/greeting.py
@@ -1 +1 @@
-GREETING = "hello"
+GREETING = "patched"
"""


def make_upstream(folder):
    """Commit three releases. The last has taken the fix that `ANSWER_PATCH` makes."""
    bytecode = shutil.ignore_patterns("__pycache__")
    shutil.copytree(MINIATURE, folder, dirs_exist_ok=True, ignore=bytecode)
    git(folder, "init", "-q", "-b", "main")
    for version in ("1.22.0", "1.23.0", "1.31.0"):
        set_version(folder, version)
        if version == "1.31.0":
            replace(folder / "include/cudnn_frontend.h", "42", "43")
        commit(folder, f"v{version}")


def make_host(folder, upstream):
    """Make a folder a repository, with release 1.23.0 as its submodule."""
    git(folder, "init", "-q", "-b", "main")
    git(folder, "submodule", "add", "-q", upstream, SUBMODULE)
    git(folder, "config", "-f", ".gitmodules", f"submodule.{SUBMODULE}.update", "none")
    git(folder / SUBMODULE, "checkout", "-q", "v1.23.0")
    commit(folder)


def set_version(checkout, version):
    """Write a version into both of the files that hold it."""
    package = checkout / "python/cudnn/__init__.py"
    _substitute(package, '__version__ = ".*"', f'__version__ = "{version}"')
    header = checkout / "include/cudnn_frontend_version.h"
    numbers = re.findall(r"\d+", version)
    for part, number in zip(("MAJOR", "MINOR", "PATCH"), numbers, strict=False):
        _substitute(header, rf"(define \w+{part}_VERSION) \d+", rf"\1 {number}")


def _substitute(path, pattern, replacement):
    path.write_text(re.sub(pattern, replacement, path.read_text()))


def use_nanobind_layout(checkout):
    """Give a miniature the layout of frontend 1.32.0 and later."""
    layout = MINIATURE.with_name("miniature_nanobind")
    shutil.copytree(layout, checkout, dirs_exist_ok=True)
    for number in (4, 5, 6, 7, 8, 11, 12, 13, 14):
        source = f"int part{number}() {{ return 0; }}\n"
        write(checkout / f"python/pygraph/{number}.cpp", source)


def fake_cudnn(prefix, minor):
    """Write as much of cuDNN as the miniature needs, and return the library's path."""
    includes = '#include <cuda_runtime.h>\n#include "cudnn_version.h"\n'
    write(prefix / "include/cudnn.h", includes)
    numbers = {
        "MAJOR": 9,
        "MINOR": minor,
        "PATCHLEVEL": 1,
        "VERSION": 90001 + 100 * minor,
    }
    lines = (f"#define CUDNN_{name} {number}\n" for name, number in numbers.items())
    write(prefix / "include/cudnn_version.h", "".join(lines))
    return write(prefix / "lib/libcudnn.so.9", "\0" * 64)
