"""The Python that a wheel is for, and what is installed in it."""

import glob
import json
import os
import re
import shlex
import sys
from pathlib import Path
from typing import Any, NamedTuple

from cudnn_vendor import _files
from cudnn_vendor._settings import parse_toml

from . import process, report
from .errors import SettingsError
from .probes import interpreter as probe

PROBES = Path(probe.__file__).parent

_OLDEST_PYTHON = (3, 10)

# `pipx install` and `uv tool install` leave one of these in a tool's environment.
_TOOL_RECEIPTS = ("pipx_metadata.json", "uv-receipt.toml")
_TOOL_ENVIRONMENT = r"""(?x)
    /(archive|environments|builds)-v\d+/  # in uv's cache
    | /pipx/(\.cache/)?[0-9a-f]{15}$      # in the cache of `pipx run`
"""
_METADATA_FOLDER = r"""(?x)
    (?P<name>[^-]+) - (?P<version>\d[^-]*)
    (-.+)?  # such as -py3.12
    \.(dist|egg)-info
"""


class Distribution(NamedTuple):
    """A distribution that is installed."""

    name: str
    version: str
    metadata: Path  # the .dist-info folder


class Interpreter(NamedTuple):
    """The facts about a Python that a build or an install needs."""

    executable: str
    version: str
    suffix: str  # of an extension module, such as .cpython-312-x86_64-linux-gnu.so
    machine: str
    prefix: str
    site: str
    scripts: str
    include: str
    path: list[str]
    managed: bool  # by the system's package manager
    libstdcxx: str | None  # its path

    @property
    def short_version(self) -> str:
        """The major and the minor version, such as 3.12."""
        return self.version.rpartition(".")[0]

    @property
    def abi(self) -> str:
        """The ABI as a wheel's name spells it, such as cp312 or cp314t."""
        return "cp" + self.suffix.split("-")[1]

    def distributions(self) -> list[Distribution]:
        """Return what is installed, in import order."""
        found = []
        for folder in dict.fromkeys(self.path):
            found += distributions_in(folder)
        return found

    def distributions_by_name(self) -> dict[str, Distribution]:
        """Return, of each distribution, the copy that an import would get."""
        return {found.name: found for found in reversed(self.distributions())}

    def versions(self) -> dict[str, str]:
        """Return the version of each distribution, by its normalised name."""
        installed = self.distributions_by_name()
        return {name: found.version for name, found in installed.items()}

    def backends(self) -> list[Distribution]:
        """Return the wheels of cuDNN itself. Each name ends in CUDA's major version."""
        names = ("nvidia-cudnn-cu", "nvidia-cudnn-jit-cu")
        return [found for found in self.distributions() if found.name.startswith(names)]

    def is_from_uv(self) -> bool:
        """Return whether uv made this environment."""
        settings = Path(self.prefix, "pyvenv.cfg")
        return settings.is_file() and b"\nuv = " in settings.read_bytes()

    def suits(self, wheel: str) -> bool:
        """Return whether a wheel's name is for this ABI and this kind of machine."""
        *_, abi, platform = wheel.removesuffix(".whl").split("-")
        return self._takes_abi(abi) and self._takes_platform(platform)

    def _takes_abi(self, abi: str) -> bool:
        if abi == "abi3":
            # A free-threaded Python has no stable ABI.
            return not self.abi.endswith("t")
        return abi in (self.abi, "none")

    def _takes_platform(self, platform: str) -> bool:
        if platform == "any":
            return True
        both_are_linux = "linux" in platform and "linux" in self.suffix
        return both_are_linux and platform.endswith(self.machine)


def target(
    python: str | os.PathLike[str] | None, root: Path, *, required: bool = False
) -> Interpreter:
    """Return the interpreter that the user means.

    If they name none, that is ours, unless uvx or pipx made ours just to run us.
    """
    if python is not None or not _runs_as_a_tool():
        return inspect(python)
    if folder := project_environment(root):
        return inspect(folder)
    if required:
        raise SettingsError(
            f"cudnn-vendor runs in an environment of its own, and {root} has no .venv",
            "Activate the environment to install into, or name it with --python.",
        )
    return inspect()


def warn_if_another_is_active() -> None:
    """Warn a user who named no interpreter, if ours is not the active environment's."""
    active = _active_environment()
    if not active or not os.path.exists(f"{active}/bin/python") or _runs_as_a_tool():
        return
    if not os.path.samefile(active, sys.prefix):
        report.warn(
            f"this acts on {sys.prefix}, where cudnn-vendor is installed. For the "
            f"active environment, pass `--python {shlex.quote(active)}`."
        )


