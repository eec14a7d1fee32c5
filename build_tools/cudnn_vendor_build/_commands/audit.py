"""Check a project's code against every frontend in its range.

It runs none of that code, and changes nothing in the project.
"""

from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from .._analysis import api_tables
from .._auditing import analysis, files, findings, promises
from .._auditing.api import Api
from .._auditing.findings import CodeFinding, Floor
from .._auditing.promises import Promise
from ._front import Output, context_of

_NEVER_SEEN = (
    findings.NEVER_SEEN_IN_CODE,
    "keywords that the frontend takes with **kwargs, any change of behaviour, and C++",
)


def main(arguments: Namespace) -> Output:
    """Find the code and the range, read both, and report where they disagree."""
    context = context_of(arguments)
    paths = [Path(path).resolve() for path in arguments.paths]
    paths = paths or [context.settings.root]
    audited = files.of_paths(paths)
    promise = promises.of_project(context, arguments.frontend, arguments.backend)

    api = Api([api_tables.of_release(context, each) for each in promise.releases])
    code = analysis.of_files(paths, audited, api)

    problems, floor = findings.unguarded(code, api, promise)
    notes = [
        *findings.dead_gates(code, promise),
        *findings.private_names(code, api, promise),
    ]
    unseen = [*findings.unseen_in_code(code), *findings.unseen_in_releases(api)]
    data = {
        "ok": not problems,
        "floor": floor.version,
        "findings": [*problems, *notes, *unseen],
    }
    lines = [
        *(line for finding in (*problems, *notes) for line in _lines(finding)),
        "",
        _summary(promise, api, len(audited), problems),
        _floor(floor),
        "Not seen:",
        *(f"  {_with_place(finding, finding.text)}" for finding in unseen),
        *(f"  {text}" for text in _NEVER_SEEN),
    ]
    return Output(data, "\n".join(lines), 1 if problems else 0)


def _lines(finding: CodeFinding) -> Iterator[str]:
    yield _with_place(finding, f"{finding.status}: {finding.text}")
    yield f"    {finding.remedy}"


def _with_place(finding: CodeFinding, text: str) -> str:
    return f"{finding.path}:{finding.line}: {text}" if finding.path else text


def _summary(
    promise: Promise, api: Api, file_count: int, problems: list[CodeFinding]
) -> str:
    releases = _counted(len(api.tables), "release")
    return (
        f"{_counted(len(problems), 'problem')} in {_counted(file_count, 'file')}, "
        f"against {releases} in {promise.frontends}."
    )


def _floor(floor: Floor) -> str:
    if floor.set_by is None:
        return f"The floor is {floor.version}, the oldest release in the range."
    return (
        f"The floor is {floor.version}, set by {floor.set_by.path}:{floor.set_by.line}."
    )


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"
