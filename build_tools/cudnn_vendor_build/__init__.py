"""Build, cache and install the cuDNN frontend that a project pins.

`root` is the project's folder, by default the nearest one at or above the working
folder. Other keyword arguments override settings, with `_` for `-`:
`profile="upstream"`, `cache_dir=...`. Progress goes to the `cudnn_vendor_build` logger.
"""

# Every command runs this file first. So that an idle install imports no more than it
# needs, the functions below import their own steps.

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
    """Return the pinned version, such as "1.23.0"."""
    context = _Context(_settings.load(root, settings))
    return _resolve.resolve(context, describe=True).version


@_errors.failing_as(_errors.SourceError)
def requirement(root: _Place | None = None, **settings: object) -> str:
    """Return the line for a framework's dependencies.

    Only the pin satisfies it, unless the project has `accept`.
    """
    context = _Context(_settings.load(root, settings))
    return _resolve.resolve(context, describe=True).requirement()


@_errors.failing_as(_errors.SourceError)
def include_dir(root: _Place | None = None, **settings: object) -> Path:
    """Return the folder of the pinned, patched C++ headers. Nothing is compiled."""
    from ._commands import headers

    context = _Context(_settings.load(root, settings))
    return headers.run(context)


@_errors.failing_as(_errors.SourceError)
def write_record(package_dir: _Place, root: _Place | None = None) -> Path:
    """Write the build record into a package's folder, and return its path.

    This is for a build hook to call.
    """
    from ._build_hooks.delivery import Delivery

    path = Path(package_dir, _BUILD_RECORD).absolute()
    loaded = _settings.load(root, {})
    delivery = Delivery(_Context(loaded), loaded.root)
    _disk.write(path, delivery.record())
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

    loaded = _settings.load(root, settings)
    context = _Context(loaded, _interpreter.inspect(python))
    return wheel.run(context, directory)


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
    """Install the pinned frontend unless it is there, and return its package folder."""
    from ._commands import install
    from ._installing.ensure import Options

    loaded = _settings.load(root, settings)
    target = _interpreter.target(python, loaded.root, required=True)
    context = _Context(loaded, target)
    # A setup.py may be calling us, under an installer.
    options = Options(force, private, no_deps, in_build=True)
    result = install.run(context, options, init=init, editable=editable)
    return result.installed.folder
