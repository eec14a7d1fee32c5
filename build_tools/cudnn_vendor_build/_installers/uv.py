"""List, download and install with uv. It runs in the project, to find its settings."""

import json
import os
import re
import shutil
import string
import sysconfig
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from packaging.metadata import parse_email
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import parse_wheel_filename
from packaging.version import Version

from cudnn_vendor._settings import parse_toml

from .._formats import wheel_writer
from .._system import interpreter, process
from .._system.errors import SourceError, ToolchainError
from .._system.interpreter import Interpreter
from . import pip_config, uv_sources
from .interface import (
    LOGIN_REMEDY,
    REMEDY,
    File,
    Installer,
    NotListedError,
    NoWheelError,
    Release,
)

OLDEST = "0.8.0"

# Before this, `--index` may not take the name of an index that the project defines.
_TAKES_INDEX_NAMES = "0.13.0"
_OLDEST_PYTHON = "3.10"
_OTHER_PYTHON = "does not satisfy Python"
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
    "UV_FROZEN": None,
    "UV_LOCKED": None,
}
# This finds the packages that `--show-settings` lists as constrained or overridden.
_RULES = r"""(?msx)
    ^\ {4} (?:constraints|overrides)_from_workspace:\ \[ $  # a list that is not empty
    .*?
    ^\ {4} \]                                              # its end
"""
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
    if interpreter.has_uv_lock(root):
        return True
    top = interpreter.workspace(root)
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
        # uv names only the newest match, so each query asks for one before the last.
        remaining = SpecifierSet(specifier)
        while release := self._newest_for_us(f"{name}{remaining}"):
            if Version(release.version).local:
                # It is nobody's release, and may hide the one that it was built from.
                remaining &= f"!={release.version}"
            else:
                yield release
                remaining &= f"<{release.version}"

    def wheels(self, name: str, version: str) -> list[File]:
        release = self._exact_release(f"{name}==={version}")
        if not release:
            return []
        return [self._with_hash(name, file) for file in release.files]

    def download(
        self, requirement: str, folder: Path, hashes: Sequence[str] = (), like: str = ""
    ) -> Path:
        options = _options_for_tags_of(like) if like else []
        with tempfile.TemporaryDirectory(dir=folder) as site:
            self._sync(requirement, hashes, Path(site), options)
            metadata = next(Path(site).glob("*.dist-info"))
            if not like:
                _check_requires_python(requirement, metadata, self.python)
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
        self._check_version()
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

    def advice_to_add(self, requirement: str) -> str:
        root = self.settings.root
        synced = interpreter.workspace(root) / ".venv"
        is_synced = Path(self.python.prefix).resolve() == synced.resolve()
        if is_synced and interpreter.has_uv_lock(root):
            # `uv sync` would remove what `uv pip install` had put there.
            return process.pasteable(["uv", "add", "--project", str(root), requirement])
        return self.advice(requirement)

    def is_offline(self) -> bool:
        if self.settings.offline:
            return True
        return "connectivity: Offline" in self._shown_settings

    @cached_property
    def _shown_settings(self) -> str:
        """What uv makes of all its files and variables."""
        command = self._command("pip", "compile", "-", "--show-settings")
        return process.ask(command, env=_variables_for_cache()).text

    @cached_property
    def _version(self) -> Version:
        result = process.ask([self.program, "--version"])
        match = re.match(r"uv (\d+\.\d+\.\d+)", result.text)
        if not match:
            raise ToolchainError(
                f"{self.program} is not a uv that works{result.tail(2)}",
                "Install uv again, or name another in the variable UV.",
            )
        return Version(match[1])

    def _check_version(self) -> None:
        if self._version < Version(OLDEST):
            raise ToolchainError(
                f"uv {self._version}, at {self.program}, is too old: "
                f"uv {OLDEST} or later is needed",
                "Upgrade uv, or name a newer one in the variable UV.",
            )

    def _newest_for_us(self, requirement: str) -> Release | None:
        """Return the newest match that has a wheel for our Python, or a later one."""
        try:
            return self._newest(requirement, self.python.version)
        except NotListedError:
            return None

    def _exact_release(self, requirement: str) -> Release | None:
        """Return a release with its wheels for every Python, or else from ours on."""
        # What is written into a lock must not come from a stale page.
        options = [] if self.is_offline() else ["--refresh"]
        with suppress(NotListedError):
            return self._newest(requirement, _OLDEST_PYTHON, options)
        try:
            return self._newest(requirement, self.python.version, options)
        except NoWheelError:
            raise
        except NotListedError:
            return None

    def _with_hash(self, name: str, file: File) -> File:
        """Have uv download and hash a wheel for which the index gives no SHA-256."""
        if file.sha256 or "linux" not in file.name:
            return file
        options = [] if self.is_offline() else ["--refresh"]
        release = self._newest(f"{name} @ {file.url}", _OLDEST_PYTHON, options)
        return file._replace(sha256=release.files[0].sha256)

    def _newest(
        self, requirement: str, oldest_python: str, options: Sequence[str] = ()
    ) -> Release:
        """Return the newest match, with its wheels for a Python and all later ones.

        Only `pip compile` takes the indexes of `[tool.uv.pip]`, so it is preferred. But
        it applies the project's rules about the package, and a script does not.
        """
        name = Requirement(requirement).name
        found = []
        if not self._is_constrained_or_overridden(name):
            found = self._resolve(_query_by_list, requirement, oldest_python, options)
        # `exclude-dependencies` and `no-emit-package` also leave nothing.
        if not found:
            found = self._resolve(_query_by_script, requirement, oldest_python, options)
        if not found:
            raise NotListedError(f"uv's settings exclude {name}", REMEDY)
        # There are several if the newest needs a later Python than the others.
        return max(found, key=lambda release: Version(release.version))

    def _resolve(
        self,
        make_query: Callable[[Path, str, str], list[str]],
        requirement: str,
        oldest_python: str,
        options: Sequence[str],
    ) -> list[Release]:
        """Have uv write a pylock.toml for one requirement, and return its releases."""
        name = Requirement(requirement).name
        with tempfile.TemporaryDirectory() as scratch:
            pylock = Path(scratch, "pylock.toml")
            query = make_query(Path(scratch), requirement, oldest_python)
            # Without this, uv would overwrite the user's own `output-file`.
            query.append(f"--output-file={pylock}")
            query += ["--format=pylock.toml", "--resolution=highest", *options]
            query += self._index_options(name)
            result = process.ask(self._command(*query), env=_variables_for_cache())
            _check(result, f"list {name}")
            return _releases_in(pylock)

    def _sync(
        self,
        requirement: str,
        hashes: Sequence[str],
        folder: Path,
        options: Sequence[str],
    ) -> None:
        """Unpack one wheel. `pip sync` takes no dependency, constraint or override."""
        arguments = [f"--target={folder}", "--only-binary=:all:", *options]
        arguments += ["--no-require-hashes", "--no-compile-bytecode"]
        arguments += self._index_options(Requirement(requirement).name)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            arguments += _input_for_sync(Path(scratch), requirement, hashes)
            command = self._command("pip", "sync", *arguments)
            result = process.run(command, env=_variables_for_cache())
        if mismatch := re.search(_HASH_MISMATCH, result.text):
            raise SourceError(f"the wheel of {requirement} has sha256 {mismatch[1]}")
        _check(result, f"download {requirement}")

    def _command(self, *arguments: str) -> list[str]:
        self._check_version()
        command = [self.program, *arguments, "--python", self.python.executable]
        command += ["--no-python-downloads", "--color=never"]
        command += ["--directory", str(self.settings.root)]
        if self.settings.offline:
            command.append("--offline")
        return command

    def _is_constrained_or_overridden(self, name: str) -> bool:
        rules = re.findall(_RULES, self._shown_settings)
        return any(f'"{name}"' in rule for rule in rules)

    def _index_options(self, name: str) -> list[str]:
        """Name the one index that a project takes a package from, for `uv pip`."""
        index = uv_sources.index_for(name, self.settings.root, self.python)
        if not index:
            return []
        # With its name alone, an index keeps all the settings that it has.
        if self._version >= Version(_TAKES_INDEX_NAMES):
            return [f"--index={index.name}", f"--default-index={index.name}"]
        if index.is_flat:
            return ["--no-index", f"--find-links={index.url}"]
        named_url = f"{index.name}={index.url}"
        return [f"--index={named_url}", f"--default-index={named_url}"]


