"""What becomes of each environment variable that a build can read. docs/building.md lists them."""

import os

from .._system import disk

# These reach the build, and their text is in the key.
KEYED = (
    *("CC", "CXX", "CFLAGS", "CXXFLAGS", "CPPFLAGS", "LDFLAGS"),
    *("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH", "LD_RUN_PATH"),
    *("COMPILER_PATH", "GCC_EXEC_PREFIX", "CCC_OVERRIDE_OPTIONS", "CMAKE_PREFIX_PATH"),
)
# This reaches the build, and its file's content is in the key.
TOOLCHAIN_FILE = "CMAKE_TOOLCHAIN_FILE"
# These reach the build, and do not change the module.
PASSED = ("CMAKE_C_COMPILER_LAUNCHER", "CMAKE_CXX_COMPILER_LAUNCHER")
# Any other variable that starts so is cleared. Those that choose headers are read by us instead,
# and a cache hit compares the headers' versions.
CLEARED = (
    *(
        "CMAKE_",
        "CUDA",
        "CUDNN_",
        "FETCHCONTENT_",
        "DEBUG",
    ),  # the frontend's setup.py and CMake
    *("Python_", "Python3_", "pybind11_", "PYBIND11_", "nanobind_", "NANOBIND_", "NB_"),
    *("SETUPTOOLS_", "DIST_EXTRA_CONFIG", "_PYTHON_"),
    *(
        "DEPENDENCIES_OUTPUT",
        "SUNPRO_DEPENDENCIES",
        "GNUTARGET",
        "LDEMULATION",
    ),  # GCC and ld
    *(
        "_PYPROJECT_HOOKS_",
        "PEP517_",
    ),  # of an installer that is running us as its backend
)


def keyed() -> dict[str, str]:
    """The digest of each keyed variable that is set. A value may be a path, or a secret."""
    values = {name: os.environ.get(name, "").strip() for name in KEYED}
    digests = {name: disk.digest_of(value) for name, value in values.items() if value}
    if os.path.isfile(toolchain := os.environ.get(TOOLCHAIN_FILE, "")):
        digests[TOOLCHAIN_FILE] = disk.sha256(toolchain)
    return digests


def cleared() -> list[str]:
    """The variables that are set now, and that a build must not see."""
    return [
        name
        for name in os.environ
        if name.startswith(CLEARED) and name not in KEYED + PASSED
    ]
