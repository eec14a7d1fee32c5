"""The small project through which uv builds the pinned frontend, and the host's link to it."""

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
from . import find_requirements
from .plans import Files
from .pyproject import Pyproject

_UV = ("tool", "uv")
_PATHS = ("url", "index-url", "extra-index-url", "find-links", "cache-dir")
_OF_ONE_PROJECT = (
    *(
        "workspace",
        "sources",
        "package",
        "managed",
        "build-backend",
        "cache-keys",
        "conflicts",
    ),
    *("dev-dependencies", "default-groups", "dependency-groups", "environments"),
)
# Setting cache-keys replaces these, which are uv's own.
_DEFAULT_KEYS = [
    *({"file": n} for n in ("pyproject.toml", "setup.py", "setup.cfg")),
    {"dir": "src"},
]
_TEMPLATE = """\
# uv and pip build the pinned cuDNN frontend through this folder. `pin` keeps cache-keys current.
[project]
name = "nvidia-cudnn-frontend"
dynamic = ["version", "requires-python", "dependencies", "optional-dependencies"]
"""


def path(root: Path) -> Path:
    return root / UV_PROJECT / "pyproject.toml"


def create(settings: Settings, ours: str) -> Files:
    """The folder's pyproject.toml, unless it exists. `ours` is the requirement for cudnn-vendor."""
    if path(settings.root).exists():
        return {}
    project = Pyproject(path(settings.root), _TEMPLATE)
    project.set(
        ("build-system",),
        {"requires": [ours], "build-backend": "cudnn_vendor_build.backend"},
    )
    project.set(_UV, {"cache-keys": _cache_keys(settings)})
    return project.changes()


def updated(settings: Settings) -> Files:
    """That file with the current patches among its cache keys, if the project has it."""
    if not path(settings.root).exists():
        return {}
    project = Pyproject(path(settings.root))
    for key in _cache_keys(settings):
        project.append(_UV, "cache-keys", key)
    return project.changes()


def _cache_keys(settings: Settings) -> list[dict[str, str]]:
    def relative(name: str | Path) -> str:
        whole = absolute_path(str(settings.root), str(name))
        return glob.escape(os.path.relpath(whole, path(settings.root).parent))

    names = [
        "pyproject.toml",
        *map(relative, ("pyproject.toml", LOCK, *settings.patches)),
    ]
    if settings.source:  # not its tests and samples, which would slow every `uv run`
        inputs = ("*", "cmake/**/*", "include/**/*", "python/**/*")
        names += [f"{relative(settings.source)}/{pattern}" for pattern in inputs]
    return [{"file": name} for name in names]


def link(host: Pyproject, pin: ResolvedPin) -> None:
    """Point the host at the folder, and have uv rebuild the host when the pin moves."""
    _keep_inherited_settings(host)
    dynamic = host.get("project", "dynamic") or ()
    tables = [
        host.get("project", "optional-dependencies"),
        host.get("dependency-groups"),
    ]
    lists = [
        host.get("project", "dependencies"),
        *(it for t in tables if t for it in t.values()),
    ]
    lines = (line for each in lists for line in each or () if isinstance(line, str))
    if "dependencies" not in dynamic and not any(
        map(find_requirements.names_frontend, lines)
    ):
        host.append(("project",), "dependencies", pin.requirement())
    if host.get(*_UV, "cache-keys") is None:
        host.set(_UV, {"cache-keys": _DEFAULT_KEYS})
    host.append(_UV, "cache-keys", {"file": LOCK})
    names = filter(find_requirements.names_frontend, host.get(*_UV, "sources") or ())
    name = next(names, DISTRIBUTION)
    ours = {"path": UV_PROJECT}
    if (theirs := host.get(*_UV, "sources", name)) is None:
        host.set((*_UV, "sources"), {name: ours})
    elif UV_PROJECT not in str(theirs):
        raise SettingsError(
            f"[tool.uv.sources] already has another source for {name}",
            "Remove that entry first.",
        )


def _keep_inherited_settings(host: Pyproject) -> None:
    """uv reads only the nearest file that has settings, so our table would hide a parent's."""
    root = host.path.parent
    has_its_own = host.get(*_UV) is not None or (root / "uv.toml").exists()
    if has_its_own or interpreter.workspace(root) != root:
        return
    for folder in root.parents:
        file = folder / "uv.toml"
        table = (
            Pyproject(file).get() if file.is_file() else interpreter.uv_table(folder)
        )
        if table is None:
            continue
        inherited = {
            key: value for key, value in table.items() if key not in _OF_ONE_PROJECT
        }
        if re.search(r"://[^/'\"]*:[^/'\"]*@", str(inherited)):
            raise SettingsError(
                f"a [tool.uv] table would hide uv's settings in {folder}, and a copy of them would "
                "put a password into pyproject.toml",
                "Move the password to `uv auth login` or a variable, and run the command again.",
            )
        host.set(_UV, _rebased(inherited, os.path.relpath(folder, root)))
        report.warn(
            f"uv reads only the nearest settings, so those in {folder} are copied to {host.path}"
        )
        return


def _rebased(value: Any, folder: str, key: str = "") -> Any:
    """Settings whose relative paths started in `folder`."""
    if isinstance(value, dict):
        return {name: _rebased(item, folder, name) for name, item in value.items()}
    if isinstance(value, list):
        return [_rebased(item, folder, key) for item in value]
    is_path = key in _PATHS and isinstance(value, str) and "://" not in value
    return os.path.join(folder, value) if is_path else value
