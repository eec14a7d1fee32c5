"""Ask git about the project and the checkout. None means that git could not say.

git may be absent, or may refuse a folder that another user owns. Neither stops a
build, and we never change git's settings to get round it.
"""

import io
import os
from pathlib import Path
from typing import NamedTuple

from cudnn_vendor import _git

from . import disk, process, report
from .errors import SourceError

SUBMODULE_MODE = "160000"

# The repositories that `create` has made in this process.
made_here: set[Path] = set()

# A git hook exports these, and they would change what our commands refer to.
_SET_FOR_HOOKS = (
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_PREFIX",
    "GIT_LITERAL_PATHSPECS",
    "GIT_GLOB_PATHSPECS",
    "GIT_NOGLOB_PATHSPECS",
    "GIT_ICASE_PATHSPECS",
)
_STAGE_WITHOUT_CONFLICT = "0"
_TAGS = "refs/tags/"


class Gitlink(NamedTuple):
    """The entry that the project's index has for a submodule."""

    # This is None while the entry has a merge conflict.
    commit: str | None


class Blob(NamedTuple):
    """A file of a commit."""

    mode: str
    object_id: str


def run(
    folder: Path,
    *arguments: str | Path,
    stdin: bytes = b"",
    offline: bool = False,
    ignore_settings: bool = False,
    index: Path | None = None,
) -> process.Result:
    """Run git in a folder.

    `ignore_settings` leaves the user's settings out, for output that we keep.
    """
    env = process.environment(GIT_OPTIONAL_LOCKS="0", LANGUAGE="en")
    for name in _SET_FOR_HOOKS:
        env.pop(name, None)
    if ignore_settings:
        env = _without_users_settings(env)
    if folder in made_here:
        # Named outright, it is not refused where a mount gives it another owner.
        env["GIT_DIR"] = str(folder / ".git")
        env["GIT_WORK_TREE"] = str(folder)
    if index:
        env["GIT_INDEX_FILE"] = str(index)
    if offline:
        env["GIT_ALLOW_PROTOCOL"] = "file"
    return process.ask(["git", "-C", folder, *arguments], env=env, stdin=stdin)


def _without_users_settings(env: dict[str, str]) -> dict[str, str]:
    kept = {name: value for name, value in env.items() if not name.startswith("GIT_")}
    kept.update(HOME=os.devnull, XDG_CONFIG_HOME=os.devnull, GIT_CONFIG_NOSYSTEM="1")
    return kept


def answer(folder: Path, *arguments: str | Path) -> str | None:
    """Return what git prints, or None if it fails."""
    result = run(folder, *arguments)
    if result.code != 0:
        return None
    return os.fsdecode(result.data).strip()


def create(folder: Path, hash_name: str = "sha1") -> None:
    """Make a temporary repository."""
    disk.remove(folder / ".git")
    made_here.add(folder)
    # The default differs from one version of git to another.
    object_format = f"--object-format={hash_name}"
    run(folder, "init", "--quiet", "--template=", object_format, ignore_settings=True)


def head(checkout: Path) -> str | None:
    """Return the commit that a checkout is at."""
    # Without its own .git, git would answer for the repository around the checkout.
    if not (checkout / ".git").exists():
        return None
    return _git.head_commit(checkout) or find_commit(checkout, "HEAD")


def find_commit(checkout: Path, name: str) -> str | None:
    """Return the commit that a name stands for, if the checkout has it."""
    return answer(checkout, "rev-parse", "--verify", "--quiet", f"{name}^{{commit}}")


def find_or_fetch(checkout: Path, name: str, *, offline: bool) -> str:
    """Return the commit that a name stands for, and fetch it if need be."""
    commit = find_commit(checkout, name)
    if not commit:
        return _fetch(checkout, name, offline=offline)
    upstream = find_commit(checkout, f"{name}@{{upstream}}")
    if upstream is not None and upstream != commit:
        report.warn(
            f"the checkout's own {name} is taken, which differs from the remote's. "
            f"For that one, give {remote(checkout)}/{name}."
        )
    return commit


