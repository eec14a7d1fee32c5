"""What a front hands to the steps of a command."""

import os
from functools import cached_property

from ._cache.cache import Cache
from ._installers import installers
from ._installers.interface import Installer
from ._settings import Settings
from ._system import interpreter
from ._system.errors import ToolchainError
from ._system.interpreter import Interpreter


class Context:
    """The settings, the cache, the interpreter and the installer of one command.

    The last two take a process or a search to find, so each is found on first use.
    """

    def __init__(
        self,
        settings: Settings,
        python: Interpreter | str | os.PathLike[str] | None = None,
    ) -> None:
        self.settings = settings
        self.cache = Cache(settings)
        self._chosen_python = python

    @cached_property
    def python(self) -> Interpreter:
        """The interpreter that the command acts for."""
        if isinstance(self._chosen_python, Interpreter):
            return self._chosen_python
        return interpreter.target(self._chosen_python, self.settings.root)

    @cached_property
    def installer(self) -> Installer:
        """The user's own pip or uv."""
        return installers.choose(self.settings, self.cache, self.python)

    @cached_property
    def installer_for_advice(self) -> Installer:
        """The installer whose commands to suggest, even where there is none to run."""
        try:
            return self.installer
        except ToolchainError:
            return installers.absent_pip(self.settings, self.cache, self.python)

    @cached_property
    def installer_for_local_files(self) -> Installer:
        """pip if there is one, since it does not wait for a uv that is running us."""
        pip = installers.any_pip(self.settings, self.cache, self.python)
        return pip or self.installer

    @cached_property
    def is_offline(self) -> bool:
        """Whether we, or the user's installer, must stay off the network."""
        try:
            return self.settings.offline or self.installer.is_offline()
        except ToolchainError:
            return False

    def with_settings(self, settings: Settings) -> "Context":
        """Return the context of the same command, with other settings."""
        # `cached_property` keeps the interpreter there, once it has been found.
        python = vars(self).get("python", self._chosen_python)
        return Context(settings, python)

    def with_python(self, python: Interpreter) -> "Context":
        """Return the context of the same command, for another interpreter."""
        return Context(self.settings, python)
