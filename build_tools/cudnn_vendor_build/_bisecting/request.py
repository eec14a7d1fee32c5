"""What the user asked `bisect` for."""

import re
from enum import Enum
from typing import NamedTuple

from .._context import Context
from .._runs.steps import Job


class Varied(Enum):
    """What differs from one candidate to the next. The values are `run`'s flags."""

    FRONTEND = "--frontend"
    BACKEND = "--backend"
    DSL = "--dsl"


class Request(NamedTuple):
    """The command to run, and how to read its result."""

    job: Job
    varied: Varied
    # Only a failure whose output matches this counts.
    pattern: re.Pattern[str] | None
    is_metric: bool
    # These say where the project and the cache are, as the user gave them.
    project_flags: list[str]
    python: str | None

    @property
    def context(self) -> Context:
        """The context in which the command runs."""
        return self.job.context
