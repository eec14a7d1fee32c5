"""Find an environment that holds more than one frontend, or more than one backend."""

from collections.abc import Iterator

from .._context import Context
from .._installing import inspection
from .._installing.inspection import Installed
from .._system.interpreter import Distribution
from . import command_lines
from .findings import Finding, note, problem


def findings(context: Context, installed: Installed | None) -> Iterator[Finding]:
    """Yield a finding for each of the two that is installed several times."""
    installer = context.installer_for_advice
    frontends = inspection.frontends(installer.python.distributions())
    if len(frontends) > 1:
        remedy = command_lines.keeping_the_last(frontends, installer)
        if installed and len(inspection.frontends_in(installed.site)) > 1:
            # The copy's files are reported as damaged too, and one remedy serves both.
            remedy = command_lines.reinstalling(context, installed)
        yield _of_several("frontends", frontends, remedy)
    backends = installer.python.backends()
    if len(backends) > 1:
        remedy = command_lines.keeping_the_last(backends, installer)
        yield _of_several("backends", backends, remedy)


def _of_several(what: str, copies: list[Distribution], remedy: str) -> Finding:
    places = [
        f"{copy.name} {copy.version} in {copy.metadata.parent}" for copy in copies
    ]
    text = f"several {what}: {', '.join(places)}"

    # In one folder they share files. In several, the first merely hides the rest.
    folders = {copy.metadata.parent for copy in copies}
    if len(folders) < len(copies):
        return problem("conflict", text, remedy)
    return note("conflict", text, remedy)
