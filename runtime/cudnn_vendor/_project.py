"""Find a framework's project folder, its settings table and its checkout of the frontend."""

from __future__ import annotations

import os
import stat
import sys
from pathlib import Path

from . import _git, _records
from ._state import state

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

DISTRIBUTION = "nvidia-cudnn-frontend"
COMMAND = "python -m build_tools.cudnn_frontend"
DEFAULT_SOURCE = "3rdparty/cudnn-frontend"
UV_PROJECT = "3rdparty/cudnn-frontend-wheel"  # which `init --uv` writes
PRIVATE = ".cudnn-vendor"
CHECKOUT_FILES = ("pyproject.toml", "python/cudnn/__init__.py", "include/cudnn_frontend_version.h")
_NATIVE = (".h", ".hpp", ".cuh", ".inl", ".c", ".cc", ".cpp", ".cu", ".cmake", "CMakeLists.txt")


def is_checkout(folder: str) -> bool:
    """Whether a folder holds the frontend's source."""
    return all(os.path.isfile(f"{folder}/{name}") for name in CHECKOUT_FILES)


def upward(start: str) -> Iterator[str]:
    """Yield `start` and its parents, up to the top of the repository that holds it."""
    folder = os.path.realpath(start)
    while os.path.basename(folder) not in ("site-packages", "dist-packages"):
        if _is_shared(folder):  # anyone could have put a pin or a build there
            _say_ignored(folder)
            return
        if not is_checkout(folder):
            yield folder
            if os.path.exists(f"{folder}/.git"):
                return
        if folder == (folder := os.path.dirname(folder)):
            return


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
        if is_open and (status.st_mode & stat.S_ISVTX or status.st_uid not in (0, os.geteuid())):
            return True
        if (at / ".git").exists():
            return bool(is_open) and (at / ".git").lstat().st_uid != status.st_uid
        if not is_open:
            file = at / "pyproject.toml"
            return str(at) != folder and not (file.exists() and file.stat().st_mode & stat.S_IWOTH)
    return True


def _say_ignored(folder: str) -> None:
    names = (_records.BUILD_RECORD, _records.LOCK, DEFAULT_SOURCE, PRIVATE)
    if any(os.path.exists(f"{folder}/{name}") for name in names):
        state.warn(
            f"the cuDNN frontend pin in {folder} is ignored, as anyone can write to that folder. "
            "Run `chmod o-w` on it, or name it in CUDNN_VENDOR_ROOT."
        )


def pins_frontend(folder: str) -> bool:
    return (
        os.path.isdir(f"{folder}/{DEFAULT_SOURCE}")
        or os.path.isfile(f"{folder}/{_records.LOCK}")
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
            raise _records.UnreadableError(
                f"Python 3.10 needs `tomli` to read {where}. Add it to your dependencies"
            ) from error
    try:
        return dict(tomllib.loads(text))
    except (ValueError, RecursionError) as error:
        raise _records.UnreadableError(f"{where} is not valid TOML: {error}") from error


def settings_table(root: str) -> dict[str, object]:
    """The `[tool.cudnn-vendor]` table; empty when there is none."""
    path = f"{root}/pyproject.toml"
    text = _records.read_text(path) if os.path.isfile(path) else ""
    if "cudnn-vendor" not in text and "cudnn_vendor" not in text:  # spares the TOML parser's import
        return {}
    tools = parse_toml(text, path).get("tool")
    tools = tools if isinstance(tools, dict) else {}
    if "cudnn_vendor" in tools:
        raise _records.UnreadableError(f"{path} has [tool.cudnn_vendor]; write [tool.cudnn-vendor]")
    table = tools.get("cudnn-vendor", {})
    if not isinstance(table, dict):
        raise _records.UnreadableError(f"{path}: tool.cudnn-vendor must be a table")
    return table


def variable(key: str) -> str:
    """The environment variable that overrides a setting."""
    return "CUDNN_VENDOR_" + key.upper().replace("-", "_")


def path_list(value: object) -> list[str]:
    """A list of paths, from a TOML array or from one string separated like `PATH`."""
    items = value.split(os.pathsep) if isinstance(value, str) else value
    if not isinstance(items, (list, tuple)) or not all(isinstance(item, str) for item in items):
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


def private_folder(root: str, extension_suffix: str) -> str:
    """Where `install --private` puts a build. The name is the ABI, as in a module's file name."""
    return f"{root}/{PRIVATE}/{extension_suffix.removesuffix('.so').lstrip('.')}"


def newer_native_source(checkout: str, since_ns: int, others: tuple[str, ...] = ()) -> str | None:
    """A C++ or CMake source of the module that changed after a time, if there is one."""
    paths = [f"{checkout}/{name}" for name in ("CMakeLists.txt", *others)]
    for top in ("include", "python", "cmake"):
        for folder, inner, names in os.walk(f"{checkout}/{top}"):
            inner[:] = [name for name in inner if (folder, name) != (f"{checkout}/python", "cudnn")]
            paths += [f"{folder}/{name}" for name in names if name.endswith(_NATIVE)]
    return next((p for p in paths if os.path.exists(p) and os.stat(p).st_mtime_ns > since_ns), None)
