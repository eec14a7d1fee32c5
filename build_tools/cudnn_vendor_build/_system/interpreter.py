"""The Python that a wheel is for, and what is installed in it."""

import glob
import json
import os
import re
import sys
from pathlib import Path
from typing import Any, NamedTuple

from cudnn_vendor import _files
from cudnn_vendor._settings import parse_toml

from . import process
from .errors import SettingsError
from .probes import interpreter

PROBES = Path(interpreter.__file__).parent
_TOOL_ENVIRONMENT = (
    r"/(archive|environments|builds)-v\d+/|/pipx/(\.cache/)?[0-9a-f]{15}$"
)


class Distribution(NamedTuple):
    name: str
    version: str
    metadata: Path  # the .dist-info folder


class Interpreter(NamedTuple):
    executable: str
    version: str
    suffix: str  # of an extension module; it names the ABI
    machine: str
    prefix: str
    site: str
    scripts: str
    include: str
    path: list[str]
    managed: bool
    libstdcxx: str | None  # its path

    def distributions(self) -> list[Distribution]:
        """In import order. Read from folder names, which is far quicker than importlib.metadata."""
        return [
            found
            for folder in dict.fromkeys(self.path)
            for found in distributions_in(folder)
        ]

    def versions(self) -> dict[str, str]:
        return {found.name: found.version for found in reversed(self.distributions())}

    def backends(self) -> list[Distribution]:
        """The wheels of cuDNN itself. Each name ends in CUDA's major version."""
        names = ("nvidia-cudnn-cu", "nvidia-cudnn-jit-cu")
        return [found for found in self.distributions() if found.name.startswith(names)]

    def is_from_uv(self) -> bool:
        """Whether uv made this environment."""
        settings = Path(self.prefix, "pyvenv.cfg")
        return settings.is_file() and b"\nuv = " in settings.read_bytes()

    @property
    def short_version(self) -> str:
        return self.version.rpartition(".")[0]

    @property
    def abi(self) -> str:
        """As in a wheel's name: cp312, or cp314t."""
        return "cp" + self.suffix.split("-")[1]

    def suits(self, wheel: str) -> bool:
        """Whether a wheel's name is for this ABI and this kind of machine."""
        abi, platform = wheel.removesuffix(".whl").split("-")[-2:]
        stable = ["none"] if self.abi.endswith("t") else ["none", "abi3"]
        native = (
            platform.endswith(self.machine)
            and "linux" in platform
            and "linux" in self.suffix
        )
        return abi in (self.abi, *stable) and (native or platform == "any")


def canonical(name: str) -> str:
    """A normalised distribution name. `packaging.utils` takes too long to import."""
    return re.sub(r"[-_.]+", "-", name).lower()


def distributions_in(folder: str | Path) -> list[Distribution]:
    try:
        names = sorted(os.listdir(folder))
    except OSError:
        return []
    matches = map(
        re.compile(r"([^-]+)-(\d[^-]*)(?:-.+)?\.(?:dist|egg)-info").fullmatch, names
    )
    found = [
        Distribution(canonical(m[1]), m[2], Path(folder, m[0])) for m in matches if m
    ]
    # An upgrade can leave an empty folder behind.
    return [
        each for each in found if each.metadata.is_file() or os.listdir(each.metadata)
    ]


def inspect(python: str | os.PathLike[str] | None = None) -> Interpreter:
    """Describe an interpreter, given as a path, a command, a version or an environment."""
    if python is None:
        return Interpreter(**interpreter.facts())
    command = os.path.expanduser(python)
    if os.path.isdir(command):
        command = os.path.join(command, "bin", "python")
    elif re.fullmatch(r"3(\.\d+t?)?", command):
        command = f"python{command}"
    result = process.ask(
        [command, PROBES / "interpreter.py"], env=process.environment()
    )
    try:
        found = Interpreter(**json.loads(result.text.splitlines()[-1]))
    except (ValueError, IndexError, TypeError):
        raise SettingsError(
            f"{python} is not a Python that works{result.tail(2)}",
            "Give --python the path of an interpreter, version 3.10 or later.",
        ) from None
    if tuple(map(int, found.version.split("."))) < (3, 10):
        raise SettingsError(
            f"{python} is Python {found.version}", "Use Python 3.10 or later."
        )
    return found


def target(
    python: str | os.PathLike[str] | None, root: Path, *, required: bool = False
) -> Interpreter:
    """The interpreter that the user means: ours, unless uvx or pipx made that just to run us."""
    marks = (
        Path(sys.prefix, name) for name in ("pipx_metadata.json", "uv-receipt.toml")
    )
    borrowed = any(map(Path.exists, marks)) or re.search(_TOOL_ENVIRONMENT, sys.prefix)
    if python is not None or not borrowed:
        return inspect(python)
    if folder := project_environment(root):
        return inspect(folder)
    if required:
        raise SettingsError(
            f"cudnn-vendor runs in an environment of its own, and {root} has no .venv",
            "Activate the environment to install into, or name it with --python.",
        )
    return inspect()


def project_environment(root: Path) -> Path | None:
    """The environment that is active, or that uv keeps for the project. It is never our own."""
    top = workspace(root)
    names = [os.environ.get(name) for name in ("UV_PROJECT_ENVIRONMENT", "VIRTUAL_ENV")]
    for name in filter(
        None, [*names, ".venv", root / ".venv", os.environ.get("CONDA_PREFIX")]
    ):
        if (top / name / "bin/python").exists() and not os.path.samefile(
            top / name, sys.prefix
        ):
            return top / name
    return None


def uv_table(folder: Path) -> dict[str, Any] | None:
    """The `[tool.uv]` of a folder's pyproject.toml."""
    path = folder / "pyproject.toml"
    text = _files.read_text(path) if os.path.isfile(path) else ""
    document: Any = parse_toml(text, str(path)) if "uv" in text else {}
    table = document.get("tool", {}).get("uv")
    return table if isinstance(table, dict) else None


def workspace(root: Path) -> Path:
    """The top of the uv workspace that a project is a member of, or else the project."""
    for top in root.parents:
        table = (uv_table(top) or {}).get("workspace", {})
        member, excluded = (
            _matches(root, top, table.get(it, ())) for it in ("members", "exclude")
        )
        if member and not excluded:
            return top
    return root


def _matches(root: Path, top: Path, patterns: list[str]) -> bool:
    whole = (os.path.normpath(f"{glob.escape(str(top))}/{each}") for each in patterns)
    return any(str(root) in glob.glob(pattern, recursive=True) for pattern in whole)
