"""Turn the paths in a patch into paths in a checkout.

A patch may have been made in the checkout, in the project around it, in site-packages,
or between two copies of a folder. Each puts other folders before a file's path.
"""

from .._formats.unified_diff import FileChange
from . import trees

# A path in a checkout, or in site-packages, starts with one of these.
_TOP_FOLDERS = ("include", "python", "cmake", "cudnn", *trees.UNUSED_FOLDERS)


def in_checkout(changes: list[FileChange], checkout: str) -> list[FileChange]:
    """Return the changes, with each file named by its path in a checkout.

    `checkout` is where the project keeps its own. Raise ValueError for a path that
    leads outside the frontend.
    """
    outer_folders = [checkout, *_compared_folders(changes)]
    return [_relocated(change, outer_folders) for change in changes]


def _compared_folders(changes: list[FileChange]) -> list[str]:
    """Return the two folders of `git diff --no-index old new`.

    git keeps such a folder's name in the path of a new file.
    """
    folders = set()
    for change in changes:
        for folder in _folders_in_prefixes(change):
            if not _starts_at_top(folder):
                folders.add(folder)
    return sorted(folders)


def _folders_in_prefixes(change: FileChange) -> list[str]:
    """Return what git's prefixes hold after their `a/` and `b/`."""
    folders = [prefix.partition("/")[2] for prefix in change.prefixes or ()]
    return [folder for folder in folders if folder]


def _starts_at_top(path: str) -> bool:
    return path.partition("/")[0] in _TOP_FOLDERS


def _relocated(change: FileChange, outer_folders: list[str]) -> FileChange:
    start = _start_of_path_in_prefixes(change)
    from_git = change.prefixes is not None

    def relocate(name: str | None) -> str | None:
        if not name:
            return name
        return _checkout_path(start + name, outer_folders, from_git=from_git)

    old = relocate(change.old)
    new = relocate(change.new)
    if old and new and change.kind == "edit":
        name = _edited_file(old, new)
        return change._replace(old=name, new=name)
    return change._replace(old=old, new=new)


def _start_of_path_in_prefixes(change: FileChange) -> str:
    """Return the `cudnn/` that `git diff --no-index cudnn.orig cudnn` hides there."""
    for folder in reversed(_folders_in_prefixes(change)):
        if _starts_at_top(folder):
            return f"{folder}/"
    return ""


def _edited_file(old: str, new: str) -> str:
    """Return the real one of the two names that `diff -u x.orig x` gives one file."""
    if new.startswith(old) or not trees.is_input(new):
        return old
    return new


def _checkout_path(name: str, outer_folders: list[str], *, from_git: bool) -> str:
    parts = [part for part in name.split("/") if part not in ("", ".")]
    if name.startswith("/") or ".." in parts or "\0" in name or not parts:
        raise ValueError(f"the path {name!r} leads outside the frontend")

    # git starts a path at the top of its repository. diff may put any folders first.
    inner = parts if from_git else _without_a_or_b(parts)
    for folder in outer_folders:
        inner = _without_folder(inner, folder)
    top_is_known = from_git or inner != parts
    is_in_a_project = inner[0] == "3rdparty" or "cudnn-frontend" in inner[:2]
    if is_in_a_project or not top_is_known:
        inner = _from_top_folder(inner)

    if inner[0] == "cudnn":  # The patch was made in site-packages.
        inner = ["python", *inner]
    return "/".join(inner)


def _without_a_or_b(parts: list[str]) -> list[str]:
    if len(parts) > 1 and parts[0] in ("a", "b"):
        return parts[1:]
    return parts


def _without_folder(parts: list[str], folder: str) -> list[str]:
    folder_parts = folder.split("/")
    depth = len(folder_parts)
    if len(parts) > depth and parts[:depth] == folder_parts:
        return parts[depth:]
    return parts


def _from_top_folder(parts: list[str]) -> list[str]:
    """Return a path from its first top folder on, or else the file's name alone."""
    *folders, file_name = parts
    for index, folder in enumerate(folders):
        if folder in _TOP_FOLDERS:
            return parts[index:]
    return [file_name]
