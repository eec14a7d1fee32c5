"""List, download and install with pip."""

import ast
import json
import os
import re
import shutil
import sysconfig
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from packaging.specifiers import SpecifierSet
from packaging.utils import InvalidWheelFilename, parse_wheel_filename
from packaging.version import InvalidVersion, Version

from .._system import disk, interpreter, process
from .._system.errors import ToolchainError
from .._system.interpreter import Interpreter
from .interface import REMEDY, File, Installer, NotListedError, Release

_NO_WHEELS = (
    interpreter.PROBES.as_uri()
)  # pip ignores an empty variable, so it is given this
_OF_THE_DESTINATION = ("PIP_TARGET", "PIP_PREFIX", "PIP_ROOT", "PIP_PYTHON")


def find(python: Interpreter) -> str | None:
    """The folder or the wheel that holds a pip: the interpreter's own, or any other."""
    for folder in (python.site, *python.path, *interpreter.inspect().path):
        if Path(folder, "pip", "__main__.py").is_file():
            return folder
    bundles = [
        Path(sysconfig.get_path("stdlib"), "ensurepip", "_bundled"),
        Path(sysconfig.get_config_var("WHEEL_PKG_DIR") or os.devnull),
    ]
    for wheel in (wheel for folder in bundles for wheel in folder.glob("pip-*.whl")):
        return str(wheel)
    answer = process.ask(["pip", "--version"]).text if shutil.which("pip") else ""
    return (
        match[1] if (match := re.search(r" from (.*)/pip \(python", answer)) else None
    )


