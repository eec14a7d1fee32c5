"""Run the tree's own PEP 517 backend."""

import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from build import BuildBackendException, BuildException, ProjectBuilder

from .._formats.wheel_reader import Wheel
from .._system import process


class BackendFailedError(Exception):
    """The backend made no wheel. `result` holds what it printed."""

    def __init__(self, result: process.Result) -> None:
        self.result = result


class StagedBuild(NamedTuple):
    """A staged copy of the source, and all that its backend is run with."""

    source: Path
    python: str
    env: dict[str, str]
    log: Path


def build_wheel(staged: StagedBuild) -> Wheel:
    """Build the wheel into a folder beside the source."""

    def run_hook(
        cmd: Sequence[str],
        cwd: str | None = None,
        extra_environ: Mapping[str, str] | None = None,
    ) -> None:
        env = {**staged.env, **(extra_environ or {})}
        result = process.run(cmd, cwd=cwd, env=env, log=staged.log)
        if result.code:
            raise BackendFailedError(result)

    with warnings.catch_warnings():
        # The backend's advice is for the frontend's authors.
        warnings.simplefilter("ignore")
        try:
            builder = ProjectBuilder(staged.source, staged.python, run_hook)
            path = builder.build("wheel", staged.source.with_name("wheel"))
        except (BuildBackendException, BuildException) as error:
            # `build` wraps whatever `run_hook` raises.
            wrapped = getattr(error, "exception", None)
            if isinstance(wrapped, BackendFailedError):
                raise wrapped from None
            result = process.Result(1, b"", f"BuildError: {error}")
            raise BackendFailedError(result) from error
    return Wheel(Path(path))
