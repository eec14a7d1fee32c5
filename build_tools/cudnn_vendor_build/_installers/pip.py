"""List, download and install with pip."""

import json
import os
import re
import shutil
import string
import sysconfig
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from packaging.specifiers import SpecifierSet
from packaging.utils import InvalidWheelFilename, parse_wheel_filename
from packaging.version import InvalidVersion, Version

from .._system import disk, interpreter, process
from .._system.errors import ToolchainError
from .._system.interpreter import Interpreter
from . import pip_config
from .interface import REMEDY, File, Installer, NotListedError, Release

_NOTHING_MATCHES = "No matching distribution"
_FAILED_INDEX = r"Could not fetch URL (?!.*\b404 Client Error).*"
# pip ignores an empty PIP_FIND_LINKS, so it is given a folder that holds no wheels.
_NO_WHEELS = interpreter.PROBES.as_uri()
_DESTINATION_VARIABLES = ("PIP_TARGET", "PIP_PREFIX", "PIP_ROOT", "PIP_PYTHON")
# The user's rules for their own environment do not apply to what goes into our cache.
_NO_RULES = {
    "PIP_CONSTRAINT": os.devnull,
    "PIP_REQUIRE_VIRTUALENV": "0",
    "PIP_REQUIRE_HASHES": "0",
}


def find(python: Interpreter) -> str | None:
    """Return the folder or wheel that holds a pip: the interpreter's, or any other."""
    return _installed_pip(python) or _bundled_pip() or _pip_on_path()


def _installed_pip(python: Interpreter) -> str | None:
    our_own_path = interpreter.inspect().path
    for folder in (python.site, *python.path, *our_own_path):
        if Path(folder, "pip", "__main__.py").is_file():
            return folder
    return None


def _bundled_pip() -> str | None:
    """Return the wheel that `ensurepip` would install."""
    folders = [Path(sysconfig.get_path("stdlib"), "ensurepip", "_bundled")]
    if system_wheels := sysconfig.get_config_var("WHEEL_PKG_DIR"):
        folders.append(Path(system_wheels))
    for folder in folders:
        if wheels := list(folder.glob("pip-*.whl")):
            return str(wheels[0])
    return None


def _pip_on_path() -> str | None:
    if not shutil.which("pip"):
        return None
    answer = process.ask(["pip", "--version"]).text
    match = re.search(r" from (.*)/pip \(python", answer)
    return match[1] if match else None


@dataclass(frozen=True)
class Pip(Installer):
    """The pip in the folder or the wheel `location`, run by the interpreter."""

    location: str

    def releases(self, name: str, specifier: str) -> Iterator[Release]:
        is_exact = specifier.startswith("===")
        exact_version = specifier.removeprefix("===") if is_exact else ""
        output = self._print_links(name, version_to_hash=exact_version)
        wheels = _wheels_by_version(output, name, with_yanked=is_exact)
        newest_first = sorted(wheels, reverse=True)
        for version in SpecifierSet(specifier).filter(newest_first):
            yield Release(str(version), list(wheels[version].values()))

    def download(
        self, requirement: str, folder: Path, hashes: Sequence[str] = (), like: str = ""
    ) -> Path:
        options = [f"--dest={folder}", "--no-deps"]
        is_free_threaded = self.python.abi.endswith("t")
        if like:
            options += _options_for_tags_of(like)
        elif is_free_threaded:
            # An old pip would take the wheel for the ordinary ABI.
            options.append(f"--abi={self.python.abi}")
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
        return self.location in (self.python.site, *self.python.path)

    def _command(self, python: Interpreter, *arguments: str) -> list[str]:
        script = interpreter.PROBES / "run_pip.py"
        return [python.executable, str(script), self.location, *arguments]

    def _print_links(self, name: str, version_to_hash: str) -> str:
        """Return what pip prints while it looks at all the files of a project."""
        # No release has the version "none", so nothing is downloaded.
        search = ["download", "-vv", "--no-deps", f"{name}===none"]
        command = self._command(
            self.python, f"--print-links={version_to_hash}", *search
        )
        result = process.ask(command, env=self._variables_for_cache())

        # pip passes over an index that fails, even after retries, as if it were empty.
        if failure := re.search(_FAILED_INDEX, result.text):
            details = f"\n  | {failure[0]:.400}"
        elif _NOTHING_MATCHES not in result.errors:
            details = result.tail(3)
        else:
            return result.text
        raise ToolchainError(f"pip could not read an index:{details}", REMEDY)

    def _fetch(
        self,
        verb: str,
        options: Sequence[str],
        requirements: Sequence[str],
        **variables: str,
    ) -> None:
        """Run a pip command that gets wheels for our cache."""
        arguments = [verb, "--only-binary=:all:", *options, *requirements]
        command = self._command(self.python, *arguments)
        result = process.run(command, env=self._variables_for_cache() | variables)
        if not result.code:
            return
        cause = f"pip could not download {', '.join(requirements)}:{result.tail(3)}"
        if _NOTHING_MATCHES in result.text:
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


def _wheels_by_version(
    output: str, name: str, *, with_yanked: bool
) -> dict[Version, dict[str, File]]:
    """Sort the links that run_pip.py printed by version, and then by file name."""
    wheels: dict[Version, dict[str, File]] = {}
    for link in re.findall(r"(?m)^link: (.*)", output):
        filename, sha256, is_yanked = json.loads(link)
        if is_yanked and not with_yanked:
            continue
        try:
            project, version, _build, _tags = parse_wheel_filename(filename)
        except (InvalidWheelFilename, InvalidVersion):
            continue
        if project == name and not version.local:
            wheels.setdefault(version, {})[filename] = File(filename, sha256)
    return wheels
