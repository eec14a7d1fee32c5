"""Download and install with pip, so that the user's indexes, proxies and certificates apply."""

from __future__ import annotations

import os
import shutil
import sys
import sysconfig
from pathlib import Path

from cudnn_vendor import _versions

from .._system import interpreter, process, report
from .._system.errors import ToolchainError
from .._system.interpreter import Interpreter
from .cache import Cache, is_writable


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


def _environment(cache: Cache, *, ours: bool) -> dict[str, str]:
    env = process.environment(PIP_DISABLE_PIP_VERSION_CHECK="1")
    env.pop("_PIP_RUNNING_IN_SUBPROCESS", None)  # an outer pip's, which would void our --python
    home = env.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    if not is_writable(Path(env.get("PIP_CACHE_DIR") or f"{home}/pip").absolute()):
        env["PIP_CACHE_DIR"] = str(cache.root / "pip" / f"user-{os.getuid()}")
    # We name the interpreter, so settings that send packages elsewhere do not apply.
    for name in ("PIP_TARGET", "PIP_PREFIX", "PIP_ROOT", "PIP_PYTHON"):
        env.pop(name, None)
    env["PIP_USER"] = "0"
    if ours:  # nor does the user's policy for their own environment
        env.update(PIP_CONSTRAINT=os.devnull, PIP_REQUIRE_VIRTUALENV="0", PIP_REQUIRE_HASHES="0")
    return env


def download(
    cache: Cache, python: Interpreter, requirement: str, folder: Path, *options: str
) -> Path:
    """Fetch one wheel into an empty folder."""
    command = [*_pip(python), "download", "--no-deps", "--only-binary=:all:", "--dest", str(folder)]
    result = process.run([*command, *options, requirement], env=_environment(cache, ours=True))
    wheels = list(folder.glob("*.whl"))
    if result.code or len(wheels) != 1:
        raise ToolchainError(
            f"pip could not download {requirement}:{result.tail(3)}",
            "Check the version, your network, and pip's index settings and credentials.",
        )
    return wheels[0]


def install(
    cache: Cache, python: Interpreter, *arguments: str, private: bool = False, exact: bool = False
) -> process.Result:
    """Install into the user's environment, or into a `private` one of ours.

    An `exact` install is of one file, which the user's constraints could only refuse or replace.
    """
    env = _environment(cache, ours=private or exact)
    if private:
        env.pop("PYTHONPATH", None)  # what it holds would count as installed
    # uv ignores pip's settings, so it is used only where the user evidently works without pip.
    if not private and not _has_pip(python) and (uv := shutil.which("uv")):
        report.note(f"{python.executable} has no pip, so uv installs")
        command = [uv, "pip", "install", "--python", python.executable]
        if exact:
            # uv links files from its cache, so an edit to an installed one reaches that too.
            command += ["--no-config", "--no-cache"]
            kept = "UV_BREAK_SYSTEM_PACKAGES"
            env = {name: env[name] for name in env if name[:3] != "UV_" or name == kept}
    else:
        command = [*_pip(python), "install", *_destination(python)]
    return process.run([*command, *arguments], env=env)


def _destination(python: Interpreter) -> list[str]:
    """Options that cancel those in pip.conf which would send the packages elsewhere."""
    # Outside a virtual environment, naming the prefix can change the layout beneath it.
    virtual = Path(python.prefix, "pyvenv.cfg").exists()
    return ["--target=", *(["--root=/", f"--prefix={python.prefix}"] if virtual else [])]
