"""A PEP 517 backend whose wheel is the pinned frontend. `init --uv` writes a project that uses it.

The pin is that of the nearest project at or above the folder that is built. Only `build_wheel`
compiles. `config_settings` may override settings.
"""

import io
import tarfile
from collections.abc import Mapping
from pathlib import Path

from cudnn_vendor._records import DISTRIBUTION

from . import _settings
from ._build_hooks.rendering import rendering
from ._context import Context
from ._pin import resolve
from ._pin.pins import ResolvedPin
from ._project import following, sdist
from ._system import disk, interpreter
from ._system.errors import COMMAND, SettingsError
from ._wheels import metadata, obtain

__all__ = ["build_sdist", "build_wheel", "prepare_metadata_for_build_wheel"]

_Config = Mapping[str, object] | None


def _pin(config_settings: _Config) -> tuple[Context, ResolvedPin]:
    # uv gives every package the same config settings, so those of other backends are left out.
    ours = {
        key: it
        for key, it in (config_settings or {}).items()
        if key in _settings.PARSERS
    }
    settings = _settings.load(None, ours)
    context = Context(settings, interpreter.inspect())
    pin = resolve.resolve(context, init=not settings.prebuilt)
    # uv takes a package from a folder whatever version the project requires.
    stated = following.requirements(settings, pin.to_lock())
    raised = (
        following.excluding(pin.version, stated) if not settings.allow_unpinned else []
    )
    for found in (
        it for it in raised if it.run_time or it.path == Path("pyproject.toml")
    ):
        remedy = f"Run `{COMMAND} pin --follow`."
        raise SettingsError(f"{found.place} excludes the pinned {pin.version}", remedy)
    return context, pin


def _stem(pin: ResolvedPin) -> str:
    """Always a local version, since it must be known before we know whether to compile."""
    return f"nvidia_cudnn_frontend-{pin.local_version}"


def _metadata(context: Context, pin: ResolvedPin) -> bytes:
    found = metadata.of_pin(context, pin)
    lines = [
        "Metadata-Version: 2.1",
        f"Name: {DISTRIBUTION}",
        f"Version: {pin.local_version}",
    ]
    lines += [f"Requires-Python: {found.python}"] * bool(found.python)
    lines += [f"Provides-Extra: {extra}" for extra in found.extras]
    lines += [f"Requires-Dist: {line}" for line in found.requirements]
    return "".join(f"{line}\n" for line in lines).encode()


def prepare_metadata_for_build_wheel(
    metadata_directory: str, config_settings: _Config = None
) -> str:
    with rendering():
        context, pin = _pin(config_settings)
        name = f"{_stem(pin)}.dist-info"
        disk.write(Path(metadata_directory, name, "METADATA"), _metadata(context, pin))
    return name


def build_wheel(
    wheel_directory: str,
    config_settings: _Config = None,
    metadata_directory: str | None = None,
) -> str:
    with rendering():
        wheel = obtain.obtain(*_pin(config_settings), local=True).path
        disk.copy(wheel, Path(wheel_directory, wheel.name))
    return wheel.name


def build_sdist(sdist_directory: str, config_settings: _Config = None) -> str:
    """An sdist that holds the pin, and so builds with no project around it."""
    with rendering():
        context, pin = _pin(config_settings)
        files = {"pyproject.toml": Path("pyproject.toml").read_bytes()}
        files |= {
            "PKG-INFO": _metadata(context, pin),
            **sdist.files(context, pin, Path.cwd()),
        }
        name = f"{_stem(pin)}.tar.gz"
        with tarfile.open(Path(sdist_directory, name), "w:gz") as archive:
            for path, data in sorted(files.items()):
                member = tarfile.TarInfo(f"{_stem(pin)}/{path}")
                member.size = len(data)
                archive.addfile(member, io.BytesIO(data))
    return name
