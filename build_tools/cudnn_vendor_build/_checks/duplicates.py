"""Find an environment that holds more than one frontend, or more than one backend."""

from collections.abc import Iterator

from .._installers.interface import Installer
from .._installing import inspection
from .._system.interpreter import Distribution
from .findings import Finding, note, problem


def findings(installer: Installer) -> Iterator[Finding]:
    """Yield a finding for each of the two that is installed several times."""
    frontends = inspection.frontends(installer.python.distributions())
    if len(frontends) > 1:
        yield _of_several("frontends", frontends, installer)
    backends = installer.python.backends()
    if len(backends) > 1:
        yield _of_several("backends", backends, installer)


def _of_several(what: str, copies: list[Distribution], installer: Installer) -> Finding:
    places = [
        f"{copy.name} {copy.version} in {copy.metadata.parent}" for copy in copies
    ]
    text = f"several {what}: {', '.join(places)}"

    names = dict.fromkeys(copy.name for copy in copies)
    remove_all = installer.typed("uninstall", *names)
    last = copies[-1]
    install_last = installer.advice(f"{last.name}=={last.version}")
    remedy = f"Keep one. For the last, run `{remove_all} && {install_last}`."

    # In one folder they share files. In several, the first merely hides the rest.
    folders = {copy.metadata.parent for copy in copies}
    if len(folders) < len(copies):
        return problem("conflict", text, remedy)
    return note("conflict", text, remedy)
