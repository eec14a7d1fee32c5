"""List, download and install with uv. It runs in the project, to find its settings."""

import json
import os
import re
import shutil
import string
import sysconfig
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from packaging.requirements import Requirement
from packaging.utils import parse_wheel_filename

from cudnn_vendor._settings import parse_toml

from .._formats import wheel_writer
from .._system import interpreter, process
from .._system.errors import SourceError, ToolchainError
from .._system.interpreter import Interpreter, canonical
from . import pip_config
from .interface import REMEDY, File, Installer, NotListedError, Release

_OLDEST_PYTHON = "3.10"
_HASH_MISMATCH = r"(?s)Hash mismatch.*Computed:\s*sha256:(\w+)"
# This matches "401 Unauthorized" and "403 Forbidden".
_REFUSED_CREDENTIALS = r"\b40[13] [A-Z]"
# The user's rules for their own environment do not apply to what goes into our cache.
_NO_RULES = {
    "UV_CONSTRAINT": None,
    "UV_OVERRIDE": None,
    "UV_EXCLUDE": None,
    "UV_REQUIRE_HASHES": None,
    "UV_COMPILE_BYTECODE": None,
}
# A script that needs one package, and none of the packages which that one needs.
_SCRIPT = """\
# /// script
# requires-python = ">={oldest_python}"
# dependencies = {dependencies}
# tool.uv.dependency-metadata = [{{name = "{name}"}}]
# ///
"""


def find(python: Interpreter) -> str | None:
    """Return the uv that the variable UV names, or one on PATH or beside a Python."""
    if program := shutil.which(os.environ.get("UV") or "uv"):
        return program
    folders = [
        python.scripts,
        os.environ.get("PATH", os.defpath),
        sysconfig.get_path("scripts"),
    ]
    return shutil.which("uv", path=os.pathsep.join(folders))


def manages(root: Path) -> bool:
    """Return whether a project is a uv project."""
    top = interpreter.workspace(root)
    if (top / "uv.lock").exists():
        return True
    if any((folder / "uv.toml").exists() for folder in (top, *top.parents)):
        return True
    return interpreter.uv_table(top) is not None


