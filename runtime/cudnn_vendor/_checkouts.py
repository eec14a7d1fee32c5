"""A project's checkout of the frontend, and the builds that it keeps for itself."""

import os
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path

from ._errors import Failure, FrontendUnavailableError
from ._memory import modified_ns
from ._versions import version_in_source

# These are relative to the top of a project.
DEFAULT_CHECKOUT = "3rdparty/cudnn-frontend"
UV_PROJECT = "3rdparty/cudnn-frontend-wheel"  # written by `cudnn-vendor init --uv`
PRIVATE = ".cudnn-vendor"  # holds one private build for each Python ABI

# These are relative to the top of a checkout.
CHECKOUT_PACKAGE = "python/cudnn"
CHECKOUT_INIT = "python/cudnn/__init__.py"
CHECKOUT_VERSION_HEADER = "include/cudnn_frontend_version.h"
CHECKOUT_FILES = ("pyproject.toml", CHECKOUT_INIT, CHECKOUT_VERSION_HEADER)

_HEADER_ENDINGS = (".h", ".hpp", ".cuh", ".inl")
_SOURCE_ENDINGS = (".c", ".cc", ".cpp", ".cu", ".cmake", "CMakeLists.txt")


def is_checkout(folder: str | Path) -> bool:
    """Return whether a folder holds the frontend's source."""
    return all(os.path.isfile(Path(folder, name)) for name in CHECKOUT_FILES)


def version_of_checkout(checkout: Path) -> str:
    """Read the version from a checkout's package."""
    path = checkout / CHECKOUT_INIT
    version = version_in_source(path.read_text("utf-8-sig", "replace"))
    if version is None:
        raise FrontendUnavailableError(
            f"{path} has no valid __version__", "Restore it.", Failure.RECORD
        )
    return version


def compiled_module_in(package: Path) -> Path:
    """Return where a `cudnn` package has its compiled module for this Python."""
    return package / f"_compiled_module{EXTENSION_SUFFIXES[0]}"


def private_package(root: Path) -> Path:
    """Return where `install --private` puts the package for this Python."""
    abi = EXTENSION_SUFFIXES[0].removeprefix(".").removesuffix(".so")
    return root / PRIVATE / abi / "cudnn"


def newer_native_source(
    checkout: Path, built_ns: int, more_inputs: tuple[str, ...] = ()
) -> Path | None:
    """Return a source of the compiled module that is newer than it, if any."""
    inputs = [checkout / name for name in ("CMakeLists.txt", *more_inputs)]
    for top in ("include", "python", "cmake"):
        for folder, subfolders, names in os.walk(checkout / top):
            if Path(folder) == checkout / CHECKOUT_PACKAGE:
                subfolders.clear()  # The C++ in there is compiled at run time.
                continue
            for name in names:
                if name.endswith(_HEADER_ENDINGS + _SOURCE_ENDINGS):
                    inputs.append(Path(folder, name))
    return next((path for path in inputs if (modified_ns(path) or 0) > built_ns), None)
