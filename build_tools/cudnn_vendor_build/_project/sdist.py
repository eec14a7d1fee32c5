"""What an sdist must carry to build alone, with no git and no project around it."""

from pathlib import Path

from cudnn_vendor._records import LOCK
from cudnn_vendor._settings import absolute_path, settings_table

from .._context import Context
from .._formats import records
from .._pin.pins import ResolvedPin
from .._settings import Settings
from .._system.errors import SettingsError
from .pyproject import SETTINGS, Pyproject

_SETTINGS_OF_THE_ROOT_ALONE = ("record-in", "runtime-copy", "shim", "cache-dir")


def files(context: Context, pin: ResolvedPin, project: Path) -> dict[str, bytes]:
    """Return the files to add to the sdist of `project`, by their names there.

    The project may lie below the root that has the pin.
    """
    settings = context.settings
    root = settings.root
    carried = {LOCK: records.to_bytes(pin.to_lock())}
    carried |= _copies_of(root, settings.patches)
    if project == root:
        carried |= _copies_of(root, (".gitmodules",))
    if pin.folder:
        checkout = _name_in_sdist(root, pin.folder)
        for name, data in pin.source_tree(context).items():
            carried[f"{checkout}/{name}"] = data
    if project != root:
        carried["pyproject.toml"] = _pyproject_with_settings(settings, project)
    return carried


def _copies_of(root: Path, names: tuple[str, ...]) -> dict[str, bytes]:
    """Return the content of those files that exist."""
    copies = {}
    for name in names:
        path = Path(absolute_path(str(root), name))
        if path.exists():
            copies[_name_in_sdist(root, path)] = path.read_bytes()
    return copies


def _pyproject_with_settings(settings: Settings, project: Path) -> bytes:
    """Return the project's pyproject.toml, with the root's settings copied into it."""
    table = settings_table(str(settings.root))
    if settings.source:
        table["source"] = _name_in_sdist(settings.root, settings.source)
    for key in _SETTINGS_OF_THE_ROOT_ALONE:
        table.pop(key, None)
    pyproject = Pyproject(project / "pyproject.toml")
    pyproject.set(SETTINGS, table)
    return pyproject.encode()


def _name_in_sdist(root: Path, path: Path) -> str:
    if not path.is_relative_to(root):
        raise SettingsError(
            f"{path} lies outside the project, so an sdist cannot carry it",
            f"Move it under {root}.",
        )
    return str(path.relative_to(root))
