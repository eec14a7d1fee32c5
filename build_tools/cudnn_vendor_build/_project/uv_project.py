"""The small project through which uv builds the pin, and the framework's use of it."""

import glob
import os
import re
from pathlib import Path
from typing import Any

from cudnn_vendor._checkouts import UV_PROJECT
from cudnn_vendor._records import DISTRIBUTION, LOCK
from cudnn_vendor._settings import absolute_path

from .._pin.pins import ResolvedPin
from .._settings import Settings
from .._system import interpreter, report
from .._system.errors import SettingsError
from . import uv_deletions
from .plans import Files
from .pyproject import Pyproject
from .requirement_spellings import names_frontend

_UV = ("tool", "uv")
_SOURCES = (*_UV, "sources")
_SETTINGS_WITH_PATHS = (
    "url",
    "index-url",
    "extra-index-url",
    "find-links",
    "cache-dir",
)
_SETTINGS_OF_ONE_PROJECT = (
    "workspace",
    "sources",
    "package",
    "managed",
    "build-backend",
    "cache-keys",
    "conflicts",
    "dev-dependencies",
    "default-groups",
    "dependency-groups",
    "environments",
)
# Setting cache-keys replaces these, which are uv's own.
_DEFAULT_CACHE_KEYS = [
    {"file": "pyproject.toml"},
    {"file": "setup.py"},
    {"file": "setup.cfg"},
    {"dir": "src"},
]
# A checkout's tests and samples are left out, since they would slow every `uv run`.
_BUILD_INPUTS = ("*", "cmake/**/*", "include/**/*", "python/**/*")
# A token may stand in place of a user's name. The name `git` is no secret.
_URL_WITH_SECRET = re.compile(r"""://(?!git@)[^/'"]*@""")

_TEMPLATE = (
    "# uv and pip build the pinned cuDNN frontend through this folder. "
    "`pin` adds to cache-keys.\n"
    "[project]\n"
    'name = "nvidia-cudnn-frontend"\n'
    'dynamic = ["version", "requires-python", "dependencies", '
    '"optional-dependencies"]\n'
)


def path(root: Path) -> Path:
    """Return where the small project's pyproject.toml is, or would be."""
    return root / UV_PROJECT / "pyproject.toml"


def create(settings: Settings, our_requirement: str) -> Files:
    """Return the pyproject.toml for a small project that does not exist yet."""
    build_system = {
        "requires": [our_requirement],
        "build-backend": "cudnn_vendor_build.backend",
    }
    project = Pyproject(path(settings.root), _TEMPLATE)
    project.set(("build-system",), build_system)
    project.set(_UV, {"cache-keys": _cache_keys(settings)})
    return project.changes()


def updated(settings: Settings) -> Files:
    """Add the current cache keys to the small project, if there is one."""
    file = path(settings.root)
    if not file.exists():
        return {}
    project = Pyproject(file)
    for key in _cache_keys(settings):
        project.append(_UV, "cache-keys", key)
    return project.changes()


def use_as_source(host: Pyproject, pin: ResolvedPin) -> None:
    """Make uv take the framework's frontend from the small project."""
    _keep_inherited_settings(host)
    _require_frontend(host, pin)
    _rebuild_when_pin_moves(host)
    _add_source(host)


def _cache_keys(settings: Settings) -> list[dict[str, str]]:
    """Return the files whose change must make uv build the frontend again."""
    patterns = ["pyproject.toml"]  # the small project's; the next is the framework's
    for name in ("pyproject.toml", LOCK, *settings.patches):
        patterns.append(_glob_for(settings.root, name))
    keys = [{"file": pattern} for pattern in patterns]
    if settings.source:
        checkout = _glob_for(settings.root, str(settings.source))
        keys += [{"file": f"{checkout}/{pattern}"} for pattern in _BUILD_INPUTS]
        keys += uv_deletions.CACHE_KEYS
    return keys


