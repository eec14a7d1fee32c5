"""Ask git about the host project and the checkout. None means that git could not say.

git may be absent, or may refuse a folder that another user owns. Neither stops a build, and we
never change git's settings to get round it.
"""

from __future__ import annotations

import hashlib
import os
from pathlib import Path

from cudnn_vendor import _git, _records

from . import _process, _tree

# A git hook exports these, and they would point every command at the hook's own repository.
_INHERITED = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX")


def run(
    folder: Path, *arguments: str | Path, stdin: bytes = b"", offline: bool = False
) -> _process.Result:
    env = _process.environment(**dict.fromkeys(_INHERITED), GIT_OPTIONAL_LOCKS="0")
    if offline:
        env["GIT_ALLOW_PROTOCOL"] = "file"
    return _process.ask(["git", "-C", folder, *arguments], env=env, stdin=stdin)


def _answer(folder: Path, *arguments: str | Path) -> str | None:
    result = run(folder, *arguments)
    return os.fsdecode(result.data).strip() if result.code == 0 else None


def find_commit(checkout: Path, name: str) -> str | None:
    return _answer(checkout, "rev-parse", "--verify", "--quiet", f"{name}^{{commit}}")


def head(checkout: Path) -> str | None:
    # Without its own .git, git would answer for the repository around the checkout.
    if not (checkout / ".git").exists():
        return None
    return _git.head(str(checkout)) or find_commit(checkout, "HEAD")


def gitlink(root: Path, checkout: Path) -> str | None:
    """The commit that the host's index records for the submodule."""
    relative = os.path.relpath(checkout, root)
    listing = _answer(root, "ls-files", "--stage", "-z", "--", f":(literal){relative}") or ""
    facts, _, name = listing.partition("\0")[0].partition("\t")
    return facts.split()[1] if facts.startswith("160000") and name == relative else None


def is_tagged(checkout: Path, commit: str, version: str) -> bool:
    return find_commit(checkout, f"refs/tags/v{version}") == commit


def _blobs(checkout: Path, commit: str) -> dict[str, tuple[str, str]] | None:
    listing = _answer(checkout, "ls-tree", "-r", "-z", commit)
    if listing is None:
        return None
    rows = (row.replace("\t", " ", 1).split(" ", 3) for row in listing.split("\0") if row)
    return {name: (mode, id) for mode, kind, id, name in rows if kind == "blob"}


def edits(checkout: Path, commit: str, files: _tree.Files) -> list[str] | None:
    """The build inputs that differ from the commit. By content, so no index flag can hide one."""
    blobs = _blobs(checkout, commit)
    if blobs is None:
        return None

    def same(name: str) -> bool:
        if name not in blobs:  # new, unless it is reached through a committed link
            return any(blobs.get(str(at), ("",))[0] == "120000" for at in Path(name).parents)
        mode, id = blobs[name]
        path = checkout / name
        if mode == "120000" and path.is_symlink():
            return _blob_id(os.fsencode(os.readlink(path)), id) == id
        return name in files and (
            _blob_id(files[name], id) == id or _blob_id(path.read_bytes(), id) == id
        )

    return sorted(name for name in {*files, *filter(_tree.is_input, blobs)} if not same(name))


def _blob_id(data: bytes, like: str) -> str:
    kind = "sha1" if len(like) == 40 else "sha256"
    return hashlib.new(kind, b"blob %d\0" % len(data) + data, usedforsecurity=False).hexdigest()


def files_at(checkout: Path, commit: str) -> _tree.Files:
    """The build inputs of a commit, read without checking it out."""
    blobs = _blobs(checkout, commit) or {}
    ids = {name: id for name, (_, id) in blobs.items() if _tree.is_input(name)}
    data = run(checkout, "cat-file", "--batch", stdin="\n".join(ids.values()).encode()).data
    files, start = {}, 0
    for name in ids:
        body = data.index(b"\n", start) + 1
        end = body + int(data[start:body].split()[2])
        files[name], start = _records.clean(data[body:end]), end + 1
    return files


def init_command(root: Path, checkout: Path) -> list[str]:
    # --checkout overrides `update = none`.
    return ["submodule", "update", "--init", "--checkout", "--", os.path.relpath(checkout, root)]
