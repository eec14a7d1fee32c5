"""Find a project's own Python files."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from cudnn_vendor._checkouts import is_checkout

from .._project import shims
from .._system import git
from .._system.errors import SettingsError

_FOREIGN_NAMES = {"__pycache__", "site-packages", "dist-packages", "node_modules"}
_SIGNS_OF_A_FOREIGN_FOLDER = ("pyvenv.cfg", "conda-meta", "CMakeCache.txt")
_SIGNS_OF_A_PROJECT = ("pyproject.toml", "setup.py", "setup.cfg", ".git")
_TEST_FOLDERS = {"test", "tests"}


def of_paths(paths: list[Path]) -> list[Path]:
    """Return the Python files under some paths, each of which must have one."""
    found = []
    for path in paths:
        files = under(path)
        if not files:
            raise SettingsError(
                f"there is no Python code in {os.path.relpath(path)}",
                "Name a folder of the project's code, or a Python file.",
            )
        found += files
    return list(dict.fromkeys(found))


def under(path: Path) -> list[Path]:
    """Return the Python files in a folder, or else the file itself."""
    if path.is_file():
        return [path] if _is_python(path) else []
    if not path.is_dir():
        raise SettingsError(
            f"{os.path.relpath(path)} does not exist", "Name a folder or a Python file."
        )
    return list(_walk(path, _ignored_by_git(path)))


def around(path: Path) -> list[Path]:
    """Return the files outside a path that its code may import, or be called from."""
    project = project_of(path)
    if project:
        return [] if project == path else under(project)
    top = path
    while (top.parent / "__init__.py").is_file() and top != top.parent:
        top = top.parent
    if top.is_file():
        return sorted(top.parent.glob("*.py"))
    return [] if top == path else under(top)


def project_of(path: Path) -> Path | None:
    """Return the project or the unpacked wheel that a path belongs to."""
    for folder in (path, *path.parents):
        if folder.name in _FOREIGN_NAMES:
            return None
        if any(os.path.exists(folder / name) for name in _SIGNS_OF_A_PROJECT):
            return folder
        if len(list(folder.glob("*.dist-info"))) == 1:
            return folder
    return None


def is_test(path: Path) -> bool:
    """Return whether a file holds tests, by the usual names."""
    if path.name == "conftest.py" or path.parent.name in _TEST_FOLDERS:
        return True
    return path.stem.startswith("test_") or path.stem.endswith("_test")


def is_shim(path: Path) -> bool:
    """Return whether a file is the project's copy of the shim, which is not audited."""
    return path.name == f"{shims.MODULE}.py"


def _is_python(path: Path) -> bool:
    """Return whether a file is Python, by its suffix or by its first line."""
    if path.suffix:
        return path.suffix in (".py", ".pyw")
    with suppress(OSError), path.open("rb") as file:
        line = file.readline(200)
        return line.startswith(b"#!") and b"python" in line
    return False


def _walk(top: Path, ignored: set[Path]) -> Iterator[Path]:
    for name, subfolders, names in os.walk(top):
        folder = Path(name)
        subfolders[:] = [
            each
            for each in sorted(subfolders)
            if folder / each not in ignored and not _is_foreign(folder / each)
        ]
        for each in sorted(names):
            is_wanted = each.endswith(".py") and not is_shim(folder / each)
            if is_wanted and folder / each not in ignored:
                yield folder / each


def _ignored_by_git(folder: Path) -> set[Path]:
    """Return the files and folders that git ignores. Outside a clone there are none."""
    if not any(os.path.exists(each / ".git") for each in (folder, *folder.parents)):
        return set()
    if git.run(folder, "check-ignore", "--quiet", ".").code == 0:
        return set()  # The user has asked for an ignored folder by name.
    options = ("--others", "--ignored", "--exclude-standard", "--directory")
    listing = git.answer(folder, "ls-files", "-z", *options) or ""
    return {folder / name for name in listing.split("\0") if name}


def _is_foreign(folder: Path) -> bool:
    name = folder.name
    if name.startswith(".") or name in _FOREIGN_NAMES:
        return True
    if name in (shims.MODULE, "cudnn_vendor"):
        return True
    # setuptools copies the sources there.
    if folder.parent.name == "build" and name.split(".")[0] == "lib":
        return True
    if any(os.path.exists(folder / sign) for sign in _SIGNS_OF_A_FOREIGN_FOLDER):
        return True
    return is_checkout(folder) or _is_the_frontends_package(folder)


def _is_the_frontends_package(folder: Path) -> bool:
    if folder.name != "cudnn":
        return False
    try:
        source = (folder / "__init__.py").read_bytes()
    except OSError:
        return False
    return b"_compiled_module" in source and b"__version__" in source
