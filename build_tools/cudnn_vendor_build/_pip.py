"""Download and install with pip, so that the user's indexes, proxies and certificates apply."""

from __future__ import annotations

import os
import shutil
import sys
import sysconfig
from pathlib import Path

from . import _interpreter, _process, _report
from ._cache import Cache, is_writable
from ._errors import ToolchainError
from ._interpreter import Interpreter


def _has_pip(python: Interpreter) -> bool:
    return any(
        Path(folder, "pip", "__main__.py").is_file() for folder in [python.site, *python.path]
    )


def _pip(python: Interpreter) -> list[str]:
    """The interpreter's own pip, or another that is told to act for it."""
    if _has_pip(python):
        return [python.executable, "-m", "pip"]
    if not _interpreter.is_ours(python) and _has_pip(_interpreter.inspect()):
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
        f"no pip was found for {python.executable}",
        f"Add it with `uv pip install --python {python.executable} pip`.",
    )


def _environment(cache: Cache, *, ours: bool) -> dict[str, str]:
    env = _process.environment(PIP_NO_INPUT="1", PIP_DISABLE_PIP_VERSION_CHECK="1")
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
    result = _process.run(
        [*command, *options, requirement], env=_environment(cache, ours=True), cwd=cache.root
    )
    wheels = list(folder.glob("*.whl"))
    if result.code or len(wheels) != 1:
        raise ToolchainError(
            f"pip could not download {requirement}:{result.tail(3)}",
            "Check the version, your network and pip's index settings.",
        )
    return wheels[0]


def install(
    cache: Cache, python: Interpreter, *arguments: str, private: bool = False
) -> _process.Result:
    """Install into the user's environment, or into a `private` one of ours."""
    env = _environment(cache, ours=private)
    if "--no-index" in arguments:  # one exact file, which a constraint could only refuse
        env.update(PIP_CONSTRAINT=os.devnull, PIP_REQUIRE_HASHES="0")
    # uv ignores pip's settings, so it is used only where the user evidently works without pip.
    uv = None if private or _has_pip(python) else shutil.which("uv")
    if uv:
        _report.note(f"{python.executable} has no pip, so uv installs")
        command = [uv, "pip", "install", "--python", python.executable]
    else:
        command = [*_pip(python), "install"]
    if private:
        env.pop("PYTHONPATH", None)  # what it holds would count as installed
    return _process.run([*command, *arguments], env=env)
