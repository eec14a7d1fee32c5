"""Say what to do about a boundary. Advice rests on runs, or says what it assumes."""

from typing import NamedTuple

from packaging.version import Version

from cudnn_vendor._dsl import DSL
from cudnn_vendor._records import DISTRIBUTION

from .._analysis import changed_files
from .._context import Context
from .._pin import published, resolve, revisions
from .._project import promised_range
from .._system import versions
from .._system.errors import CudnnVendorError
from . import next_commands, ranges, suspects
from .histories import Commits, Releases
from .next_commands import paragraph
from .request import Request, Varied
from .search import Boundary

# The library reports only so many of the four numbers of its wheel.
_NUMBERS_OF_BACKEND = 3


class Discovery(NamedTuple):
    """A boundary between a pass and a failure, and what else the search saw."""

    boundary: Boundary
    is_fix: bool
    # These two are in order, the oldest first.
    tried: list[str]
    failing: list[str]
    # These are the line that says why the command fails, and the end of its output.
    message: str
    output: list[str]


def after(request: Request, history: Releases | Commits, found: Discovery) -> list[str]:
    """Return the paragraphs of advice."""
    if isinstance(history, Commits):
        return _for_commit(request, found)
    if request.varied is Varied.BACKEND:
        return [_for_backend(found)]
    if request.varied is Varied.DSL:
        requirement = DSL + _limit(found, found.boundary.after)
        return [paragraph(f"{_avoiding_the_failure(found)}, require", requirement)]
    if found.is_fix:
        return _for_fix(request, history, found)
    return _for_break(request, history, found)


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


def _for_commit(request: Request, found: Discovery) -> list[str]:
    commit = found.boundary.after
    if not found.is_fix:
        return [_finding_a_fix_in_commits(request, commit)]
    if not _can_carry_patches(request):
        return []
    heading = "To carry the fix"
    if found.boundary.skipped:
        heading += ", assuming that it is in none of those that could not be tried"
    commands = [
        *next_commands.initialising(request),
        next_commands.other(request, "patch", "add", commit),
    ]
    return [paragraph(heading, *commands)]


def _for_backend(found: Discovery) -> str:
    before, after = (
        ".".join(name.split(".")[:_NUMBERS_OF_BACKEND])
        for name in (found.boundary.before, found.boundary.after)
    )
    # A gate compares a fourth number with the version of the backend's wheel.
    first = found.boundary.after if before == after else after
    gate = f'supports(backend="{_limit(found, first)}")'
    return paragraph(f"{_avoiding_the_failure(found)}, ask the shim", gate)


def _limit(found: Discovery, first_changed: str) -> str:
    """Return the range on the side of a boundary that passes."""
    if found.is_fix:
        return f">={first_changed}"
    if found.boundary.skipped:
        return f"<={found.boundary.before}"
    return f"<{first_changed}"


def _avoiding_the_failure(found: Discovery) -> str:
    """Return the purpose of a limit at the boundary, and what that assumes."""
    if found.is_fix:
        failing = f"before {found.boundary.after}"
    else:
        failing = f"after {found.boundary.before}"
    return f"To avoid the failure, assuming that all {failing} fail and the rest pass"


def _for_break(request: Request, history: Releases, found: Discovery) -> list[str]:
    paragraphs = [
        finding_the_commit(request, found.boundary),
        _finding_a_fix(request, history.ends.new),
    ]
    if pinned_version(request.context) in found.failing:
        paragraphs.append(_pinning(request, "To pin one that passes", found))
    promised = _promised(request, history)
    if promised and (narrower := ranges.without(promised, found.failing)):
        heading = "To exclude those that were seen to fail"
        paragraphs.append(_requiring(request, heading, narrower))

    later = history.names[history.names.index(found.boundary.after) :]
    if not_run := [name for name in later if name not in found.tried]:
        heading = "To try the later ones that were not run"
        paragraphs.append(paragraph(heading, next_commands.run(request, not_run)))
    return paragraphs


