"""Say how many compiles some commits may need, before any of them is checked out."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from .._compiling import module_source
from .._context import Context
from .._pin import trees
from .._system import git
from .._system.errors import SourceError

# This has the id in git of each of a build's inputs, by its path.
_Files = dict[str, str]
_FrozenFiles = frozenset[tuple[str, str]]


def at_most(context: Context, repository: Path, commits: Sequence[str]) -> int:
    """Return how many different modules the commits can have.

    Fewer are compiled if a cache has some, or if a published one can serve.
    """
    alike: dict[_FrozenFiles, list[_Files]] = defaultdict(list)
    unreadable = 0
    for commit in commits:
        blobs = git.blobs(repository, commit)
        if blobs is None:
            unreadable += 1
            continue
        files = {name: blobs[name].object_id for name in blobs if trees.is_input(name)}
        alike[_without_text(files)].append(files)
    counts = [_modules_among(context, repository, group) for group in alike.values()]
    return unreadable + sum(counts)


def _without_text(files: _Files) -> _FrozenFiles:
    """Return the build's inputs, without the Python package and documents' text."""
    kept = {}
    for name, object_id in files.items():
        if trees.is_python(name):
            continue
        if not trees.is_document(name):
            kept[name] = object_id
        elif trees.in_package(name):
            # A new file of the package may need a build, to learn whether it ships.
            kept[name] = ""
    return frozenset(kept.items())


def _modules_among(context: Context, repository: Path, group: list[_Files]) -> int:
    """Count the modules of commits that differ only in Python files and documents."""
    if all(files == group[0] for files in group):
        return 1
    # Commits with the same build files read the same names, so one look serves all.
    every_file = {name: files[name] for files in group for name in files}
    try:
        tree = _tree_of(context, repository, every_file)
        read = list(module_source.of(tree))
    except SourceError:
        return len(group)
    return len({tuple(files.get(name) for name in read) for files in group})


def _tree_of(context: Context, repository: Path, files: _Files) -> trees.Tree:
    """Return a tree of some files, in which the package's Python files are empty."""
    wanted = [name for name in files if not trees.is_python(name)]
    object_ids = [files[name] for name in wanted]
    blobs = git.contents(repository, object_ids, offline=context.settings.offline)
    contents = dict.fromkeys(files, b"") | dict(zip(wanted, blobs, strict=True))
    return trees.Tree(files, contents.__getitem__)