def _input_for_sync(
    scratch: Path, requirement: str, hashes: Sequence[str]
) -> list[str]:
    """Return the arguments that ask for a requirement, with one of some hashes."""
    wanted = scratch / "wanted.txt"
    if not hashes:
        wanted.write_text(requirement)
        return [str(wanted)]
    # An older uv checks a hash only beside `==`. That also admits a local version,
    # so the `===` becomes a constraint.
    words = [requirement.replace("===", "==")]
    words += [f"--hash=sha256:{digest}" for digest in hashes]
    # uv would split a path at its spaces, if it came in the option `--constraint`.
    wanted.write_text(" ".join(words) + "\n-c exact.txt\n")
    (scratch / "exact.txt").write_text(requirement)
    return [str(wanted), "--verify-hashes"]


def _query_by_list(scratch: Path, requirement: str, oldest_python: str) -> list[str]:
    """Return the arguments that resolve a requirement, from a requirements file."""
    path = scratch / "in.txt"
    path.write_text(requirement)
    arguments = ["pip", "compile", str(path), "--no-deps", "--universal"]
    return [*arguments, f"--python-version={oldest_python}", "--only-binary=:all:"]


def _query_by_script(scratch: Path, requirement: str, oldest_python: str) -> list[str]:
    """Return the arguments that resolve a requirement, as the one of a script."""
    name = Requirement(requirement).name
    dependencies = json.dumps([requirement])
    script = _SCRIPT.format(
        oldest_python=oldest_python, dependencies=dependencies, name=name
    )
    path = scratch / "in.py"
    path.write_text(script)
    return ["export", "--no-build", "--script", str(path)]


