"""Run the child process that imports the frontend and plans a graph, and gather what it says."""

import json
from typing import Any, NamedTuple

import packaging
import tomlkit

from .._project import shim_joiner
from .._settings import Settings
from .._system import interpreter, process
from .._system.interpreter import Interpreter

_SECONDS = 300
_MARK = "cudnn-vendor:"


class Probe(NamedTuple):
    facts: dict[str, Any]  # all that it reported before it ended
    result: process.Result  # with the rest of its output


def run(settings: Settings, python: Interpreter, *options: str) -> Probe:
    """The options are "gpu", to run graphs too, and "torch", to import that first."""
    source = str(settings.source) if settings.source else None
    env = process.environment(
        CUDNN_VENDOR_ROOT=str(settings.root), CUDNN_VENDOR_SOURCE=source
    )
    script = interpreter.PROBES / "inspection.py"
    lent = [*packaging.__path__, *tomlkit.__path__, str(shim_joiner.PACKAGE)]
    arguments = [*lent, str(settings.root), *options]
    result = process.run(
        [python.executable, "-B", script, *arguments], env=env, seconds=_SECONDS
    )
    facts: dict[str, Any] = {}
    others = []
    for line in result.text.splitlines():
        if line.startswith(_MARK):
            facts.update(json.loads(line.removeprefix(_MARK)))
        elif line and not line.startswith("Extension modules:"):
            others.append(line)
    return Probe(facts, result._replace(data="\n".join(others).encode()))
