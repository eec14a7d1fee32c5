"""Write the commands that `bisect` suggests, with the flags that the user gave."""

from pathlib import Path

from .._project import uv_project
from .._settings import Settings
from .._system import interpreter, process
from .._system.errors import COMMAND
from .request import Request, Varied


def paragraph(heading: str, *lines: str) -> str:
    """Return a heading, and some lines to copy under it."""
    return "\n  ".join([f"{heading}:", *lines])


def bisect(request: Request, old: str, new: str) -> str:
    """Return the same search, between other ends."""
    words = ["bisect", old, new]
    if request.varied is not Varied.FRONTEND:
        words.append(request.varied.value)
    if request.pattern:
        words.append(f"--match={request.pattern.pattern}")
    if request.is_metric:
        words.append("--metric")
    return _running_the_command(request, words)


def run(request: Request, which: list[str]) -> str:
    """Return the command that tries some candidates, one after another."""
    words = ["run"]
    for each in which:
        words += [request.varied.value, each]
    return _running_the_command(request, words)


def initialising(request: Request, release: str | None = None) -> list[str]:
    """Return the command that readies the project for a patch, if it needs one."""
    settings = request.context.settings
    has_uv_project = uv_project.path(settings.root).exists()
    needs_uv_project = _is_synced_by_uv(request) and not has_uv_project
    if settings.is_pinned and not needs_uv_project:
        return []
    words = ["init"]
    if release and not settings.is_pinned:
        words.append(release)
    if needs_uv_project:
        words.append("--uv")
    return [other(request, *words)]


def install(request: Request) -> str:
    """Return the command that installs the pin where the search ran."""
    if _is_synced_by_uv(request):
        return _uv_sync(request.context.settings)
    return other(request, "install", *_python_flag(request))


def other(request: Request, *words: str) -> str:
    """Return a command that needs only to find the project and the cache."""
    return f"{COMMAND} {process.pasteable([*words, *request.project_flags])}"


def _running_the_command(request: Request, words: list[str]) -> str:
    job = request.job
    flags = _python_flag(request)
    if job.timeout:
        flags.append(f"--timeout={job.timeout:.15g}")
    return f"{other(request, *words, *flags)} -- {process.pasteable(job.command)}"


def _uv_sync(settings: Settings) -> str:
    words = ["uv", "sync"]
    if settings.root.resolve() != Path.cwd():
        words.append(f"--project={settings.root}")
    command = process.pasteable(words)
    # A build cannot see uv's flag for this.
    return f"UV_OFFLINE=1 {command}" if settings.offline else command


def _is_synced_by_uv(request: Request) -> bool:
    return not request.python and interpreter.has_uv_lock(request.context.settings.root)


def _python_flag(request: Request) -> list[str]:
    return [f"--python={request.python}"] if request.python else []
