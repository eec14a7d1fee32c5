"""Find the index that `[tool.uv.sources]` names for a package. `uv pip` ignores it."""

from pathlib import Path
from typing import Any, NamedTuple

from .._system import interpreter, requirements
from .._system.errors import SettingsError
from .._system.interpreter import Interpreter, canonical


class NamedIndex(NamedTuple):
    """An entry of `[[tool.uv.index]]`."""

    name: str
    url: str
    is_flat: bool


def index_for(package: str, root: Path, python: Interpreter) -> NamedIndex | None:
    """Return the one index that a project takes a package from, if it names one."""
    # A project's own entries go before those of its workspace.
    folders = [root, interpreter.workspace(root)]
    for folder in folders:
        for source in _sources_of(package, folder):
            if "index" in source and _applies(source, package, python):
                return _index_named(source["index"], folders)
    return None


def _sources_of(package: str, folder: Path) -> list[dict[str, Any]]:
    table = interpreter.uv_table(folder) or {}
    for name, entry in table.get("sources", {}).items():
        if canonical(name) == package:
            return entry if isinstance(entry, list) else [entry]
    return []


def _applies(source: dict[str, Any], package: str, python: Interpreter) -> bool:
    # A source for one extra or group is not the package's in general.
    if "extra" in source or "group" in source:
        return False
    if "marker" not in source:
        return True
    return bool(requirements.applicable([f"{package}; {source['marker']}"], python))


def _index_named(name: str, folders: list[Path]) -> NamedIndex:
    for folder in folders:
        table = interpreter.uv_table(folder) or {}
        for index in table.get("index", ()):
            if index.get("name") != name:
                continue
            url = index["url"]
            if "://" not in url:
                url = str(folder / url)
            return NamedIndex(name, url, is_flat=index.get("format") == "flat")
    raise SettingsError(
        f"[tool.uv.sources] names the index {name!r}, which is not defined",
        "Add it to pyproject.toml, as a [[tool.uv.index]].",
    )
