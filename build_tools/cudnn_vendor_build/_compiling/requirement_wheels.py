"""Keep the wheels of some requirements in the cache, for a later install."""

from pathlib import Path

from .._context import Context
from .._system import disk, report


def cached(context: Context, lines: list[str]) -> Path | None:
    """Return the folder that `download` made for these requirements, if it exists."""
    return context.cache.get("requirements", _entry_name(context, lines))


def download(context: Context, lines: list[str]) -> Path:
    """Return a folder with the wheels of some requirements, and of all they need."""

    def fill(folder: Path) -> None:
        with report.step(f"Downloading {', '.join(lines)}"):
            context.installer.download_all(lines, folder)

    return context.cache.ensure("requirements", _entry_name(context, lines), fill)


def _entry_name(context: Context, lines: list[str]) -> str:
    return disk.digest_of([context.python.suffix, sorted(lines)])[:16]
