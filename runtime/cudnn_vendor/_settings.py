"""Read a project's `[tool.cudnn-vendor]` table, and find its checkout."""

import os
import sys
from pathlib import Path

from ._checkouts import DEFAULT_CHECKOUT, PRIVATE
from ._files import UnreadableError, read_text
from ._git import frontend_submodule
from ._records import LOCK


def pins_frontend(folder: str | Path) -> bool:
    """Return whether a folder is the top of a project that pins the frontend."""
    return (
        os.path.isdir(f"{folder}/{DEFAULT_CHECKOUT}")
        or os.path.isfile(f"{folder}/{LOCK}")
        or os.path.isdir(f"{folder}/{PRIVATE}")
        or frontend_submodule(folder) is not None
        or bool(settings_table(folder))
    )


def parse_toml(text: str, where: str) -> dict[str, object]:
    """Parse TOML. The parser is slow to import, and Python 3.10 may have none."""
    if sys.version_info >= (3, 11):
        import tomllib
    else:
        try:
            import tomli as tomllib
        except ImportError as error:
            raise UnreadableError(
                f"Python 3.10 needs `tomli` to read {where}. "
                "Add it to your dependencies"
            ) from error
    try:
        return dict(tomllib.loads(text))
    except (ValueError, RecursionError) as error:
        raise UnreadableError(f"{where} is not valid TOML: {error}") from error


def settings_table(root: str | Path) -> dict[str, object]:
    """Return the `[tool.cudnn-vendor]` table, or an empty one if there is none."""
    path = f"{root}/pyproject.toml"
    text = read_text(path) if os.path.isfile(path) else ""
    if "cudnn-vendor" not in text and "cudnn_vendor" not in text:
        return {}
    tools = parse_toml(text, path).get("tool")
    if not isinstance(tools, dict):
        return {}
    if "cudnn_vendor" in tools:
        raise UnreadableError(
            f"{path} has [tool.cudnn_vendor]; write [tool.cudnn-vendor]"
        )
    table = tools.get("cudnn-vendor", {})
    if not isinstance(table, dict):
        raise UnreadableError(f"{path}: tool.cudnn-vendor must be a table")
    return table


def variable_for(key: str) -> str:
    """Return the name of the environment variable that overrides a setting."""
    return "CUDNN_VENDOR_" + key.upper().replace("-", "_")


def path_list(value: object) -> list[str]:
    """Read a list of paths, from a TOML array or a string separated like `PATH`."""
    items = value.split(os.pathsep) if isinstance(value, str) else value
    if not isinstance(items, (list, tuple)) or not all(
        isinstance(item, str) for item in items
    ):
        raise ValueError("expected a list of file names")
    return [item for item in items if item]


def absolute_path(root: str | Path, path: str) -> Path:
    """Make a path from the settings absolute."""
    return Path(os.path.normpath(os.path.join(root, os.path.expanduser(path))))


def checkout_folder(root: str | Path, setting: str | None) -> Path | None:
    """Return where the checkout belongs, filled or not, if the project has one."""
    if not setting and os.path.isdir(f"{root}/{DEFAULT_CHECKOUT}"):
        setting = DEFAULT_CHECKOUT
    setting = setting or frontend_submodule(root)
    return absolute_path(root, setting) if setting else None
