"""Run the tool without waiting for Python to start and to import it."""

import atexit
import json
import os
import subprocess
import sys
import tempfile
import threading
from functools import cache
from pathlib import Path

SERVER = Path(__file__).with_name("fork_server.py")
# Python and the dynamic loader read these as they start, which is too early for a fork.
READ_AT_START = ("PYTHON", "LD_", "LC_", "LANG", "TZ")
_idle = threading.Lock()


def run(command, cwd, env, usual_env):
    """Run `python -m ...` or `python SCRIPT ...`, where `python` is a venv's.

    Return None if only a new process can do it.
    """
    at_start = read_at_start(usual_env)
    if read_at_start(env) != at_start or not _idle.acquire(blocking=False):
        return None
    try:
        return _ask(_server(tuple(at_start.items())), command, cwd, env)
    finally:
        _idle.release()


def read_at_start(env):
    """Return the variables that a fork cannot be given new values for."""
    return {name: env[name] for name in env if name.startswith(READ_AT_START)}


@cache
def _server(variables):
    server = subprocess.Popen(
        [sys.executable, SERVER],
        env=dict(variables),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )
    atexit.register(server.communicate)
    return server


def _ask(server, command, cwd, env):
    with (
        tempfile.NamedTemporaryFile("r") as stdout,
        tempfile.NamedTemporaryFile("r") as stderr,
    ):
        request = {
            "command": command,
            "cwd": str(cwd),
            "env": env,
            "umask": _umask(),
            "stdout": stdout.name,
            "stderr": stderr.name,
        }
        print(json.dumps(request), file=server.stdin, flush=True)
        code = int(server.stdout.readline())
        return subprocess.CompletedProcess(command, code, stdout.read(), stderr.read())


def _umask():
    mask = os.umask(0o022)
    os.umask(mask)
    return mask
