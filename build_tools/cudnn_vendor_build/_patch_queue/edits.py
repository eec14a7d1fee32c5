"""Read the unsaved edits of an edit folder, and merge them into its patch's files."""

from dataclasses import replace
from typing import NamedTuple

from .._pin import patch_files, trees
from .._pin.pins import ResolvedPin
from .._pin.trees import Tree
from .._project.plans import Files
from . import merging, place_in_queue
from .edit_folders import EditFolder
from .place_in_queue import PlaceInQueue
from .queue_update import QueueUpdate
from .rebase import Rebase


class UnsavedEdits(NamedTuple):
    """What the user has done in an edit folder."""

    # This is the place of the folder's patch, as it is without the edits.
    place: PlaceInQueue
    # This is what the folder held when it was read.
    seen: Tree
    # This is `place.after`, with the edits.
    edited: Tree


def read(pin: ResolvedPin, folder: EditFolder, rebase: Rebase) -> UnsavedEdits:
    """Return a folder's edits, merged with whatever has happened to the pin since."""
    context = folder.context
    seen = folder.current()
    if not seen:  # To empty a folder discards its edits.
        place = place_in_queue.find(context, pin, folder.name)
        return UnsavedEdits(place, seen, edited=place.after)

    snapshot = folder.snapshot()
    if not snapshot:  # The user has copied or renamed the folder.
        snapshot = place_in_queue.find(context, pin, folder.name).after
    edits_fit_wheel = all(trees.in_wheel(name) for name in snapshot.differing(seen))
    place = place_in_queue.find(context, pin, folder.name, whole=not edits_fit_wheel)
    edited = rebase.merge_edits(
        folder.name, base=snapshot, edited=seen, onto=place.after
    )
    return UnsavedEdits(place, seen, edited)


def brought_up_to_date(
    pin: ResolvedPin, folder: EditFolder
) -> tuple[ResolvedPin, Files]:
    """Prepare the last patch's folder to be run by `install --editable`.

    Return the pin with the unsaved edits as one more patch, and the writes that bring
    the folder up to the pin.
    """
    rebase = Rebase(folder.context, ["install", "--editable"], QueueUpdate())
    place, seen, edited = read(pin, folder, rebase)
    files = folder.files_to_update(
        pin, snapshot=place.after, contents=edited, seen=seen
    )
    if edited.differing(place.after):
        diff = merging.diff(folder.context.cache, place.after, edited)
        unsaved = patch_files.parse(f"{folder.name} (unsaved)", diff)
        pin = replace(pin, patches=(*pin.patches, unsaved))
    # A build warns of patches that the lock lacks, but unsaved edits are expected here.
    if pin.lock:
        pin = replace(pin, lock=pin.lock._replace(patches=pin.patch_records))
    return pin, files
