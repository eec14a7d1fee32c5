"""Find a patch's place in the queue, and the frontend's files on either side of it."""

from typing import NamedTuple

from .._context import Context
from .._pin import content, patch_applier
from .._pin.patch_files import Patch
from .._pin.pins import ResolvedPin
from .._pin.trees import Tree
from .._settings import Settings
from .._system.errors import SettingsError
from .patch_names import name_of


class QueuedPatch(NamedTuple):
    """A patch, and its entry in the `patches` setting."""

    entry: str
    patch: Patch


class PlaceInQueue(NamedTuple):
    """A patch's place in the queue."""

    entry: str
    # This is None for a new patch, which goes last.
    patch: Patch | None
    before: Tree
    after: Tree
    later: list[QueuedPatch]


def queue_of(settings: Settings, pin: ResolvedPin) -> list[QueuedPatch]:
    """Return the project's patches, in order."""
    pairs = zip(settings.patches, pin.patches, strict=True)
    return [QueuedPatch(entry, patch) for entry, patch in pairs]


def find(
    context: Context, pin: ResolvedPin, name: str, *, whole: bool = False
) -> PlaceInQueue:
    """Return the place of the patch of that name, which need not exist yet.

    `whole` asks for all of a release's source, and not only its wheel's files.
    """
    index = _index_of(name, queue_of(context.settings, pin))
    if index is not None:
        return at_index(context, pin, index, whole=whole)
    pristine = content.pristine(context, pin, whole=whole)
    tree = patch_applier.apply(pristine, pin.patches)
    entry = f"patches/{name}.patch"
    return PlaceInQueue(entry, patch=None, before=tree, after=tree, later=[])


def at_index(
    context: Context, pin: ResolvedPin, index: int, *, whole: bool = False
) -> PlaceInQueue:
    """Return the place of a listed patch."""
    queue = queue_of(context.settings, pin)
    entry, patch = queue[index]
    pristine = content.pristine(context, pin, whole=whole)
    before = patch_applier.apply(pristine, pin.patches[:index])
    after = patch_applier.apply(before, (patch,))
    return PlaceInQueue(entry, patch, before, after, later=queue[index + 1 :])


def _index_of(name: str, queue: list[QueuedPatch]) -> int | None:
    names = [name_of(queued.entry) for queued in queue]
    if name not in names:
        return None
    count = names.count(name)
    if count > 1:
        raise SettingsError(
            f"{count} patches are named {name}", "Rename one of their files."
        )
    return names.index(name)