def _fetch(checkout: Path, name: str, *, offline: bool) -> str:
    # A tag is kept under its name, so that it is found the next time.
    refspec = f"{name}:{name}" if name.startswith(_TAGS) else name
    with report.step(f"Fetching {name.removeprefix(_TAGS)}"):
        arguments = ["fetch", "--", remote(checkout), refspec]
        result = run(checkout, *arguments, offline=offline)
        if result.code == 0 and (commit := find_commit(checkout, "FETCH_HEAD")):
            return commit
        raise SourceError(
            f"{checkout} has no {name}, and it could not be fetched:{result.tail(3)}",
            "Check the spelling and your network. "
            "Not every published version has a tag; give a commit in full.",
        )


def remote(checkout: Path) -> str:
    """Return the remote to fetch from."""
    listing = answer(checkout, "remote") or ""
    names = listing.split()
    if names and "origin" not in names:
        return names[0]
    return "origin"


def holds(path: Path) -> bool:
    """Return whether the index or the last commit has a file's present content."""
    folder = path.parent
    present = answer(folder, "hash-object", "--", path.name)
    if present is None:
        return False
    in_index = f":./{path.name}"
    in_last_commit = f"HEAD:./{path.name}"
    return any(
        answer(folder, "rev-parse", "--verify", name) == present
        for name in (in_index, in_last_commit)
    )


def gitlink(root: Path, checkout: Path) -> Gitlink | None:
    """Return the index's entry for a checkout, or None if it is no submodule."""
    path = os.path.relpath(checkout, root)
    listing = answer(root, "ls-files", "--stage", "-z", "--", f":(literal){path}")
    if not listing:
        return None
    first_entry = listing.partition("\0")[0]
    fields, _, name = first_entry.partition("\t")
    if not fields.startswith(SUBMODULE_MODE) or name != path:
        return None
    _mode, commit, stage = fields.split()
    if stage != _STAGE_WITHOUT_CONFLICT:
        return Gitlink(commit=None)
    return Gitlink(commit)


def gitlink_commit(root: Path, checkout: Path) -> str | None:
    """Return the commit that the index has for a submodule, if it has exactly one."""
    entry = gitlink(root, checkout)
    return entry.commit if entry else None


def blobs(checkout: Path, commit: str) -> dict[str, Blob] | None:
    """Return each file of a commit, by its path."""
    listing = answer(checkout, "ls-tree", "-r", "-z", commit)
    if listing is None:
        return None
    found = {}
    for entry in filter(None, listing.split("\0")):
        fields, _, name = entry.partition("\t")
        mode, kind, object_id = fields.split()
        if kind == "blob":
            found[name] = Blob(mode, object_id)
    return found


def contents(checkout: Path, object_ids: list[str], *, offline: bool) -> list[bytes]:
    """Return the content of each of some files, which are named by their ids."""
    request = "".join(f"{object_id}\n" for object_id in object_ids).encode()
    result = run(checkout, "cat-file", "--batch", stdin=request, offline=offline)
    output = io.BytesIO(result.data)
    found = []
    for object_id in object_ids:
        # A line with the id, the kind and the size comes before each, and one after.
        size = output.readline().rpartition(b" ")[2].strip()
        if not size.isdigit():
            raise SourceError(
                f"git could not read file {object_id:.12}:{result.tail(3)}",
                "Run the command again when the checkout's remote can be reached.",
            )
        found.append(output.read(int(size)))
        output.readline()
    return found


def export(checkout: Path, commit: str, folder: Path, *, offline: bool) -> None:
    """Write a commit's files into another folder, as checking it out would."""
    result = run(
        checkout,
        f"--work-tree={folder}",
        "read-tree",
        "--no-recurse-submodules",
        "--reset",
        "-u",
        commit,
        offline=offline,
        ignore_settings=checkout in made_here,
        index=folder / ".index",
    )
    if result.code != 0:
        # A partial clone fetches each file as it is asked for.
        raise SourceError(
            f"git could not read commit {commit:.12}:{result.tail(3)}",
            "Run the command again when the checkout's remote can be reached.",
        )


def init_command(root: Path, checkout: Path, *, empty: bool = True) -> list[str]:
    """Return git's arguments to put the submodule at its gitlink."""
    # --checkout overrides `update = none`.
    arguments = ["submodule", "update", "--init", "--checkout"]
    if empty and (checkout / ".git").exists():
        # Nothing else brings back files that were deleted.
        arguments.append("--force")
    return [*arguments, "--", os.path.relpath(checkout, root)]
