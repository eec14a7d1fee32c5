"""Where a frontend is installed: in the environment, or privately in the project."""

from contextlib import AbstractContextManager
from pathlib import Path

from cudnn_vendor._checkouts import PRIVATE

from .._context import Context
from .._system import disk, mutex
from .._system.errors import COMMAND, InstallError
from . import inspection

# The mutex lies in the folder that it guards, since two runs need not share a cache.
_MUTEX = ".cudnn-vendor"


class EnvironmentSite:
    """The site-packages of the interpreter."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self.site = Path(context.python.site)
        # A frontend in any of these folders may be the one that gets imported.
        self.search_path = context.python.path

    def create(self) -> None:
        """Make the folder, which some Pythons lack until something is installed."""
        self.site.mkdir(parents=True, exist_ok=True)

    def check_writable(self) -> None:
        """Raise an error if nothing may be installed here."""
        if reason := why_environment_is_closed(self._context):
            raise InstallError(
                reason,
                "Use a virtual environment, or keep the build in the project: "
                f"`{COMMAND} install --private`.",
            )

    def exclusive(self) -> AbstractContextManager[bool]:
        """Keep other installs out, for the length of a `with` block."""
        return mutex.held(self.site / _MUTEX)


class PrivateSite:
    """The project's own folder for a build, which the shim prefers."""

    def __init__(self, context: Context) -> None:
        self._folder = context.settings.root / PRIVATE
        self.site = inspection.private_site(context.settings.root, context.python)
        self.search_path = [str(self.site)]

    def create(self) -> None:
        """Make the project's folder, and have git ignore it."""
        self._folder.mkdir(exist_ok=True)
        (self._folder / ".gitignore").write_text("*\n")

    def check_writable(self) -> None:
        """Raise an error if nothing may be installed here."""
        if not disk.is_writable(self._folder):
            raise InstallError(
                f"{self._folder} cannot be written to",
                "Install into a virtual environment instead, without --private.",
            )

    def exclusive(self) -> AbstractContextManager[bool]:
        """Keep other installs out, for the length of a `with` block."""
        return mutex.held(self._folder / _MUTEX)


Destination = EnvironmentSite | PrivateSite


def why_environment_is_closed(context: Context) -> str | None:
    """Say why nothing may be installed into the environment, if that is so."""
    python = context.python
    if not disk.is_writable(Path(python.site)):
        return f"{python.site} cannot be written to"
    if python.managed and not context.installer_for_advice.may_break_system_packages():
        return f"{python.executable} is externally managed"
    return None
