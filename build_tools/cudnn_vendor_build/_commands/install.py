"""`install`, with what depends on the project: its edit folders, and its use of uv."""

import shlex
import time
from pathlib import Path

from cudnn_vendor._checkouts import PRIVATE, UV_PROJECT

from .._cache.cache import Cache
from .._formats.records import Editable
from .._installing import ensure
from .._installing.ensure import Options, Outcome
from .._pin import resolve, trees
from .._pin.checkouts import Checkout
from .._pin.pins import Pin
from .._settings import Settings
from .._system import report
from .._system.errors import COMMAND, SettingsError
from .._system.interpreter import Interpreter


def run(
    settings: Settings,
    python: Interpreter,
    options: Options,
    *,
    init: bool,
    in_place: bool,
) -> Outcome:
    started = (
        time.time_ns()
    )  # before any file is read, so that an edit during the build counts
    pin = resolve.resolve(settings, init=init)
    if in_place:
        pin, folder = _folder_to_run(settings, pin)
        native = trees.native(Checkout(folder, Cache(settings)).tree)
        options = options._replace(editable=Editable(str(folder), started, native))
    outcome = ensure.run(settings, pin, python, options)
    if (outcome.changed or in_place) and not options.private and python.is_from_uv():
        _warn_of_uv(settings.root, outcome, in_place)
    return outcome


def _folder_to_run(settings: Settings, pin: Pin) -> tuple[Pin, Path]:
    """The edit folder of the last patch if that is open, and otherwise the checkout."""
    from .._patch_queue import edit_folders, edits
    from .._patch_queue.rebase import name_of
    from .._project import plans

    listed = list(map(name_of, settings.patches))
    folders = edit_folders.all_open(settings)
    # A patch that has not been saved yet will be the last. One with no edits gives way.
    new = [each for each in folders if each.name not in listed]
    last = [each for each in new if each.unsaved()] or new
    last = last or [each for each in folders if each.name in listed[-1:]]
    if len(last) > 1:
        raise SettingsError(
            f"the new patches {' and '.join(each.name for each in last)} are open together",
            f"Save all but one, or delete their folders in {PRIVATE}/edit.",
        )
    if last:
        with plans.exclusive(settings.root):
            pin, files = edits.brought_up_to_date(pin, last[0])
            plans.commit(settings.root, plans.Plan(files))
        return pin, last[0].path
    if pin.folder and not any(
        trees.in_package(n) for each in pin.patches for n in each.files()
    ):
        return pin, pin.folder
    patched = "a patch changes python/cudnn/, so the checkout's files are not the pin's"
    cause = patched if pin.folder else "the project has no checkout"
    name = shlex.quote(listed[-1]) if listed else "NAME"
    raise SettingsError(
        f"--editable has no folder to run: {cause}",
        f"Run `{COMMAND} patch edit {name}` first.",
    )


def _warn_of_uv(root: Path, outcome: Outcome, in_place: bool) -> None:
    from .._installers import uv

    if not uv.manages(root):
        return
    if in_place:
        report.warn(
            "`uv run` and `uv sync` would undo this install. Use `uv run --no-sync`."
        )
    elif outcome.installed.provenance and not (root / UV_PROJECT).exists():
        report.warn(
            "`uv run` and `uv sync` will replace this build with what uv's lock names. "
            f"Run `{COMMAND} init --uv`, and uv builds the pin itself."
        )
