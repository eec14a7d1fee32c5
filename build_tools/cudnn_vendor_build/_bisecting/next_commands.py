"""Write the commands that `bisect` suggests, with the flags that the user gave."""

from .._project import uv_project
from .._system import process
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


def initialising(request: Request, *release: str) -> list[str]:
    """Return the command that readies the project for a patch, if it needs one."""
    settings = request.context.settings
    flags = []
    if _is_synced_by_uv(request) and not uv_project.path(settings.root).exists():
        flags.append("--uv")
    if not settings.is_pinned:
        return [other(request, "init", *release, *flags)]
    if flags:
        return [other(request, "init", *flags)]
    return []


def install(request: Request) -> str:
    """Return the command that installs the pin where the search ran."""
    if _is_synced_by_uv(request):
        return "uv sync"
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


def _is_synced_by_uv(request: Request) -> bool:
    return not request.python and (request.context.settings.root / "uv.lock").exists()


def _python_flag(request: Request) -> list[str]:
    return [f"--python={request.python}"] if request.python else []
