"""uv's index settings, for downloads that pip makes on behalf of a uv environment."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

from cudnn_vendor import _project, _records

from .._system import interpreter
from .._system.interpreter import Interpreter


class UvSettings(NamedTuple):
    offline: bool = False
    no_index: bool = False
    default_index: str | None = None
    indexes: tuple[str, ...] = ()
    find_links: tuple[str, ...] = ()


def read(root: Path, python: Interpreter | None = None) -> UvSettings:
    """Empty unless uv made this environment or the target's."""
    if not any(each and each.is_from_uv() for each in (python, interpreter.inspect())):
        return UvSettings()
    defaults: list[str] = []
    indexes: list[str] = []
    links: list[str] = []
    switches: dict[str, object] = {}
    for folder, table in _tables(root):
        for index in table.get("index", ()):
            if "url" in index and not index.get("explicit"):
                url = _with_credentials(_absolute(folder, index["url"]), index.get("name", ""))
                kind = links if index.get("format") == "flat" else indexes
                (defaults if index.get("default") else kind).append(url)
        defaults += [_absolute(folder, url) for url in [table.get("index-url")] if url]
        indexes += [_absolute(folder, url) for url in table.get("extra-index-url", ())]
        links += [_absolute(folder, url) for url in table.get("find-links", ())]
        switches = {
            **{key: table[key] for key in ("offline", "no-index") if key in table},
            **switches,
        }
    offline, no_index = (bool(switches.get(key)) for key in ("offline", "no-index"))
    return UvSettings(offline, no_index, next(iter(defaults), None), tuple(indexes), tuple(links))


def _is_set(name: str) -> bool:
    return os.environ.get(name, "").lower() in ("1", "true", "yes", "on")


def _tables(root: Path) -> Iterator[tuple[Path, dict[str, Any]]]:
    """The variables and then the files, in uv's order, each with the folder of its paths."""
    env = os.environ
    named = [(entry, False) for entry in env.get("UV_INDEX", "").split()]
    named += [(entry, True) for entry in env.get("UV_DEFAULT_INDEX", "").split()]
    parts = ((re.fullmatch(r"(?:([\w.-]+)=)?(.*)", entry), default) for entry, default in named)
    variables: dict[str, Any] = {
        "index": [{"name": m[1] or "", "url": m[2], "default": d} for m, d in parts if m],
        "index-url": env.get("UV_INDEX_URL"),
        "extra-index-url": env.get("UV_EXTRA_INDEX_URL", "").split(),
        "find-links": list(filter(None, env.get("UV_FIND_LINKS", "").split(","))),
    }
    yield (
        Path.cwd(),
        variables | ({"offline": _is_set("UV_OFFLINE")} if env.get("UV_OFFLINE") else {}),
    )
    user = Path(env.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"), "uv/uv.toml")
    project = root / ("uv.toml" if (root / "uv.toml").is_file() else "pyproject.toml")
    files = [] if _is_set("UV_NO_CONFIG") else [project, user, Path("/etc/uv/uv.toml")]
    for path in [Path(env["UV_CONFIG_FILE"]).absolute()] if env.get("UV_CONFIG_FILE") else files:
        if os.path.isfile(path):
            table: Any = _project.parse_toml(_records.read_text(path), str(path))
            yield path.parent, table.get("tool", {}).get("uv", table)


def _absolute(folder: Path, place: str) -> str:
    return place if "://" in place else (folder / place).as_uri()


def _with_credentials(url: str, name: str) -> str:
    stem = "UV_INDEX_" + re.sub(r"\W", "_", name).upper()
    login = [
        quote(os.environ.get(f"{stem}_{part}", ""), safe="") for part in ("USERNAME", "PASSWORD")
    ]
    return url.replace("://", "://{}:{}@".format(*login), 1) if name and any(login) else url
