"""`bisect`: find the release, the commit or the backend at which a result changes."""

import shlex
from argparse import Namespace

from .._runs import bisection, table
from .._runs.bisection import Found
from .._runs.steps import Job
from ._front import Output, context_of


def main(arguments: Namespace) -> Output:
    flags = _flags_to_repeat(arguments)
    job = Job(context_of(arguments), arguments.words, arguments.timeout, arguments.json)
    found, advice = bisection.run(
        job, arguments.old, arguments.new, flags, of_backend=arguments.backend
    )
    runs = table.as_data(found.runs.values())
    data = {"before": found.before, "after": found.after, "runs": runs}
    return Output(data, "\n\n".join([_text(found, job), *advice]))


def _flags_to_repeat(arguments: Namespace) -> list[str]:
    given = {
        "root": arguments.root,
        "cache-dir": arguments.cache_dir,
        "python": arguments.python,
    }
    return [f"--{name}={value}" for name, value in given.items() if value]


def _text(found: Found, job: Job) -> str:
    """Text for a bug report."""
    was, now = ("fails", "passes") if found.is_fix else ("passes", "fails")
    failing = found.before if found.is_fix else found.after
    lines = [f"The command {was} with {found.before}, and {now} with {found.after}."]
    if found.skipped:
        skipped = ", ".join(sorted(found.skipped))
        lines.append(f"These lie between, and could not be tried: {skipped}")
    lines.append(f"Command: {shlex.join(job.command)}")
    lines.append(f"Python {job.context.python.version}, {job.context.python.machine}")
    output = f"Its output with {failing} ends:{found.runs[failing].tail}"
    return "\n\n".join(["\n".join(lines), table.as_text(found.runs.values()), output])
