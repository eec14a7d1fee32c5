"""Find the frontends and the backends that a project promises to work with."""

import re
from typing import NamedTuple

from cudnn_vendor._records import DISTRIBUTION

from .. import _settings
from .._context import Context
from .._pin import published
from .._project import find_requirements, project_files, promised_range, release_names
from .._settings import Settings
from .._system import versions
from .._system.errors import SettingsError

_BACKEND = re.compile(r"nvidia[-_.]cudnn[-_.]cu1\d", re.IGNORECASE)
_FRONTEND = re.compile(r"cudnn[-_.]frontend", re.IGNORECASE)


class Promise(NamedTuple):
    """The releases that a project promises to work with."""

    frontends: str
    # These are the frontends in that range, oldest first.
    releases: list[str]
    # This is the newest frontend that is out, which may lie outside the range.
    latest: str
    backends: str | None
    # This says whether the range of frontends is the setting `accept`.
    is_from_accept: bool


def of_project(context: Context, frontend: str | None, backend: str | None) -> Promise:
    """Return the ranges that the flags give, or else those that the project states."""
    if frontend is None or frontend == "accept":
        frontends = _stated_frontends(context.settings)
    elif frontend in ("lowest", "latest"):
        frontends = f"=={release_names.of_frontends(context, frontend)[0]}"
    else:
        frontends = _range("--frontend", frontend, ">=1.25")
    if backend is None:
        backends = _required_backends(context.settings)
    else:
        backends = _range("--backend", backend, ">=9.12")

    listed = _listed(context, frontends)
    releases = [
        each for each in reversed(listed) if versions.satisfies(each, frontends)
    ]
    if not releases:
        remedy = f"The newest is {listed[0]}." if listed else "Check your index."
        raise SettingsError(f"no index lists {DISTRIBUTION}{frontends}", remedy)
    is_from_accept = frontends == context.settings.accept
    return Promise(frontends, releases, listed[0], backends, is_from_accept)


def _listed(context: Context, frontends: str) -> list[str]:
    """Return all releases, newest first. Offline, one that is named in full will do."""
    exact = re.fullmatch(r"==(\d+\.\d+\.\d+)", frontends)
    if exact and context.settings.offline:
        return [exact[1]]
    return list(published.releases(context, ""))


def _range(flag: str, text: str, example: str) -> str:
    """Return a flag's value as a specifier. A version stands for itself."""
    try:
        is_version = release_names.is_version(text)
        return _settings.specifier(f"=={text}" if is_version else text)
    except ValueError:
        raise SettingsError(
            f"{flag} {text!r} is not a range of versions",
            f'Write one in quotes, such as {flag} "{example}".',
        ) from None


def _stated_frontends(settings: Settings) -> str:
    specifier = promised_range.of_project(settings)
    if specifier is None:
        raise SettingsError(
            f"`audit` needs a range, but {promised_range.not_stated()}",
            'Name the releases that it should work with: --frontend ">=1.25".',
        )
    # A patched build has the API of its release.
    return re.sub(r"\+[\w.]+", "", specifier)


def _required_backends(settings: Settings) -> str | None:
    """Return the range of backends that the project's users get, if it states one."""
    # The parsers look for the frontend's name, so the backend goes under that name.
    renamed = [
        file._replace(text=_BACKEND.sub(DISTRIBUTION, _FRONTEND.sub("_", file.text)))
        for file in project_files.mentioning_cudnn(settings)
        if _BACKEND.search(file.text)
    ]
    ranges = [
        declaration.value
        for declaration in find_requirements.in_files(settings.root, renamed)
        if declaration.kind == "specifier" and declaration.run_time
    ]
    return versions.widest(ranges) if ranges and all(ranges) else None
