"""Find the range of frontends that a project promises to work with."""

from cudnn_vendor._records import DISTRIBUTION

from .._settings import Settings
from .._system import versions
from . import find_requirements

ANY_RELEASE = ">=1"


def of_project(settings: Settings) -> str | None:
    """Return `accept`, or else the project's own requirement, if it has one."""
    if settings.accept:
        return settings.accept

    requirements = [
        declaration
        for declaration in find_requirements.in_project(settings)
        if declaration.kind == "specifier"
    ]
    # What the framework's users get comes before what its build or its CI installs.
    for_users = [requirement for requirement in requirements if requirement.run_time]
    ranges = [each.value or ANY_RELEASE for each in for_users or requirements]
    return versions.widest(ranges) if ranges else None


def not_stated() -> str:
    """Return the cause of the error for a project that promises nothing."""
    return f"the project has no `accept` setting, and does not require {DISTRIBUTION}"
