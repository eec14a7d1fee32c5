"""What becomes of each environment variable that a build can read.

docs/building.md lists them.
"""

import os

from .._system import disk

# These reach the build, and their text is in the key.
KEYED = (
    "CC",
    "CXX",
    "CFLAGS",
    "CXXFLAGS",
    "CPPFLAGS",
    "LDFLAGS",
    "CPATH",
    "C_INCLUDE_PATH",
    "CPLUS_INCLUDE_PATH",
    "LIBRARY_PATH",
    "LD_RUN_PATH",
    "COMPILER_PATH",
    "GCC_EXEC_PREFIX",
    "CCC_OVERRIDE_OPTIONS",
    "CMAKE_PREFIX_PATH",
)
# This reaches the build, and its file's content is in the key.
TOOLCHAIN_FILE = "CMAKE_TOOLCHAIN_FILE"
# These reach the build, and do not change the module.
PASSED = ("CMAKE_C_COMPILER_LAUNCHER", "CMAKE_CXX_COMPILER_LAUNCHER")
# Any other variable that starts with one of these is cleared. Those that choose headers
# are read by us instead, and a cache hit compares the headers' versions.
CLEARED = (
    # The frontend's setup.py and its CMake files read these.
    "CMAKE_",
    "CUDA",
    "CUDNN_",
    "FETCHCONTENT_",
    "DEBUG",
    # The CMake modules of Python and of the binding libraries read these.
    "Python_",
    "Python3_",
    "pybind11_",
    "PYBIND11_",
    "nanobind_",
    "NANOBIND_",
    "NB_",
    # setuptools reads these.
    "SETUPTOOLS_",
    "DIST_EXTRA_CONFIG",
    "_PYTHON_",
    # GCC and ld read these.
    "DEPENDENCIES_OUTPUT",
    "SUNPRO_DEPENDENCIES",
    "GNUTARGET",
    "LDEMULATION",
    # An installer that is running us as its backend sets these.
    "_PYPROJECT_HOOKS_",
    "PEP517_",
)


def keyed() -> dict[str, str]:
    """Return the digest of each keyed variable that is set.

    A value is never recorded, since it may be a path or a secret.
    """
    digests = {}
    for name in KEYED:
        if value := os.environ.get(name, "").strip():
            digests[name] = disk.digest_of(value)
    toolchain_file = os.environ.get(TOOLCHAIN_FILE, "")
    if os.path.isfile(toolchain_file):
        digests[TOOLCHAIN_FILE] = disk.sha256(toolchain_file)
    return digests


def cleared() -> list[str]:
    """Return the variables that are set now, and that a build must not see."""
    kept = KEYED + PASSED
    return [
        name for name in os.environ if name.startswith(CLEARED) and name not in kept
    ]
