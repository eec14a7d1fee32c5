"""The command: parse the arguments, run one subcommand, and print its result."""

import gc
import importlib
import logging
import signal
import sys
from argparse import Namespace
from collections.abc import Sequence
from types import FrameType

from .._commands._front import Output
from .._system import errors, report
from .._system.errors import CudnnVendorError, failing_as
from . import parser, printing

# What a failure of the file system counts as. In other commands, it is a SourceError.
_ERRORS: dict[str, type[CudnnVendorError]] = {
    "init": errors.SettingsError,
    "cache": errors.SettingsError,
    "wheel": errors.BuildError,
    "release": errors.BuildError,
    "install": errors.InstallError,
    "run": errors.ToolchainError,
    "bisect": errors.ToolchainError,
    "doctor": CudnnVendorError,
    "verify": CudnnVendorError,
}

# A shell adds a signal's number to this, for the status of a program that it ended.
_SIGNALLED = 128


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit code."""
    # Rescanning what was imported, at exit above all, is a tenth of an idle install.
    gc.freeze()
    arguments = parser.parse(sys.argv[1:] if argv is None else argv)
    signal.signal(signal.SIGTERM, _interrupt)
    printing.allow_any_path()
    try:
        output = _run(arguments)
    except KeyboardInterrupt as interrupt:
        print("interrupted", file=sys.stderr)
        number = interrupt.args[0] if interrupt.args else signal.SIGINT
        return _SIGNALLED + int(number)
    printing.print_output(output, as_json=arguments.json)
    return output.code


def _run(arguments: Namespace) -> Output:
    """Run the subcommand. If it fails, print the error, and return it as the result."""
    # `patch save` is in the module `patch`.
    name = arguments.command.split()[0]
    kind = _ERRORS.get(name, errors.SourceError)
    try:
        with report.on_console(_log_level(arguments)), failing_as(kind):
            # Only the command that runs is imported.
            command = importlib.import_module(f".._commands.{name}", __name__)
            output: Output = command.main(arguments)
            return output
    except Exception as error:
        if arguments.verbose:
            printing.print_traceback(error)
        ours = _as_our_error(error, kind)
        printing.print_error(ours)
        return _error_output(ours)


def _log_level(arguments: Namespace) -> int:
    if arguments.verbose:
        return logging.DEBUG
    if arguments.quiet:
        return logging.WARNING
    return logging.INFO


def _as_our_error(error: Exception, kind: type[CudnnVendorError]) -> CudnnVendorError:
    if isinstance(error, CudnnVendorError):
        return error
    cause = f"unexpected {type(error).__name__}: {error}"
    if isinstance(error, ModuleNotFoundError):
        return kind(cause, "Install cudnn-vendor again, with its requirements.")
    remedy = (
        "This is a bug in cudnn-vendor. Run the command with -v, and report the output."
    )
    return kind(cause, remedy)


def _error_output(error: CudnnVendorError) -> Output:
    facts = {"cause": error.cause, "remedy": error.remedy, "exit_code": error.exit_code}
    return Output({"error": facts}, text="", code=error.exit_code)


def _interrupt(number: int, frame: FrameType | None) -> None:
    """Make a signal clean up as Ctrl-C does."""
    raise KeyboardInterrupt(number)
