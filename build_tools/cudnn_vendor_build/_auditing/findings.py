"""Turn an analysis into what `audit` reports."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Literal, NamedTuple

from packaging.version import Version

from .._analysis.table import CALL
from .._system import versions
from .._system.errors import COMMAND
from .analysis import Analysis
from .api import Api, misfit, missing_part
from .promises import Promise
from .records import BackendCheck, Check, Place, Use
from .values import EVERY, Releases

NEVER_SEEN_IN_CODE = "uses through an object that another library hands over"


class CodeFinding(NamedTuple):
    """One entry of the report. The fields are the keys of its JSON."""

    topic: str
    status: Literal["note", "problem"]
    text: str
    remedy: str
    path: str | None = None
    line: int | None = None
    name: str | None = None
    # This is None for something that could not be seen.
    kind: Literal["unguarded", "dead-gate", "internal"] | None = None


class Floor(NamedTuple):
    """The oldest release in the range from which no use is too new."""

    version: str
    set_by: CodeFinding | None


class _Failure(NamedTuple):
    """What some releases lack at one line."""

    place: Place
    name: str
    keyword: str | None
    # This says why a call is refused, if that is not for a keyword.
    misfit: str | None


def unguarded(
    analysis: Analysis, api: Api, promise: Promise
) -> tuple[list[CodeFinding], Floor]:
    """Return the uses that fail on some release, and the floor that they set."""
    failing: defaultdict[_Failure, Releases] = defaultdict(int)
    working: defaultdict[_Failure, Releases] = defaultdict(int)
    for use, exposed in analysis.uses.items():
        lacking = api.lacking(use)
        for release, table in api.each(exposed & lacking):
            name = missing_part(table, use.name, use.needs_module) or use.name
            why = misfit(table, use.name, use.shape) if use.shape else None
            failure = _Failure(use.place, name, use.keyword, why)
            failing[failure] |= release
            working[failure] |= _working(api, use)

    findings = []
    floor = Floor(api.tables[0].version, None)
    for failure in sorted(failing, key=lambda it: (_order(it.place), it.name)):
        needed = _first_that_works(api, failing[failure], working[failure])
        problem = _problem(api, promise, failure, failing[failure], working[failure])
        findings.append(problem)
        if needed and Version(needed) > Version(floor.version):
            floor = Floor(needed, problem)
    return findings, floor


def dead_gates(analysis: Analysis, promise: Promise) -> Iterator[CodeFinding]:
    """Yield the version checks that have one answer on the whole range."""
    answers: defaultdict[tuple[Place, str, str], set[bool | None]] = defaultdict(set)
    for check in analysis.checks:
        if isinstance(check, Check):
            key = (check.place, "frontend", _three_numbers(check.bound))
            answers[key].add(_fixed_answer(check, promise))
        elif promise.backends:
            key = (check.place, "backend", check.specifier)
            answers[key].add(_fixed_answer_of_backend(check, promise.backends))

    for place, topic, bound in sorted(answers, key=lambda it: (_order(it[0]), it[1:])):
        match list(answers[place, topic, bound]):
            case [bool(outcome)]:
                specifier = (
                    promise.backends if topic == "backend" else promise.frontends
                )
                text = (
                    f"the check for {topic} {bound} is {str(outcome).lower()} "
                    f"on every release in {specifier}"
                )
                remedy = "Remove the comparison, and any code that then never runs."
                yield _at(place, topic, "note", text, remedy, bound, "dead-gate")


def private_names(
    analysis: Analysis, api: Api, promise: Promise
) -> Iterator[CodeFinding]:
    """Yield the private names in use, if the range admits releases to come."""
    if not _is_open(promise):
        return
    named = [(use.place, use.name) for use in analysis.uses]
    named += [(it.place, it.name) for it in analysis.probes if it.name]
    supplied = {probe.name for probe in analysis.probes if probe.is_supplied}
    found = {
        (place, private)
        for place, name in named
        if (private := _private_part(name)) and private not in supplied
    }
    # One note for each name in a file is enough to act on.
    seen = set()
    for place, name in sorted(found, key=lambda it: (_order(it[0]), it[1])):
        if (place.module, name) not in seen and api.has(name).true_on:
            seen.add((place.module, name))
            text = f"{_shown(name)} is private, so any new release may change it"
            remedy = "Use a public name, or give the range an upper bound."
            yield _at(place, "frontend", "note", text, remedy, _shown(name), "internal")


def unseen_in_code(analysis: Analysis) -> Iterator[CodeFinding]:
    """Yield what could not be read or worked out in the project."""
    for module in analysis.unparsed:
        text = f"this file {module.fault}, so it was not audited"
        yield _at(Place(module, module.fault_line), "unseen", "note", text, "")
    for place, what in sorted(analysis.unseen, key=lambda it: (_order(it[0]), it[1])):
        yield _at(place, "unseen", "note", what, "")


def unseen_in_releases(api: Api) -> Iterator[CodeFinding]:
    """Yield the releases whose compiled module could not be asked for its names."""
    by_reason: defaultdict[str, Releases] = defaultdict(int)
    for release, table in api.each():
        if table.why_not_compiled:
            by_reason[table.why_not_compiled] |= release
    for reason, releases in by_reason.items():
        text = f"the compiled names of {api.named(releases)} were not read: {reason}"
        yield CodeFinding("unseen", "note", text, "")


def _working(api: Api, use: Use) -> Releases:
    """Return the releases on which a use works."""
    return api.has(use.name, use.needs_module).true_on & ~api.lacking(use)


def _first_that_works(api: Api, failing: Releases, working: Releases) -> str | None:
    """Return the release that a use needs, if it is too new for another."""
    needed, has_failed = None, False
    for release, table in api.each(failing | working):
        if release & failing:
            has_failed = True
        elif has_failed:
            needed, has_failed = table.version, False
    return needed


def _first_that_fails_for_good(
    api: Api, failing: Releases, working: Releases
) -> str | None:
    """Return the release that broke a use, if no later one has mended it."""
    broken = None
    for release, table in reversed(api.each(failing | working)):
        if release & working:
            return broken
        broken = table.version
    return None


def _problem(
    api: Api, promise: Promise, failure: _Failure, failing: Releases, working: Releases
) -> CodeFinding:
    name, releases = _shown(failure.name), api.named(failing)
    if failure.keyword:
        text = f"{name} has no parameter {failure.keyword} in {releases}"
        name = f"{name}({failure.keyword})"
    elif failure.misfit:
        text = f"{name} {failure.misfit} in {releases}"
    else:
        text = f"{name} is not in {releases}"

    limits = []
    if needed := _first_that_works(api, failing, working):
        limits.append(f">={needed}")
    if broken := _first_that_fails_for_good(api, failing, working):
        limits.append(f"<{broken}")
    if not limits:
        first_way = "Check the name"
    elif promise.is_from_accept:
        first_way = f"Limit `accept` to {','.join(limits)} and run `{COMMAND} pin`"
    else:
        first_way = f"Require {','.join(limits)}"
    remedy = f"{first_way}, or put this line behind a gate."
    return _at(failure.place, "frontend", "problem", text, remedy, name, "unguarded")


def _fixed_answer(check: Check, promise: Promise) -> bool | None:
    latest = Version(promise.latest)
    if check.bound > latest or (check.bound == latest and check.looks_beyond):
        return None
    outcomes = (check.answer.true_on, check.answer.false_on)
    if outcomes in ((EVERY, 0), (0, EVERY)):
        return bool(check.answer.true_on)
    return None


def _fixed_answer_of_backend(check: BackendCheck, backends: str) -> bool | None:
    # The backend reports three numbers, though its wheels have four.
    backends = re.sub(r"(\d+\.\d+\.\d+)\.\d+", r"\1", backends)
    if versions.first_beyond(backends, check.specifier) is None:
        return True
    both = f"{backends},{check.specifier}"
    return False if versions.first_beyond(both, "<0") is None else None


def _is_open(promise: Promise) -> bool:
    """Return whether the range has no upper bound."""
    return versions.satisfies(
        f"{Version(promise.latest).major + 99}", promise.frontends
    )


def _private_part(name: str) -> str | None:
    """Return a name as far as its first private part."""
    parts = name.split(".")
    for at, part in enumerate(parts):
        if part.startswith("_") and not part.removesuffix(CALL).endswith("__"):
            return ".".join(parts[: at + 1]).removesuffix(CALL)
    return None


def _three_numbers(version: Version) -> str:
    return f"{version.major}.{version.minor}.{version.micro}"


def _shown(name: str) -> str:
    return name.removesuffix(CALL)


def _order(place: Place) -> tuple[str, int]:
    return str(place.module.path), place.line


def _at(
    place: Place,
    topic: str,
    status: Literal["note", "problem"],
    text: str,
    remedy: str,
    name: str | None = None,
    kind: Literal["unguarded", "dead-gate", "internal"] | None = None,
) -> CodeFinding:
    path = os.path.relpath(place.module.path)
    return CodeFinding(topic, status, text, remedy, path, place.line, name, kind)
