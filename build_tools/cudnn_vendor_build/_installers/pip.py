"""List, download and install with pip."""

import os
import string
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from packaging.specifiers import SpecifierSet
from packaging.utils import parse_wheel_filename
from packaging.version import Version

from .._system import disk, interpreter, process
from .._system.errors import ToolchainError
from .._system.interpreter import Interpreter
from . import pip_config, pip_copies, pip_output
from .interface import REMEDY, File, Installer, NotListedError, NoWheelError, Release
from .pip_output import Link

# A search for this downloads nothing. It must be a valid version, or pip 24.2 crashes.
_NO_SUCH_VERSION = "999!0"
# pip ignores an empty PIP_FIND_LINKS, so it is given a folder that holds no wheels.
_NO_WHEELS = interpreter.PROBES.as_uri()
_DESTINATION_VARIABLES = ("PIP_TARGET", "PIP_PREFIX", "PIP_ROOT", "PIP_PYTHON")
# The user's rules for their own environment do not apply to what goes into our cache.
_NO_RULES = {
    "PIP_CONSTRAINT": os.devnull,
    "PIP_REQUIRE_VIRTUALENV": "0",
    "PIP_REQUIRE_HASHES": "0",
}


@dataclass(frozen=True)
class Pip(Installer):
    """The pip in the folder or the wheel `location`, run by the interpreter."""

    location: str

    def releases(self, name: str, specifier: str) -> Iterator[Release]:
        wheels = self._listing(name)
        allowed = [version for version in wheels if self._allows(wheels[version])]
        newest_first = sorted(allowed, reverse=True)
        # With None, a pre-release counts only if the range names one, as for pip.
        prereleases = pip_config.takes_prereleases(self._configuration) or None
        for version in SpecifierSet(specifier).filter(newest_first, prereleases):
            yield Release(str(version), [link.as_file() for link in wheels[version]])

    def wheels(self, name: str, version: str) -> list[File]:
        links = self._listing(name, version_to_hash=version).get(Version(version), [])
        # Several indexes may list one file.
        by_name = {link.filename: link.as_file() for link in links}
        return list(by_name.values())

    def download(
        self, requirement: str, folder: Path, hashes: Sequence[str] = (), like: str = ""
    ) -> Path:
        options = [f"--dest={folder}", "--no-deps"]
        if like:
            options += _options_for_tags_of(like)
        else:
            options += self._options_for_our_abi()
        self._fetch("download", options, [requirement])
        return next(folder.glob("*.whl"))

    def download_all(self, requirements: Sequence[str], folder: Path) -> None:
        self._fetch("download", [f"--dest={folder}"], requirements)

    def unpack(self, requirement: str, folder: Path) -> None:
        options = ["--no-deps", "--no-compile", "--no-warn-conflicts"]
        options += [f"--target={folder}", "--prefix=", "--root=/"]
        # pip unpacks into a temporary folder first, and /tmp may be small.
        self._fetch("install", options, [requirement], TMPDIR=str(folder.parent))

    def install(self, *arguments: str) -> process.Result:
        # These override the user's settings that would divert the install.
        options = ["--target="]
        # Outside a virtual environment, naming the prefix can change the layout in it.
        if Path(self.python.prefix, "pyvenv.cfg").exists():
            options += ["--root=/", f"--prefix={self.python.prefix}"]
        command = self._command(self.python, "install", *options, *arguments)
        return process.run(command, env=self._variables_for_user())

    def install_local(
        self, inside: Interpreter, wheels: Path, *arguments: str
    ) -> process.Result:
        links = wheels.absolute().as_uri()
        options = ["--no-index", "--no-compile", f"--find-links={links}"]
        command = self._command(inside, "--isolated", "install", *options, *arguments)
        # What PYTHONPATH holds would count as installed.
        variables = process.environment(PIP_CONFIG_FILE=os.devnull, PYTHONPATH=None)
        return process.run(command, env=variables)

    def may_break_system_packages(self) -> bool:
        if not self._is_the_interpreters_own:
            return False
        return pip_config.breaks_system_packages(self._configuration)

    def constraint_files(self) -> list[str]:
        """Return the files of constraints that pip's own settings name."""
        return self._variables_for_user().get("PIP_CONSTRAINT", "").split()

    def typed(self, verb: str, *arguments: str) -> str:
        if self._is_the_interpreters_own:
            command = [self.python.executable, "-m", "pip", verb]
        else:
            command = ["pip", "--python", self.python.executable, verb]
        if verb == "uninstall":
            command.append("--yes")
        return process.pasteable([*command, *arguments])

    @property
    def _is_the_interpreters_own(self) -> bool:
        return pip_copies.is_own(self.location, self.python)

    def _command(self, python: Interpreter, *arguments: str) -> list[str]:
        self._check_version()
        script = interpreter.PROBES / "run_pip.py"
        return [python.executable, str(script), self.location, *arguments]

    def _check_version(self) -> None:
        if not pip_copies.is_too_old(self.location, self.python):
            return
        version = pip_copies.version_at(self.location)
        oldest = pip_copies.oldest_for(self.python)
        if self._is_the_interpreters_own:
            remedy = f"Run `{self.advice(f'pip>={oldest}')}`."
        else:
            remedy = f"Put uv on PATH, or pip {oldest} or later."
        raise ToolchainError(
            f"pip {version}, in {self.location}, is too old: "
            f"Python {self.python.short_version} needs pip {oldest} or later",
            remedy,
        )

    def _options_for_our_abi(self) -> list[str]:
        """Keep an old pip from giving a free-threaded Python the ordinary wheel."""
        is_free_threaded = self.python.abi.endswith("t")
        return [f"--abi={self.python.abi}"] if is_free_threaded else []

    def _allows(self, links: list[Link]) -> bool:
        """Return whether pip would take a release, on a Python that it is built for."""
        not_yanked = [link for link in links if not link.is_yanked]
        for_us = [link for link in not_yanked if self.python.suits(link.filename)]
        if for_us:
            return any(link.is_accepted for link in for_us)
        return bool(not_yanked)

    def _listing(
        self, name: str, version_to_hash: str = ""
    ) -> dict[Version, list[Link]]:
        """Return the wheels that pip meets while it looks for a project."""
        options = ["-vv", "--no-deps", "--only-binary=:all:"]
        options += self._options_for_our_abi()
        search = ["download", *options, f"{name}=={_NO_SUCH_VERSION}"]
        command = self._command(
            self.python, f"--print-links={version_to_hash}", *search
        )
        result = process.ask(command, env=self._variables_for_cache())

        pip_output.check_login(result.text + result.errors)
        pip_output.check_pages(result.text)
        if pip_output.NOTHING_MATCHES not in result.errors:
            raise ToolchainError(f"pip could not list {name}:{result.tail(3)}", REMEDY)
        return pip_output.wheels_by_version(result.text, name)

    def _fetch(
        self,
        verb: str,
        options: Sequence[str],
        requirements: Sequence[str],
        **variables: str,
    ) -> None:
        """Run a pip command that gets wheels for our cache."""
        arguments = [verb, "--only-binary=:all:", *options, *requirements]
        variables = self._variables_for_cache() | variables
        # Only pip's log tells an index that refused a login from an empty one.
        with self.cache.scratch() as scratch:
            log = scratch / "pip.log"
            log.touch()
            command = self._command(self.python, *arguments, f"--log={log}")
            result = process.run(command, env=variables)
            if not result.code:
                return
            pip_output.check_login(result.text + log.read_text(errors="replace"))
        cause = f"pip could not download {', '.join(requirements)}:{result.tail(3)}"
        if pip_output.OTHER_PYTHON in result.text:
            raise NoWheelError(cause, REMEDY)
        if pip_output.NOTHING_MATCHES in result.text:
            raise NotListedError(cause, REMEDY)
        raise ToolchainError(cause, REMEDY)

    @cached_property
    def _configuration(self) -> str:
        """What `pip config list` prints. pip is slow to start, so it is asked once."""
        command = self._command(self.python, "config", "list")
        return process.ask(command, env=_basic_variables()).text

    def _variables_for_cache(self) -> dict[str, str]:
        return self._variables_for_user() | _NO_RULES

    def _variables_for_user(self) -> dict[str, str]:
        """Return the variables that give a command the settings of `pip install`."""
        variables = _basic_variables() | pip_config.as_variables(self._configuration)
        if not disk.is_writable(_pips_own_cache(variables)):
            spare_cache = self.cache.root / "pip" / f"user-{os.getuid()}"
            variables["PIP_CACHE_DIR"] = str(spare_cache)
        if self.settings.offline:
            links = variables.get("PIP_FIND_LINKS", "").split()
            local_links = [link for link in links if _is_local(link)]
            variables["PIP_FIND_LINKS"] = " ".join([*local_links, _NO_WHEELS])
            variables["PIP_NO_INDEX"] = "1"
        for name in _DESTINATION_VARIABLES:
            variables.pop(name, None)
        return variables


def _basic_variables() -> dict[str, str]:
    return process.environment(
        PIP_DISABLE_PIP_VERSION_CHECK="1", PIP_USER="0", PIP_QUIET="0"
    )


def _pips_own_cache(variables: dict[str, str]) -> Path:
    if chosen := variables.get("PIP_CACHE_DIR"):
        return Path(chosen).absolute()
    caches = variables.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return Path(caches, "pip").absolute()


def _is_local(link: str) -> bool:
    return "://" not in link or link.startswith("file://")


def _options_for_tags_of(wheel_name: str) -> list[str]:
    """Return the options that make pip choose a wheel with the tags of another."""
    _name, _version, _build, tags = parse_wheel_filename(wheel_name)
    # The tags of one wheel differ only in their platforms.
    any_tag = next(iter(tags))
    python_version = any_tag.interpreter.lstrip(string.ascii_letters)
    options = [f"--python-version={python_version}", f"--abi={any_tag.abi}"]
    return options + [f"--platform={tag.platform}" for tag in tags]