def _active_environment() -> str | None:
    if virtual := os.environ.get("VIRTUAL_ENV"):
        return virtual
    # conda's base environment is active in every shell, and says nothing of intent.
    if os.environ.get("CONDA_DEFAULT_ENV") == "base":
        return None
    return os.environ.get("CONDA_PREFIX")


def _runs_as_a_tool() -> bool:
    if any(Path(sys.prefix, name).exists() for name in _TOOL_RECEIPTS):
        return True
    return bool(re.search(_TOOL_ENVIRONMENT, sys.prefix))


def inspect(python: str | os.PathLike[str] | None = None) -> Interpreter:
    """Describe our interpreter, or one named by path, command, version or folder."""
    if python is None:
        return Interpreter(**probe.facts())

    script = PROBES / "interpreter.py"
    result = process.ask([_executable_for(python), script], env=process.environment())
    try:
        last_line = result.text.splitlines()[-1]
        found = Interpreter(**json.loads(last_line))
    except (ValueError, IndexError, TypeError):
        raise SettingsError(
            f"{python} is not a Python that works{result.tail(2)}",
            "Give --python the path of an interpreter, version 3.10 or later.",
        ) from None

    numbers = tuple(map(int, found.version.split(".")))
    if numbers < _OLDEST_PYTHON:
        raise SettingsError(
            f"{python} is Python {found.version}", "Use Python 3.10 or later."
        )
    return found


def _executable_for(python: str | os.PathLike[str]) -> str:
    name = os.path.expanduser(python)
    if os.path.isdir(name):
        return os.path.join(name, "bin", "python")
    if re.fullmatch(r"3(\.\d+t?)?", name):
        return f"python{name}"
    return name


def distributions_in(folder: str | Path) -> list[Distribution]:
    """Return the distributions that are installed in one folder.

    They are read from the names there, which is far quicker than importlib.metadata.
    """
    try:
        names = sorted(os.listdir(folder))
    except OSError:
        return []
    pattern = re.compile(_METADATA_FOLDER)
    found = []
    for name in names:
        match = pattern.fullmatch(name)
        if not match:
            continue
        path = Path(folder, name)
        # An upgrade can leave an empty folder behind.
        if path.is_file() or os.listdir(path):
            found.append(Distribution(canonical(match["name"]), match["version"], path))
    return found


def canonical(name: str) -> str:
    """Normalise a distribution's name. `packaging.utils` takes too long to import."""
    return re.sub(r"[-_.]+", "-", name).lower()


def project_environment(root: Path) -> Path | None:
    """Return the environment that is active, or that uv keeps for the project.

    It is never our own.
    """
    top = workspace(root)
    # A relative path starts at the top of the workspace, as it does for uv.
    places: tuple[str | Path | None, ...] = (
        os.environ.get("UV_PROJECT_ENVIRONMENT"),
        os.environ.get("VIRTUAL_ENV"),
        ".venv",
        root / ".venv",
        os.environ.get("CONDA_PREFIX"),
    )
    for place in filter(None, places):
        folder = top / place
        has_python = (folder / "bin/python").exists()
        if has_python and not folder.samefile(sys.prefix):
            return folder
    return None


def workspace(root: Path) -> Path:
    """Return the top of the uv workspace that holds a project, or else the project."""
    for top in root.parents:
        uv_settings = uv_table(top) or {}
        table = uv_settings.get("workspace", {})
        is_member = _matches(root, top, table.get("members", []))
        is_excluded = _matches(root, top, table.get("exclude", []))
        if is_member and not is_excluded:
            return top
    return root


def has_uv_lock(root: Path) -> bool:
    """Return whether uv has locked a project, or the workspace that holds it."""
    return (workspace(root) / "uv.lock").exists()


def _matches(root: Path, top: Path, patterns: list[str]) -> bool:
    """Return whether any of the patterns, which start at `top`, names the project."""
    for pattern in patterns:
        absolute = os.path.normpath(f"{glob.escape(str(top))}/{pattern}")
        if str(root) in glob.glob(absolute, recursive=True):
            return True
    return False


def uv_table(folder: Path) -> dict[str, Any] | None:
    """Return the `[tool.uv]` of a folder's pyproject.toml, if it has one."""
    path = folder / "pyproject.toml"
    if not os.path.isfile(path):
        return None
    text = _files.read_text(path)
    if "uv" not in text:
        return None
    document: Any = parse_toml(text, str(path))
    table = document.get("tool", {}).get("uv")
    return table if isinstance(table, dict) else None
