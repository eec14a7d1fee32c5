"""Download and install with pip, so that the user's indexes, proxies and certificates apply."""

from __future__ import annotations

import ast
import os
import shutil
import sys
import sysconfig
from pathlib import Path

from cudnn_vendor import _versions

from .._system import disk, interpreter, process, report
from .._system.errors import ToolchainError
from .._system.interpreter import Interpreter
from . import uvconfig
from .cache import Cache


def _has_pip(python: Interpreter) -> bool:
    return any(
        Path(folder, "pip", "__main__.py").is_file() for folder in [python.site, *python.path]
    )


def _pip(python: Interpreter) -> list[str]:
    """The interpreter's own pip, or another that is told to act for it."""
    if _has_pip(python):
        return [python.executable, "-m", "pip"]
    ours = interpreter.inspect().versions().get("pip", "")
    if _versions.is_valid(ours) and _versions.satisfies(ours, ">=22.3"):  # the first with --python
        return [sys.executable, "-m", "pip", "--python", python.executable]
    bundles = [
        Path(sysconfig.get_path("stdlib"), "ensurepip", "_bundled"),
        Path(sysconfig.get_config_var("WHEEL_PKG_DIR") or os.devnull),
    ]
    for wheel in (wheel for folder in bundles for wheel in folder.glob("pip-*.whl")):
        return [python.executable, str(wheel / "pip")]
    if found := shutil.which("pip"):
        return [found, "--python", python.executable]
    raise ToolchainError(
        f"no pip was found that can act for {python.executable}",
        f"Install pip 22.3 or later for {sys.executable}.",
    )


def _environment(cache: Cache, python: Interpreter, *, ours: bool) -> dict[str, str]:
    env = process.environment(PIP_DISABLE_PIP_VERSION_CHECK="1")
    env.pop("_PIP_RUNNING_IN_SUBPROCESS", None)  # an outer pip's, which would void our --python
    home = env.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    if not disk.is_writable(Path(env.get("PIP_CACHE_DIR") or f"{home}/pip").absolute()):
        env["PIP_CACHE_DIR"] = str(cache.root / "pip" / f"user-{os.getuid()}")
    # We name the interpreter, so settings that send packages elsewhere do not apply.
    for name in ("PIP_TARGET", "PIP_PREFIX", "PIP_ROOT", "PIP_PYTHON"):
        env.pop(name, None)
    env["PIP_USER"] = "0"
    if ours:  # nor does the user's policy for their own environment
        env.update(PIP_CONSTRAINT=os.devnull, PIP_REQUIRE_VIRTUALENV="0", PIP_REQUIRE_HASHES="0")
    uv = uvconfig.read(cache.settings.root, python)
    if uv.default_index:
        env["PIP_INDEX_URL"] = uv.default_index
    if uv.no_index:
        env["PIP_NO_INDEX"] = "1"
    offline = uv.offline or cache.settings.offline
    if offline or uv.indexes or uv.find_links:
        config = _configuration(python, env)
        indexes = [*uv.indexes, *config.get("extra-index-url", "").split()]
        links = [*uv.find_links, *config.get("find-links", "").split()]
        if offline:  # pip ignores an empty variable, so it is given a folder with no wheels
            local = (link for link in links if "://" not in link or link.startswith("file://"))
            env["PIP_NO_INDEX"], links = "1", [*local, interpreter.PROBES.as_uri()]
        env.update(PIP_EXTRA_INDEX_URL=" ".join(indexes), PIP_FIND_LINKS=" ".join(links))
    return env


def _configuration(python: Interpreter, env: dict[str, str]) -> dict[str, str]:
    lines = process.ask([*_pip(python), "config", "list"], env=env).text.splitlines()
    rows = [line.partition("=") for line in lines if line.endswith(("'", '"'))]
    return {
        name.removeprefix(section): ast.literal_eval(value)
        for section in ("global.", "install.", "download.", ":env:.")
        for name, _, value in rows
        if name.startswith(section) and ast.literal_eval(value)
    }


def configuration(cache: Cache, python: Interpreter) -> dict[str, str]:
    """The settings that a download would use, from pip's files and variables, and from uv's."""
    return _configuration(python, _environment(cache, python, ours=True))


def _download(cache: Cache, python: Interpreter, folder: Path, what: str, *words: str) -> None:
    command = [*_pip(python), "download", "--only-binary=:all:", "--dest", str(folder), *words]
    result = process.run(command, env=_environment(cache, python, ours=True))
    if result.code or not any(folder.glob("*.whl")):
        raise ToolchainError(
            f"pip could not download {what}:{result.tail(3)}",
            "Check the version, your network, and your index settings and credentials.",
        )


def download_one(
    cache: Cache, python: Interpreter, requirement: str, folder: Path, *options: str
) -> Path:
    """Fetch one wheel into an empty folder."""
    _download(cache, python, folder, requirement, "--no-deps", *options, requirement)
    return next(folder.glob("*.whl"))


def _wheelhouse_name(python: Interpreter, lines: list[str]) -> str:
    return disk.digest_of([python.suffix, sorted(lines)])[:16]


def cached_wheelhouse(cache: Cache, python: Interpreter, lines: list[str]) -> Path | None:
    return cache.get("requirements", _wheelhouse_name(python, lines))


def wheelhouse(cache: Cache, python: Interpreter, lines: list[str]) -> Path:
    """A cached folder with the wheels of some requirements, and of all that those require."""

    def fill(folder: Path) -> None:
        with report.step(f"Downloading {', '.join(lines)}"):
            _download(cache, python, folder, ", ".join(lines), *lines)

    return cache.ensure("requirements", _wheelhouse_name(python, lines), fill)


def install_privately(cache: Cache, python: Interpreter, *arguments: str) -> process.Result:
    """Install into an environment of ours, from local files alone."""
    env = _environment(cache, python, ours=True)
    env.pop("PYTHONPATH", None)  # what it holds would count as installed
    env["PIP_FIND_LINKS"] = interpreter.PROBES.as_uri()
    options = ("--no-index", "--no-compile", "--only-binary=:all:", *_destination(python))
    return process.run([*_pip(python), "install", *options, *arguments], env=env)


def install(cache: Cache, python: Interpreter, *arguments: str, in_build: bool) -> process.Result:
    """Install into the user's environment. `in_build` means that an installer is running us."""
    # uv ignores pip's settings, so it is used only where the user evidently works without pip.
    # It locks the environment while it builds, so a second uv would wait for the first.
    if not in_build and not _has_pip(python) and (uv := shutil.which("uv")):
        report.note(f"{python.executable} has no pip, so uv installs")
        offline = ["--offline", "--no-index"] if cache.settings.offline else []
        command = [uv, "pip", "install", "--python", python.executable, *offline]
        return process.run([*command, *arguments], env=process.environment())
    command = [*_pip(python), "install", *_destination(python)]
    return process.run([*command, *arguments], env=_environment(cache, python, ours=False))


def _destination(python: Interpreter) -> list[str]:
    """Options that cancel those in pip.conf which would send the packages elsewhere."""
    # Outside a virtual environment, naming the prefix can change the layout beneath it.
    virtual = Path(python.prefix, "pyvenv.cfg").exists()
    return ["--target=", *(["--root=/", f"--prefix={python.prefix}"] if virtual else [])]
