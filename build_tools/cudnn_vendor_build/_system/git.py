"""Ask git about the host project and the checkout. None means that git could not say.

git may be absent, or may refuse a folder that another user owns. Neither stops a build, and we
never change git's settings to get round it.
"""

import os
from pathlib import Path

from cudnn_vendor import _git

from . import disk, process, report
from .errors import SourceError

# A git hook exports these, and they would change what our commands refer to.
_INHERITED = (
    *("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX"),
    *(f"GIT_{kind}_PATHSPECS" for kind in ("LITERAL", "GLOB", "NOGLOB", "ICASE")),
)
CONFLICT = "a merge conflict"
made_here: set[Path] = set()


def run(
    folder: Path,
    *arguments: str | Path,
    stdin: bytes = b"",
    offline: bool = False,
    plain: bool = False,
    index: Path | None = None,
) -> process.Result:
    """Run git in a folder. `plain` leaves the user's settings out, for output that we keep."""
    env = process.environment(
        **dict.fromkeys(_INHERITED), GIT_OPTIONAL_LOCKS="0", LANGUAGE="en"
    )
    if plain:
        env = {
            name: value for name, value in env.items() if not name.startswith("GIT_")
        }
        env.update(HOME=os.devnull, XDG_CONFIG_HOME=os.devnull, GIT_CONFIG_NOSYSTEM="1")
    if (
        folder in made_here
    ):  # named outright, it is not refused where a mount gives another owner
        env.update(GIT_DIR=str(folder / ".git"), GIT_WORK_TREE=str(folder))
    if index:
        env["GIT_INDEX_FILE"] = str(index)
    if offline:
        env["GIT_ALLOW_PROTOCOL"] = "file"
    return process.ask(["git", "-C", folder, *arguments], env=env, stdin=stdin)


def create(folder: Path, hash_name: str = "sha1") -> None:
    """Make a temporary repository. Its hash is given, since git's default differs by version."""
    disk.remove(folder / ".git")
    made_here.add(folder)
    run(
        folder,
        "init",
        "--quiet",
        "--template=",
        f"--object-format={hash_name}",
        plain=True,
    )


def answer(folder: Path, *arguments: str | Path) -> str | None:
    """What git prints, or None if it fails."""
    result = run(folder, *arguments)
    return os.fsdecode(result.data).strip() if result.code == 0 else None


def find_commit(checkout: Path, name: str) -> str | None:
    return answer(checkout, "rev-parse", "--verify", "--quiet", f"{name}^{{commit}}")


def find_or_fetch(checkout: Path, name: str, offline: bool) -> str:
    if commit := find_commit(checkout, name):
        if find_commit(checkout, f"{name}@{{upstream}}") not in (None, commit):
            report.warn(
                f"the checkout's own {name} is taken, which differs from the remote's. "
                f"For that one, give {remote(checkout)}/{name}."
            )
        return commit
    with report.step(f"Fetching {name.removeprefix('refs/tags/')}"):
        refspec = f"{name}:{name}" if name.startswith("refs/tags/") else name
        result = run(
            checkout, "fetch", "--", remote(checkout), refspec, offline=offline
        )
        if result.code == 0 and (commit := find_commit(checkout, "FETCH_HEAD")):
            return commit
        raise SourceError(
            f"{checkout} has no {name}, and it could not be fetched:{result.tail(3)}",
            "Check the spelling and your network. Not every published version has a tag; give a "
            "commit in full.",
        )


def head(checkout: Path) -> str | None:
    # Without its own .git, git would answer for the repository around the checkout.
    if not (checkout / ".git").exists():
        return None
    return _git.head_commit(checkout) or find_commit(checkout, "HEAD")


def holds(path: Path) -> bool:
    """Return whether the index or the last commit has a file's present content."""
    content = answer(path.parent, "hash-object", "--", path.name)
    return content is not None and any(
        answer(path.parent, "rev-parse", "--verify", f"{place}:./{path.name}")
        == content
        for place in ("", "HEAD")
    )


def gitlink(root: Path, checkout: Path) -> str | None:
    """The commit that the host's index records for the submodule, or CONFLICT."""
    relative = os.path.relpath(checkout, root)
    listing = (
        answer(root, "ls-files", "--stage", "-z", "--", f":(literal){relative}") or ""
    )
    facts, _, name = listing.partition("\0")[0].partition("\t")
    if not facts.startswith("160000") or name != relative:
        return None
    _, commit, stage = facts.split()
    return commit if stage == "0" else CONFLICT


def remote(checkout: Path) -> str:
    """The remote to fetch from."""
    names = (answer(checkout, "remote") or "").split()
    return names[0] if names and "origin" not in names else "origin"


def blobs(checkout: Path, commit: str) -> dict[str, tuple[str, str]] | None:
    """The mode and the object id of each file of a commit."""
    listing = answer(checkout, "ls-tree", "-r", "-z", commit)
    if listing is None:
        return None
    rows = (
        row.replace("\t", " ", 1).split(" ", 3) for row in listing.split("\0") if row
    )
    return {name: (mode, id) for mode, kind, id, name in rows if kind == "blob"}


def export(checkout: Path, commit: str, folder: Path, offline: bool) -> None:
    """Write a commit's files into another folder, as checking it out would."""
    words = (
        f"--work-tree={folder}",
        "read-tree",
        "--no-recurse-submodules",
        "--reset",
        "-u",
        commit,
    )
    plain, index = checkout in made_here, folder / ".index"
    if (
        result := run(checkout, *words, offline=offline, plain=plain, index=index)
    ).code:
        raise SourceError(  # a partial clone fetches each file as it is asked for
            f"git could not read commit {commit:.12}:{result.tail(3)}",
            "Run the command again when the checkout's remote can be reached.",
        )


def init_command(root: Path, checkout: Path, *, empty: bool = True) -> list[str]:
    """git's arguments to put the submodule at its gitlink."""
    # --checkout overrides `update = none`. Only --force brings back files that were deleted.
    force = ["--force"] if empty and (checkout / ".git").exists() else []
    path = os.path.relpath(checkout, root)
    return ["submodule", "update", "--init", "--checkout", *force, "--", path]
