"""List, download and install with uv. It runs in the project, where it finds its own settings."""

import json
import os
import re
import shutil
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
from .interface import REMEDY, File, Installer, NotListedError, Release

_OLDEST_PYTHON = "3.10"
# The user's rules for their own environment do not apply to what goes into our cache.
_RULES = (
    "UV_CONSTRAINT",
    "UV_OVERRIDE",
    "UV_EXCLUDE",
    "UV_REQUIRE_HASHES",
    "UV_COMPILE_BYTECODE",
)


def find(python: Interpreter) -> str | None:
    path = [
        python.scripts,
        os.environ.get("PATH", os.defpath),
        sysconfig.get_path("scripts"),
    ]
    return shutil.which(os.environ.get("UV") or "uv") or shutil.which(
        "uv", path=":".join(path)
    )


def manages(root: Path) -> bool:
    """Whether this is a uv project."""
    top = interpreter.workspace(root)
    marks = (top / "uv.lock", *(folder / "uv.toml" for folder in (top, *top.parents)))
    return any(map(Path.exists, marks)) or interpreter.uv_table(top) is not None


@dataclass(frozen=True)
class Uv(Installer):
    program: str
    repacks = True

    def releases(self, name: str, specifier: str) -> Iterator[Release]:
        """uv names one release at a time, with its wheels for some Python and all later ones."""
        ours = self.python.short_version
        if specifier.startswith("==="):
            found = self._newest(name, specifier, _OLDEST_PYTHON)
            yield from filter(None, [found or self._newest(name, specifier, ours)])
            return
        older = specifier
        while found := self._newest(name, older, ours):
            yield found
            older = f"{specifier},<{found.version.partition('+')[0]}".lstrip(",")

    def _newest(self, name: str, specifier: str, floor: str) -> Release | None:
        ruled = str(
            [
                self._setting(f"{kind}-dependencies")
                for kind in ("constraint", "override")
            ]
        )
        with tempfile.TemporaryDirectory() as scratch:
            if name in canonical(
                ruled
            ):  # `pip compile` would apply those, and a script does not
                wanted = f"dependencies = {json.dumps([name + specifier])}"
                no_deps = f'tool.uv.dependency-metadata = [{{name = "{name}"}}]'
                lines = (
                    "/// script",
                    f'requires-python = ">={floor}"',
                    wanted,
                    no_deps,
                    "///",
                )
                Path(scratch, "in.py").write_text(
                    "".join(f"# {line}\n" for line in lines)
                )
                words = ["export", "--no-build", "--script", f"{scratch}/in.py"]
            else:
                Path(scratch, "in.txt").write_text(name + specifier)
                words = [
                    "pip",
                    "compile",
                    f"{scratch}/in.txt",
                    "--no-deps",
                    "--universal",
                ]
                words += [f"--python-version={floor}", "--only-binary=:all:"]
            options = [
                "--format=pylock.toml",
                "--resolution=highest",
                *self._index_of(name),
            ]
            options += ["--refresh"] * (
                specifier.startswith("===") and not self.is_offline()
            )
            result = process.ask(self._command(*words, *options), env=_ours())
        try:
            _check(result, f"list {name}")
        except NotListedError:
            return None
        listing: Any = parse_toml(result.text, "uv's listing")
        package = max(listing["packages"], key=lambda each: len(each.get("wheels", ())))
        return Release(
            package["version"], list(map(self._file, package.get("wheels", ())))
        )

    def _file(self, wheel: dict[str, Any]) -> File:
        url = wheel.get("url") or (self.settings.root / wheel["path"]).as_uri()
        name = wheel.get("name") or unquote(urlsplit(url).path.rpartition("/")[2])
        return File(name, wheel.get("hashes", {}).get("sha256", ""), url)

    def download(
        self, requirement: str, folder: Path, hashes: Sequence[str] = (), like: str = ""
    ) -> Path:
        """uv only unpacks, so the wheel is made again from its files."""
        options = []
        if like:
            tag = min(parse_wheel_filename(like)[3], key=str)
            machine = "aarch64" if tag.platform.endswith("aarch64") else "x86_64"
            options = [f"--python-version=3.{tag.interpreter[3:] or 10}"]
            options += [f"--python-platform={machine}-manylinux_2_39"]
        with tempfile.TemporaryDirectory(dir=folder) as site:
            self._sync(requirement, hashes, Path(site), *options)
            return wheel_writer.pack(next(Path(site).glob("*.dist-info")), folder)

    def download_all(self, requirements: Sequence[str], folder: Path) -> None:
        with tempfile.TemporaryDirectory(dir=folder) as site:
            words = (
                "--target",
                site,
                "--only-binary=:all:",
                "--no-require-hashes",
                *requirements,
            )
            result = process.run(self._command("pip", "install", *words), env=_ours())
            _check(result, f"download {', '.join(requirements)}")
            for metadata in Path(site).glob("*.dist-info"):
                wheel_writer.pack(metadata, folder)

    def unpack(self, requirement: str, folder: Path) -> None:
        self._sync(requirement, (), folder, "--link-mode=copy")

    def _sync(
        self, requirement: str, hashes: Sequence[str], folder: Path, *options: str
    ) -> None:
        """Unlike `pip install`, this takes no dependency, constraint or override."""
        with tempfile.NamedTemporaryFile(
            "w", 1, suffix=".txt", dir=folder.parent
        ) as listing:
            print(
                requirement, *(f"--hash=sha256:{each}" for each in hashes), file=listing
            )
            words = [
                listing.name,
                f"--target={folder}",
                "--only-binary=:all:",
                *options,
            ]
            words += ["--require-hashes" if hashes else "--no-require-hashes"]
            words += [
                "--no-compile-bytecode",
                *self._index_of(Requirement(requirement).name),
            ]
            result = process.run(self._command("pip", "sync", *words), env=_ours())
        if match := re.search(
            r"(?s)Hash mismatch.*Computed:\s*sha256:(\w+)", result.text
        ):
            raise SourceError(f"the wheel of {requirement} has sha256 {match[1]}")
        _check(result, f"download {requirement}")

    def install(self, *arguments: str) -> process.Result:
        return process.run(
            self._command("pip", "install", *arguments), env=process.environment()
        )

    def install_local(
        self, inside: Interpreter, wheels: Path, *arguments: str
    ) -> process.Result:
        options = ("--no-config", "--no-cache", "--no-index", "--find-links", wheels)
        command = (
            self.program,
            "pip",
            "install",
            "--python",
            inside.executable,
            *options,
        )
        unset = dict.fromkeys(
            [*(name for name in os.environ if name[:3] == "UV_"), "PYTHONPATH"]
        )
        return process.run([*command, *arguments], env=process.environment(**unset))

    def typed(self, verb: str, *words: str) -> str:
        return process.pasteable(
            ["uv", "pip", verb, "--python", self.python.executable, *words]
        )

    def is_offline(self) -> bool:
        if self.settings.offline:
            return True
        shown = process.ask(
            self._command("pip", "compile", "-", "--show-settings"), env=_ours()
        )
        return "connectivity: Offline" in shown.text

    def _command(self, *words: str) -> list[str]:
        options = [
            "--python",
            self.python.executable,
            "--no-python-downloads",
            "--color=never",
        ]
        options += [
            "--directory",
            str(self.settings.root),
            *["--offline"] * self.settings.offline,
        ]
        return [self.program, *words, *options]

    def _setting(self, key: str) -> Any:
        root = self.settings.root
        tables = (
            interpreter.uv_table(at) or {} for at in (root, interpreter.workspace(root))
        )
        return [table[key] for table in tables if key in table]

    def _index_of(self, name: str) -> list[str]:
        """`uv pip` does not see that the project takes a package from one index alone."""
        for sources in self._setting("sources"):
            for source in (
                value for key, value in sources.items() if canonical(key) == name
            ):
                if isinstance(source, dict) and (index := source.get("index")):
                    return [f"--index={index}", f"--default-index={index}"]
        return []


def _ours() -> dict[str, str]:
    return process.environment(**dict.fromkeys(_RULES))


def _check(result: process.Result, task: str) -> None:
    if result.code:
        output = result.text + result.errors
        # uv takes an index that refuses our credentials for an empty one, and adds a hint.
        absent = "No solution found" in output and not re.search(
            r"\b40[13] [A-Z]", output
        )
        kind = NotListedError if absent else ToolchainError
        raise kind(f"uv could not {task}:{result.tail(4)}", REMEDY)
