"""What we ask of pip or uv. Neither's index settings are read: each applies its own."""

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
FETCH_FIRST = f"Run `{COMMAND} fetch` on a connected machine, or leave out --offline."


class NotListedError(ToolchainError):
    """No index has a wheel that suits."""


class File(NamedTuple):
    name: str
    sha256: str
    url: str = ""


class Release(NamedTuple):
    version: str
    files: list[File]  # its wheels, for every platform


@dataclass(frozen=True)
class Installer(ABC):
    settings: Settings
    cache: Cache
    python: Interpreter
    repacks: ClassVar[bool] = (
        False  # whether a downloaded wheel has other bytes than the index's
    )

    @abstractmethod
    def releases(self, name: str, specifier: str) -> Iterator[Release]:
        """A project's releases, newest first. Only `===` also finds a yanked one."""

    @abstractmethod
    def download(
        self, requirement: str, folder: Path, hashes: Sequence[str] = (), like: str = ""
    ) -> Path:
        """Put one wheel in an empty folder: for our Python, or with the tags of `like`."""

    @abstractmethod
    def download_all(self, requirements: Sequence[str], folder: Path) -> None:
        """Put the wheels of some requirements, and of all that those require, in a folder."""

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
    def typed(self, verb: str, *arguments: str) -> str:
        """An `install` or `uninstall` command, for the user to type."""

    def advice(self, *requirements: str, again: bool = False) -> str:
        """`again` also replaces what is installed."""
        return self.typed(
            "install", *["--force-reinstall", "--no-deps"] * again, *requirements
        )

    def is_offline(self) -> bool:
        return self.settings.offline
