"""`install`, with what depends on the project: its edit folders, and its use of uv."""

import shlex
import time
from argparse import Namespace
from pathlib import Path

from cudnn_vendor._checkouts import PRIVATE, UV_PROJECT

from .._context import Context
from .._formats.records import Editable
from .._installing import ensure
from .._installing.ensure import Options, Outcome
from .._pin import resolve, trees
from .._pin.checkouts import Checkout
from .._pin.pins import ResolvedPin
from .._system import interpreter, report
from .._system.errors import COMMAND, SettingsError
from ._front import Output, settings_of


def run(context: Context, options: Options, *, init: bool, in_place: bool) -> Outcome:
    started = (
        time.time_ns()
    )  # before any file is read, so that an edit during the build counts
    pin = resolve.resolve(context, init=init)
    if in_place:
        pin, folder = _folder_to_run(context, pin)
        native = trees.native(Checkout(folder, context.cache).tree)
        options = options._replace(editable=Editable(str(folder), started, native))
    outcome = ensure.run(context, pin, options)
    if (
        (outcome.changed or in_place)
        and not options.private
        and context.python.is_from_uv()
    ):
        _warn_of_uv(context.settings.root, outcome, in_place)
    return outcome


def main(arguments: Namespace) -> Output:
    settings = settings_of(arguments)
    python = interpreter.target(arguments.python, settings.root, required=True)
    options = Options(arguments.force, arguments.private, arguments.no_deps)
    found, changed = run(
        Context(settings, python),
        options,
        init=arguments.init,
        in_place=arguments.editable,
    )
    verb = "Installed" if changed else "Already installed:"
    text = f"{verb} cuDNN frontend {found.version} in {found.folder}"
    if found.editable:
        text += f", to run {found.editable.folder}"
    return Output(
        {"version": found.version, "path": found.folder, "changed": changed}, text
    )


def _folder_to_run(context: Context, pin: ResolvedPin) -> tuple[ResolvedPin, Path]:
    """The edit folder of the last patch if that is open, and otherwise the checkout."""
    from .._patch_queue import edit_folders, edits
    from .._patch_queue.rebase import name_of
    from .._project import plans

    listed = list(map(name_of, context.settings.patches))
    folders = edit_folders.all_open(context)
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
        with plans.exclusive(context.settings.root):
            pin, files = edits.brought_up_to_date(pin, last[0])
            plans.commit(context.settings.root, plans.Plan(files))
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
