"""What an sdist must carry so that it builds alone, with no git and no project around it."""

from pathlib import Path

from cudnn_vendor._records import LOCK
from cudnn_vendor._settings import absolute_path, settings_table

from .._context import Context
from .._formats import records
from .._pin.pins import ResolvedPin
from .._system.errors import SettingsError
from .pyproject import SETTINGS, Pyproject

_OF_THE_ROOT_ALONE = ("record-in", "runtime-copy", "shim", "cache-dir")


def files(context: Context, pin: ResolvedPin, project: Path) -> dict[str, bytes]:
    """The files to add to the sdist of a `project`, which may lie below the root that pins."""
    root = context.settings.root

    def inside(path: Path) -> str:
        if not path.is_relative_to(root):
            raise SettingsError(
                f"{path} lies outside the project, so an sdist cannot carry it",
                f"Move it under {root}.",
            )
        return str(path.relative_to(root))

    carried = {LOCK: records.to_bytes(pin.to_lock())}
    for name in (*context.settings.patches, *[".gitmodules"] * (project == root)):
        if (path := Path(absolute_path(str(root), name))).exists():
            carried[inside(path)] = path.read_bytes()
    if pin.folder:
        folder = inside(pin.folder)
        carried.update(
            {f"{folder}/{name}": data for name, data in pin.source(context).items()}
        )
    if project != root:
        table = settings_table(str(root))
        table |= (
            {"source": inside(context.settings.source)}
            if context.settings.source
            else {}
        )
        own = Pyproject(project / "pyproject.toml")
        own.set(
            SETTINGS,
            {key: it for key, it in table.items() if key not in _OF_THE_ROOT_ALONE},
        )
        carried["pyproject.toml"] = own.encode()
    return carried
