"""Read a folder of the frontend's source, as a tree with its digests."""

from functools import cached_property
from pathlib import Path

from cudnn_vendor import _files

from .._cache.cache import Cache
from .._system import disk, git
from .._system.errors import SourceError
from . import folder_scan, trees, uncommitted_edits


class Checkout:
    """A folder's build inputs as they are now.

    It is an error to read one that has changed since.
    """

    def __init__(self, folder: Path, cache: Cache) -> None:
        self.folder = folder
        self._read_from = folder
        self._cleaned_hashes: dict[str, str] = {}
        self._blob_ids: dict[str, str] = {}
        hashes_as_built = {}

        memo = cache.digests(folder, "source")
        for name, status in folder_scan.build_inputs(folder):
            cleaned, raw, blob_id = memo.get(name, _three_hashes, status).split()
            self._cleaned_hashes[name] = cleaned
            self._blob_ids[name] = blob_id
            hashes_as_built[name] = raw if trees.is_data(name) else cleaned
        memo.save()

        self.tree = trees.Tree(hashes_as_built, self._load)
        self.digest = trees.digest(self._cleaned_hashes)

    @cached_property
    def digest_without_python(self) -> str:
        """The lock's `native`: the digest without the package's Python files."""
        hashes = self._cleaned_hashes
        names = [name for name in hashes if not trees.is_python(name)]
        return trees.digest({name: hashes[name] for name in names})

    @cached_property
    def uncleaned(self) -> list[str]:
        """The hashes of package data that is built with other bytes than digested."""
        as_built = set(self.tree.hashes.values())
        return sorted(as_built - set(self._cleaned_hashes.values()))

    @cached_property
    def commit(self) -> str | None:
        """The commit that is checked out, or None if git cannot tell."""
        return git.head(self.folder)

    @cached_property
    def edits(self) -> list[str] | None:
        """The files that differ from the commit, or None if git cannot tell."""
        if not self.commit:
            return None
        return uncommitted_edits.find(self.folder, self.commit, self._blob_ids)

    def is_at_tag(self, version: str) -> bool:
        """Return whether the commit is the one that a version's tag names.

        Some tags misreport their version, so give the tree's own version.
        """
        if not self.commit:
            return False
        return git.find_commit(self.folder, f"refs/tags/v{version}") == self.commit

    def _load(self, name: str) -> bytes:
        data = trees.as_built(name, (self._read_from / name).read_bytes())
        if trees.sha256(data) != self.tree.hashes[name]:
            raise SourceError(
                f"{self.folder / name} changed while it was in use",
                "Run the command again.",
            )
        return data


class ExportedCommit(Checkout):
    """A commit's files in the cache. git is not asked about them."""

    def __init__(
        self, files: Path, cache: Cache, commit: str, in_place_of: Path | None
    ) -> None:
        super().__init__(files, cache)
        self.commit = commit
        self.edits = []
        if in_place_of:
            self.folder = in_place_of


def exported(
    repository: Path,
    commit: str,
    cache: Cache,
    *,
    offline: bool,
    in_place_of: Path | None = None,
) -> ExportedCommit:
    """Put a commit's files in the cache, and return them.

    With `in_place_of`, they go by the name and the tags of that checkout.
    """

    def fill(entry: Path) -> None:
        with cache.scratch() as scratch:
            git.export(repository, commit, scratch, offline=offline)
            disk.write_tree(entry / "source", Checkout(scratch, cache).tree)

    # In the user's repository, git's settings may change the files.
    name = commit if repository in git.made_here else f"{commit}-exported"
    entry = cache.ensure("sources", name, fill)
    return ExportedCommit(entry / "source", cache, commit, in_place_of)


def _three_hashes(path: str) -> str:
    """Return a file's SHA-256 when cleaned, its SHA-256 as it is, and its id in git.

    They are joined by spaces, since the cache remembers one string for each file.
    """
    with open(path, "rb") as file:
        data = file.read()
    raw_hash = trees.sha256(data)
    cleaned = _files.clean(data)
    cleaned_hash = raw_hash if cleaned == data else trees.sha256(cleaned)
    return f"{cleaned_hash} {raw_hash} {uncommitted_edits.blob_id(data)}"