def _releases_in(pylock: Path) -> list[Release]:
    """Return the releases that a pylock.toml lists."""
    document: Any = parse_toml(pylock.read_text("utf-8"), "uv's listing")
    releases = []
    for package in document.get("packages", ()):
        tables = package.get("wheels", [])
        # A wheel that was required by its URL is listed in this way.
        if "archive" in package:
            tables = [package["archive"]]
        files = [_file_in(table, pylock.parent) for table in tables]
        releases.append(Release(package["version"], files))
    return releases


def _file_in(table: dict[str, Any], folder: Path) -> File:
    """Return the file that a table of a pylock.toml in `folder` describes."""
    url = table.get("url") or (folder / table["path"]).resolve().as_uri()
    name_in_url = unquote(os.path.basename(urlsplit(url).path))
    sha256 = table.get("hashes", {}).get("sha256", "")
    return File(table.get("name") or name_in_url, sha256, url)


def _check_requires_python(
    requirement: str, metadata: Path, python: Interpreter
) -> None:
    """Refuse a wheel as `uv pip install` would. `uv pip sync` does not look inside."""
    fields, _unparsed = parse_email((metadata / "METADATA").read_bytes())
    for clause in SpecifierSet(fields.get("requires_python", "")):
        # uv ignores an upper bound.
        if clause.operator in (">", ">=") and python.version not in clause:
            raise NoWheelError(f"{requirement} needs Python {clause}", REMEDY)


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
    # We look for phrases in uv's errors, so they must stay on one line.
    return process.environment(UV_NO_WRAP="1", **_NO_RULES)


def _check(result: process.Result, task: str) -> None:
    """Raise the error that suits, if a uv command failed."""
    if not result.code:
        return
    output = result.text + result.errors
    # uv takes an index that refuses our credentials for an empty one, and adds a hint.
    if re.search(_REFUSED_CREDENTIALS, output):
        cause = f"an index refused uv's login:{result.tail(4)}"
        raise ToolchainError(cause, LOGIN_REMEDY)
    cause = f"uv could not {task}:{result.tail(4)}"
    if _OTHER_PYTHON in output:
        raise NoWheelError(cause, REMEDY)
    if "No solution found" in output:
        raise NotListedError(cause, REMEDY)
    raise ToolchainError(cause, REMEDY)
