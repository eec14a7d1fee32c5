"""The one place that runs other programs: argument lists, a log, and no survivors."""

import os
import re
import select
import shlex
import signal
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from . import report

Command = Sequence[str | os.PathLike[str]]

# This is the status that a shell gives a command which it cannot find.
_CANNOT_START = 127
_LONGEST_QUOTED_LINE = 400
_CHUNK_BYTES = 1 << 16
_SECONDS_TO_STOP = 2

# ninja starts a line with [3/40], and make with [ 12%].
_PROGRESS = r"\[[ \d/%]+\]"
_COLOUR_CODE = rb"\x1b\[[0-9;]*[mK]"

# If we are killed outright, the shell's input closes with no line sent. It then
# stops the process group that is its argument.
_WATCHDOG = 'read line || kill -TERM "-$0"'


class Result(NamedTuple):
    """How a program ended, and what it printed."""

    code: int
    data: bytes  # standard output; after `run`, standard error too
    errors: str = ""

    @property
    def text(self) -> str:
        """The output, decoded."""
        return self.data.decode("utf-8", "replace")

    def tail(self, lines: int = 8) -> str:
        """Return the end of the output, indented for an error message."""
        output = self.text + self.errors
        not_blank = [line for line in output.splitlines() if line.strip()]
        last = not_blank[-lines:]
        return "".join(f"\n  | {line[:_LONGEST_QUOTED_LINE]}" for line in last)

    def ending(self) -> str:
        """Say how the program ended, as the rest of a sentence."""
        if self.code < 0:
            number = -self.code
            return f"was killed by signal {number} ({signal.strsignal(number)})"
        return f"exited with status {self.code}"


def ask(
    command: Command, *, env: Mapping[str, str] | None = None, stdin: bytes = b""
) -> Result:
    """Run a quick program for its output.

    It keeps our terminal, so git can ask for a password.
    """
    report.detail(f"$ {pasteable(command)}")
    try:
        done = subprocess.run(command, input=stdin, capture_output=True, env=env)
    except OSError as error:
        return Result(_CANNOT_START, b"", str(error))
    return Result(done.returncode, done.stdout, done.stderr.decode("utf-8", "replace"))


def run(
    command: Command,
    *,
    env: Mapping[str, str] | None = None,
    cwd: str | os.PathLike[str] | None = None,
    log: Path | None = None,
    seconds: int | None = None,
    echo: TextIO | None = None,
) -> Result:
    """Run a slow program, showing progress. Whatever ends us ends it and its children.

    It is killed if it is silent for `seconds`. Its output also goes to `log` and to
    `echo`. With `echo` and no `log`, it gets our own streams, and we read nothing.
    """
    heading = f"$ {pasteable(command)}"
    report.detail(heading)
    try:
        child = subprocess.Popen(
            command, env=env, cwd=cwd, start_new_session=True, **_streams(log, echo)
        )
    except OSError as error:
        return Result(_CANNOT_START, b"", str(error))

    output = []
    with child, _guarded(child), _open_log(log) as log_file:
        print(report.redact(heading), file=log_file)
        for line in map(report.redact, _lines_from(child, seconds)):
            output.append(line)
            print(line, file=log_file)
            if echo:
                print(line, file=echo, flush=True)
            else:
                report.detail(line)
        child.wait()
    return Result(child.returncode, "\n".join(output).encode())


def pasteable(command: Command) -> str:
    """Return a command, quoted for a shell."""
    return shlex.join(os.fspath(word) for word in command)


def environment(**changes: str | None) -> dict[str, str]:
    """Return our environment, with changes. None removes a variable."""
    env = dict(os.environ)
    if "pip-build-env-" in env.get("PYTHONPATH", ""):
        # pip's build isolation would follow us into every Python that we start.
        del env["PYTHONPATH"]
        env.pop("PYTHONNOUSERSITE", None)
    for name, value in changes.items():
        if value is None:
            env.pop(name, None)
        else:
            env[name] = value
    return env


def _streams(log: Path | None, echo: TextIO | None) -> dict[str, Any]:
    if echo and not log:
        return {"stdout": echo}
    return {
        "stdin": subprocess.DEVNULL,
        "stdout": subprocess.PIPE,
        "stderr": subprocess.STDOUT,
    }


def _open_log(log: Path | None) -> TextIO:
    """Open the log so that each line is written at once."""
    return open(log or os.devnull, "a", buffering=1, encoding="utf-8", errors="replace")


def _lines_from(child: subprocess.Popen[bytes], patience: int | None) -> Iterator[str]:
    """Yield the child's output. It is killed after `patience` seconds of silence."""
    if not child.stdout:
        return
    unfinished_line = b""
    progress = ""
    silent_seconds = 0
    while True:
        has_output, _, _ = select.select([child.stdout], [], [], 1)
        if has_output:
            chunk = os.read(child.stdout.fileno(), _CHUNK_BYTES)
            if not chunk:
                break
            silent_seconds = 0
            *lines, unfinished_line = (unfinished_line + chunk).split(b"\n")
            for line in map(_without_colours, lines):
                if re.match(_PROGRESS, line):
                    progress = line
                yield line
        elif child.poll() is not None:
            # It has ended, but a daemon that it started, such as sccache, has the pipe.
            break
        else:
            silent_seconds += 1
            if silent_seconds == patience:
                yield f"no answer for {patience} s"
                _kill_session(child)
        report.tick(progress)
    if unfinished_line:
        yield _without_colours(unfinished_line)


def _without_colours(line: bytes) -> str:
    """Decode a line, and drop the colours that CLICOLOR_FORCE brings even to a pipe."""
    return re.sub(_COLOUR_CODE, b"", line).decode("utf-8", "replace")


@contextmanager
def _guarded(child: subprocess.Popen[bytes]) -> Iterator[None]:
    """Stop the child if the block fails, or if we are killed during it."""
    try:
        with subprocess.Popen(
            ["/bin/sh", "-c", _WATCHDOG, str(child.pid)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        ) as watchdog:
            yield
            watchdog.communicate(b"\n")
    except BaseException:
        _kill_session(child)
        raise


def _kill_session(child: subprocess.Popen[bytes]) -> None:
    with suppress(OSError, subprocess.TimeoutExpired):
        os.killpg(child.pid, signal.SIGTERM)
        child.wait(_SECONDS_TO_STOP)
    # ninja gives each compiler its own process group, but they stay in the session.
    all_pids = [int(name) for name in os.listdir("/proc") if name.isdigit()]
    for pid in all_pids:
        with suppress(OSError):
            if os.getsid(pid) == child.pid:
                os.kill(pid, signal.SIGKILL)
