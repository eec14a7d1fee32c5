"""The one place that runs other programs: argument lists, a log, and no survivors."""

import math
import os
import re
import select
import shlex
import signal
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from . import process_tree, report
from .transcript import Transcript, without_colours

Command = Sequence[str | os.PathLike[str]]

# This is the status that a shell gives a command which it cannot find.
_CANNOT_START = 127
_LONGEST_QUOTED_LINE = 400
_CHUNK_BYTES = 1 << 16
# A pipe holds at most a megabyte.
_CHUNKS_IN_A_PIPE = 16
_SECONDS_TO_STOP = 2
_SECONDS_TO_CLEAN_UP = 15
_POLL_SECONDS = 0.02
# Every process of a user's command inherits this, which is how a daemon is found.
_FAMILY_VARIABLE = "_CUDNN_VENDOR_COMMAND"

# ninja starts a line with [3/40], and make with [ 12%].
_PROGRESS = r"\[[ \d/%]+\]"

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


class Ending(NamedTuple):
    """How a user's command ended. Its output is known only if it was logged."""

    result: Result  # with only the end of the output
    seconds: float
    timed_out: bool
    last_line: str  # of standard output


class CannotStartError(Exception):
    """The system would not start a user's command."""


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
) -> Result:
    """Run a slow program, showing progress. Whatever ends us ends it and its children.

    It is killed if it is silent for `seconds`. Its output also goes to `log`.
    """
    heading = f"$ {pasteable(command)}"
    report.detail(heading)
    try:
        child = subprocess.Popen(
            command,
            env=env,
            cwd=cwd,
            start_new_session=True,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
    except OSError as error:
        return Result(_CANNOT_START, b"", str(error))

    output = []
    with child, _guarded(child), _open_log(log) as log_file:
        print(report.redact(heading), file=log_file)
        for line in map(report.redact, _lines_from(child, seconds)):
            output.append(line)
            print(line, file=log_file)
            report.detail(line)
        child.wait()
    return Result(child.returncode, "\n".join(output).encode())


def supervise(
    command: Command,
    *,
    env: Mapping[str, str],
    echo: TextIO,
    log: Path | None = None,
    timeout: float | None = None,
) -> Ending:
    """Run a user's command, whose output goes to `echo`, and also to `log`.

    With no log it gets our own streams, so a debugger works. After `timeout` seconds
    it is stopped, with all that it has started. On Ctrl-C it gets time to clean up.
    """
    report.detail(f"$ {pasteable(command)}")
    family = os.urandom(8).hex()
    with _open_log(log) as log_file:
        transcript = Transcript(log_file, echo)
        started = time.monotonic()
        child = _start(command, {**env, _FAMILY_VARIABLE: family}, echo, log)
        running = _Supervised(child, f"{_FAMILY_VARIABLE}={family}", transcript)
        with child, _guarded(child):
            try:
                is_in_time = running.wait(timeout)
                seconds = time.monotonic() - started
                if not is_in_time:
                    running.stop()
            except KeyboardInterrupt as interrupt:
                # The front raises this for SIGTERM too, with the signal's number.
                running.interrupt(
                    interrupt.args[0] if interrupt.args else signal.SIGINT
                )
                raise
            finally:
                running.finish()
    result = Result(child.returncode, transcript.end.encode())
    return Ending(result, seconds, not is_in_time, transcript.last_line)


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


def _start(
    command: Command, env: Mapping[str, str], echo: TextIO, log: Path | None
) -> subprocess.Popen[bytes]:
    streams: dict[str, Any] = {"stdout": echo}
    if log:
        streams = {
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
        }
    try:
        return subprocess.Popen(command, env=env, start_new_session=True, **streams)
    except OSError as error:
        raise CannotStartError(error) from None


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
            for line in map(without_colours, lines):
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
        yield without_colours(unfinished_line)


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
    process_tree.send(process_tree.in_session(child.pid), signal.SIGKILL)


class _Supervised:
    """A user's command that is running, with all that it has started."""

    def __init__(
        self, child: subprocess.Popen[bytes], variable: str, transcript: Transcript
    ) -> None:
        self._child = child
        self._variable = variable
        self._transcript = transcript
        self._pipes = [pipe for pipe in (child.stdout, child.stderr) if pipe]

    def wait(self, seconds: float | None) -> bool:
        """Pass the output on until the command ends. Return whether it did in time."""
        deadline = time.monotonic() + (math.inf if seconds is None else seconds)
        while self._child.poll() is None:
            if time.monotonic() >= deadline:
                return False
            report.tick()
            if self._pipes:
                self._read(_POLL_SECONDS)
            else:
                with suppress(subprocess.TimeoutExpired):
                    self._child.wait(None if seconds is None else _POLL_SECONDS)
        return True

    def interrupt(self, number: int) -> None:
        """Pass our signal on, and give the command time to end. A second ends it."""
        with suppress(OSError, KeyboardInterrupt):
            os.killpg(self._child.pid, number)
            self.wait(_SECONDS_TO_CLEAN_UP)
        self.stop()

    def stop(self) -> None:
        """End the command and all that it has started, by force if need be."""
        # They are listed first, since a process whose parent has died is hard to trace.
        pids = process_tree.started_by(self._child.pid, self._variable)
        try:
            process_tree.send(pids, signal.SIGTERM)
            self.wait(_SECONDS_TO_STOP)
        finally:
            pids |= process_tree.started_by(self._child.pid, self._variable)
            process_tree.send(pids, signal.SIGKILL)
        self._child.wait()

    def finish(self) -> None:
        """Take the rest of the output, and end what lingers in the session.

        A `tee` needs a moment. A daemon, such as sccache, has left the session.
        """
        deadline = time.monotonic() + _SECONDS_TO_STOP
        while time.monotonic() < deadline and process_tree.in_session(self._child.pid):
            self._read(_POLL_SECONDS)
        process_tree.send(process_tree.in_session(self._child.pid), signal.SIGKILL)
        for _ in range(_CHUNKS_IN_A_PIPE):
            self._read(0)
        self._transcript.finish()

    def _read(self, seconds: float) -> None:
        ready, _, _ = select.select(self._pipes, [], [], seconds)
        for pipe in ready:
            if chunk := os.read(pipe.fileno(), _CHUNK_BYTES):
                self._transcript.add(chunk, is_stdout=pipe is self._child.stdout)
            else:
                self._pipes.remove(pipe)