def _finding_a_fix(request: Request, newest_tried: str) -> str:
    if next(published.releases(request.context, f">{newest_tried}"), None) is None:
        return _finding_a_fix_in_commits(request, f"v{newest_tried}")
    command = next_commands.bisect(request, newest_tried, "latest")
    return paragraph("To find a fix, if the latest release passes", command)


def _finding_a_fix_in_commits(request: Request, failing: str) -> str:
    command = next_commands.bisect(request, failing, "origin/HEAD")
    return paragraph("To find a fix, if the newest commit passes", command)


def _for_fix(request: Request, history: Releases, found: Discovery) -> list[str]:
    fixed = found.boundary.after
    pinned = pinned_version(request.context)
    lacks_fix = pinned is not None and Version(pinned) < Version(fixed)

    paragraphs = []
    if lacks_fix:
        paragraphs.append(_pinning(request, "To take the fix", found))
    promised = _promised(request, history)
    if promised and (narrower := ranges.starting_at(promised, fixed)):
        paragraphs.append(_requiring(request, _avoiding_the_failure(found), narrower))
    paragraphs.append(finding_the_commit(request, found.boundary))
    can_carry = lacks_fix if pinned else _can_carry_patches(request)
    return paragraphs + _from_release_to_patch(request, found, can_carry=can_carry)


def _pinning(request: Request, heading: str, found: Discovery) -> str:
    """Return the advice to pin the side of the boundary that passes."""
    release = found.boundary.after if found.is_fix else found.boundary.before
    accept = request.context.settings.accept
    if accept and not versions.satisfies(release, accept):
        heading += f", widen `accept` so that it admits {release}, and run"
    return paragraph(heading, next_commands.other(request, "pin", release, "--refresh"))


def _promised(request: Request, history: Releases) -> str | None:
    """Return the range to narrow. A pin with no `accept` has none."""
    settings = request.context.settings
    if settings.is_pinned:
        return settings.accept
    promised = promised_range.of_project(settings)
    if promised is None or ranges.is_one_release(promised):
        return f">={history.ends.old}"
    return promised


def _requiring(request: Request, heading: str, specifier: str) -> str:
    """Return the advice to change the range, wherever this project keeps it."""
    if request.context.settings.is_pinned:
        return paragraph(f"{heading}, set", f'accept = "{specifier}"')
    return paragraph(f"{heading}, require", DISTRIBUTION + specifier)


def _from_release_to_patch(
    request: Request, found: Discovery, *, can_carry: bool
) -> list[str]:
    """Return the way from the release with the fix to a patch of the one before."""
    before, fixed, _ = found.boundary
    changed = changed_files.between(request.context, before, fixed)
    if not changed:
        return []
    likely = suspects.among(changed, found.message, found.output)
    if likely is None:
        folders = sorted({path.partition("/")[0] for path in changed})
        heading = "No changed file holds the failure's words. To read the whole change"
        return [paragraph(heading, _diff(request, found.boundary, folders))]

    count = "1 file" if len(changed) == 1 else f"{len(changed)} files"
    files = paragraph(f"{fixed} changes {count}, and {likely.clue}", *likely.paths)
    diff = _diff(request, found.boundary, likely.paths)
    if not can_carry:
        return [files, paragraph("To read what changed there", diff)]

    patch = f"fix-from-{fixed}.patch"
    carrying = [
        *next_commands.initialising(request, before),
        next_commands.other(request, "patch", "add", patch),
        next_commands.install(request),
    ]
    return [
        files,
        paragraph("To write what changed there as a patch", f"{diff} > {patch}"),
        paragraph(
            "Find the fix in that patch, and delete the other hunks. To carry it",
            *carrying,
        ),
    ]


def _diff(request: Request, boundary: Boundary, paths: list[str]) -> str:
    words = ["diff", boundary.before, boundary.after]
    for path in paths:
        words += ["--patch", path]
    return next_commands.other(request, *words)


def _can_carry_patches(request: Request) -> bool:
    """Return whether there is a pin to patch, or a project that `init` can give one."""
    settings = request.context.settings
    return settings.is_pinned or not revisions.surrounding_clone(settings)
