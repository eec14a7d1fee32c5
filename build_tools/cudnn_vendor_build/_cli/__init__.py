"""The command: parse, run one subcommand, print its result, and render errors."""

from __future__ import annotations

import json
import os
import re
import signal
import sys
from collections.abc import Sequence
from types import FrameType

from .._system import report
from .._system.console import Console, coloured
from .._system.errors import CudnnVendorError, failing_as
from . import commands, parser


class _Terminated(KeyboardInterrupt):
    pass


def _terminate(number: int, frame: FrameType | None) -> None:
    raise _Terminated  # so that SIGTERM cleans up as Ctrl-C does


def main(argv: Sequence[str] | None = None) -> int:
    arguments = parser.build().parse_args(argv)
    level = (
        report.DEBUG if arguments.verbose else report.WARNING if arguments.quiet else report.INFO
    )
    console = Console(level)
    signal.signal(signal.SIGTERM, _terminate)
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="surrogateescape")  # a path need not be valid UTF-8
    handler, kind = commands.TABLE[arguments.command]
    try:
        with report.reporting_to(console), failing_as(kind):
            output = handler(arguments)
    except KeyboardInterrupt as stop:
        console.clear()
        print("interrupted", file=sys.stderr)
        return 128 + (signal.SIGTERM if isinstance(stop, _Terminated) else signal.SIGINT)
    except Exception as error:
        console.clear()
        output = _render(error, kind, arguments.verbose)
    console.clear()
    if arguments.json:
        text = json.dumps(_redacted(output.data), indent=2)
    elif output.exact and not sys.stdout.isatty():
        text = output.text
    else:
        status = r"(?m)^(ok|note|problem|not-run)(?= )"
        text = re.sub(status, lambda word: coloured(word[0], sys.stdout), report.safe(output.text))
    try:
        if text:
            print(text, flush=True)
    except BrokenPipeError:  # `| head` has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return output.code


def _render(error: Exception, kind: type[CudnnVendorError], verbose: bool) -> commands.Output:
    if verbose:
        import traceback

        print(report.safe("".join(traceback.format_exception(error))), file=sys.stderr)
    if not isinstance(error, CudnnVendorError):
        remedy = (
            "This is a bug in cudnn-vendor. Run the command with -v, and report what it prints."
        )
        if isinstance(error, ModuleNotFoundError):
            remedy = "Install cudnn-vendor again, with its requirements."
        error = kind(f"unexpected {type(error).__name__}: {error}", remedy)
    print(f"{coloured('error', sys.stderr)}: {error}", file=sys.stderr)
    facts = {"cause": error.cause, "remedy": error.remedy, "exit_code": error.exit_code}
    return commands.Output({"error": facts}, "", error.exit_code)


def _redacted(value: object) -> object:
    """The value as JSON data, with no credentials."""
    if hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, dict):
        return {key: _redacted(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_redacted(item) for item in value]
    return report.redact(os.fspath(value)) if isinstance(value, (str, os.PathLike)) else value
