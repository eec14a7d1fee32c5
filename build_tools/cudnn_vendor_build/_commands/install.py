"""`install`: put the pinned frontend into an environment, unless it is there."""

import time
from argparse import Namespace
from pathlib import Path

from cudnn_vendor._checkouts import UV_PROJECT

from .._context import Context
from .._formats.records import Editable
from .._installing import ensure
from .._installing.ensure import InstallResult, Options
from .._pin import resolve, trees
from .._pin.checkouts import Checkout
from .._system import interpreter, report
from .._system.errors import COMMAND
from ._front import Output, settings_of


def run(
    context: Context, options: Options, *, init: bool, editable: bool
) -> InstallResult:
    """Install the pin. `editable` asks for an editable install."""
    if editable:
        return _install_editable(context, options, init=init)
    return _install_copy(context, options, init=init)


def main(arguments: Namespace) -> Output:
    """Run `install` from the command line."""
    settings = settings_of(arguments)
    if arguments.python is None:
        interpreter.warn_if_another_is_active()
    python = interpreter.target(arguments.python, settings.root, required=True)
    context = Context(settings, python)
    options = Options(
        force=arguments.force, private=arguments.private, no_deps=arguments.no_deps
    )
    result = run(context, options, init=arguments.init, editable=arguments.editable)
    return _output(result)


def _install_copy(context: Context, options: Options, *, init: bool) -> InstallResult:
    pin = resolve.resolve(context, init=init)
    result = ensure.run(context, pin, options)

    is_our_build = result.installed.provenance is not None
    if result.changed and is_our_build and _is_synced_by_uv(context, options):
        _warn_unless_uv_builds_the_pin(context.settings.root)
    return result


def _install_editable(
    context: Context, options: Options, *, init: bool
) -> InstallResult:
    # An idle install that is not editable is spared this import.
    from .._patch_queue import editable_source

    # This comes before any file is read, so that an edit during the build counts.
    started_ns = time.time_ns()
    pin = resolve.resolve(context, init=init)
    pin, folder = editable_source.prepare(context, pin)
    native_digest = trees.digest_outside_package(Checkout(folder, context.cache).tree)
    record = Editable(str(folder), started_ns, native_digest)
    result = ensure.run(context, pin, options._replace(editable=record))

    if _is_synced_by_uv(context, options):
        report.warn(
            "`uv run` and `uv sync` would undo this install. Use `uv run --no-sync`."
        )
    return result


def _is_synced_by_uv(context: Context, options: Options) -> bool:
    """Return whether `uv sync` decides what stays in the folder that we install to."""
    if options.private or not context.python.is_from_uv():
        return False
    from .._installers import uv  # An idle install is spared this import.

    return uv.manages(context.settings.root)


def _warn_unless_uv_builds_the_pin(root: Path) -> None:
    if not (root / UV_PROJECT).exists():
        report.warn(
            "`uv run` and `uv sync` will replace this build with what uv's lock names. "
            f"Run `{COMMAND} init --uv`, and uv builds the pin itself."
        )


def _output(result: InstallResult) -> Output:
    installed = result.installed
    verb = "Installed" if result.changed else "Already installed:"
    text = f"{verb} cuDNN frontend {installed.version} in {installed.folder}"
    if installed.editable:
        text += f", to run {installed.editable.folder}"
    data = {
        "version": installed.version,
        "path": installed.folder,
        "changed": result.changed,
    }
    return Output(data, text)