@dataclass(frozen=True)
class Pip(Installer):
    location: str

    def releases(self, name: str, specifier: str) -> Iterator[Release]:
        exact = specifier[3:] if specifier.startswith("===") else ""
        words = ("download", "-vv", "--no-deps", f"{name}===none")
        command = self._command(self.python, *words, hashing=exact or "-")
        result = process.ask(command, env=self._ours())
        # pip passes over an index that fails, even after its retries, as if it were empty.
        failure = re.search(
            r"Could not fetch URL (?!.*\b404 Client Error).*", result.text
        )
        if failure or "No matching distribution" not in result.errors:
            cause = f"\n  | {failure[0]:.400}" if failure else result.tail(3)
            raise ToolchainError(f"pip could not read an index:{cause}", REMEDY)
        found: dict[Version, dict[str, File]] = {}
        for file, sha256, yanked in map(
            json.loads, re.findall(r"(?m)^link: (.*)", result.text)
        ):
            try:
                project, version, _, _ = parse_wheel_filename(file)
            except (InvalidWheelFilename, InvalidVersion):
                continue
            if project == name and not version.local and (exact or not yanked):
                found.setdefault(version, {})[file] = File(file, sha256)
        for version in SpecifierSet(specifier).filter(sorted(found, reverse=True)):
            yield Release(str(version), list(found[version].values()))

    def download(
        self, requirement: str, folder: Path, hashes: Sequence[str] = (), like: str = ""
    ) -> Path:
        options = [f"--abi={self.python.abi}"] * self.python.abi.endswith(
            "t"
        )  # for an old pip
        if like:
            tags = parse_wheel_filename(like)[3]
            version, abi = next((tag.interpreter[2:], tag.abi) for tag in tags)
            options = [f"--python-version={version}", f"--abi={abi}"]
            options += [f"--platform={tag.platform}" for tag in tags]
        self._fetch(
            requirement,
            "download",
            f"--dest={folder}",
            "--no-deps",
            *options,
            requirement,
        )
        return next(folder.glob("*.whl"))

    def download_all(self, requirements: Sequence[str], folder: Path) -> None:
        self._fetch(
            ", ".join(requirements), "download", f"--dest={folder}", *requirements
        )

    def unpack(self, requirement: str, folder: Path) -> None:
        place = (f"--target={folder}", "--prefix=", "--root=/")
        options = ("--no-deps", "--no-compile", "--no-warn-conflicts", *place)
        # pip unpacks into a temporary folder first, and /tmp may be small.
        self._fetch(
            requirement, "install", *options, requirement, TMPDIR=str(folder.parent)
        )

    def install(self, *arguments: str) -> process.Result:
        # Outside a virtual environment, naming the prefix can change the layout beneath it.
        virtual = Path(self.python.prefix, "pyvenv.cfg").exists()
        place = [
            "--target=",
            *(["--root=/", f"--prefix={self.python.prefix}"] if virtual else []),
        ]
        command = self._command(self.python, "install", *place, *arguments)
        return process.run(command, env=self._theirs())

    def install_local(
        self, inside: Interpreter, wheels: Path, *arguments: str
    ) -> process.Result:
        options = (
            "--no-index",
            "--no-compile",
            f"--find-links={wheels.absolute().as_uri()}",
        )
        return process.run(
            self._command(inside, "--isolated", "install", *options, *arguments),
            # What PYTHONPATH holds would count as installed.
            env=process.environment(PIP_CONFIG_FILE=os.devnull, PYTHONPATH=None),
        )

    def typed(self, verb: str, *arguments: str) -> str:
        words = [self.python.executable, "-m", "pip"]
        if self.location not in (self.python.site, *self.python.path):
            words = ["pip", "--python", self.python.executable]
        return process.pasteable(
            [*words, verb, *["--yes"] * (verb == "uninstall"), *arguments]
        )

    def _command(
        self, python: Interpreter, *words: str, hashing: str = ""
    ) -> list[str]:
        script = str(interpreter.PROBES / "run_pip.py")
        return [python.executable, script, self.location, hashing, *words]

    def _fetch(self, what: str, verb: str, *words: str, **variables: str) -> None:
        command = self._command(self.python, verb, "--only-binary=:all:", *words)
        result = process.run(command, env=self._ours() | variables)
        if result.code:
            kind = (
                NotListedError
                if "No matching distribution" in result.text
                else ToolchainError
            )
            raise kind(f"pip could not download {what}:{result.tail(3)}", REMEDY)

    def _ours(self) -> dict[str, str]:
        """The user's rules for their own environment do not apply to what goes into our cache."""
        rules = {
            "CONSTRAINT": os.devnull,
            "REQUIRE_VIRTUALENV": "0",
            "REQUIRE_HASHES": "0",
        }
        return self._theirs() | {f"PIP_{name}": value for name, value in rules.items()}

    def _theirs(self) -> dict[str, str]:
        """The variables with which any pip command has the settings of `pip install`."""
        env = process.environment(
            PIP_DISABLE_PIP_VERSION_CHECK="1", PIP_USER="0", PIP_QUIET="0"
        )
        listing = process.ask(
            self._command(self.python, "config", "list"), env=env
        ).text
        settings = {
            "PIP_" + key.upper().replace("-", "_"): ast.literal_eval(value)
            for section in ("global", "install", "download", ":env:")
            for key, value in re.findall(
                rf"""(?m)^{section}\.([\w-]+)=(['"].*['"])$""", listing
            )
        }
        env.update({name: value for name, value in settings.items() if value})
        home = env.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
        if not disk.is_writable(
            Path(env.get("PIP_CACHE_DIR") or f"{home}/pip").absolute()
        ):
            env["PIP_CACHE_DIR"] = str(self.cache.root / "pip" / f"user-{os.getuid()}")
        if self.settings.offline:
            links = env.get("PIP_FIND_LINKS", "").split()
            local = (
                link
                for link in links
                if "://" not in link or link.startswith("file://")
            )
            env.update(PIP_NO_INDEX="1", PIP_FIND_LINKS=" ".join([*local, _NO_WHEELS]))
        return {
            name: value
            for name, value in env.items()
            if name not in _OF_THE_DESTINATION
        }
