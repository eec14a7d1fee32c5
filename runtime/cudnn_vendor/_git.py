"""Read two facts from git's own files, so that git need not be installed."""

import re
from pathlib import Path

from ._files import UnreadableError, read_text

_COMMIT = re.compile("[0-9a-f]{40}|[0-9a-f]{64}")
_SECTION_START = re.compile(r"^\s*\[", re.MULTILINE)
_URL_OR_PATH = re.compile(r"^[ \t]*(url|path)[ \t]*=(.*)", re.IGNORECASE | re.MULTILINE)
_BEFORE_COMMENT = re.compile(
    r"""
    (?: " (?: \\. | [^"] )* "  # a quoted part, in which anything may stand
      | \\.                    # an escaped character
      | [^#;]                  # any character that starts no comment
    )*
    """,
    re.VERBOSE,
)


def head_commit(checkout: str | Path) -> str | None:
    """Return the commit of a repository, submodule or worktree, if its files say."""
    try:
        folder = Path(checkout, ".git")
        if folder.is_file():
            folder = Path(checkout, read_text(folder).removeprefix("gitdir:").strip())
        head = read_text(folder / "HEAD").strip()
        if head.startswith("ref:"):
            head = _resolve_ref(folder, head.removeprefix("ref:").strip())
    except UnreadableError:
        return None
    return head if _COMMIT.fullmatch(head) else None


def frontend_submodule(root: str | Path) -> str | None:
    """Return the path of the submodule whose URL names the frontend, or a fork."""
    file = Path(root, ".gitmodules")
    if not file.is_file():
        return None
    forks = []
    for section in _SECTION_START.split(read_text(file)):
        entries = _URL_OR_PATH.findall(section)
        values = {key.lower(): _config_value(value) for key, value in entries}
        name = _repository_name(values.get("url", ""))
        path = values.get("path")
        if path and name == "cudnn-frontend":
            return path
        if path and name.startswith("cudnn-frontend"):
            forks.append(path)
    return forks[0] if forks else None


def _resolve_ref(folder: Path, ref: str) -> str:
    if (folder / "commondir").is_file():  # A worktree shares its repository's refs.
        folder = folder / read_text(folder / "commondir").strip()
    if (folder / ref).is_file():
        return read_text(folder / ref).strip()
    for line in read_text(folder / "packed-refs").splitlines():
        commit, _, name = line.partition(" ")
        if name == ref:
            return commit
    return ""


def _repository_name(url: str) -> str:
    path = url.lower().replace("_", "-").replace(":", "/").rstrip("/")
    return path.rpartition("/")[2].removesuffix(".git")


def _config_value(text: str) -> str:
    """Apply git-config's quoting: double quotes, backslashes, and comments."""
    value = _BEFORE_COMMENT.findall(text)[0].strip()
    return re.sub(r'\\(.)|"', r"\1", value)
