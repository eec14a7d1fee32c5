"""`cache list` and `cache prune`."""

import time
from argparse import Namespace

from .._cache.cache import Cache, Item
from ._front import Output, context_of


def main(arguments: Namespace) -> Output:
    """List the cache, or prune it."""
    cache = context_of(arguments).cache
    if arguments.command == "cache list":
        return _list(cache)
    limit = 0 if arguments.all else cache.limit
    return _prune(cache, limit)


def _list(cache: Cache) -> Output:
    items = cache.items()
    used = _megabytes(sum(item.size for item in items))
    lines = [_row(item) for item in items]
    lines.append(f"{used} of {_megabytes(cache.limit)} in {cache.root}")
    data = {"path": cache.root, "limit": cache.limit, "items": items}
    return Output(data, "\n".join(lines))


def _prune(cache: Cache, limit: int) -> Output:
    removed = cache.prune(limit)
    freed = _megabytes(sum(item.size for item in removed))
    return Output({"removed": removed}, f"Removed {len(removed)} items, {freed}")


def _row(item: Item) -> str:
    last_used = time.strftime("%Y-%m-%d %H:%M", time.localtime(item.used))
    # A wheel's name says more than that of the folder which holds it.
    name = next(item.path.glob("*.whl"), item.path).name
    return f"{last_used} {_megabytes(item.size):>11}  {item.kind:<13}{name}"


def _megabytes(size: int) -> str:
    return f"{size / (1 << 20):,.1f} MB"