def _glob_for(root: Path, name: str) -> str:
    """Return the pattern that finds a path of the framework from the small project."""
    absolute = absolute_path(str(root), name)
    return glob.escape(os.path.relpath(absolute, root / UV_PROJECT))


def _require_frontend(host: Pyproject, pin: ResolvedPin) -> None:
    if "dependencies" in (host.get("project", "dynamic") or ()):
        return
    if not any(map(names_frontend, _requirements_of(host))):
        host.append(("project",), "dependencies", pin.requirement())


def _requirements_of(host: Pyproject) -> list[str]:
    """Return the lines of the dependencies, the extras and the dependency groups."""
    extras = host.get("project", "optional-dependencies") or {}
    groups = host.get("dependency-groups") or {}
    entries = list(host.get("project", "dependencies") or ())
    for listed in (*extras.values(), *groups.values()):
        entries += listed or ()
    # An entry of a group may be a table, which includes another group.
    return [entry for entry in entries if isinstance(entry, str)]


def _rebuild_when_pin_moves(host: Pyproject) -> None:
    if host.get(*_UV, "cache-keys") is None:
        host.set(_UV, {"cache-keys": _DEFAULT_CACHE_KEYS})
    host.append(_UV, "cache-keys", {"file": LOCK})


def _add_source(host: Pyproject) -> None:
    names = host.get(*_SOURCES) or ()
    # The framework may spell the frontend's name in its own way.
    name = next(filter(names_frontend, names), DISTRIBUTION)
    source = host.get(*_SOURCES, name)
    if source is None:
        host.set(_SOURCES, {name: {"path": UV_PROJECT}})
    elif not _names_small_project(source):
        raise SettingsError(
            f"[tool.uv.sources] already has another source for {name}",
            "Remove that entry first.",
        )


def _names_small_project(source: Any) -> bool:
    # A source is one table, or a list of tables with markers.
    tables = source if isinstance(source, list) else [source]
    paths = [table.get("path", "") for table in tables if isinstance(table, dict)]
    return UV_PROJECT in map(os.path.normpath, paths)


def _keep_inherited_settings(host: Pyproject) -> None:
    """Copy the settings of a folder above, which our new table would hide.

    uv reads only the nearest file that has settings.
    """
    root = host.path.parent
    has_own_settings = host.get(*_UV) is not None or (root / "uv.toml").exists()
    if has_own_settings or interpreter.workspace(root) != root:
        return
    for folder in root.parents:
        table = _settings_in(folder)
        if table is not None:
            _copy_settings(table, folder, host)
            return


def _settings_in(folder: Path) -> Any:
    if (folder / "uv.toml").is_file():
        return Pyproject(folder / "uv.toml").get()
    return interpreter.uv_table(folder)


def _copy_settings(table: dict[str, Any], folder: Path, host: Pyproject) -> None:
    inherited = {
        key: value
        for key, value in table.items()
        if key not in _SETTINGS_OF_ONE_PROJECT
    }
    if _URL_WITH_SECRET.search(str(inherited)):
        raise SettingsError(
            f"a [tool.uv] table would hide uv's settings in {folder}, "
            "and a copy of them would put a URL's credentials into pyproject.toml",
            "Move them to `uv auth login` or a variable, and run the command again.",
        )
    way_up = os.path.relpath(folder, host.path.parent)
    host.set(_UV, _with_paths_from(way_up, inherited))
    report.warn(
        "uv reads only the nearest settings, "
        f"so those in {folder} are copied to {host.path}"
    )


def _with_paths_from(folder: str, value: Any, key: str = "") -> Any:
    """Return some settings with `folder` put before each relative path."""
    if isinstance(value, dict):
        return {
            name: _with_paths_from(folder, item, name) for name, item in value.items()
        }
    if isinstance(value, list):
        return [_with_paths_from(folder, item, key) for item in value]
    if key in _SETTINGS_WITH_PATHS and isinstance(value, str) and "://" not in value:
        return os.path.join(folder, value)
    return value
