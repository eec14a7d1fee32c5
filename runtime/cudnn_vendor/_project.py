"""Find a framework's project folder, its settings table and its checkout of the frontend."""

import os
import stat
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from . import _core, _files, _git
from ._core import LOCK, PRIVATE

DEFAULT_SOURCE = "3rdparty/cudnn-frontend"
UV_PROJECT = "3rdparty/cudnn-frontend-wheel"  # which `init --uv` writes
CHECKOUT_FILES = (
    "pyproject.toml",
    "python/cudnn/__init__.py",
    "include/cudnn_frontend_version.h",
)


def is_checkout(folder: str) -> bool:
    """Whether a folder holds the frontend's source."""
    return all(os.path.isfile(f"{folder}/{name}") for name in CHECKOUT_FILES)


def searched(folders: Iterable[Path]) -> Iterator[str]:
    """The folders that may hold a pin. In a shared one, anyone could have put a pin or a build."""
    for folder in map(str, folders):
        if _is_shared(folder):
            names = (_core.BUILD_RECORD, LOCK, DEFAULT_SOURCE, PRIVATE)
            if any(os.path.exists(f"{folder}/{name}") for name in names):
                _core.log_once(
                    f"the cuDNN frontend pin in {folder} is ignored, as anyone can write to that "
                    "folder. Run `chmod o-w` on it, or name it in CUDNN_VENDOR_ROOT."
                )
            return
        if not is_checkout(folder):
            yield folder


def _is_shared(folder: str) -> bool:
    """Whether anyone can write to a folder, other than as a result of a loose umask.

    CI runners clone under `umask 0000`, often as root. Docker then copies those modes into a closed
    folder, and leaves `.git` out.
    """
    for at in (Path(folder), *Path(folder).parents):
        if not os.path.exists(at):
            return False
        status = at.stat()
        is_open = status.st_mode & stat.S_IWOTH
        if is_open and (
            status.st_mode & stat.S_ISVTX or status.st_uid not in (0, os.geteuid())
        ):
            return True
        if (at / ".git").exists():
            return bool(is_open) and (at / ".git").lstat().st_uid != status.st_uid
        if not is_open:
            file = at / "pyproject.toml"
            return str(at) != folder and not (
                file.exists() and file.stat().st_mode & stat.S_IWOTH
            )
    return True


def pins_frontend(folder: str) -> bool:
    return (
        os.path.isdir(f"{folder}/{DEFAULT_SOURCE}")
        or os.path.isfile(f"{folder}/{LOCK}")
        or os.path.isdir(f"{folder}/{PRIVATE}")
        or _git.frontend_submodule(folder) is not None
        or bool(settings_table(folder))
    )


def parse_toml(text: str, where: str) -> dict[str, object]:
    if sys.version_info >= (3, 11):
        import tomllib
    else:
        try:
            import tomli as tomllib
        except ImportError as error:
            raise _files.UnreadableError(
                f"Python 3.10 needs `tomli` to read {where}. Add it to your dependencies"
            ) from error
    try:
        return dict(tomllib.loads(text))
    except (ValueError, RecursionError) as error:
        raise _files.UnreadableError(f"{where} is not valid TOML: {error}") from error


def settings_table(root: str) -> dict[str, object]:
    """The `[tool.cudnn-vendor]` table; empty when there is none."""
    path = f"{root}/pyproject.toml"
    text = _files.read_text(path) if os.path.isfile(path) else ""
    if (
        "cudnn-vendor" not in text and "cudnn_vendor" not in text
    ):  # spares the TOML parser's import
        return {}
    tools = parse_toml(text, path).get("tool")
    tools = tools if isinstance(tools, dict) else {}
    if "cudnn_vendor" in tools:
        raise _files.UnreadableError(
            f"{path} has [tool.cudnn_vendor]; write [tool.cudnn-vendor]"
        )
    table = tools.get("cudnn-vendor", {})
    if not isinstance(table, dict):
        raise _files.UnreadableError(f"{path}: tool.cudnn-vendor must be a table")
    return table


def variable(key: str) -> str:
    """The environment variable that overrides a setting."""
    return "CUDNN_VENDOR_" + key.upper().replace("-", "_")


def path_list(value: object) -> list[str]:
    """A list of paths, from a TOML array or from one string separated like `PATH`."""
    items = value.split(os.pathsep) if isinstance(value, str) else value
    if not isinstance(items, (list, tuple)) or not all(
        isinstance(item, str) for item in items
    ):
        raise ValueError("expected a list of file names")
    return [item for item in items if item]


def resolve(root: str, path: str) -> str:
    """A path from the settings, made absolute."""
    return os.path.normpath(os.path.join(root, os.path.expanduser(path)))


def source_folder(root: str, setting: str | None) -> str | None:
    """Where the checkout belongs, filled or not. None for a project that has no checkout."""
    if not setting and os.path.isdir(f"{root}/{DEFAULT_SOURCE}"):
        setting = DEFAULT_SOURCE
    setting = setting or _git.frontend_submodule(root)
    return resolve(root, setting) if setting else None
