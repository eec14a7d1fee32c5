"""A PEP 517 backend whose wheel is the pinned frontend.

`init --uv` writes a project that uses it. The pin is that of the nearest project at or
above the folder that is built. Only `build_wheel` compiles. `config_settings` may
override settings.
"""

import io
import tarfile
from collections.abc import Mapping
from pathlib import Path

from cudnn_vendor._checkouts import UV_PROJECT
from cudnn_vendor._records import DISTRIBUTION

from . import _settings
from ._build_hooks.rendering import rendering
from ._context import Context
from ._pin import resolve
from ._pin.pins import ResolvedPin
from ._project import following, sdist, uv_deletions
from ._settings import Settings
from ._system import disk, interpreter
from ._system.errors import COMMAND, SettingsError
from ._wheels import metadata, obtain

__all__ = ["build_sdist", "build_wheel", "prepare_metadata_for_build_wheel"]

_ConfigSettings = Mapping[str, object] | None


def prepare_metadata_for_build_wheel(
    metadata_directory: str, config_settings: _ConfigSettings = None
) -> str:
    """Write the wheel's .dist-info folder, and return its name."""
    with rendering():
        context = _context_for(config_settings)
        pin = _pin_to_build(context)
        # uv asks for this first. Links made only later would cause a second build.
        _watch_checkout(context, pin)
        name = f"{_stem(pin)}.dist-info"
        disk.write(Path(metadata_directory, name, "METADATA"), _metadata(context, pin))
    return name


def build_wheel(
    wheel_directory: str,
    config_settings: _ConfigSettings = None,
    metadata_directory: str | None = None,
) -> str:
    """Write the pinned frontend's wheel, and return its name."""
    with rendering():
        context = _context_for(config_settings)
        pin = _pin_to_build(context)
        _watch_checkout(context, pin)
        wheel = obtain.obtain(context, pin, local=True).path
        disk.copy(wheel, Path(wheel_directory, wheel.name))
    return wheel.name


def build_sdist(sdist_directory: str, config_settings: _ConfigSettings = None) -> str:
    """Write an sdist that builds with no project around it, and return its name."""
    with rendering():
        context = _context_for(config_settings)
        pin = _pin_to_build(context)
        files = {
            "pyproject.toml": Path("pyproject.toml").read_bytes(),
            "PKG-INFO": _metadata(context, pin),
        }
        files |= sdist.files(context, pin, Path.cwd())
        name = f"{_stem(pin)}.tar.gz"
        _write_tarball(Path(sdist_directory, name), _stem(pin), files)
    return name


def _context_for(config_settings: _ConfigSettings) -> Context:
    # uv gives every package the same config settings, so some may be other backends'.
    given = config_settings or {}
    ours = {key: value for key, value in given.items() if key in _settings.PARSERS}
    return Context(_settings.load(None, ours), interpreter.inspect())


def _pin_to_build(context: Context) -> ResolvedPin:
    settings = context.settings
    pin = resolve.resolve(context, init=not settings.prebuilt)
    if not settings.allow_unpinned:
        _require_project_admits(settings, pin)
    return pin


def _watch_checkout(context: Context, pin: ResolvedPin) -> None:
    small_project = context.settings.root / UV_PROJECT
    if pin.folder and small_project.is_dir():
        uv_deletions.watch(pin.folder, small_project)


def _require_project_admits(settings: Settings, pin: ResolvedPin) -> None:
    """Raise if the project requires another version, which uv would not notice.

    uv takes a package from a folder whatever version the project requires.
    """
    requirements = following.requirements(settings, pin.to_lock())
    for requirement in following.excluding(pin.version, requirements):
        if requirement.run_time or requirement.path == Path("pyproject.toml"):
            raise SettingsError(
                f"{requirement.place} excludes the pinned {pin.version}",
                f"Run `{COMMAND} pin --follow`.",
            )


def _stem(pin: ResolvedPin) -> str:
    # It is always the local version, as we do not know yet whether we will compile.
    return f"nvidia_cudnn_frontend-{pin.local_version}"


def _metadata(context: Context, pin: ResolvedPin) -> bytes:
    frontend = metadata.of_pin(context, pin)
    lines = [
        "Metadata-Version: 2.1",
        f"Name: {DISTRIBUTION}",
        f"Version: {pin.local_version}",
    ]
    if frontend.python:
        lines.append(f"Requires-Python: {frontend.python}")
    lines += [f"Provides-Extra: {extra}" for extra in frontend.extras]
    lines += [f"Requires-Dist: {line}" for line in frontend.requirements]
    return "".join(f"{line}\n" for line in lines).encode()


def _write_tarball(path: Path, top_folder: str, files: dict[str, bytes]) -> None:
    with tarfile.open(path, "w:gz") as archive:
        for name, data in sorted(files.items()):
            member = tarfile.TarInfo(f"{top_folder}/{name}")
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
