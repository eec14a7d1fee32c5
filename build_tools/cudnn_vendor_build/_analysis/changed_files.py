"""The files that differ between two frontends."""

from .._context import Context
from .._pin import published, trees
from . import chosen_files

# Each path has its old and its new content. That is None where the file is absent.
ChangedFiles = dict[str, tuple[bytes | None, bytes | None]]


def between(context: Context, old_version: str, new_version: str) -> ChangedFiles:
    """Return the files that differ between two releases, by their source paths.

    The version number is no difference here, since no patch may change it.
    """
    old, new = (
        trees.of_wheel(published.of_any_platform(context, version, None))
        for version in (old_version, new_version)
    )
    new = chosen_files.with_version_of(old, new)
    return {name: (old.get(name), new.get(name)) for name in old.differing(new)}
