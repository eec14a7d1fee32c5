"""What we ask of pip or uv. Each applies its own index settings."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, NamedTuple

from .._cache.cache import Cache
from .._settings import Settings
from .._system import process
from .._system.errors import COMMAND, ToolchainError
from .._system.interpreter import Interpreter

REMEDY = "Check the version, your network, and your index settings and credentials."
LOGIN_REMEDY = "Give your installer a valid user name and password for that index."
FETCH_FIRST = f"Run `{COMMAND} fetch` on a connected machine, or leave out --offline."


class NotListedError(ToolchainError):
    """No index has a wheel that suits."""


class NoWheelError(NotListedError):
    """A release exists, but not for this Python."""


class File(NamedTuple):
    """A wheel that an index lists. A field is empty if it is not known."""

    name: str
    sha256: str
    url: str = ""
    requires_python: str = ""


class Release(NamedTuple):
    """A version of a project, with its wheels for every platform."""

    version: str
    files: list[File]


@dataclass(frozen=True)
class Installer(ABC):
    """The user's pip or uv, acting for one interpreter."""

    settings: Settings
    cache: Cache
    python: Interpreter
    # Whether a downloaded wheel has other bytes than the one on the index.
    repacks: ClassVar[bool] = False

    @abstractmethod
    def releases(self, name: str, specifier: str) -> Iterator[Release]:
        """Yield the releases that the installer's settings allow, newest first.

        A release may have wheels only for other Pythons.
        """

    @abstractmethod
    def wheels(self, name: str, version: str) -> list[File]:
        """Return a release's wheels, even if yanked. Each one for Linux has a hash."""

    @abstractmethod
    def download(
        self, requirement: str, folder: Path, hashes: Sequence[str] = (), like: str = ""
    ) -> Path:
        """Put one wheel in an empty folder, and return its path.

        It is for our Python, or has the tags of the wheel that `like` names.
        """

    @abstractmethod
    def download_all(self, requirements: Sequence[str], folder: Path) -> None:
        """Put the wheels of some requirements, and of all they need, in a folder."""

    @abstractmethod
    def unpack(self, requirement: str, folder: Path) -> None:
        """Put one wheel's files in a folder, which then serves as a site-packages."""

    @abstractmethod
    def install(self, *arguments: str) -> process.Result:
        """Install into the user's environment, by the user's rules."""

    @abstractmethod
    def install_local(
        self, inside: Interpreter, wheels: Path, *arguments: str
    ) -> process.Result:
        """Install into an environment of ours, from one folder, with no settings."""

    @abstractmethod
    def may_break_system_packages(self) -> bool:
        """Return whether the interpreter's own pip may change a managed environment."""

    @abstractmethod
    def typed(self, verb: str, *arguments: str) -> str:
        """Return an `install` or `uninstall` command, for the user to type."""

    def advice(self, *requirements: str, again: bool = False) -> str:
        """Return the command that installs something, `again` if it is installed."""
        if again:
            return self.typed(
                "install", "--force-reinstall", "--no-deps", *requirements
            )
        return self.typed("install", *requirements)

    def advice_to_add(self, requirement: str) -> str:
        """Return the command that installs a package which nothing requires yet."""
        return self.advice(requirement)

    def is_offline(self) -> bool:
        """Return whether our settings, or the installer's, forbid the network."""
        return self.settings.offline
