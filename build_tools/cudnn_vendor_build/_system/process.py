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


class Result(NamedTuple):
    code: int
    data: bytes  # standard output; after `run`, standard error too
    errors: str = ""

    @property
    def text(self) -> str:
        return self.data.decode("utf-8", "replace")

    def tail(self, lines: int = 8) -> str:
        """The end of the output, indented for an error message."""
        kept = [
            line for line in (self.text + self.errors).splitlines() if line.strip()
        ][-lines:]
        return "".join(f"\n  | {line[:400]}" for line in kept)

    def ending(self) -> str:
        """How the program ended, as the rest of a sentence."""
        if self.code < 0:
            return f"was killed by signal {-self.code} ({signal.strsignal(-self.code)})"
        return f"exited with status {self.code}"


def pasteable(command: Command) -> str:
    """A command, quoted for a shell."""
    return shlex.join(os.fspath(word) for word in command)


def environment(**changes: str | None) -> dict[str, str]:
    """Our environment, with changes; None removes a variable."""
    env = dict(os.environ)
    if "pip-build-env-" in env.get("PYTHONPATH", ""):
        # pip's build isolation would follow us into every Python that we start.
        del env["PYTHONPATH"]
        env.pop("PYTHONNOUSERSITE", None)
    return {
        name: value for name, value in {**env, **changes}.items() if value is not None
    }


def ask(
    command: Command, *, env: Mapping[str, str] | None = None, stdin: bytes = b""
) -> Result:
    """Run a quick program for its output. It keeps our terminal, so git can ask for a password."""
    report.detail(f"$ {pasteable(command)}")
    try:
        done = subprocess.run(command, input=stdin, capture_output=True, env=env)
    except OSError as error:
        return Result(127, b"", str(error))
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
    """Run a slow program, showing progress. Whatever ends us ends it and its children too.

    Its output also goes to `echo`. With that and no `log`, it gets our own streams.
    """
    report.detail(f"$ {pasteable(command)}")
    piped = {
        "stdin": subprocess.DEVNULL,
        "stdout": subprocess.PIPE,
        "stderr": subprocess.STDOUT,
    }
    streams: Mapping[str, Any] = {"stdout": echo} if echo and not log else piped
    try:
        child = subprocess.Popen(
            command, env=env, cwd=cwd, start_new_session=True, **streams
        )
    except OSError as error:
        return Result(127, b"", str(error))
    output = []
    with (
        child,
        _guarded(child),
        open(log or os.devnull, "a", 1, "utf-8", "replace") as file,
    ):
        print(report.redact(f"$ {pasteable(command)}"), file=file)
        for line in map(report.redact, _lines(child, seconds) if child.stdout else ()):
            output.append(line)
            print(line, file=file)
            print(line, file=echo, flush=True) if echo else report.detail(line)
        child.wait()
    return Result(child.returncode, "\n".join(output).encode())


def _lines(child: subprocess.Popen[bytes], patience: int | None) -> Iterator[str]:
    """Yield the child's output. It is killed after `patience` seconds of silence."""
    assert child.stdout
    pending, progress, silent = b"", "", 0
    while True:
        if select.select([child.stdout], [], [], 1)[0]:
            if not (chunk := os.read(child.stdout.fileno(), 1 << 16)):
                break
            silent = 0
            *lines, pending = (pending + chunk).split(b"\n")
            for line in map(_plain, lines):
                progress = line if re.match(r"\[[ \d/%]+\]", line) else progress
                yield line
        elif (
            child.poll() is not None
        ):  # a daemon that it started, such as sccache, has the pipe
            break
        elif (silent := silent + 1) == patience:
            yield f"no answer for {patience} s"
            _kill_session(child)
        report.tick(progress)
    if pending:
        yield _plain(pending)


def _plain(line: bytes) -> str:
    """Without the colours that CLICOLOR_FORCE brings even to a pipe."""
    return re.sub(rb"\x1b\[[0-9;]*[mK]", b"", line).decode("utf-8", "replace")


@contextmanager
def _guarded(child: subprocess.Popen[bytes]) -> Iterator[None]:
    try:
        # If we are killed outright, the pipe closes with no line sent, and the shell stops the job.
        with subprocess.Popen(
            ["/bin/sh", "-c", 'read line || kill -TERM "-$0"', str(child.pid)],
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
        child.wait(2)
    # ninja gives each compiler a process group of its own, but they stay in the session.
    for name in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError):
            if os.getsid(int(name)) == child.pid:
                os.kill(int(name), signal.SIGKILL)
