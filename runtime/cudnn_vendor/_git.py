"""Read the two facts that are needed from git's own files, so that git need not be installed."""

import os
import re

from ._files import UnreadableError, read_text


def head(checkout: str) -> str | None:
    """The commit that a repository, submodule or worktree is at, if its files say."""
    try:
        folder = os.path.join(checkout, ".git")
        if os.path.isfile(folder):
            folder = os.path.join(
                checkout, read_text(folder).removeprefix("gitdir:").strip()
            )
        value = read_text(f"{folder}/HEAD").strip()
        if value.startswith("ref:"):
            value = _resolve(folder, value[4:].strip())
    except UnreadableError:
        return None
    return (
        value
        if len(value) in (40, 64) and not value.strip("0123456789abcdef")
        else None
    )


def _resolve(folder: str, ref: str) -> str:
    if os.path.isfile(f"{folder}/commondir"):
        folder = os.path.join(folder, read_text(f"{folder}/commondir").strip())
    if os.path.isfile(f"{folder}/{ref}"):
        return read_text(f"{folder}/{ref}").strip()
    return "".join(
        re.findall(rf"(?m)^(\w+) {re.escape(ref)}$", read_text(f"{folder}/packed-refs"))
    )


def frontend_submodule(root: str) -> str | None:
    """The path of the `.gitmodules` entry whose URL names the frontend, exactly if one does."""
    if not os.path.isfile(f"{root}/.gitmodules"):
        return None
    candidates = []
    for section in re.split(r"(?m)^\s*\[", read_text(f"{root}/.gitmodules")):
        lines = re.findall(r"(?im)^[ \t]*(url|path)[ \t]*=(.*)", section)
        values = {key.lower(): _config_value(value) for key, value in lines}
        url = values.get("url", "").lower().replace("_", "-").replace(":", "/")
        name = url.rstrip("/").rpartition("/")[2].removesuffix(".git")
        if name.startswith("cudnn-frontend") and values.get("path"):
            candidates.append((name != "cudnn-frontend", values["path"]))
    return (
        min(candidates, key=lambda candidate: candidate[0])[1] if candidates else None
    )


def _config_value(text: str) -> str:
    """Apply git-config's quoting: double quotes, backslashes, and comments outside quotes."""
    kept = re.findall(r'^(?:"(?:\\.|[^"])*"|\\.|[^#;])*', text)[0].strip()
    return re.sub(r'\\(.)|"', r"\1", kept)