@dataclass(frozen=True)
class Uv(Installer):
    """The uv whose path is `program`."""

    program: str
    # uv only unpacks wheels, so a downloaded one is made again from its files.
    repacks = True

    def releases(self, name: str, specifier: str) -> Iterator[Release]:
        if specifier.startswith("==="):
            return self._exact_release(name, specifier)
        return self._releases_in_range(name, specifier)

    def download(
        self, requirement: str, folder: Path, hashes: Sequence[str] = (), like: str = ""
    ) -> Path:
        options = _options_for_tags_of(like) if like else []
        with tempfile.TemporaryDirectory(dir=folder) as site:
            self._sync(requirement, hashes, Path(site), options)
            metadata = next(Path(site).glob("*.dist-info"))
            return wheel_writer.pack(metadata, folder)

    def download_all(self, requirements: Sequence[str], folder: Path) -> None:
        with tempfile.TemporaryDirectory(dir=folder) as site:
            options = ["--target", site, "--only-binary=:all:", "--no-require-hashes"]
            command = self._command("pip", "install", *options, *requirements)
            result = process.run(command, env=_variables_for_cache())
            _check(result, f"download {', '.join(requirements)}")
            for metadata in Path(site).glob("*.dist-info"):
                wheel_writer.pack(metadata, folder)

    def unpack(self, requirement: str, folder: Path) -> None:
        self._sync(requirement, hashes=(), folder=folder, options=["--link-mode=copy"])

    def install(self, *arguments: str) -> process.Result:
        command = self._command("pip", "install", *arguments)
        return process.run(command, env=process.environment())

    def install_local(
        self, inside: Interpreter, wheels: Path, *arguments: str
    ) -> process.Result:
        command = [self.program, "pip", "install", "--python", inside.executable]
        command += ["--no-config", "--no-cache", "--no-index"]
        command += ["--find-links", str(wheels), *arguments]
        no_settings = {name: None for name in os.environ if name.startswith("UV_")}
        variables = process.environment(PYTHONPATH=None, **no_settings)
        return process.run(command, env=variables)

    def may_break_system_packages(self) -> bool:
        result = process.ask([self.python.executable, "-m", "pip", "config", "list"])
        return pip_config.breaks_system_packages(result.text)

    def typed(self, verb: str, *arguments: str) -> str:
        command = ["uv", "pip", verb, "--python", self.python.executable, *arguments]
        return process.pasteable(command)

    def is_offline(self) -> bool:
        if self.settings.offline:
            return True
        command = self._command("pip", "compile", "-", "--show-settings")
        result = process.ask(command, env=_variables_for_cache())
        return "connectivity: Offline" in result.text

    def _exact_release(self, name: str, specifier: str) -> Iterator[Release]:
        """Yield the release with its wheels for every Python, or else from ours on."""
        release = self._newest(name, specifier, _OLDEST_PYTHON)
        if not release:
            release = self._newest(name, specifier, self.python.short_version)
        if release:
            yield release

    def _releases_in_range(self, name: str, specifier: str) -> Iterator[Release]:
        """Yield each release by asking for one that is older than the last."""
        remaining = specifier
        while release := self._newest(name, remaining, self.python.short_version):
            yield release
            public_version = release.version.partition("+")[0]
            older = f"<{public_version}"
            remaining = f"{specifier},{older}" if specifier else older

    def _newest(self, name: str, specifier: str, oldest_python: str) -> Release | None:
        """Return the newest match, with its wheels for a Python and all later ones."""
        with tempfile.TemporaryDirectory() as scratch:
            # `pip compile` would apply the project's rule, and a script does not.
            if self._is_constrained_or_overridden(name):
                query = _query_by_script(Path(scratch), name, specifier, oldest_python)
            else:
                query = _query_by_list(Path(scratch), name + specifier, oldest_python)
            query += ["--format=pylock.toml", "--resolution=highest"]
            query += self._index_options(name)
            if specifier.startswith("===") and not self.is_offline():
                query.append("--refresh")
            result = process.ask(self._command(*query), env=_variables_for_cache())
        try:
            _check(result, f"list {name}")
        except NotListedError:
            return None
        return self._release_in(result.text)

    def _release_in(self, pylock: str) -> Release:
        """Return the release in a pylock.toml that has the most wheels."""
        document: Any = parse_toml(pylock, "uv's listing")
        releases = []
        for package in document["packages"]:
            files = [self._file(wheel) for wheel in package.get("wheels", ())]
            releases.append(Release(package["version"], files))
        return max(releases, key=lambda release: len(release.files))

    def _file(self, wheel: dict[str, Any]) -> File:
        """Return the file that a wheel's table in a pylock.toml describes."""
        url = wheel.get("url") or (self.settings.root / wheel["path"]).as_uri()
        name_in_url = unquote(os.path.basename(urlsplit(url).path))
        sha256 = wheel.get("hashes", {}).get("sha256", "")
        return File(wheel.get("name") or name_in_url, sha256, url)

    def _sync(
        self,
        requirement: str,
        hashes: Sequence[str],
        folder: Path,
        options: Sequence[str],
    ) -> None:
        """Unpack one wheel. `pip sync` takes no dependency, constraint or override."""
        arguments = [f"--target={folder}", "--only-binary=:all:", *options]
        arguments.append("--require-hashes" if hashes else "--no-require-hashes")
        arguments.append("--no-compile-bytecode")
        arguments += self._index_options(Requirement(requirement).name)
        hash_options = [f"--hash=sha256:{digest}" for digest in hashes]

        with tempfile.NamedTemporaryFile("w", suffix=".txt", dir=folder.parent) as file:
            print(requirement, *hash_options, file=file, flush=True)
            command = self._command("pip", "sync", file.name, *arguments)
            result = process.run(command, env=_variables_for_cache())
        if mismatch := re.search(_HASH_MISMATCH, result.text):
            raise SourceError(f"the wheel of {requirement} has sha256 {mismatch[1]}")
        _check(result, f"download {requirement}")

    def _command(self, *arguments: str) -> list[str]:
        command = [self.program, *arguments, "--python", self.python.executable]
        command += ["--no-python-downloads", "--color=never"]
        command += ["--directory", str(self.settings.root)]
        if self.settings.offline:
            command.append("--offline")
        return command

    def _values_of(self, key: str) -> list[Any]:
        """Return what `[tool.uv]` has for a key, in the project and its workspace."""
        root = self.settings.root
        values = []
        for folder in (root, interpreter.workspace(root)):
            table = interpreter.uv_table(folder) or {}
            if key in table:
                values.append(table[key])
        return values

    def _is_constrained_or_overridden(self, name: str) -> bool:
        rules = self._values_of("constraint-dependencies")
        rules += self._values_of("override-dependencies")
        return any(name in canonical(str(rule)) for rule in rules)

    def _index_options(self, name: str) -> list[str]:
        """Name the one index that a project takes a package from, for `uv pip`."""
        for sources in self._values_of("sources"):
            for package, source in sources.items():
                if canonical(package) != name or not isinstance(source, dict):
                    continue
                if index := source.get("index"):
                    return [f"--index={index}", f"--default-index={index}"]
        return []


def _query_by_list(scratch: Path, requirement: str, oldest_python: str) -> list[str]:
    """Return the arguments that resolve a requirement, from a requirements file."""
    path = scratch / "in.txt"
    path.write_text(requirement)
    arguments = ["pip", "compile", str(path), "--no-deps", "--universal"]
    return [*arguments, f"--python-version={oldest_python}", "--only-binary=:all:"]


def _query_by_script(
    scratch: Path, name: str, specifier: str, oldest_python: str
) -> list[str]:
    """Return the arguments that resolve a requirement, as the one of a script."""
    dependencies = json.dumps([name + specifier])
    script = _SCRIPT.format(
        oldest_python=oldest_python, dependencies=dependencies, name=name
    )
    path = scratch / "in.py"
    path.write_text(script)
    return ["export", "--no-build", "--script", str(path)]


def _options_for_tags_of(wheel_name: str) -> list[str]:
    """Return the options that make uv choose a wheel with the tags of another."""
    _name, _version, _build, tags = parse_wheel_filename(wheel_name)
    tag = min(tags, key=str)
    # The tag cp312 names Python 3.12, and py3 names no minor version.
    minor = tag.interpreter.lstrip(string.ascii_letters).removeprefix("3")
    python_version = f"3.{minor}" if minor else _OLDEST_PYTHON
    machine = "aarch64" if tag.platform.endswith("aarch64") else "x86_64"
    return [
        f"--python-version={python_version}",
        f"--python-platform={machine}-manylinux_2_39",
    ]


def _variables_for_cache() -> dict[str, str]:
    return process.environment(**_NO_RULES)


def _check(result: process.Result, task: str) -> None:
    """Raise the error that suits, if a uv command failed."""
    if not result.code:
        return
    cause = f"uv could not {task}:{result.tail(4)}"
    output = result.text + result.errors
    # uv takes an index that refuses our credentials for an empty one, and adds a hint.
    if "No solution found" in output and not re.search(_REFUSED_CREDENTIALS, output):
        raise NotListedError(cause, REMEDY)
    raise ToolchainError(cause, REMEDY)
