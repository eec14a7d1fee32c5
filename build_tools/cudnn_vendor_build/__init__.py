"""Build, cache and install the cuDNN frontend that a project pins.

`root` is the project's folder, by default the nearest one at or above the working folder. Other
keyword arguments override settings, with `_` for `-`: `profile="upstream"`, `cache_dir=...`.
Progress goes to the `cudnn_vendor_build` logger.
"""

import os
from pathlib import Path

from cudnn_vendor._records import BUILD_RECORD as _BUILD_RECORD

from . import _settings
from ._context import Context as _Context
from ._pin import resolve as _resolve
from ._system import disk as _disk
from ._system import errors as _errors
from ._system import interpreter as _interpreter
from ._system.errors import CudnnVendorError

__all__ = [
    "CudnnVendorError",
    "build_wheel",
    "include_dir",
    "install",
    "pinned_version",
    "requirement",
    "write_record",
]

_Place = str | os.PathLike[str]


@_errors.failing_as(_errors.SourceError)
def pinned_version(root: _Place | None = None, **settings: object) -> str:
    """The pinned version, such as "1.23.0"."""
    return _resolve.resolve(
        _Context(_settings.load(root, settings)), describe=True
    ).version


@_errors.failing_as(_errors.SourceError)
def requirement(root: _Place | None = None, **settings: object) -> str:
    """The line for a framework's dependencies, which only the pin satisfies, or `accept`."""
    return _resolve.resolve(
        _Context(_settings.load(root, settings)), describe=True
    ).requirement()


@_errors.failing_as(_errors.SourceError)
def include_dir(root: _Place | None = None, **settings: object) -> Path:
    """The folder of the pinned, patched C++ headers. Nothing is compiled."""
    from ._commands import headers

    return headers.run(_Context(_settings.load(root, settings)))


@_errors.failing_as(_errors.SourceError)
def write_record(package_dir: _Place, root: _Place | None = None) -> Path:
    """Write the build record into a package's folder, and return its path. For a build hook."""
    from ._build_hooks.delivery import Delivery

    path = Path(package_dir, _BUILD_RECORD).absolute()
    chosen = _settings.load(root, {})
    _disk.write(path, Delivery(_Context(chosen), chosen.root).record())
    return path


@_errors.failing_as(_errors.BuildError)
def build_wheel(
    directory: _Place = "dist",
    *,
    root: _Place | None = None,
    python: _Place | None = None,
    **settings: object,
) -> Path:
    """Put the pinned frontend's wheel in `directory`, and return its path."""
    from ._commands import wheel

    chosen = _settings.load(root, settings)
    return wheel.run(_Context(chosen, _interpreter.inspect(python)), directory)


@_errors.failing_as(_errors.InstallError)
def install(
    *,
    root: _Place | None = None,
    python: _Place | None = None,
    force: bool = False,
    init: bool = False,
    private: bool = False,
    no_deps: bool = False,
    editable: bool = False,
    **settings: object,
) -> Path:
    """Install the pinned frontend unless it is already there, and return its package folder."""
    from ._commands import install
    from ._installing.ensure import Options

    chosen = _settings.load(root, settings)
    target = _interpreter.target(python, chosen.root, required=True)
    # A setup.py may be calling us, under an installer.
    options = Options(force, private, no_deps, in_build=True)
    return install.run(
        _Context(chosen, target), options, init=init, in_place=editable
    ).installed.folder
