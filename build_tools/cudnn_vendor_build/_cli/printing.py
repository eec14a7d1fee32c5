"""Print a command's result on standard output, and its error on standard error."""

import json
import os
import re
import sys
import traceback

from .._commands._front import Output
from .._system import report
from .._system.errors import CudnnVendorError

# The line of a finding starts with its status.
_STATUS = r"(?m)^(ok|note|problem|not-run)(?= )"


def print_output(output: Output, *, as_json: bool) -> None:
    """Print a result in the form that its reader wants."""
    if as_json:
        text = json.dumps(_redacted(output.data), indent=2)
    elif output.exact and not sys.stdout.isatty():
        text = output.text
    else:
        text = re.sub(_STATUS, _coloured, report.safe(output.text))
    if not text:
        return
    try:
        print(text, flush=True)
    except BrokenPipeError:
        # `| head` has had enough. Python would fail again when it flushes at exit.
        nowhere = os.open(os.devnull, os.O_WRONLY)
        os.dup2(nowhere, sys.stdout.fileno())


def print_error(error: CudnnVendorError) -> None:
    """Print an error's cause and its remedy."""
    print(f"{report.coloured('error', sys.stderr)}: {error}", file=sys.stderr)


def print_traceback(error: Exception) -> None:
    """Print where an error came from, with no credentials."""
    text = "".join(traceback.format_exception(error))
    print(report.safe(text), file=sys.stderr)


def allow_any_path() -> None:
    """Let standard output take a path that is not valid UTF-8."""
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="surrogateescape")


def _coloured(status: re.Match[str]) -> str:
    return report.coloured(status[0], sys.stdout)


def _redacted(value: object) -> object:
    """Return a value as JSON data, with no credentials."""
    if hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, dict):
        return {key: _redacted(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_redacted(item) for item in value]
    if isinstance(value, bytes):  # A file's content has to stay as it is.
        return os.fsdecode(value)
    if isinstance(value, (str, os.PathLike)):
        return report.redact(os.fspath(value))
    return value
