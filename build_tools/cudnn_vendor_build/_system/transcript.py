"""Pass a program's output on to a log and to the user, keeping only its end."""

import re
from typing import TextIO

from . import report

_KEPT_CHARACTERS = 1 << 16
# A longer line is passed on in pieces.
_LONGEST_LINE_BYTES = 1 << 20
_COLOUR_CODE = rb"\x1b\[[0-9;]*[mK]"


class Transcript:
    """Standard output and standard error, merged line by line."""

    def __init__(self, *copies: TextIO) -> None:
        self._copies = copies
        self._unfinished = {True: b"", False: b""}  # by whether it is standard output
        self.end = ""
        self.last_line = ""  # of standard output, and not blank

    def add(self, chunk: bytes, *, is_stdout: bool) -> None:
        """Take some more of one stream."""
        data = self._unfinished[is_stdout] + chunk
        lines, newline, rest = data.rpartition(b"\n")
        if len(rest) > _LONGEST_LINE_BYTES:
            self._unfinished[is_stdout] = b""
            self._pass_on(data, is_stdout)
        else:
            self._unfinished[is_stdout] = rest
            self._pass_on(lines + newline, is_stdout)

    def finish(self) -> None:
        """Pass on each stream's last line, if that has no end."""
        for is_stdout in (True, False):
            if self._unfinished[is_stdout]:
                self.add(b"\n", is_stdout=is_stdout)

    def _pass_on(self, data: bytes, is_stdout: bool) -> None:
        text = report.redact(without_colours(data))
        for copy in self._copies:
            copy.write(text)
            copy.flush()
        self.end = (self.end + text)[-_KEPT_CHARACTERS:]
        if is_stdout and text.strip():
            # A progress bar ends its lines with a carriage return alone.
            self.last_line = text.rstrip().rpartition("\n")[2].rpartition("\r")[2]


def without_colours(data: bytes) -> str:
    """Decode output, and drop the colours that CLICOLOR_FORCE brings even to a pipe."""
    return re.sub(_COLOUR_CODE, b"", data).decode("utf-8", "replace")
