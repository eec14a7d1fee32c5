"""The small project through which uv builds the pinned frontend, and the host's link to it."""

from __future__ import annotations

import glob
import os
from pathlib import Path

from cudnn_vendor import _project, _records

from .._settings import Settings
from .._source.pinned import Source
from .._system.errors import SettingsError
from . import declarations
from .pyproject import Pyproject

_UV = ("tool", "uv")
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
    return root / _project.UV_PROJECT / "pyproject.toml"


def uses_uv(root: Path) -> bool:
    return (root / "uv.lock").exists() or Pyproject(root / "pyproject.toml").get(*_UV) is not None


def create(settings: Settings, ours: str) -> dict[Path, bytes]:
    """The folder's pyproject.toml, unless it exists. `ours` is the requirement for cudnn-vendor."""
    if path(settings.root).exists():
        return {}
    project = Pyproject(path(settings.root), _TEMPLATE)
    project.set(
        ("build-system",), {"requires": [ours], "build-backend": "cudnn_vendor_build.backend"}
    )
    project.set(_UV, {"cache-keys": _cache_keys(settings)})
    return project.changes()


def updated(settings: Settings) -> dict[Path, bytes]:
    """That file with the current patches among its cache keys, if the project has it."""
    if not path(settings.root).exists():
        return {}
    project = Pyproject(path(settings.root))
    for key in _cache_keys(settings):
        project.append(_UV, "cache-keys", key)
    return project.changes()


def _cache_keys(settings: Settings) -> list[dict[str, str]]:
    def relative(name: str | Path) -> str:
        return glob.escape(
            os.path.relpath(
                _project.resolve(str(settings.root), str(name)), settings.root / _project.UV_PROJECT
            )
        )

    names = ["pyproject.toml", *map(relative, ("pyproject.toml", _records.LOCK, *settings.patches))]
    if settings.source:  # not its tests and samples, which would slow every `uv run`
        inputs = ("*", "cmake/**/*", "include/**/*", "python/**/*")
        names += [f"{relative(settings.source)}/{pattern}" for pattern in inputs]
    return [{"file": name} for name in names]


def link(host: Pyproject, source: Source) -> None:
    """Point the host at the folder, and have uv rebuild the host when the pin moves."""
    dynamic = host.get("project", "dynamic") or ()
    tables = [host.get("project", "optional-dependencies"), host.get("dependency-groups")]
    lists = [
        host.get("project", "dependencies"),
        *(each for t in tables for each in (t or {}).values()),
    ]
    lines = (line for each in lists for line in each or () if isinstance(line, str))
    if "dependencies" not in dynamic and not any(map(declarations.names_frontend, lines)):
        host.append(("project",), "dependencies", source.requirement())
    if host.get(*_UV, "cache-keys") is None:
        host.set(_UV, {"cache-keys": _DEFAULT_KEYS})
    host.append(_UV, "cache-keys", {"file": _records.LOCK})
    name = next(
        filter(declarations.names_frontend, host.get(*_UV, "sources") or ()), _project.DISTRIBUTION
    )
    ours = {"path": _project.UV_PROJECT}
    if (theirs := host.get(*_UV, "sources", name)) is None:
        host.set((*_UV, "sources"), {name: ours})
    elif _project.UV_PROJECT not in str(theirs):
        raise SettingsError(
            f"[tool.uv.sources] already has another source for {name}", "Remove that entry first."
        )
