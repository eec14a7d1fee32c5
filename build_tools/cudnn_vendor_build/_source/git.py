"""Ask git about the host project and the checkout. None means that git could not say.

git may be absent, or may refuse a folder that another user owns. Neither stops a build, and we
never change git's settings to get round it.
"""

from __future__ import annotations

import hashlib
import os
from pathlib import Path

from cudnn_vendor import _git, _records

from .._system import process
from .._system.errors import SourceError
from . import trees

# A git hook exports these, and they would change what our commands refer to.
_INHERITED = (
    *("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX"),
    *(f"GIT_{kind}_PATHSPECS" for kind in ("LITERAL", "GLOB", "NOGLOB", "ICASE")),
)
CONFLICT = "a merge conflict"


def run(
    folder: Path, *arguments: str | Path, stdin: bytes = b"", offline: bool = False
) -> process.Result:
    env = process.environment(**dict.fromkeys(_INHERITED), GIT_OPTIONAL_LOCKS="0")
    if offline:
        env["GIT_ALLOW_PROTOCOL"] = "file"
    return process.ask(["git", "-C", folder, *arguments], env=env, stdin=stdin)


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
    """The commit that the host's index records for the submodule, or CONFLICT."""
    relative = os.path.relpath(checkout, root)
    listing = _answer(root, "ls-files", "--stage", "-z", "--", f":(literal){relative}") or ""
    facts, _, name = listing.partition("\0")[0].partition("\t")
    if not facts.startswith("160000") or name != relative:
        return None
    _, commit, stage = facts.split()
    return commit if stage == "0" else CONFLICT


def remote(checkout: Path) -> str:
    names = (_answer(checkout, "remote") or "").split()
    return names[0] if names and "origin" not in names else "origin"


def is_tagged(checkout: Path, commit: str, version: str) -> bool:
    return find_commit(checkout, f"refs/tags/v{version}") == commit


def _blobs(checkout: Path, commit: str) -> dict[str, tuple[str, str]] | None:
    listing = _answer(checkout, "ls-tree", "-r", "-z", commit)
    if listing is None:
        return None
    rows = (row.replace("\t", " ", 1).split(" ", 3) for row in listing.split("\0") if row)
    return {name: (mode, id) for mode, kind, id, name in rows if kind == "blob"}


def edits(checkout: Path, commit: str, files: trees.Files) -> list[str] | None:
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

    return sorted(name for name in {*files, *filter(trees.is_input, blobs)} if not same(name))


def _blob_id(data: bytes, like: str) -> str:
    kind = "sha1" if len(like) == 40 else "sha256"
    return hashlib.new(kind, b"blob %d\0" % len(data) + data, usedforsecurity=False).hexdigest()


def files_at(checkout: Path, commit: str, offline: bool) -> trees.Files:
    """The build inputs of a commit, read without checking it out."""
    blobs = _blobs(checkout, commit) or {}
    ids = {name: id for name, (_, id) in blobs.items() if trees.is_input(name)}
    wanted = "\n".join(ids.values()).encode()
    result = run(checkout, "cat-file", "--batch", stdin=wanted, offline=offline)
    data, files, start = result.data, {}, 0
    for name in ids:
        body = data.find(b"\n", start) + 1
        header = data[start:body].split()
        if len(header) != 3:  # a partial clone fetches each file as it is asked for
            raise SourceError(
                f"git could not read {name} of commit {commit:.12}: {result.errors.strip()[-400:]}",
                "Run the command again when the checkout's remote can be reached.",
            )
        end = body + int(header[2])
        files[name], start = _records.clean(data[body:end]), end + 1
    return files


def init_command(root: Path, checkout: Path, *, empty: bool) -> list[str]:
    # --checkout overrides `update = none`. Only --force brings back files that were deleted.
    force = ["--force"] if empty and (checkout / ".git").exists() else []
    path = os.path.relpath(checkout, root)
    return ["submodule", "update", "--init", "--checkout", *force, "--", path]
