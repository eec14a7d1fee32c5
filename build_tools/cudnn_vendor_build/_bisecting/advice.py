"""Say what to do once a boundary is known. It rests on runs, or says what it assumes."""

from typing import NamedTuple

from packaging.version import Version

from cudnn_vendor._dsl import DSL
from cudnn_vendor._records import DISTRIBUTION

from .._analysis import changed_files
from .._context import Context
from .._pin import published, resolve
from .._project import promised_range
from .._system import versions
from .._system.errors import CudnnVendorError
from . import next_commands, ranges, suspects
from .histories import Commits, Releases
from .request import Request, Varied
from .search import Boundary
from .votes import Vote


class Discovery(NamedTuple):
    """A boundary between a pass and a failure, and what else the search saw."""

    boundary: Boundary
    is_fix: bool
    # This has the result of each candidate that was run.
    votes: dict[str, Vote]
    # These are the words with which the command fails.
    message: str


def after(request: Request, history: Releases | Commits, found: Discovery) -> list[str]:
    """Return the paragraphs of advice."""
    if isinstance(history, Commits):
        return [_for_commit(request, found)]
    if request.varied is Varied.BACKEND:
        return [_for_backend(found)]
    if request.varied is Varied.DSL:
        return [_for_dsl(found)]
    if found.is_fix:
        return _for_fix(request, history, found)
    return _for_break(request, history, found)


def paragraph(heading: str, *lines: str) -> str:
    """Return a heading, and some lines to copy under it."""
    return "\n  ".join([f"{heading}:", *lines])


def finding_the_commit(request: Request, boundary: Boundary) -> str:
    """Return the advice to search the commits between two releases."""
    tags = f"v{boundary.before}", f"v{boundary.after}"
    return paragraph("To find the commit", next_commands.bisect(request, *tags))


def pinned_version(context: Context) -> str | None:
    """Return the version of the project's pin, if it has one that can be read."""
    if not context.settings.is_pinned:
        return None
    try:
        return resolve.resolve(context, describe=True).version
    except CudnnVendorError:
        # The search did not need the pin, so a fault in it must not hide the answer.
        return None


def _for_commit(request: Request, found: Discovery) -> str:
    if not found.is_fix:
        command = next_commands.bisect(request, found.boundary.after, "origin/HEAD")
        return paragraph("To find a fix, if the newest commit passes", command)
    heading = "To carry the fix"
    if found.boundary.skipped:
        heading += ", assuming that it is in none of those that could not be tried"
    command = next_commands.other(request, "patch", "add", found.boundary.after)
    return paragraph(heading, *_pinning_first(request), command)


def _for_backend(found: Discovery) -> str:
    # The library reports only three of a wheel's four numbers.
    first, last = (
        ".".join(name.split(".")[:3])
        for name in (found.boundary.after, found.boundary.before)
    )
    if first == last:
        return f"No gate can tell these two apart, since both report {first}."
    gate = f'supports(backend="{_limit(found, first)}")'
    return paragraph(
        f"To keep users off the failing backends, {_assuming(found)}", gate
    )


def _for_dsl(found: Discovery) -> str:
    requirement = DSL + _limit(found, found.boundary.after)
    heading = f"To keep users off the failing releases, {_assuming(found)}, require"
    return paragraph(heading, requirement)


def _limit(found: Discovery, first: str) -> str:
    return f">={first}" if found.is_fix else f"<{first}"


def _assuming(found: Discovery) -> str:
    """Return what a limit at the boundary takes for granted."""
    if found.is_fix:
        return f"assuming that all before {found.boundary.after} fail and the rest pass"
    return f"assuming that all before {found.boundary.after} pass and the rest fail"


