"""The command: parse, run one subcommand, print its result, and render errors."""

import gc
import importlib
import json
import logging
import os
import re
import signal
import sys
import traceback
from collections.abc import Sequence
from types import FrameType

from .._commands._front import Output
from .._system import errors, report
from .._system.errors import CudnnVendorError, SourceError, failing_as
from . import parser

# What a failure of the file system counts as. For any other command, it is a SourceError.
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


def _terminate(number: int, frame: FrameType | None) -> None:
    raise KeyboardInterrupt(number)  # so that SIGTERM cleans up as Ctrl-C does


def main(argv: Sequence[str] | None = None) -> int:
    gc.freeze()  # rescanning what was imported, at exit above all, is a tenth of an idle install
    arguments = parser.parse(sys.argv[1:] if argv is None else argv)
    level = logging.WARNING if arguments.quiet else logging.INFO
    signal.signal(signal.SIGTERM, _terminate)
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(
            errors="surrogateescape"
        )  # a path need not be valid UTF-8
    kind = _ERRORS.get(name := arguments.command.split()[0], SourceError)
    try:
        with (
            report.on_console(logging.DEBUG if arguments.verbose else level),
            failing_as(kind),
        ):
            # Only the command that runs is imported.
            command = importlib.import_module(f".._commands.{name}", __name__)
            output: Output = command.main(arguments)
    except KeyboardInterrupt as stop:
        print("interrupted", file=sys.stderr)
        return 128 + int(stop.args[0] if stop.args else signal.SIGINT)
    except Exception as error:
        output = _render(error, kind, arguments.verbose)
    if arguments.json:
        text = json.dumps(_redacted(output.data), indent=2)
    elif output.exact and not sys.stdout.isatty():
        text = output.text
    else:
        status = re.compile(r"(?m)^(ok|note|problem|not-run)(?= )")
        text = status.sub(
            lambda it: report.coloured(it[0], sys.stdout), report.safe(output.text)
        )
    try:
        if text:
            print(text, flush=True)
    except BrokenPipeError:  # `| head` has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return output.code


def _render(error: Exception, kind: type[CudnnVendorError], verbose: bool) -> Output:
    if verbose:
        print(report.safe("".join(traceback.format_exception(error))), file=sys.stderr)
    if not isinstance(error, CudnnVendorError):
        remedy = "This is a bug in cudnn-vendor. Run the command with -v, and report the output."
        if isinstance(error, ModuleNotFoundError):
            remedy = "Install cudnn-vendor again, with its requirements."
        error = kind(f"unexpected {type(error).__name__}: {error}", remedy)
    print(f"{report.coloured('error', sys.stderr)}: {error}", file=sys.stderr)
    facts = {"cause": error.cause, "remedy": error.remedy, "exit_code": error.exit_code}
    return Output({"error": facts}, "", error.exit_code)


def _redacted(value: object) -> object:
    """The value as JSON data, with no credentials."""
    if hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, dict):
        return {key: _redacted(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_redacted(item) for item in value]
    return (
        report.redact(os.fspath(value))
        if isinstance(value, (str, os.PathLike))
        else value
    )