def _for_break(request: Request, history: Releases, found: Discovery) -> list[str]:
    paragraphs = [
        finding_the_commit(request, found.boundary),
        _finding_a_fix(request, history.ends.new),
    ]
    failing = [name for name in history.names if found.votes.get(name) is Vote.FAILS]
    narrower = ranges.without(_promised(request, history), failing)
    if narrower:
        heading = "To exclude those that were seen to fail"
        if request.context.settings.is_pinned:
            heading += ", pin one that passes"
        paragraphs.append(_requiring(request, heading, narrower))

    later = history.names[history.names.index(found.boundary.after) :]
    not_run = [name for name in later if name not in found.votes]
    if not_run:
        heading = "To try the later ones that were not run"
        paragraphs.append(paragraph(heading, next_commands.run(request, not_run)))
    return paragraphs


def _finding_a_fix(request: Request, newest_tried: str) -> str:
    if Version(newest_tried) < Version(published.latest(request.context)):
        command = next_commands.bisect(request, newest_tried, "latest")
        return paragraph("To find a fix, if the latest release passes", command)
    command = next_commands.bisect(request, f"v{newest_tried}", "origin/HEAD")
    return paragraph("To find a fix, if the newest commit passes", command)


def _for_fix(request: Request, history: Releases, found: Discovery) -> list[str]:
    fixed = found.boundary.after
    paragraphs = [finding_the_commit(request, found.boundary)]
    pinned = pinned_version(request.context)
    if pinned and Version(pinned) < Version(fixed):
        paragraphs.append(_upgrading(request, fixed))
    narrower = ranges.starting_at(_promised(request, history), fixed)
    if narrower:
        heading = f"To require the fix, {_assuming(found)}"
        paragraphs.append(_requiring(request, heading, narrower))
    return paragraphs + _carrying(request, found, pinned)


def _upgrading(request: Request, release: str) -> str:
    heading = "To take the fix"
    accept = request.context.settings.accept
    if accept and not versions.satisfies(release, accept):
        heading += f", widen `accept` so that it admits {release}, and run"
    return paragraph(heading, next_commands.other(request, "pin", release, "--refresh"))


def _promised(request: Request, history: Releases) -> str:
    return (
        promised_range.of_project(request.context.settings) or f">={history.ends.old}"
    )


def _requiring(request: Request, heading: str, specifier: str) -> str:
    """Return the advice to change the range, wherever this project keeps it."""
    if request.context.settings.is_pinned:
        return paragraph(f"{heading}, and set", f'accept = "{specifier}"')
    return paragraph(f"{heading}, require", DISTRIBUTION + specifier)


def _carrying(request: Request, found: Discovery, pinned: str | None) -> list[str]:
    """Return the way from the release with the fix to a patch of the one before."""
    before, fixed, _ = found.boundary
    changed = changed_files.between(request.context, before, fixed)
    if not changed:
        return []
    paths = suspects.holding(found.message, changed)
    if not paths:
        folders = sorted({path.partition("/")[0] for path in changed})
        heading = "No changed file holds the failure's words. To read the whole change"
        return [paragraph(heading, _diff(request, found.boundary, folders))]

    heading = f"Files that changed: {len(changed)}. These hold the failure's words"
    patch = f"fix-from-{fixed}.patch"
    writing = f"{_diff(request, found.boundary, paths)} > {patch}"
    paragraphs = [
        paragraph(heading, *paths),
        paragraph("To write all that changed in those as a patch", writing),
    ]
    if pinned is None or Version(pinned) < Version(fixed):
        commands = [
            *_pinning_first(request, before),
            next_commands.other(request, "patch", "add", patch),
            next_commands.install(request),
        ]
        heading = "To carry that patch, once you have cut from it what is not the fix"
        paragraphs.append(paragraph(heading, *commands))
    return paragraphs


def _diff(request: Request, boundary: Boundary, paths: list[str]) -> str:
    words = ["diff", boundary.before, boundary.after]
    for path in paths:
        words += ["--patch", path]
    return next_commands.other(request, *words)


def _pinning_first(request: Request, *release: str) -> list[str]:
    """Return the command that gives the project a pin to patch, if it has none."""
    if request.context.settings.is_pinned:
        return []
    return [next_commands.other(request, "init", *release)]
